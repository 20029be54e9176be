"""Train the judge of each eye's state and of the gaze, and with it the eye net's features.

The eye net as it was before is the teacher. It holds the pupils in place, and on real faces its first opinion smooths
the noisy labels and stands in where there are none.
"""

from copy import deepcopy
from dataclasses import dataclass
from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.methods.default.method import Default
from training import sampling as draw
from training.arguments import training_arguments
from training.eye_labels import direction_logits
from training.eye_networks import EyeNet, SeenEyes
from training.loop import Losses, restore, save, schedule_of, starting_point, train
from training.naming import proportion_loss
from training.pack import RACES
from training.reader_data import ReaderData, head_views, load_samples
from training.reader_networks import HeadNet, Judge, Judgement
from training.sampling import Lottery, WorstGroups, blended, degraded
from training.spectacles import behind_spectacles
from training.teacher_points import PUPIL
from training.train_eyes import CENTER_DISTANCE as FIRST_CENTER_DISTANCE

SHARES = {"real": 0.42, "posed": 0.36, "redrawn": 0.1, "covered": 0.12}
BLENDED_SHARE = 0.15  # of the real faces
TEMPERATURE = 2.0
UNLIKE_LOGITS = 5.0  # two eyes whose own logits are this far apart are in different states
CENTER_DISTANCE = Default.defaults.center_distance
WEIGHTS = {"taught state": 8, "taught direction": 4, "state": 3, "gaze": 0.6, "direction": 3, "proportion": 2.5}
WEIGHTS |= {"lids": 1.5, "pupil": 4, "confidence": 1, "opinion": 1}


@dataclass
class Lessons:
    faces: ReaderData
    any_face: Lottery
    teacher: EyeNet
    head_net: HeadNet
    worst: WorstGroups


def first_opinion(eye_net: EyeNet, summaries: Tensor) -> tuple[Tensor, Tensor]:
    """Each eye's chances of the states, and the face's of GAZES. An eye's own opinion is that of it beside itself."""
    of_face, offset = eye_net.opinion(summaries)
    own = eye_net.opinion(summaries.flatten(0, 1)[:, None].expand(-1, 2, -1))[0].unflatten(0, (-1, 2))
    unlike = ((own[:, :1] - own[:, 1:]).abs() / UNLIKE_LOGITS).clamp(max=1)
    shut = torch.lerp(of_face[:, None], own, unlike).sigmoid()
    states = torch.cat([(1 - shut.sum(2, True)).clamp(min=1e-3), shut], 2) + 1e-5
    return states, direction_logits(offset, FIRST_CENTER_DISTANCE).softmax(1)


def keeping_losses(eyes: SeenEyes, taught: SeenEyes, face: SimpleNamespace) -> Losses:
    """The eye net goes on answering as its teacher does."""
    errors = ((eyes.points - taught.points).square().sum(-1) + 0.01).sqrt() * (0.2 + 0.8 * face.states[..., :1])
    opinion = F.binary_cross_entropy_with_logits(eyes.state_logits, taught.state_logits.sigmoid())
    return {
        "lids": errors[..., :PUPIL].mean(),
        "pupil": errors[..., PUPIL].mean(),
        "confidence": F.l1_loss(eyes.log_error, taught.log_error),
        "opinion": opinion + 8 * F.l1_loss(eyes.offset, taught.offset),
    }


def taught_losses(seen: Judgement, states: Tensor, gazes: Tensor, face: SimpleNamespace) -> Losses:
    is_taught = face.is_real * ((face.states[:, 0] - face.states[:, 1]).abs().amax(1) <= 0.3)
    softened = (seen.state_logits / TEMPERATURE).log_softmax(2), (states.log() / TEMPERATURE).softmax(2)
    directions = direction_logits(seen.offset, CENTER_DISTANCE).log_softmax(1)
    can_be_named = is_taught * states[..., 0].amin(1) * (face.head.real.abs() < 38)
    count = is_taught.sum() + 1
    return {
        "taught state": (F.kl_div(*softened, reduction="none").sum(2).mean(1) * is_taught).sum() / count,
        "taught direction": (F.kl_div(directions, gazes, reduction="none").sum(1) * can_be_named).sum() / count,
    }


def label_losses(seen: Judgement, face: SimpleNamespace, worst: WorstGroups) -> Losses:
    def degrees_off(angles: Tensor, wanted: Tensor) -> Tensor:
        return F.smooth_l1_loss(angles, wanted.expand_as(angles), reduction="none", beta=3).sum(-1)

    gaze = torch.view_as_real(face.gaze)
    states = (-(seen.state_logits.log_softmax(2) * face.states).sum(2) * face.state_weights).mean(1) * face.is_pure
    each_eye = (degrees_off(seen.own_gazes, gaze[:, None]) * face.states[..., 0]).mean(1)
    gazes = (degrees_off(seen.likeliest_gaze, gaze) + 0.2 * each_eye) * face.gaze_weight * face.is_pure
    by_race = worst.weights(face.race.long(), states + 0.1 * gazes)
    directions = direction_logits(seen.offset, CENTER_DISTANCE).log_softmax(1)
    return {
        "state": (states * by_race).mean(),
        "gaze": (gazes * by_race).mean(),
        "direction": -((directions * face.gaze_votes.square()).sum(1) * face.is_pure).mean(),
    }


def judge_losses(eye_net: EyeNet, judge: Judge, lessons: Lessons, batch: int) -> Losses:
    faces, teacher, head_net = lessons.faces, lessons.teacher, lessons.head_net
    face = faces.view(lessons.any_face.draw(batch))
    shares = draw.chance(batch, BLENDED_SHARE * face.is_real) * draw.uniform(batch, 0, 0.5)
    face.is_pure = shares == 0
    crops = degraded(blended(faces.eye_crops(face), shares), max_blur=1.5, strength=0.8)
    with torch.no_grad():
        taught = teacher(crops)
        opinions = first_opinion(teacher, taught.features.summary.unflatten(0, (-1, 2)))
        head = head_net.angles(head_net.features(head_views(faces.head_crops(face, shares < 0), face.may_be_strip)))
    eyes = eye_net(behind_spectacles(crops))
    seen = judge(eyes.features, head)
    losses = taught_losses(seen, *opinions, face) | label_losses(seen, face, lessons.worst)
    losses |= keeping_losses(eyes, taught, face) | {"proportion": proportion_loss(judge, 4 * batch)}
    return {name: WEIGHTS[name] * loss for name, loss in losses.items()}


def main() -> None:
    args = training_arguments(__doc__, steps=24_000, batch=128, rate=0.003).parse_args()

    faces, teacher = ReaderData(load_samples(args.work)), restore(EyeNet(), "eyes", args.work)
    eye_net = deepcopy(teacher)
    head_net, judge = restore(HeadNet(), "head", args.work), starting_point(Judge(), "judge", args)
    lessons = Lessons(faces, faces.lottery(**SHARES), teacher, head_net, WorstGroups(len(RACES)))
    both, checkpoint = nn.ModuleDict({"eyes": eye_net, "judge": judge}), args.work / "eyes_and_judge.safetensors"
    train(both, lambda: judge_losses(eye_net, judge, lessons, args.batch), checkpoint, schedule_of(args))
    for name, network in both.items():
        save(network, args.work / f"{name}.safetensors", progress=1)


if __name__ == "__main__":
    main()
