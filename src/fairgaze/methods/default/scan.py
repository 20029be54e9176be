"""The finder's first step: one pass over all halvings of the picture proposes whatever may be a face."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fairgaze.methods.default.crops import SCAN_FILL, SCAN_LEVELS, SCAN_SIZE, SCAN_STRIDE
from fairgaze.methods.network import load_network

MIN_LOGIT, MIN_TURNED_LOGIT = -1.6, -0.6  # low, because the check throws out what is no face
MAX_PIXELS = 6_500_000  # a larger halving is not scanned, which bounds time and memory


@dataclass(frozen=True)
class Mosaic:
    """Where each level lies in the one picture that the network sees, and what each cell stands for."""

    shape: tuple[int, int]
    places: list[tuple[slice, slice]]
    cell_centers: np.ndarray  # in the full picture
    cell_scales: np.ndarray  # the full picture's pixels for each of the mosaic's


@lru_cache(maxsize=8)
def lay_out(shapes: tuple[tuple[int, ...], ...], first_scale: int) -> Mosaic:
    """The first level on top and the rest in a row below it, on whole cells with at least half a cell between."""
    sizes = [((height + 11) // SCAN_STRIDE, (width + 11) // SCAN_STRIDE) for height, width in shapes]
    corners, left = [(0, 0)], 0
    for _, columns in sizes[1:]:
        corners.append((sizes[0][0], left))
        left += columns
    cells = (sum(rows for rows, _ in sizes[:2]), max(sizes[0][1], left))
    centers, scales, places = np.zeros(cells, np.complex64), np.zeros(cells, np.float32), []
    along = np.arange(0.5, max(cells)) * SCAN_STRIDE
    for level, ((height, width), (rows, columns), (top, left)) in enumerate(zip(shapes, sizes, corners, strict=True)):
        block, scale = np.s_[top : top + rows, left : left + columns], first_scale << level
        centers[block] = (along[:columns] * scale - 0.5) + 1j * (along[:rows, None] * scale - 0.5)
        scales[block] = scale
        y, x = top * SCAN_STRIDE, left * SCAN_STRIDE
        places.append(np.s_[y : y + height, x : x + width])
    return Mosaic((cells[0] * SCAN_STRIDE, cells[1] * SCAN_STRIDE), places, centers, scales)


class Proposals(NamedTuple):
    middles: np.ndarray
    acrosses: np.ndarray
    logits: np.ndarray
    turned_logit: float  # that some face lies on its side or upside down against these


class Scan:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def propose(self, levels: list[np.ndarray], quarters: int = 0) -> Proposals:
        """The possible faces that are about upright once the picture is turned anticlockwise by so many quarters."""
        first = next((level for level in range(1, len(levels)) if levels[level].size <= MAX_PIXELS), 0)
        mosaic = lay_out(tuple([level.shape for level in levels[first:]]), 1 << first)
        canvas = np.full(mosaic.shape, SCAN_FILL, np.uint8)
        for level, place in zip(levels[first:], mosaic.places, strict=True):
            canvas[place] = level
        centers, scales = mosaic.cell_centers, mosaic.cell_scales
        if quarters:
            canvas, centers, scales = (np.rot90(each, quarters) for each in (canvas, centers, scales))
        peaks, right, down, log_size, turned_logit = self._network.run(
            ["peak_logit", "right", "down", "log_size", "turned_logit"], {"log_grey": cv2.LUT(canvas, SCAN_LEVELS)}
        )
        cells = np.flatnonzero((peaks > (MIN_TURNED_LOGIT if quarters else MIN_LOGIT)) & (scales > 0))
        steps = scales.take(cells) * 1j**quarters
        middles = centers.take(cells) + (right.take(cells) + 1j * down.take(cells)) * (SCAN_STRIDE * steps)
        return Proposals(middles, np.exp(log_size.take(cells)) * (SCAN_SIZE * steps), peaks.take(cells), turned_logit)
