"""What each network sees. Training cuts its samples by the same figures.

A point is a complex number, x + iy. A face's `across` is the vector from its left eye to its right eye, lengthened
for a turned head to what it would be from the front; it carries both the face's size and its roll.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fairgaze.io.luma import full_range

SCAN_STRIDE = 8
SCAN_SIZE = 10.0  # the scan sees faces from about 0.6 to 1.6 times this size, in its own pixels
# The scan finds a face's centre, which is the same whichever way up it takes the face to be. In acrosses from the eyes.
FACE_CENTER = 0.4j
SCAN_FILL = 110  # the grey between the levels of its mosaic
# Its input for each grey level. In logarithms dim light and dark skin only shift the values.
SCAN_LEVELS = np.log((np.arange(256, dtype=np.float32) + 8) / (SCAN_FILL + 8))
LEAST_SIZE_PER_BOX = 0.37  # of the root of its area; a little under the eye distance of a face seen from the front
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


def level_for(window: Window, across: complex) -> int:
    return max(0, int(abs(across) / window.face_size / FINEST_STEP).bit_length() - 1)


def cut(levels: list[np.ndarray], window: Window, at: complex, across: complex, out: np.ndarray, flip: bool) -> None:
    """Fill `out` with the window around `at`, mirrored if `flip`. An empty first level gives way to the second."""
    level = min(len(levels) - 1, max(level_for(window, across), not levels[0].size))
    source, scale = levels[level], 0.5**level
    at, step = (at + 0.5 + 0.5j) * scale - (0.5 + 0.5j), across / window.face_size * scale
    # OpenCV copies a turned or mirrored view, so it is given only the part that it needs.
    reach = abs(step) * window.width + 2
    left, top = (
        int(max(0, min(at.real - reach, source.shape[1] - 1))),
        int(max(0, min(at.imag - reach, len(source) - 1))),
    )
    part = source[top : max(top, int(at.imag + reach)) + 1, left : max(left, int(at.real + reach)) + 1]
    right, down = -step if flip else step, 1j * step
    corner = at - complex(left, top) - right * window.anchor.real - down * window.anchor.imag
    matrix = np.array(((right.real, down.real, corner.real), (right.imag, down.imag, corner.imag)))
    cv2.warpAffine(full_range(part), matrix, (window.width, window.height), out, WARP_FLAGS, cv2.BORDER_REPLICATE)


def cut_each(window: Window, places: list[tuple[list[np.ndarray], complex, complex]]) -> np.ndarray:
    """A crop for each picture's levels, middle and across, as (face, 1, height, width)."""
    crops = np.empty((len(places), 1, window.height, window.width), np.uint8)
    for index, (levels, middle, across) in enumerate(places):
        cut(levels, window, middle, across, crops[index, 0], flip=False)
    return crops
