"""The finder's networks. Each takes grey levels from 0 to 255; channel counts are multiples of 16, which CPUs like."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairgaze.methods.default.crops import FACE_WINDOW, Window


def convolve(inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding, 1, groups, False), nn.BatchNorm2d(outputs))


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return convolve(inputs, outputs, size, stride).append(nn.ReLU(inplace=True))


def separable(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(convolve(inputs, inputs, size, stride, inputs), convolve(inputs, outputs, 1))


class Residual(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.branch(x)).relu_()


def low_precision(x: Tensor) -> torch.autocast:
    return torch.autocast(x.device.type, torch.bfloat16, enabled=x.is_cuda, cache_enabled=False)


def normalised(crops: Tensor) -> Tensor:
    """Two channels that ignore exposure: one ignores contrast too, and one keeps it, which shows dark lenses."""
    mean = crops.mean((2, 3), keepdim=True)
    centered = crops - mean
    spread = (centered * centered).mean((2, 3), keepdim=True).sqrt()
    return torch.cat([centered / (spread + 1), centered / (mean * 0.5 + 4)], 1)


class ScanMaps(NamedTuple):
    """For each 8×8 cell, as (picture, row, column)."""

    logits: Tensor  # one more axis: of a face that is rolled clockwise by 0 to 3 quarter turns
    shift_xy: Tensor  # from the cell's centre to the face's, in cells
    log_size: Tensor  # against SCAN_SIZE
    finer_logit: Tensor  # of a face that needs twice the resolution


class ScanNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            layer(1, 16, 6, 4),
            separable(16, 32).append(nn.ReLU(inplace=True)),
            separable(32, 64, 4, 2).append(nn.ReLU(inplace=True)),
            *(Residual(separable(64, 64)) for _ in range(4)),
        )
        self.head = nn.Conv2d(64, 8, 1)
        self.head.bias = nn.Parameter(torch.tensor([-5.0, -5, -5, -5, 0, 0, 0, -5]))

    def layers(self, log_grey: Tensor) -> Tensor:
        """The maps as channels."""
        with low_precision(log_grey):
            features = self.trunk(log_grey)
        return self.head(features.float())

    def forward(self, log_grey: Tensor) -> ScanMaps:
        logits, shift_xy, log_size, finer_logit = self.layers(log_grey).movedim(1, 3).split([4, 2, 1, 1], 3)
        return ScanMaps(logits, shift_xy, log_size[..., 0], finer_logit[..., 0])


def face_trunk(window: Window) -> nn.Sequential:
    return nn.Sequential(
        layer(2, 16, 4, 2),
        layer(16, 32, 3, 2),
        Residual(convolve(32, 32)),
        Residual(convolve(32, 32)),
        layer(32, 64, 3, 2),
        Residual(convolve(64, 64)),
        layer(64, 32, 1),
        nn.Flatten(),
        nn.Linear(32 * (window.height // 8) * (window.width // 8), 128),
        nn.ReLU(),
    )


class CheckedFaces(NamedTuple):
    """All but the logit are x and y in face sizes, and places are from the crop's anchor."""

    logit: Tensor
    across: Tensor
    eyes: Tensor  # the left one's x and y, then the right one's
    box_center: Tensor
    box_size: Tensor


class CheckNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = face_trunk(FACE_WINDOW)
        self.head = nn.Linear(128, 11)
        self.head.bias.data = torch.tensor([0, 1, 0, -0.5, 0, 0.5, 0, 0, 0.3, 2.1, 2.8])

    def forward(self, crops: Tensor) -> CheckedFaces:
        crops = normalised(crops)
        with low_precision(crops):
            features = self.trunk(crops)
        logit, *geometry = self.head(features.float()).split([1, 2, 4, 2, 2], 1)
        return CheckedFaces(logit[:, 0], *geometry)
