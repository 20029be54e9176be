"""Train the head net: on labelled faces for the pose, and on faces in scenes and the check's mistakes for the rest."""

from dataclasses import dataclass
from types import SimpleNamespace

import torch
from torch.nn import functional as F

from fairgaze.methods.default.crops import HEAD_WINDOW
from training import sampling as draw
from training.arguments import training_arguments
from training.eye_networks import EyeNet
from training.finder_data import GROUPS, FinderData, is_frontal, missed_loss
from training.loop import Losses, restore, schedule_of, starting_point, train
from training.mine import FalseFaces, as_checked
from training.networks import CheckNet
from training.pack import ACROSS, LEFT_EYE, RIGHT_EYE
from training.reader_data import ReaderData, head_views, load_samples
from training.reader_networks import HeadNet
from training.sampling import DEVICE, Lottery, WorstGroups, degraded, mirrored

POSE_SHARE = 0.55  # of a batch


@dataclass
class Lessons:
    faces: ReaderData
    any_face: Lottery
    eye_net: EyeNet
    scenes: FinderData
    false: FalseFaces
    worst: WorstGroups


def place_views(lessons: Lessons, count: int) -> SimpleNamespace:
    """Crops of `count` true faces in scenes, then of as many false ones, the first few being faces turned over."""
    turned, false = count // 8, lessons.false
    scene, face = lessons.scenes.face_views(count + turned)
    drawn = false.draw(count - turned)
    quarters = F.pad(torch.randint(1, 4, (turned,), device=DEVICE).clamp(max=2), (count, count - turned)) * torch.pi / 2
    turn = torch.polar(torch.ones_like(quarters), quarters * draw.normal(2 * count, 1).sign())
    eyes, across = torch.stack([face[:, LEFT_EYE], face[:, RIGHT_EYE]], 1), face[:, ACROSS]
    scene, eyes = torch.cat([scene, false.scene[drawn]]), torch.cat([eyes, false.eyes[drawn]])
    middle, across = eyes.mean(1, True), torch.cat([across, false.across[drawn]]) * turn
    eyes, across = draw.slipped(middle + (eyes - middle) * turn[:, None], across, jitter=1.3)
    atlas, flip = lessons.scenes.atlas, draw.chance(2 * count, 0.5)
    return SimpleNamespace(
        face=face[:count],
        drawn=drawn,
        heads=atlas.cut(scene, HEAD_WINDOW, eyes.mean(1), across, flip, draw.uniform(2 * count, -0.5, 0.1)),
        eyes=atlas.cut_eyes(scene, eyes, across, draw.chance(2 * count, 0.15) * 1.0),
        may_be_strip=F.pad(is_frontal(face[:count]) * 0.7, (0, count), value=0.5),
    )


def head_losses(model: HeadNet, lessons: Lessons, batch: int) -> Losses:
    count = round(batch * POSE_SHARE)
    face, flip = lessons.faces.view(lessons.any_face.draw(count)), draw.chance(count, 0.5)
    places = place_views(lessons, (batch - count) // 2)
    crops = torch.cat([lessons.faces.head_crops(face, flip), places.heads])
    features = model.features(head_views(crops, torch.cat([face.may_be_strip, places.may_be_strip])))
    eyes = lessons.eye_net.features(degraded(places.eyes, max_blur=1.5, strength=0.8))

    wanted = torch.view_as_real(mirrored(face.head, flip))
    degrees_off = F.smooth_l1_loss(model.angles(features[:count]), wanted, reduction="none", beta=3).sum(1)
    true_logits, false_logits = model.logit(features[count:], eyes).chunk(2)
    lessons.false.note(places.drawn, false_logits[-len(places.drawn) :])
    return {
        "pose": 0.15 * (degrees_off * face.head_weight).mean(),
        "missed": 2.5 * missed_loss(true_logits, places.face, lessons.worst),
        "invented": 2 * F.softplus(false_logits).mean(),
    }


def main() -> None:
    args = training_arguments(__doc__, steps=12_000, batch=128, rate=0.005).parse_args()

    faces, scenes = ReaderData(load_samples(args.work)), FinderData(args.work)
    lessons = Lessons(
        faces=faces,
        any_face=faces.lottery(real=0.45, posed=0.4, covered=0.15),
        eye_net=restore(EyeNet(), "eyes", args.work).requires_grad_(False),
        scenes=scenes,
        false=as_checked(restore(CheckNet(), "check", args.work), scenes, FalseFaces.load(args.work)),
        worst=WorstGroups(GROUPS),
    )
    model = starting_point(HeadNet(), "head", args)
    train(model, lambda: head_losses(model, lessons, args.batch), args.work / "head.safetensors", schedule_of(args))


if __name__ == "__main__":
    main()
