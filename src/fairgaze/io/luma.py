"""A video's own grey levels. Stretching a whole frame to 0 to 255 would take half as long as measuring its face."""

import cv2
import numpy as np


class StudioLuma(np.ndarray):
    """Grey levels in which black is 16 and white 235. A slice of them is of this class too."""


def full_range(pixels: np.ndarray, source: np.ndarray | None = None) -> np.ndarray:
    """From 0 to 255. `source` is the picture that OpenCV made these pixels from, since it drops the class."""
    if not isinstance(pixels if source is None else source, StudioLuma):
        return pixels
    above_black = cv2.subtract(pixels, 16)  # type: ignore[call-overload]
    return cv2.add(above_black, above_black // 6, above_black)  # × 255 / 219 within a level, in under half the time
