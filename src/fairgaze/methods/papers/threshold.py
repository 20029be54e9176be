"""The first paper's method: dlib's faces and landmarks, and the thresholded pupil."""

import threading

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import from_outlines
from fairgaze.methods.method import Method
from fairgaze.methods.model_files import import_extra
from fairgaze.methods.papers.dlib_landmarks import DlibLandmarks
from fairgaze.methods.papers.pupil_threshold import PAPER_SETTINGS, Thresholds, with_pupils

UPSAMPLING = 2  # the detector's window is 80 pixels wide; doubled, a picture gives up eyes 16 pixels apart
MIN_SCANNED_SIDE = 320
MAX_SCANNED_PIXELS = 50_000_000


class Threshold(Method):
    defaults = PAPER_SETTINGS.model_copy(update={"method": "threshold"})

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._landmarks = DlibLandmarks()
        self._detector = import_extra("dlib", "paper").get_frontal_face_detector()
        self._scanning = threading.Lock()  # the detector keeps the picture's features in itself

    def measure(self, picture: np.ndarray) -> Faces:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        boxes, scores = self._find_faces(grey)
        outlines = self._landmarks.eye_outlines(grey, boxes)
        faces = from_outlines(outlines).replace(box_xywh=boxes, score=scores)
        return with_pupils(faces, grey, outlines, self._thresholds)

    def _find_faces(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = min(max(UPSAMPLING, MIN_SCANNED_SIDE / max(grey.shape)), (MAX_SCANNED_PIXELS / grey.size) ** 0.5)
        size = np.ceil(np.multiply(grey.shape[::-1], scale)).astype(int)
        scanned = cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        with self._scanning:
            found, scores, _ = self._detector.run(scanned)
        boxes = np.array([(box.left(), box.top(), box.width(), box.height()) for box in found], float).reshape(-1, 4)
        return boxes * np.tile(grey.shape[::-1] / size, 2) - (0.5, 0.5, 0, 0), np.array(scores, float)
