"""Cutting and degrading training samples on the training device. Nothing here waits for the device."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import FINEST_STEP, Window, halve

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_device(array: np.ndarray) -> Tensor:
    narrow = {"c": np.complex64, "f": np.float32}.get(array.dtype.kind, array.dtype)
    return torch.from_numpy(np.ascontiguousarray(array, narrow)).to(DEVICE)


def uniform(count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    return torch.rand(count, device=DEVICE) * (high - low) + low


def normal(count: int, spread: float) -> Tensor:
    return torch.randn(count, device=DEVICE) * spread


def chance(count: int, probability: float) -> Tensor:
    return uniform(count) < probability


def shifts(count: int, spread: float) -> Tensor:
    return torch.complex(normal(count, spread), normal(count, spread))


def turns(count: int, log_scale_spread: float, degrees_spread: float) -> Tensor:
    return torch.polar(normal(count, log_scale_spread).exp(), normal(count, math.radians(degrees_spread)))


def mirrored(points: Tensor, flip: Tensor) -> Tensor:
    return torch.complex(torch.where(flip, -points.real, points.real), points.imag)


class Lottery:
    """Draws indices in proportion to their weights."""

    def __init__(self, weights: np.ndarray) -> None:
        self.edges = on_device(np.cumsum(weights, dtype=float) / weights.sum())
        self.last = int(np.flatnonzero(weights)[-1])

    def draw(self, count: int) -> Tensor:
        return torch.searchsorted(self.edges, uniform(count), right=True).clamp(max=self.last)


class Atlas:
    """Grey pictures of any sizes and their halvings, in one buffer."""

    def __init__(self, pictures: list[np.ndarray], levels: int) -> None:
        flat = []
        for picture in pictures:
            flat.append(picture)
            flat.extend(picture := halve(picture) for _ in range(levels - 1))
        shapes = np.array([level.shape for level in flat])
        starts = np.cumsum(shapes.prod(1)) - shapes.prod(1)
        self.levels = levels
        self.layout = on_device(np.column_stack([starts, shapes]).reshape(len(pictures), levels, 3))
        self.pixels = torch.cat(
            [on_device(np.concatenate(flat[i : i + 5000], None)) for i in range(0, len(flat), 5000)]
        )

    def cut(
        self,
        picture: Tensor,
        window: Window,
        at: Tensor,
        across: Tensor,
        flip: Tensor,
        coarsen: Tensor | float = 0.0,
        fill: float | None = None,
    ) -> Tensor:
        """As `crops.cut`, for a batch. Each whole unit of `coarsen` halves the resolution of the source."""
        step = across / window.face_size
        level = ((step.abs() / FINEST_STEP).log2().clamp(min=0) + coarsen).floor().clamp(0, self.levels - 1)
        start, height, width = self.layout[picture, level.long()][..., None, None].unbind(1)
        scale = torch.exp2(-level)
        at, step = ((at + (0.5 + 0.5j)) * scale - (0.5 + 0.5j))[:, None, None], (step * scale)[:, None, None]
        u = (torch.arange(window.width, device=DEVICE) - window.anchor.real) * (1 - 2 * flip.float())[:, None, None]
        v = (torch.arange(window.height, device=DEVICE) - window.anchor.imag)[:, None]
        free_x = (at.real + step.real * u) - step.imag * v
        free_y = (at.imag + step.imag * u) + step.real * v
        x, y = free_x.clamp(min=0).minimum(width - 1.001), free_y.clamp(min=0).minimum(height - 1.001)
        index = start + y.long() * width + x.long()
        upper = torch.lerp(self.pixels[index].float(), self.pixels[index + 1].float(), x.frac())
        lower = torch.lerp(self.pixels[index + width].float(), self.pixels[index + (width + 1)].float(), x.frac())
        crops = torch.lerp(upper, lower, y.frac())
        if fill is not None:
            crops = crops.masked_fill((free_x - x).abs() + (free_y - y).abs() > 0.6, fill)
        return crops[:, None]


def degraded(crops: Tensor, max_blur: float, strength: float = 1.0) -> Tensor:
    """Other cameras and light: blur or sharpening, uneven light, gamma, fading, dimness and noise."""
    count = len(crops)

    def sometimes(probability: float, values: Tensor) -> Tensor:
        return (values * chance(count, probability * strength))[:, None, None, None]

    x = crops / 255
    taps = torch.arange(-3, 4, device=DEVICE)
    sigma = uniform(count, 0.4, max_blur)
    for axis in (2, 3):
        kernel = (-0.5 * (taps / (sigma * normal(count, 0.2).exp())[:, None]) ** 2).softmax(1)
        padded = F.pad(x, (0, 0, 3, 3) if axis == 2 else (3, 3, 0, 0), mode="replicate")
        x = sum(padded.narrow(axis, tap, x.shape[axis]) * kernel[:, tap, None, None, None] for tap in range(7))
    x = torch.lerp(crops / 255, x, sometimes(0.5, uniform(count, -0.8, 2.5).clamp(max=1)))

    light = torch.randn(count, crops.shape[1], 2 + crops.shape[2] // 24, 2 + crops.shape[3] // 24, device=DEVICE)
    light = F.interpolate(light * sometimes(0.5, uniform(count, 0, 0.45)), crops.shape[2:], mode="bilinear")
    x = x * light.exp() * sometimes(0.4, uniform(count, -0.2, 0.5)).exp()
    x = (x / (0.85 * x.amax((1, 2, 3), True)).clamp(min=1)).clamp(1e-3, 1)  # only highlights burn out
    x = x ** sometimes(0.8, normal(count, 0.3)).exp()
    fade = sometimes(0.25, uniform(count, 0, 0.7))
    x = x * (1 - fade) + fade * uniform(count, 0.2, 1)[:, None, None, None]
    x = x * sometimes(0.3, uniform(count, -1.7, 0)).exp()
    x = x + torch.randn_like(x) * sometimes(0.5, uniform(count) ** 2 * 0.08) * (x.mean((1, 2, 3), True) + 0.05)
    return (x * 255).round().clamp(0, 255)
