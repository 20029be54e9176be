"""Train the head net, which gives a face's pose and has the last word on whether it is a face."""

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

from fairgaze.methods.default.crops import FACE_WINDOW, HEAD_WINDOW
from training import sampling as draw
from training.angle_labels import load_angles
from training.arguments import training_arguments
from training.finder_data import GROUPS, SHARES, FinderData, is_frontal, missed_loss
from training.loop import Losses, restore, starting_point, train
from training.mine import FalseFaces, is_no_face
from training.networks import CheckNet, HeadNet
from training.pack import ACROSS, MIDDLE
from training.sampling import DEVICE, Lottery, WorstGroups, degraded, framed, mirrored, on_device

FRAMED_SHARE = 0.22
MOST_CHECKED, HARDEST_SHARE = 100_000, 0.15  # of the scan's false faces; the hardest by the check's logit


@torch.no_grad()
def as_checked(check: CheckNet, data: FinderData, false: FalseFaces) -> FalseFaces:
    """The false faces that the check likes best, aligned as it would hand them on."""
    false = FalseFaces(*(values[:MOST_CHECKED] for values in vars(false).values()))
    seen = []
    for part in torch.arange(len(false.scene), device=DEVICE).split(256):
        unflipped = torch.zeros_like(part, dtype=torch.bool)
        crops = data.atlas.cut(false.scene[part], FACE_WINDOW, false.middle[part], false.across[part], unflipped)
        seen.append(check(crops))
    middle = (
        false.middle
        + torch.view_as_complex(torch.cat([each.eyes for each in seen]).view(-1, 2, 2).mean(1)) * false.across
    )
    across = torch.view_as_complex(torch.cat([each.across for each in seen])) * false.across
    logits = torch.cat([each.logit for each in seen])
    kept = (logits >= logits.quantile(1 - HARDEST_SHARE)) & is_no_face(data.faces[false.scene], middle, across)
    return FalseFaces(false.scene[kept], middle[kept], across[kept], false.priority[kept])


class HeadData:
    def __init__(self, data: FinderData, labels: pd.Series, false: FalseFaces) -> None:
        is_portrait = np.isin(data.kinds, [list(SHARES).index(kind) for kind in ("portraits", "altered")])
        angles = labels.reindex(data.names).to_numpy()
        is_plain = data.kinds == list(SHARES).index("portraits")
        self.any_posed = Lottery(is_portrait * np.isfinite(angles) * (1 + is_plain))
        self.scenes, self.angles, self.false, self.worst = data, on_device(angles), false, WorstGroups(GROUPS)


def head_losses(model: HeadNet, data: HeadData, batch: int) -> Losses:
    posed_count, other_count, turned_count = batch * 9 // 16, batch // 8, batch // 32
    count, false = posed_count + other_count, data.false
    posed = data.any_posed.draw(posed_count)
    scene, face = data.scenes.face_views(other_count + turned_count)
    scene, face = torch.cat([posed, scene]), torch.cat([data.scenes.faces[posed, 0], face])
    turn = draw.turns(len(face), 0.06, 3.5)
    turn[count:] *= 1j ** torch.randint(1, 4, (turned_count,), device=DEVICE)
    drawn = false.draw(batch - len(face))
    across = torch.cat([face[:, ACROSS] * turn, false.across[drawn] * draw.turns(len(drawn), 0.1, 9)])
    at = torch.cat([face[:, MIDDLE], false.middle[drawn]]) + across * draw.shifts(batch, 0.04)
    flip, coarsen = draw.chance(batch, 0.5), draw.uniform(batch, -0.5, 0.1) + draw.chance(batch, 0.1)
    crops = data.scenes.atlas.cut(torch.cat([scene, false.scene[drawn]]), HEAD_WINDOW, at, across, flip, coarsen)
    middles, sizes = (torch.full((batch,), each, device=DEVICE) for each in (HEAD_WINDOW.anchor, HEAD_WINDOW.face_size))
    share = F.pad(1.2 * is_frontal(face[:count]), (0, batch - count), value=0.7) * FRAMED_SHARE
    seen = model(framed(degraded(crops, max_blur=1.1, strength=0.7), middles, sizes, share))

    false.note(drawn, seen.logit[-len(drawn) :])
    wanted = mirrored(data.angles[posed] * (turn / turn.abs())[:posed_count], flip[:posed_count])
    errors = F.smooth_l1_loss(seen.angles[:posed_count], torch.view_as_real(wanted), reduction="none", beta=2).sum(1)
    return {
        "missed": 1.5 * missed_loss(seen.logit[:count], face[:count], data.worst),
        "invented": F.softplus(seen.logit[count:]).mean(),
        "degrees": 0.15 * errors.mean(),
    }


def main() -> None:
    args = training_arguments(__doc__, steps=7_000, batch=192, rate=0.02).parse_args()

    scenes = FinderData(args.work)
    false = as_checked(restore(CheckNet(), "check", args.work), scenes, FalseFaces.load(args.work))
    data, model = HeadData(scenes, load_angles(args.work)["head"], false), starting_point(HeadNet(), "head", args)
    train(model, lambda: head_losses(model, data, args.batch), args.work / "head.safetensors", args.steps, args.rate)


if __name__ == "__main__":
    main()
