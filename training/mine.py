"""Collect what the scan mistakes for faces, for the check and the head net to learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.io.output import atomic
from fairgaze.methods.default.crops import SCAN_SIZE, SCAN_STRIDE, Window
from training import sampling as draw
from training.arguments import arguments
from training.finder_data import WIDEST_ROLL, FinderData
from training.loop import restore
from training.networks import ScanNet
from training.pack import ACROSS, MIDDLE
from training.sampling import DEVICE, mirrored, on_device
from training.train_scan import cell_centers

WINDOW = Window(128, 128, SCAN_SIZE, 63.5 + 63.5j)
LEAST_LOGIT, BATCH = -2.4, 32


@dataclass
class FalseFaces:
    """Those that a network lately took for faces are drawn most often."""

    scene: Tensor
    middle: Tensor
    across: Tensor
    priority: Tensor

    @classmethod
    def load(cls, work: Path) -> "FalseFaces":
        saved = np.load(work / "false_faces.npz")
        scene, middle, across = (on_device(saved[name]) for name in ("scene", "middle", "across"))
        return cls(scene, middle, across, torch.full((len(scene),), 0.1, device=DEVICE))

    def draw(self, count: int) -> Tensor:
        return torch.multinomial(self.priority, count, replacement=True)

    def note(self, drawn: Tensor, logits: Tensor) -> None:
        # The cap keeps the few true faces that both teachers missed from taking over.
        self.priority[drawn] = (0.5 * self.priority[drawn] + logits.detach().sigmoid()).clamp(0.006, 0.25)


def is_no_face(faces: Tensor, middle: Tensor, across: Tensor) -> Tensor:
    """Whether each place fits none of its scene's `faces`. A face on its side counts as none."""
    turn = faces[..., ACROSS] / across[:, None]
    alike = (turn.abs().log().abs() < 0.8) & (turn.angle().abs() < WIDEST_ROLL + 0.5)
    return ~(alike & ((faces[..., MIDDLE] - middle[:, None]).abs() < 0.9 * faces[..., ACROSS].abs())).any(1)


@torch.no_grad()
def false_peaks(model: ScanNet, data: FinderData) -> tuple[Tensor, Tensor, Tensor]:
    """Scene, middle and across of the scan's peaks that are no face, in one batch of views."""
    scene, at, across = data.random_views(BATCH)
    flip = draw.chance(BATCH, 0.5)
    maps = model(data.scan_levels[data.scan_crops(scene, WINDOW, at, across, flip).long()])
    peaks = (maps.logit == F.max_pool2d(maps.logit, 3, 1, 1)) & (maps.logit > LEAST_LOGIT)
    view, cell = peaks.flatten(1).nonzero(as_tuple=True)
    shift = torch.view_as_complex(maps.shift_xy).flatten(1)[view, cell] * SCAN_STRIDE
    scene, across = scene[view], across[view]
    middle = at[view] + mirrored(cell_centers(WINDOW)[cell] + shift, flip[view]) * across / SCAN_SIZE
    across = across * maps.log_size.flatten(1)[view, cell].exp()
    false = is_no_face(data.faces[scene], middle, across)
    return scene[false], middle[false], across[false]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--views", type=int, default=160_000)
    args = parser.parse_args()

    torch.manual_seed(0)
    data, model = FinderData(args.work), restore(ScanNet(), "scan", args.work)
    found = [false_peaks(model, data) for _ in range(0, args.views, BATCH)]
    scene, middle, across = (torch.cat(column).cpu().numpy() for column in zip(*found, strict=True))
    with atomic(args.work / "false_faces.npz") as scratch, scratch.open("wb") as file:
        np.savez(file, scene=scene, middle=middle, across=across)
    print(f"{len(scene)} false faces in {args.views} views")


if __name__ == "__main__":
    main()
