"""The three networks. Each takes grey levels from 0 to 255; channel counts are multiples of 16, which CPUs like."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.methods.default.crops import EYE_WINDOW, FACE_WINDOW
from training.teacher_points import INNER, OUTER


def convolve(inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding, 1, groups, False), nn.BatchNorm2d(outputs))


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return convolve(inputs, outputs, size, stride).append(nn.ReLU())


def separable(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(convolve(inputs, inputs, size, stride, inputs), convolve(inputs, outputs, 1))


class Residual(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.branch(x))


def low_precision(x: Tensor) -> torch.autocast:
    return torch.autocast(
        x.device.type, torch.bfloat16, enabled=x.is_cuda or torch.is_grad_enabled(), cache_enabled=False
    )


def normalised(crops: Tensor) -> Tensor:
    """Two channels that ignore exposure: one ignores contrast too, and one keeps it, which shows dark lenses."""
    mean = crops.mean((2, 3), keepdim=True)
    centered = crops - mean
    spread = (centered * centered).mean((2, 3), keepdim=True).sqrt()
    return torch.cat([centered / (spread + 1), centered / (mean * 0.5 + 4)], 1)


class ScanNet(nn.Module):
    """For each 8×8 cell: the logit of a face, its middle's x and y in cells, and the log of its size."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            layer(1, 16, 6, 4),
            separable(16, 32).append(nn.ReLU()),
            separable(32, 48, 4, 2).append(nn.ReLU()),
            *(Residual(separable(48, 48)) for _ in range(3)),
        )
        self.head = nn.Conv2d(48, 4, 1)
        self.head.bias.data[0] = -5

    def forward(self, log_grey: Tensor) -> Tensor:
        with low_precision(log_grey):
            features = self.trunk(log_grey)
        return self.head(features.float())


class CheckNet(nn.Module):
    """For each crop: the logit of a face, then, as x and y in face sizes from the anchor, its across, left eye, right
    eye, box centre and box size."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            layer(2, 16, 4, 2),
            layer(16, 32, 3, 2),
            Residual(convolve(32, 32)),
            Residual(convolve(32, 32)),
            layer(32, 64, 3, 2),
            Residual(convolve(64, 64)),
            layer(64, 32, 1),
            nn.Flatten(),
            nn.Linear(32 * (FACE_WINDOW.height // 8) * (FACE_WINDOW.width // 8), 128),
            nn.ReLU(),
        )
        self.head = nn.Linear(128, 11)
        self.head.bias.data = torch.tensor([0, 1, 0, -0.5, 0, 0.5, 0, 0, 0.3, 2.1, 2.8])

    def forward(self, crops: Tensor) -> Tensor:
        crops = normalised(crops)
        with low_precision(crops):
            features = self.trunk(crops)
        return self.head(features.float())


class EyeNet(nn.Module):
    """Takes (face, eye, height, width), the right eye mirrored. Gives, for each eye, seven points in crop pixels from
    the anchor, the log of the pupil's expected error and the logit that the pupil shows; and for each face the logits
    of closed and hidden and the gaze offset, right and up."""

    def __init__(self, width: int = 16, depth: int = 1) -> None:
        super().__init__()
        fine, coarse, summary = 3 * width, 6 * width, 6 * width
        self.fine = nn.Sequential(
            layer(2, width, 4, 2),
            layer(width, 2 * width),
            layer(2 * width, fine, 3, 2),
            *(Residual(convolve(fine, fine)) for _ in range(depth)),
        )
        self.coarse = nn.Sequential(
            layer(fine, coarse, 3, 2), *(Residual(convolve(coarse, coarse)) for _ in range(depth + 1))
        )
        self.context = convolve(coarse, fine, 1)
        self.merge = layer(fine, fine)
        self.maps = nn.Conv2d(fine, 7 * 3, 1)
        cells = EYE_WINDOW.height // 8 * (EYE_WINDOW.width // 8)
        self.summarise = nn.Sequential(layer(coarse, 32, 1), nn.Flatten(), nn.Linear(32 * cells, summary), nn.ReLU())
        self.each_eye = nn.Linear(summary, 2)
        self.both_eyes = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(2 * (summary + 14), summary), nn.ReLU(), nn.Linear(summary, 4)
        )
        xs = torch.arange(0, EYE_WINDOW.width, 4) + 1.5 - EYE_WINDOW.anchor.real
        ys = torch.arange(0, EYE_WINDOW.height, 4) + 1.5 - EYE_WINDOW.anchor.imag
        self.register_buffer("cells", torch.stack(torch.meshgrid(xs, ys, indexing="xy")).flatten(1))
        self.register_buffer("mirror_signs", torch.tensor([1.0, 1, -1, 1]))
        self.register_buffer("units", torch.tensor([1, 1, 0.05, 0.05]))

    def forward(self, pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        crops = normalised(pairs.reshape(-1, 1, EYE_WINDOW.height, EYE_WINDOW.width))
        with low_precision(crops):
            fine = self.fine(crops)
            coarse = self.coarse(fine)
            merged = self.merge(F.relu(fine + F.interpolate(self.context(coarse), scale_factor=2.0)))
            summary = self.summarise(coarse)
        maps = self.maps(merged.float()).reshape(-1, 7, 3, self.cells.shape[1])
        points = (maps[:, :, :1].softmax(-1) * (self.cells + maps[:, :, 1:])).sum(-1)

        shape = points - (points[:, OUTER, None] + points[:, INNER, None]) * 0.5
        eyes = torch.cat([summary.float(), shape.detach().flatten(1) * 0.3], 1)
        eyes = eyes.reshape(-1, 2, eyes.shape[1])
        # Judging both orders makes a mirrored face give exactly the mirrored answer.
        orders = self.both_eyes(torch.cat([eyes, torch.cat([eyes[:, 1:], eyes[:, :1]], 1)], 2))
        face = (orders[:, 0] + orders[:, 1] * self.mirror_signs) * self.units
        return points.reshape(-1, 2, 7, 2), self.each_eye(summary.float()).reshape(-1, 2, 2), face
