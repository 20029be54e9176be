"""A picture's halvings. The full picture may be a turned or mirrored view, which is never copied."""

import cv2
import numpy as np

from fairgaze.io.luma import full_range
from fairgaze.io.pictures import as_stored

SHORTEST_SIDE, LEAST_LENGTH = 3, 12  # of a level; a close-up of both eyes is far wider than high


def halve(grey: np.ndarray) -> np.ndarray:
    """Means of 2×2 blocks. An odd last row or column is dropped, so that positions scale exactly."""
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    even = grey[: height * 2, : width * 2]
    half = as_stored(lambda stored: cv2.resize(stored, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), even)
    return full_range(half, source=grey)


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    levels, (shorter, longer) = [grey], sorted(grey.shape[:2])
    while shorter >= 2 * SHORTEST_SIDE and longer >= 2 * LEAST_LENGTH:
        levels.append(halve(levels[-1]))
        shorter, longer = shorter // 2, longer // 2
    return levels
