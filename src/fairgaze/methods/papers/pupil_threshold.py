"""The papers' pupil finder: mask the eye, threshold it adaptively, erode, dilate, blur, and take the blob's centre.

OpenCV rounds the threshold's constant c down to a whole grey level, so the paper's 1.8 acts as 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import in_picture
from fairgaze.core.settings import Settings

Thresholds = Sequence[tuple[int, float]]
"""Pairs of block size b and constant c."""

PAPER_SETTINGS = Settings(
    closed_aspect=0.2,
    center_distance=0.01,
    mirror_sectors=False,
    remove_roll=False,
    block_size=45,
    threshold_constant=1.8,
)

EYE_WIDTH = 64  # every eye is scaled to this many pixels, so that b means the same for a face of any size
MARGIN = 6
SURROUND_PERCENTILE = 20  # a surround darker than most of the eye keeps lashes and lid shadow out of the blob
BLUR = 5
_GROW, _ERODE, _DILATE = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size)) for size in (3, 5, 9))
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class IsolatedEye:
    grey: np.ndarray
    mask: np.ndarray
    origin_xy: np.ndarray  # where the crop's first pixel lies in the picture
    step_xy: np.ndarray  # the picture's pixels in one of the crop's

    def pupil(self, block_size: int, constant: float) -> np.ndarray:
        """The centre of the largest dark blob, in the picture's pixels; NaN if there is none."""
        dark = cv2.adaptiveThreshold(
            self.grey, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, block_size, constant
        )
        blobs = cv2.medianBlur(cv2.dilate(cv2.erode(dark & self.mask, _ERODE), _DILATE), BLUR)
        contours, _ = cv2.findContours(blobs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        moments = cv2.moments(max(contours, key=cv2.contourArea)) if contours else {"m00": 0.0}
        if moments["m00"] == 0:
            return np.full(2, np.nan)
        return self.origin_xy + self.step_xy * (moments["m10"], moments["m01"]) / moments["m00"]


def isolate_eye(grey: np.ndarray, outline_xy: np.ndarray) -> IsolatedEye:
    """Cut out the eye whose six landmarks are given, and paint over all that lies outside its lids."""
    scale = EYE_WIDTH / max(1.0, float(np.linalg.norm(outline_xy[0] - outline_xy[3])), np.ptp(outline_xy, axis=0).max())
    first = np.floor(outline_xy.min(axis=0) - MARGIN / scale)
    last = np.ceil(outline_xy.max(axis=0) + MARGIN / scale)
    size = last - first + 1
    patch = cv2.getRectSubPix(grey, size.astype(int).tolist(), ((first + last) / 2).tolist())
    scaled_size = np.round(size * scale).astype(int)
    crop = cv2.resize(patch, scaled_size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    step = size / scaled_size
    origin = first - 0.5 + step / 2

    mask = np.zeros_like(crop)
    polygon = np.round((outline_xy - origin) / step * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [polygon], 255, shift=_SUBPIXEL_BITS)
    grown = cv2.dilate(mask, _GROW)
    inside = np.sort(crop[grown > 0])
    crop[grown == 0] = inside[len(inside) * SURROUND_PERCENTILE // 100]
    return IsolatedEye(crop, grown, origin, step)


def with_pupils(faces: Faces, grey: np.ndarray, outlines_xy: np.ndarray, thresholds: Thresholds) -> Faces:
    """Add both pupils for each (b, c), from outlines shaped (face, eye, 6, xy). An eye is cut out once."""
    eyes = [[isolate_eye(grey, outline) for outline in pair] for pair in outlines_xy]
    pupils = np.array([[[eye.pupil(*each) for eye in pair] for each in thresholds] for pair in eyes])
    pupils = pupils.reshape(len(faces), len(thresholds), 2, 2)
    pupils[~in_picture(pupils, grey.shape[::-1])] = np.nan
    return faces.replace(candidate_pupils=pupils, candidate_thresholds=np.tile(thresholds, (len(faces), 1, 1)))
