"""Google's MediaPipe Face Landmarker, so that it can be audited."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import from_outlines
from fairgaze.core.settings import Settings
from fairgaze.methods.method import Method
from fairgaze.methods.model_files import FACE_LANDMARKER, import_extra, model_path

# The viewer's left eye first.
OUTLINES = [[33, 160, 158, 133, 153, 144], [263, 387, 385, 362, 380, 373]]
IRIS_CENTERS = [468, 473]
POINTS = 478
MAX_FACES = 200
MAX_SIDE = 32_000  # from 32,767 pixels MediaPipe aborts the process
_redirecting = threading.Lock()


class MediaPipe(Method):
    # Medians on training photos, and a distance that holds about 98% of the portraits that look at the camera.
    defaults = Settings(method="mediapipe", rest_up=0.07, rest_outward=0.05, center_distance=0.09)

    def __init__(self) -> None:
        self._mediapipe = import_extra("mediapipe", "mediapipe")
        self._model = model_path(FACE_LANDMARKER).read_bytes()
        # A landmarker serves one thread at a time.
        self._idle = deque([new_landmarker(self._model, num_faces=MAX_FACES)])

    def measure(self, picture: np.ndarray) -> Faces:
        points = self._landmarks(picture) * picture.shape[1::-1] - 0.5
        corners = points.min(axis=1)
        boxes = np.hstack([corners, points.max(axis=1) - corners])
        return from_outlines(points[:, OUTLINES]).replace(box_xywh=boxes, pupils=points[:, IRIS_CENTERS])

    def _landmarks(self, picture: np.ndarray) -> np.ndarray:
        """(face, point, xy) as shares of the picture's width and height."""
        if (shrink := MAX_SIDE / max(picture.shape)) < 1:
            size = np.ceil(np.multiply(picture.shape[1::-1], shrink)).astype(int)
            picture = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA)
        try:
            landmarker = self._idle.pop()
        except IndexError:
            landmarker = new_landmarker(self._model, num_faces=MAX_FACES)
        found = landmarker.detect(self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, picture))
        self._idle.append(landmarker)
        return np.array([[(point.x, point.y) for point in face] for face in found.face_landmarks]).reshape(
            -1, POINTS, 2
        )


def new_landmarker(model: bytes, **options: Any) -> Any:
    """A Face Landmarker that keeps quiet, on the terminal and toward its maker."""
    tasks = import_extra("mediapipe", "mediapipe").tasks

    class UnreportedOptions(tasks.BaseOptions):  # type: ignore[name-defined]
        """MediaPipe posts usage metrics to Google and has no switch for it. Trusting no certificate, it can't."""

        def to_ctypes(self) -> Any:
            options = super().to_ctypes()
            options.ca_bundle_path = os.devnull.encode()
            return options

    class Unclosed(tasks.vision.FaceLandmarker):  # type: ignore[name-defined]
        def __del__(self) -> None:
            """It lasts as long as the process. Closing it would try to post the metrics, and fails at exit."""

    chosen = tasks.vision.FaceLandmarkerOptions(UnreportedOptions(model_asset_buffer=model), **options)
    with _native_log_hidden():
        landmarker = tasks.vision.FaceLandmarker.create_from_options(chosen)
    landmarker.__class__ = Unclosed
    return landmarker


@contextmanager
def _native_log_hidden() -> Iterator[None]:
    """A new landmarker writes a dozen lines of INFO straight to the process's standard error."""
    with _redirecting, Path(os.devnull).open("wb") as nowhere:
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
