"""The first step: a scan of the picture's halvings proposes whatever may be a face, at any quarter turn.

The finest halving is three quarters of the work and mostly background. So the coarser ones are scanned first, and
they point out the few places where a small face may be.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fairgaze.methods.default.crops import FACE_CENTER, SCAN_FILL, SCAN_LEVELS, SCAN_SIZE, SCAN_STRIDE
from fairgaze.methods.network import load_network

MIN_LOGIT = -2.5  # low, because the check throws out what is no face
MIN_FINER_LOGIT, FINER_BONUS = -3.3, 0.7  # the bonus makes a hint's logit comparable with a proposal's
FINER_SIZE = 6.0  # of a face that is hinted at, in the coarser level's pixels
MAX_PIXELS = 6_500_000  # a larger halving is not scanned, which bounds time and memory
FEW_PIXELS = 20_000  # a halving this small is sooner scanned whole
TILE_CELLS = 6  # two for the coarser cell, and two on either side


@dataclass(frozen=True)
class Mosaic:
    """Where each level lies in the one picture that the network sees, and what each cell stands for."""

    shape: tuple[int, int]
    places: list[tuple[slice, slice]]
    cell_centers: np.ndarray  # in the full picture
    cell_scales: np.ndarray  # the full picture's pixels for each of the mosaic's; 0 for a cell that does not count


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


class Proposal(NamedTuple):
    logit: float
    middle: complex
    across: complex

    def turned(self, turn: complex) -> "Proposal":
        """About the face's centre."""
        return Proposal(self.logit, self.middle + FACE_CENTER * self.across * (1 - turn), self.across * turn)


class _Peak(NamedTuple):
    row: int
    column: int
    logit: float
    shift: complex  # from the cell's centre to the middle of the eyes, in the scanned pixels like the next
    across: complex


class Scan:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def coarse(self, levels: list[np.ndarray]) -> tuple[list[Proposal], list[Proposal]]:
        """The proposals of all levels but the finest, and the hints at where that one may show a small face."""
        finest = _finest(levels)
        if levels[finest].size <= FEW_PIXELS or finest == len(levels) - 1:
            return self._whole(levels[finest:], 1 << finest)[0], []
        scale, (height, width) = 2 << finest, levels[finest + 1].shape
        proposals, finer_logits = self._whole(levels[finest + 1 :], scale)
        logits = finer_logits[: math.ceil(height / SCAN_STRIDE), : math.ceil(width / SCAN_STRIDE)]
        cell, across = SCAN_STRIDE * scale, complex(FINER_SIZE * scale)
        return proposals, [
            Proposal(logits.item(row, column) + FINER_BONUS, complex(column + 0.5, row + 0.5) * cell, across)
            for row, column in _where(logits > MIN_FINER_LOGIT)
        ]

    def finer(self, levels: list[np.ndarray], hints: list[Proposal]) -> tuple[list[Proposal], bool]:
        """The finest level's proposals near the hints, and whether it was quicker to scan all of it."""
        finest = _finest(levels)
        if len(hints) * (TILE_CELLS * SCAN_STRIDE) ** 2 > levels[finest].size:
            return self._whole([levels[finest]], 1 << finest)[0], True
        cells = (hint.middle / (SCAN_STRIDE * (2 << finest)) for hint in hints)
        return self._tiles(levels[finest], 1 << finest, [(int(cell.imag), int(cell.real)) for cell in cells]), False

    def _whole(self, levels: list[np.ndarray], first_scale: int) -> tuple[list[Proposal], np.ndarray]:
        """Also each cell's logit of a face that needs a finer level."""
        mosaic = lay_out(tuple([level.shape for level in levels]), first_scale)
        canvas = np.full(mosaic.shape, SCAN_FILL, np.uint8)
        for level, place in zip(levels, mosaic.places, strict=True):
            canvas[place] = level
        peaks, finer_logits = self._peaks(canvas)
        return [
            Proposal(logit, mosaic.cell_centers.item(row, column) + shift * scale, across * scale)
            for row, column, logit, shift, across in peaks
            if (scale := mosaic.cell_scales.item(row, column))
        ], finer_logits

    def _tiles(self, level: np.ndarray, scale: int, coarser_cells: list[tuple[int, int]]) -> list[Proposal]:
        """Scan only the parts of the level around these cells of the next."""
        side, corners = TILE_CELLS * SCAN_STRIDE, [(2 * row - 2, 2 * column - 2) for row, column in coarser_cells]
        tiles = np.full((len(corners), side, side), SCAN_FILL, np.uint8)
        for tile, corner in zip(tiles, corners, strict=True):
            top, left = corner[0] * SCAN_STRIDE, corner[1] * SCAN_STRIDE
            part, y, x = level[max(top, 0) : top + side, max(left, 0) : left + side], max(-top, 0), max(-left, 0)
            tile[y : y + part.shape[0], x : x + part.shape[1]] = part
        proposals = {}  # by cell and quarter turn, since tiles overlap
        for peak in sorted(self._peaks(tiles.reshape(-1, side))[0], key=lambda peak: peak.logit):
            index, row = divmod(peak.row, TILE_CELLS)
            if 0 < row < TILE_CELLS - 1 and 0 < peak.column < TILE_CELLS - 1:
                cell = complex(corners[index][1] + peak.column, corners[index][0] + row)
                middle = ((cell + 0.5 + 0.5j) * SCAN_STRIDE + peak.shift) * scale - (0.5 + 0.5j)
                proposals[cell, peak.across / abs(peak.across)] = Proposal(peak.logit, middle, peak.across * scale)
        return list(proposals.values())

    def _peaks(self, canvas: np.ndarray) -> tuple[list[_Peak], np.ndarray]:
        logits, shifts, log_sizes, finer_logits = self._network.run(
            ["peak_logits", "shift_xy", "log_size", "finer_logit"], {"log_grey": cv2.LUT(canvas, SCAN_LEVELS)}
        )
        peaks = []
        for quarters, row, column in _where(logits > MIN_LOGIT):
            shift = complex(shifts.item(0, row, column), shifts.item(1, row, column)) * SCAN_STRIDE
            across = SCAN_SIZE * math.exp(log_sizes.item(row, column)) * 1j**quarters
            peaks.append(_Peak(row, column, logits.item(quarters, row, column), shift - FACE_CENTER * across, across))
        return peaks, finer_logits


def _finest(levels: list[np.ndarray]) -> int:
    return next((level for level in range(1, len(levels)) if levels[level].size <= MAX_PIXELS), 0)


def _where(mask: np.ndarray) -> Iterator[tuple[int, ...]]:
    return zip(*(along.tolist() for along in mask.nonzero()), strict=True)
