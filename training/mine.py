"""Collect what the scan mistakes for faces, for the check and the reader to learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.io.output import atomic
from fairgaze.methods.default.crops import FACE_CENTER, FACE_WINDOW, SCAN_SIZE, SCAN_STRIDE, Window
from training import sampling as draw
from training.arguments import arguments
from training.finder_data import WIDEST_ROLL, FinderData
from training.loop import restore
from training.networks import CheckNet, ScanNet
from training.pack import ACROSS, MIDDLE
from training.sampling import DEVICE, mirrored, on_device
from training.train_scan import cell_centers

WINDOW = Window(128, 128, SCAN_SIZE, 63.5 + 63.5j)
LEAST_LOGIT, BATCH, LARGEST = -2.2, 64, 90.0
HARDEST_SHARE = 0.15  # of the false faces, by the check's logit


@dataclass
class FalseFaces:
    """Those that a network lately took for faces are drawn most often."""

    scene: Tensor
    eyes: Tensor  # (face, eye); both at the middle until the check has placed them
    across: Tensor
    priority: Tensor

    @classmethod
    def load(cls, work: Path) -> "FalseFaces":
        saved = np.load(work / "false_faces.npz")
        scene, middle, across = (on_device(saved[name]) for name in ("scene", "middle", "across"))
        return cls(scene, middle[:, None].expand(-1, 2), across, torch.full((len(scene),), 0.1, device=DEVICE))

    def draw(self, count: int) -> Tensor:
        edges = self.priority.cumsum(0)
        return torch.searchsorted(edges, draw.uniform(count) * edges[-1]).clamp(max=len(edges) - 1)

    def note(self, drawn: Tensor, logits: Tensor) -> None:
        # The cap keeps the few true faces that both teachers missed from taking over.
        self.priority[drawn] = (0.5 * self.priority[drawn] + logits.detach().sigmoid()).clamp(0.006, 0.25)


def is_no_face(faces: Tensor, middle: Tensor, across: Tensor) -> Tensor:
    """Whether each place fits none of its scene's `faces`. A face at another quarter turn counts as none."""
    turn = faces[..., ACROSS] / across[:, None]
    alike = (turn.abs().log().abs() < 0.8) & (turn.angle().abs() < WIDEST_ROLL + 0.5)
    return ~(alike & ((faces[..., MIDDLE] - middle[:, None]).abs() < 0.9 * faces[..., ACROSS].abs())).any(1)


@torch.no_grad()
def false_peaks(model: ScanNet, data: FinderData) -> tuple[Tensor, Tensor, Tensor]:
    """Scene, middle and across of the scan's peaks that are no face, in one batch of views."""
    scene, at, across = data.random_views(BATCH, LARGEST)
    flip = draw.chance(BATCH, 0.5)
    maps = model(data.scan_levels[data.scan_crops(scene, WINDOW, at, across, flip).long()])
    logit, quarters = maps.logits.max(3)
    peaks = (logit == F.max_pool2d(logit, 3, 1, 1)) & (logit > LEAST_LOGIT)
    view, cell = peaks.flatten(1).nonzero(as_tuple=True)
    shift = torch.view_as_complex(maps.shift_xy.contiguous()).flatten(1)[view, cell] * SCAN_STRIDE
    scene, across = scene[view], across[view]
    center = at[view] + mirrored(cell_centers(WINDOW)[cell] + shift, flip[view]) * across / SCAN_SIZE
    roll = quarters.flatten(1)[view, cell] * torch.where(flip[view], -np.pi / 2, np.pi / 2)
    across = across * torch.polar(maps.log_size.flatten(1)[view, cell].exp(), roll)
    middle = center - FACE_CENTER * across
    false = is_no_face(data.faces[scene], middle, across)
    return scene[false], middle[false], across[false]


@torch.no_grad()
def as_checked(check: CheckNet, data: FinderData, false: FalseFaces) -> FalseFaces:
    """The false faces that the check likes best, aligned as it would hand them on."""
    parts = []
    for part in torch.arange(len(false.scene), device=DEVICE).split(8 * BATCH):
        scene, middle, across = false.scene[part], false.eyes[part].mean(1), false.across[part]
        for _ in range(2):
            seen = check(data.atlas.cut(scene, FACE_WINDOW, middle, across, part < 0))
            eyes = middle[:, None] + torch.view_as_complex(seen.eyes.reshape(-1, 2, 2).contiguous()) * across[:, None]
            middle, across = eyes.mean(1), torch.view_as_complex(seen.across.contiguous()) * across
        parts.append((seen.logit, is_no_face(data.faces[scene], middle, across), across, eyes))
    logits, is_false, across, eyes = (torch.cat(column) for column in zip(*parts, strict=True))
    kept = (logits >= logits[is_false].quantile(1 - HARDEST_SHARE)) & is_false
    return FalseFaces(false.scene[kept], eyes[kept], across[kept], false.priority[kept])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--views", type=int, default=45_000)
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
