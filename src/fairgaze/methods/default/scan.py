"""The finder's first half: one pass over all halvings of the picture proposes whatever may be a face."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from fairgaze.methods.default.crops import SCAN_FILL, SCAN_LEVELS, SCAN_SIZE, SCAN_STRIDE
from fairgaze.methods.network import load_network

MIN_LOGIT = -1.5  # low, because the check throws out what is no face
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
    return Mosaic((cells[0] * SCAN_STRIDE, cells[1] * SCAN_STRIDE), places, centers.ravel(), scales.ravel())


class Scan:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def propose(self, levels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The middle, the size and the logit of each possible face."""
        first = next((level for level in range(1, len(levels)) if levels[level].size <= MAX_PIXELS), 0)
        mosaic = lay_out(tuple([level.shape for level in levels[first:]]), 1 << first)
        canvas = np.full(mosaic.shape, SCAN_FILL, np.uint8)
        for level, place in zip(levels[first:], mosaic.places, strict=True):
            canvas[place] = level
        peaks, maps = self._network.run(None, {"input": cv2.LUT(canvas, SCAN_LEVELS)[None, None]})
        cells = np.flatnonzero(peaks > MIN_LOGIT)
        cells = cells[mosaic.cell_scales[cells] > 0]
        logits, right, down, log_size = maps.reshape(4, -1)[:, cells]
        scales = mosaic.cell_scales[cells]
        middles = mosaic.cell_centers[cells] + (right + 1j * down) * (SCAN_STRIDE * scales)
        return middles, np.exp(log_size) * (SCAN_SIZE * scales), logits
