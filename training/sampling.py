"""Cutting and degrading training samples on the training device. No shape depends on a value, as CUDA graphs need."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import EYE_WINDOW, FINEST_STEP, Window
from fairgaze.methods.default.pyramid import halve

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


def slipped(eyes: Tensor, across: Tensor, jitter: float) -> tuple[Tensor, Tensor]:
    """The (face, eye) centres and the acrosses, as far off as the finder's may be."""
    count = len(eyes)
    slips = shifts(2 * count, 0.02).view(count, 2) + shifts(count, 0.025)[:, None]
    slips = slips * uniform(count, 0.3 * jitter, 1.7 * jitter)[:, None]
    return eyes + across[:, None] * slips, across * turns(count, 0.08 * jitter, 4 * jitter)


def on_cheeks(eyes: Tensor, across: Tensor, astray: Tensor) -> Tensor:
    """The (face, eye) centres, with those that are `astray` moved down to the cheek."""
    return eyes + astray * across[:, None] * (shifts(len(eyes), 0.05)[:, None] + 0.56j)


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
        index, right = start + y.long() * width + x.long(), x.frac()
        upper, lower = (
            torch.lerp(self.pixels[row].float(), self.pixels[1:][row].float(), right) for row in (index, index + width)
        )
        crops = torch.lerp(upper, lower, y.frac())
        if fill is not None:
            crops = crops.masked_fill((free_x - x).abs() + (free_y - y).abs() > 0.6, fill)
        return crops[:, None]

    def cut_eyes(self, picture: Tensor, at: Tensor, across: Tensor, coarsen: Tensor) -> Tensor:
        """(face, eye, height, width) around `at`, which is (face, eye). The right eye is mirrored."""
        picture, across, coarsen = (each[:, None].expand(-1, 2).flatten() for each in (picture, across, coarsen))
        is_right = torch.arange(len(picture), device=DEVICE) % 2 == 1
        crops = self.cut(picture, EYE_WINDOW, at.flatten(), across, is_right, coarsen)
        return crops.view(-1, 2, EYE_WINDOW.height, EYE_WINDOW.width)


def degraded(crops: Tensor, max_blur: float, strength: float = 1.0) -> Tensor:
    """Other cameras and light: blur or sharpening, uneven light, gamma, fading, dimness and noise."""
    count = len(crops)

    def sometimes(probability: float, values: Tensor) -> Tensor:
        return (values * chance(count, probability * strength))[:, None, None, None]

    x = crops / 255
    taps = torch.arange(-3, 4, device=DEVICE)
    sigma = uniform(count, 0.4, max_blur)
    for axis, padding in ((2, (0, 0, 3, 3)), (3, (3, 3, 0, 0))):
        kernels = (-0.5 * (taps / (sigma * normal(count, 0.2).exp())[:, None]) ** 2).softmax(1)[..., None, None, None]
        padded, x = F.pad(x, padding, mode="replicate"), torch.zeros_like(x)
        for tap in range(len(taps)):
            x.addcmul_(padded.narrow(axis, tap, x.shape[axis]), kernels[:, tap])
    x = torch.lerp(crops / 255, x, sometimes(0.5, uniform(count, -0.8, 2.5).clamp(max=1)))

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


def blended(crops: Tensor, shares: Tensor) -> Tensor:
    """Each pair of eyes with this share of the one before it, as in a blink between two frames."""
    brightness = crops.mean((1, 2, 3), True) + 1
    return torch.lerp(crops, (crops / brightness).roll(1, 0) * brightness, shares[:, None, None, None])


def framed(
    crops: Tensor, middles: Tensor, sizes: Tensor, strip_share: Tensor, tight_share: Tensor, fill: float | None = None
) -> Tensor:
    """Some crops as if the picture ended close around the eyes, and some as if close around the face.

    `middles` are in the crops' pixels. Beyond the end lies `fill` or, as in `crops.cut`, the edge drawn out; now and
    then a plain border instead.
    """
    count, _, height, width = crops.shape
    is_strip = chance(count, strip_share)
    sizes = sizes + 1000 * ~(is_strip | chance(count, tight_share))

    def span(length: int, middle: Tensor, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        along = torch.arange(length, device=DEVICE)
        first, last = ((middle + reach * sizes).round().long()[:, None] for reach in (-before, after))
        nearest = along.maximum(first).minimum(last).clamp(0, length - 1)
        return nearest, nearest != along

    sideways = 0.75 + uniform(count) ** 2 * torch.where(is_strip, 1.3, 0.8)
    above = torch.where(is_strip, uniform(count, 0.18, 0.7), uniform(count, 0.3, 1.4))
    below = torch.where(is_strip, uniform(count, 0.18, 0.85), uniform(count, 1.1, 2.2))
    rows, beyond_rows = span(height, middles.imag, above, below)
    columns, beyond_columns = span(width, middles.real, sideways, sideways * uniform(count, 0.85, 1.3))
    cut = crops.flatten(1).gather(1, (rows[:, :, None] * width + columns[:, None]).flatten(1)).view(-1, height, width)
    plain = chance(count, 0.15)
    border = torch.where(plain, uniform(count, -100, 355).clamp(0, 255), fill or 0.0)[:, None, None]
    filled = (beyond_rows[:, :, None] | beyond_columns[:, None]) & (plain | (fill is not None))[:, None, None]
    return torch.where(filled, border, cut)[:, None]


class WorstGroups:
    """Weights that lean toward the groups whose loss has lately been highest, a mild form of group DRO."""

    def __init__(self, count: int) -> None:
        self.losses, self.counts = torch.full((count,), 1e-3, device=DEVICE), torch.full((count,), 1e-2, device=DEVICE)

    def weights(self, groups: Tensor, losses: Tensor, counts: Tensor | None = None) -> Tensor:
        """For samples with these groups and losses, each of which may be a sum of `counts`; their mean is about 1."""
        self.losses.mul_(0.995).index_add_(0, groups, losses.detach())
        self.counts.mul_(0.995).index_add_(0, groups, torch.ones_like(losses) if counts is None else counts)
        against_all = self.losses / (self.counts + 1e-6) / (self.losses.sum() / self.counts.sum())
        weights = against_all.sqrt().clamp(0.7, 2)
        return weights[groups] * self.counts.sum() / (weights * self.counts).sum()
