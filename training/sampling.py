"""Cutting and degrading training samples."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import FINEST_STEP, WARP_FLAGS, Window, pyramid, to_source

cv2.setNumThreads(0)  # the crops are too small to share out
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_device(array: np.ndarray) -> Tensor:
    narrow = {"c": np.complex64, "f": np.float32}.get(array.dtype.kind, array.dtype)
    return torch.from_numpy(np.ascontiguousarray(array, narrow)).to(DEVICE)


def uniform(count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    return torch.rand(count, device=DEVICE) * (high - low) + low


def normal(count: int, spread: float) -> Tensor:
    return torch.randn(count, device=DEVICE) * spread


def chance(count: int, probability: Tensor | float) -> Tensor:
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
    """Grey pictures of any sizes, and their halvings."""

    def __init__(self, pictures: list[np.ndarray], levels: int) -> None:
        self.pyramids = [pyramid(picture)[:levels] for picture in pictures]

    def cut(
        self,
        picture: Tensor,
        window: Window,
        at: Tensor,
        across: Tensor,
        flip: Tensor,
        coarsen: Tensor | float = 0.0,
        fill: int | None = None,
    ) -> Tensor:
        """As `crops.cut`, for a batch. Each whole unit of `coarsen` halves the resolution of the source."""
        levels = ((across.abs() / window.face_size / FINEST_STEP).log2().clamp(min=0) + coarsen).floor()
        levels = levels.clamp(min=0).long()
        crops = np.empty((len(picture), 1, window.height, window.width), np.uint8)
        border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
        views = (each.tolist() for each in (picture, levels, at, across, flip))
        for crop, index, level, *place in zip(crops, *views, strict=True):
            level = min(level, len(self.pyramids[index]) - 1)
            matrix, size = to_source(window, level, *place), (window.width, window.height)
            cv2.warpAffine(self.pyramids[index][level], matrix, size, crop[0], WARP_FLAGS, border, (fill or 0,))
        return on_device(crops).float()


def degraded(crops: Tensor, max_blur: float, strength: float = 1.0) -> Tensor:
    """Other cameras and light: blur or sharpening, uneven light, gamma, fading, dimness and noise."""
    count = len(crops)

    def sometimes(probability: float, values: Tensor) -> Tensor:
        return (values * chance(count, probability * strength))[:, None, None, None]

    x = crops / 255
    taps = torch.arange(-3, 4, device=DEVICE)
    sigma = uniform(count, 0.4, max_blur)
    x = F.pad(x, (3, 3, 3, 3), mode="replicate").transpose(0, 1)
    for shape in ((7, 1), (1, 7)):
        kernels = (-0.5 * (taps / (sigma * normal(count, 0.2).exp())[:, None]) ** 2).softmax(1)
        x = F.conv2d(x, kernels.view(count, 1, *shape), groups=count)
    x = torch.lerp(crops / 255, x.transpose(0, 1), sometimes(0.5, uniform(count, -0.8, 2.5).clamp(max=1)))

    light = torch.randn(count, crops.shape[1], 2 + crops.shape[2] // 24, 2 + crops.shape[3] // 24, device=DEVICE)
    light = F.interpolate(light * sometimes(0.5, uniform(count, 0, 0.45)), crops.shape[2:], mode="bilinear")
    x = x * light.exp() * sometimes(0.4, uniform(count, -0.2, 0.5)).exp()
    x = (x / (0.85 * x.amax((1, 2, 3), True)).clamp(min=1)).clamp(1e-3, 1)  # only highlights burn out
    x = (x.log() * sometimes(0.8, normal(count, 0.3)).exp()).exp()
    fade = sometimes(0.25, uniform(count, 0, 0.7))
    x = x * (1 - fade) + fade * uniform(count, 0.2, 1)[:, None, None, None]
    x = x * sometimes(0.3, uniform(count, -1.7, 0)).exp()
    x = x + torch.randn_like(x) * sometimes(0.5, uniform(count) ** 2 * 0.08) * (x.mean((1, 2, 3), True) + 0.05)
    return (x * 255).round().clamp(0, 255)


def framed(crops: Tensor, middles: Tensor, sizes: Tensor, share: Tensor | float, fill: float | None = None) -> Tensor:
    """Some of the crops as if the picture ended close around the eyes, whose `middles` are in the crops' pixels.

    Beyond its end lies `fill` or, as in `crops.cut`, the edge drawn out; now and then a plain border instead.
    """
    chosen = chance(len(crops), share).nonzero()[:, 0]
    count, (height, width), middles, sizes = len(chosen), crops.shape[2:], middles[chosen], sizes[chosen]

    def span(length: int, middle: Tensor, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        along = torch.arange(length, device=DEVICE)
        first, last = ((middle + reach * sizes).round().long()[:, None] for reach in (-before, after))
        nearest = along.maximum(first).minimum(last).clamp(0, length - 1)
        return nearest, nearest != along

    sideways = 0.75 + uniform(count) ** 2 * 1.3
    rows, beyond_rows = span(height, middles.imag, uniform(count, 0.18, 0.7), uniform(count, 0.18, 0.85))
    columns, beyond_columns = span(width, middles.real, sideways, sideways * uniform(count, 0.9, 1.2))
    cut = crops[chosen[:, None, None], 0, rows[:, :, None], columns[:, None]]
    plain = chance(count, 0.15)
    border = torch.where(plain, uniform(count, -100, 355).clamp(0, 255), fill or 0.0)[:, None, None]
    filled = (beyond_rows[:, :, None] | beyond_columns[:, None]) & (plain | (fill is not None))[:, None, None]
    return crops.index_put((chosen,), torch.where(filled, border, cut)[:, None])


class WorstGroups:
    """Weights that lean toward the groups whose loss has lately been highest, a mild form of group DRO."""

    def __init__(self, count: int) -> None:
        self.losses, self.counts = torch.full((count,), 1e-3, device=DEVICE), torch.full((count,), 1e-2, device=DEVICE)

    def weights(self, groups: Tensor, losses: Tensor) -> Tensor:
        """For samples with these groups and losses; their mean is 1."""
        self.losses = (0.995 * self.losses).index_add(0, groups, losses.detach())
        self.counts = (0.995 * self.counts).index_add(0, groups, torch.ones_like(losses))
        against_all = self.losses[groups] / self.counts[groups] / (self.losses.sum() / self.counts.sum())
        weights = against_all.sqrt().clamp(0.7, 2)
        return weights / weights.mean()
