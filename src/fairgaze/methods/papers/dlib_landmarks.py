"""The eyes' outlines from dlib's 68 facial landmarks."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from fairgaze.methods.model_files import DLIB_LANDMARKS, import_extra, model_path

EYE_POINTS = range(36, 48)  # the viewer's left eye, then the right
MIRRORED_EYE_POINTS = (45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40)
CONTRAST = 55  # the standard deviation to which a face's grey levels are stretched


class DlibLandmarks:
    def __init__(self) -> None:
        self._dlib = import_extra("dlib", "paper")
        self._predictor = _predictor()

    def eye_outlines(self, grey: np.ndarray, boxes_xywh: np.ndarray) -> np.ndarray:
        """(face, eye, 6, 2), for square boxes placed as dlib's own face detector places them."""
        return np.array([self._outlines(grey, box) for box in boxes_xywh], float).reshape(-1, 2, 6, 2)

    def _outlines(self, grey: np.ndarray, box_xywh: np.ndarray) -> np.ndarray:
        """The mean over the face and its mirror image: dlib's answers are whole pixels, and not symmetric."""
        side = max(2, round(box_xywh[2]))
        margin = side // 2
        corner = np.round(box_xywh[:2] + 0.5) - margin
        size = side + 2 * margin
        patch = cv2.getRectSubPix(grey, (size, size), (corner + (size - 1) / 2).tolist())
        # The predictor compares differences of grey levels with fixed thresholds, so contrast matters to it.
        mean, spread = (value.item() for value in cv2.meanStdDev(patch[margin:-margin, margin:-margin]))
        gain = CONTRAST / max(spread, 1)
        patch = cv2.addWeighted(patch, gain, patch, 0, 128 - gain * mean)

        box = self._dlib.rectangle(margin, margin, margin + side - 1, margin + side - 1)
        plain, mirrored = (
            np.array([(point.x, point.y) for point in map(self._predictor(view, box).part, points)])
            for view, points in ((patch, EYE_POINTS), (cv2.flip(patch, 1), MIRRORED_EYE_POINTS))
        )
        mirrored[:, 0] = size - 1 - mirrored[:, 0]
        return corner + (plain + mirrored) / 2


@cache
def _predictor() -> Any:
    """Loaded once for both of the papers' methods and every (b, c): the file has 100 MB."""
    return import_extra("dlib", "paper").shape_predictor(str(model_path(DLIB_LANDMARKS)))
