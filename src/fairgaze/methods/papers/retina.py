"""The second paper's method: RetinaFace's faces and eye centres, and the thresholded pupil."""

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import from_outlines
from fairgaze.methods.method import Method
from fairgaze.methods.model_files import RETINAFACE, model_path
from fairgaze.methods.papers.dlib_landmarks import DlibLandmarks
from fairgaze.methods.papers.pupil_threshold import PAPER_SETTINGS, Thresholds, with_pupils
from fairgaze.methods.papers.retinaface import RetinaFace, RetinaFaces

MIN_SCORE = 0.6
# Where dlib's own detector puts its square, in units of the root of RetinaFace's box area: medians on training photos.
DLIB_SIDE = 0.95
DLIB_SHIFT_XY = (-0.027, -0.024)  # from the mean of the five points


class Retina(Method):
    defaults = PAPER_SETTINGS.model_copy(update={"method": "retina"})

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._landmarks = DlibLandmarks()
        self._finder = RetinaFace(model_path(RETINAFACE))

    def measure(self, picture: np.ndarray) -> Faces:
        faces = self._finder.find(picture, MIN_SCORE)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        outlines = self._landmarks.eye_outlines(grey, _dlib_boxes(faces))
        measured = from_outlines(outlines, faces.points_xy[:, :2]).replace(
            box_xywh=faces.boxes_xywh, score=faces.scores
        )
        return with_pupils(measured, grey, outlines, self._thresholds)


def _dlib_boxes(faces: RetinaFaces) -> np.ndarray:
    """dlib's landmarks were trained on its own detector's boxes, and go astray in a taller one."""
    unit = np.sqrt(faces.boxes_xywh[:, 2:].prod(axis=1, keepdims=True))
    side = DLIB_SIDE * unit
    return np.hstack([faces.points_xy.mean(axis=1) + DLIB_SHIFT_XY * unit - side / 2, side, side])
