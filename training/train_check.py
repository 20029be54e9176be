"""Train the check, on real faces and on what the scan mistakes for faces."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import FACE_CENTER, FACE_WINDOW
from training import sampling as draw
from training.arguments import training_arguments
from training.finder_data import GROUPS, FinderData, is_frontal, missed_loss, rolls
from training.loop import Losses, schedule_of, starting_point, train
from training.mine import FalseFaces
from training.networks import CheckNet
from training.pack import ACROSS, BOX_CENTER, BOX_SIZE, LEFT_EYE, MIDDLE, RIGHT_EYE
from training.sampling import WorstGroups, degraded, framed, mirrored

STRIP_SHARE, TIGHT_SHARE = 0.1, 0.15


def geometry_in_view(face: Tensor, at: Tensor, across: Tensor, flip: Tensor) -> dict[str, Tensor]:
    """What the fields of `CheckedFaces` should be, as complex numbers."""
    left, right, center = (
        mirrored((face[:, point] - at) / across, flip) for point in (LEFT_EYE, RIGHT_EYE, BOX_CENTER)
    )
    turn = face[:, ACROSS] / across
    return {
        "across": torch.where(flip, turn.conj(), turn),
        "eyes": torch.stack([torch.where(flip, right, left), torch.where(flip, left, right)], 1),
        "box_center": center,
        "box_size": face[:, BOX_SIZE] / across.abs(),
    }


def check_losses(model: CheckNet, data: FinderData, false: FalseFaces, worst: WorstGroups, batch: int) -> Losses:
    count, turned_count = batch * 7 // 16, batch // 10
    scene, face = data.face_views(count + turned_count)
    # The last few lie on their sides or upside down, and must not pass for upright faces.
    roll = torch.cat([rolls(count), draw.uniform(turned_count, 1.45, 2 * torch.pi - 1.45)])
    across = face[:, ACROSS] * torch.polar(draw.normal(len(face), 0.14).exp(), roll)
    # Most lie as the scan proposes them, which is from the face's centre; the rest as in a second look.
    at = face[:, MIDDLE] + FACE_CENTER * (face[:, ACROSS] - across) * draw.chance(len(face), 0.7)
    at = at + across * draw.shifts(len(face), 0.15) * draw.uniform(len(face), 0.3, 1.5)
    drawn = false.draw(batch - len(face))
    scene = torch.cat([scene, false.scene[drawn]])
    at = torch.cat([at, false.eyes[drawn].mean(1) + false.across[drawn] * draw.shifts(len(drawn), 0.1)])
    across = torch.cat([across, false.across[drawn] * draw.turns(len(drawn), 0.1, 9)])
    flip = draw.chance(batch, 0.5)
    crops = data.atlas.cut(scene, FACE_WINDOW, at, across, flip, draw.uniform(batch, -0.5, 0.15))

    face = face[:count]
    wanted = geometry_in_view(face, at[:count], across[:count], flip[:count])
    middles = F.pad(wanted["eyes"].mean(1), (0, batch - count)) * FACE_WINDOW.face_size + FACE_WINDOW.anchor
    sizes = F.pad(wanted["across"].abs(), (0, batch - count), value=1) * FACE_WINDOW.face_size
    is_level = roll[:count].abs() < 0.4
    strip = F.pad(1.5 * is_frontal(face) * is_level, (0, batch - count), value=0.6) * STRIP_SHARE
    tight = F.pad(1.3 * is_level, (0, batch - count), value=0.6) * TIGHT_SHARE
    seen = model(framed(degraded(crops, max_blur=0.85, strength=0.8), middles, sizes, strip, tight))

    false.note(drawn, seen.logit[-len(drawn) :])
    errors = {
        name: F.l1_loss(getattr(seen, name)[:count], torch.view_as_real(each).flatten(1))
        for name, each in wanted.items()
    }
    return {
        "missed": 1.5 * missed_loss(seen.logit[:count], face, worst),
        "invented": 1.5 * F.softplus(seen.logit[count:]).mean(),
        "eyes": 2 * errors["across"] + 4 * errors["eyes"],
        "box": 0.35 * (errors["box_center"] + errors["box_size"]),
    }


def main() -> None:
    args = training_arguments(__doc__, steps=7_000, batch=256, rate=0.004).parse_args()

    data, false, worst = FinderData(args.work), FalseFaces.load(args.work), WorstGroups(GROUPS)
    model, checkpoint = starting_point(CheckNet(), "check", args), args.work / "check.safetensors"
    train(model, lambda: check_losses(model, data, false, worst, args.batch), checkpoint, schedule_of(args))


if __name__ == "__main__":
    main()
