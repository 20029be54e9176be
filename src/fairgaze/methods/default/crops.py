"""What each network sees. Training cuts its samples by the same figures.

A point is a complex number, x + iy. A face's `across` is the vector from its left eye to its right eye, lengthened
for a turned head to what it would be from the front; it carries both the face's size and its roll.
"""

from dataclasses import dataclass

import cv2
import numpy as np

SCAN_STRIDE = 8
SCAN_SIZE = 10.0  # the scan sees faces from about 0.6 to 1.6 times this size, in its own pixels
SCAN_FILL = 110  # the grey between the levels of its mosaic
# Its input for each grey level. In logarithms dim light and dark skin only shift the values.
SCAN_LEVELS = np.log((np.arange(256, dtype=np.float32) + 8) / (SCAN_FILL + 8))
LEAST_SIZE_PER_BOX = 0.37  # of the root of its area; a little under the eye distance of a face seen from the front
SHORTEST_SIDE, LEAST_LENGTH = 3, 12  # of a level; a close-up of both eyes is far wider than high
FINEST_STEP = 0.8  # a crop comes from the smallest level that has this many pixels for each of its own
WARP_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Window:
    """A crop in which a face's `across` is `face_size` pixels long and a chosen point falls on `anchor`."""

    width: int
    height: int
    face_size: float
    anchor: complex


FACE_WINDOW = Window(40, 40, 12.0, 19.5 + 15.5j)
HEAD_WINDOW = Window(48, 48, 22.0, 23.5 + 14.5j)
EYE_WINDOW = Window(48, 32, 64.0, 23.5 + 16.5j)


def halve(grey: np.ndarray) -> np.ndarray:
    """Means of 2×2 blocks. An odd last row or column is dropped, so that positions scale exactly."""
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    return cv2.resize(grey[: height * 2, : width * 2], (width, height), interpolation=cv2.INTER_AREA)


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    levels = [grey]
    while min(levels[-1].shape[:2]) >= 2 * SHORTEST_SIDE and max(levels[-1].shape) >= 2 * LEAST_LENGTH:
        levels.append(halve(levels[-1]))
    return levels


def to_source(window: Window, level: int, at: complex, across: complex, flip: bool) -> np.ndarray:
    """The 2×3 matrix from the window's pixels to those of a level."""
    scale = 0.5**level
    step = across / window.face_size * scale
    right, down = -step if flip else step, 1j * step
    corner = (at + 0.5 + 0.5j) * scale - (0.5 + 0.5j) - right * window.anchor.real - down * window.anchor.imag
    return np.array(((right.real, down.real, corner.real), (right.imag, down.imag, corner.imag)))


def cut(levels: list[np.ndarray], window: Window, at: complex, across: complex, out: np.ndarray, flip: bool) -> None:
    """Fill `out` with the window around `at`, mirrored if `flip`."""
    level = min(len(levels) - 1, max(0, int(abs(across) / window.face_size / FINEST_STEP).bit_length() - 1))
    matrix = to_source(window, level, at, across, flip)
    cv2.warpAffine(levels[level], matrix, (window.width, window.height), out, WARP_FLAGS, cv2.BORDER_REPLICATE)


def cut_each(levels: list[np.ndarray], window: Window, middles: np.ndarray, acrosses: np.ndarray) -> np.ndarray:
    """A crop for each face, as (face, 1, height, width)."""
    crops = np.empty((len(middles), 1, window.height, window.width), np.uint8)
    for crop, middle, across in zip(crops, middles.tolist(), acrosses.tolist(), strict=True):
        cut(levels, window, middle, across, crop[0], flip=False)
    return crops
