"""Run the finished eye net over many views of real, rendered and altered faces, and keep its features for the judge."""

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from fairgaze.io.output import atomic
from training import sampling as draw
from training.arguments import arguments
from training.eye_data import EyeData
from training.eye_networks import EyeNet
from training.loop import restore
from training.pack import is_validation
from training.sampling import DEVICE, degraded, on_device

BATCH = 64
TARGETS = ("closed", "hidden", "state_weight", "facing", "covered", "is_rendered", "gaze_votes", "frequency")


@torch.no_grad()
def look(model: EyeNet, data: EyeData, index: Tensor, is_plain: bool) -> dict[str, Tensor]:
    count = len(index)
    face = data.view(index, jitter=0.3 if is_plain else 0.8)
    # A crop of the cheek teaches that an eye is hidden where there is none.
    astray = draw.chance(2 * count, 0 if is_plain else 0.006).view(count, 2)
    face.at = face.at + astray * face.across[:, None] * (draw.shifts(count, 0.05)[:, None] + 0.56j)
    crops = data.cut(face, coarsen=draw.chance(count, 0 if is_plain else 0.2) * draw.uniform(count, 0.5, 1.9))
    seen = model(crops if is_plain else degraded(crops, max_blur=1.5, strength=0.7))
    return {
        "sample": index,
        "roll": (face.across / face.step[:, 0]).angle(),  # of the face in its crops, clockwise
        "astray": astray,
        "cells": seen.cells.half(),
        "summary": seen.summary.half(),
        "first_state": seen.state_logits.sigmoid(),
        "first_offset": seen.offset.contiguous(),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rendered", type=int, default=16_000)
    parser.add_argument("--altered", type=int, default=22_000)
    parser.add_argument("--views", type=float, default=4, help="of a real face, on average")
    args = parser.parse_args()

    torch.manual_seed(0)
    data, model = EyeData(args.work, args.rendered, args.altered), restore(EyeNet(), "eyes", args.work)
    # Every sample's first view is the plain one, in the samples' order.
    everyone = torch.arange(len(data.names), device=DEVICE)
    weights = data.targets["frequency"] * on_device(~np.array([is_validation(name) for name in data.names]))
    weights[data.real_count :] = weights[: data.real_count].mean() * 0.4 * (weights[data.real_count :] > 0)
    more = torch.multinomial(weights, round(args.views * data.real_count * 1.6), replacement=True)
    batches = [look(model, data, index, True) for index in everyone.split(BATCH)]
    batches += [look(model, data, index, False) for index in more.split(BATCH)]
    views = {name: torch.cat([batch.pop(name) for batch in batches]) for name in list(batches[0])}
    targets = {name: data.targets[name] for name in TARGETS} | {"offset": torch.view_as_real(data.targets["offset"])}
    with atomic(args.work / "eye_views.safetensors") as scratch:
        notes = {"names": "\n".join(data.names), "real_count": str(data.real_count)}
        save_file({name: values.contiguous() for name, values in (views | targets).items()}, scratch, notes)


if __name__ == "__main__":
    main()
