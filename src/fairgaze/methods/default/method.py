"""The three steps as one method."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex, as_xy, from_outlines, in_picture
from fairgaze.core.settings import Settings
from fairgaze.methods.default.check import ACROSS, BOX_CENTER, LEFT_EYE, Check, boxes_xywh
from fairgaze.methods.default.crops import EYE_WINDOW, FINEST_STEP, LEAST_SIZE_PER_BOX, pyramid
from fairgaze.methods.default.eyes import EyeReader, Eyes
from fairgaze.methods.default.scan import Scan
from fairgaze.methods.method import Method

WEIGHTS = Path(__file__).with_name("weights")
# In a video, eyes that show this clearly and moved this little (in face sizes) need no check that the face is there.
STEADY_CONFIDENCE, STEADY_MOVE = 0.7, 0.08


class Default(Method):
    defaults = Settings(
        closed_score=0.2, hidden_score=0.3, pupil_confidence=0.05, center_distance=0.05, diagonal_width=35
    )

    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._scan = Scan(weights / "scan.onnx")
        self._check = Check(weights / "check.onnx")
        self._eyes = EyeReader(weights / "eyes.onnx")

    def measure(self, picture: np.ndarray) -> Faces:
        # The finder is not exactly symmetric. Always showing it the brighter half on the left makes a mirrored picture
        # give exactly the mirrored answer.
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if _is_brighter_on_the_right(grey):
            return _as_faces(picture, *self._search(cv2.flip(grey, 1))).mirrored(grey.shape[1])
        return _as_faces(picture, *self._search(grey))

    def follow(self, picture: np.ndarray, previous: Faces) -> Faces:
        centers, boxes = as_complex(previous.eye_centers), previous.box_xywh.copy()
        line = centers[:, 1] - centers[:, 0]
        sizes = np.maximum(np.abs(line), LEAST_SIZE_PER_BOX * np.sqrt(boxes[:, 2] * boxes[:, 3]))
        acrosses = sizes * np.exp(1j * np.angle(line))
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        is_halved = sizes.max() >= 2 * FINEST_STEP * EYE_WINDOW.face_size  # smaller eyes are cut from the full picture
        eyes = self._eyes.read(pyramid(grey) if is_halved else [grey], centers, acrosses)
        moves = (eyes.points[..., 0] + eyes.points[..., 3]) * 0.5 - centers
        if ((eyes.confidences > STEADY_CONFIDENCE) & (np.abs(moves) < STEADY_MOVE * sizes[:, None])).all():
            boxes[:, :2] += as_xy(moves[:, 0] + moves[:, 1]) * 0.5
            return _as_faces(picture, boxes, previous.score, eyes)
        levels = pyramid(grey)
        found = self._check.confirm(levels, centers[:, 0] + line * 0.5, acrosses)
        return _as_faces(picture, *self._read(levels, *found))

    def outlines(self, picture: np.ndarray) -> np.ndarray:
        """Each eye's corners and lids as (face, eye, 6, xy), the faces in the order of `measure`."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        flip = _is_brighter_on_the_right(grey)
        points = self._search(cv2.flip(grey, 1) if flip else grey)[2].points[..., :6]
        return as_xy(grey.shape[1] - 1 - points[:, ::-1].conj() if flip else points)

    def _search(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, Eyes]:
        levels = pyramid(grey)
        return self._read(levels, *self._check.sift(levels, *self._scan.propose(levels)))

    def _read(
        self, levels: list[np.ndarray], faces: np.ndarray, logits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Eyes]:
        eyes = self._eyes.read(levels, faces[:, LEFT_EYE:BOX_CENTER], faces[:, ACROSS])
        return boxes_xywh(faces), 1 / (1 + np.exp(-logits)), eyes


def _is_brighter_on_the_right(grey: np.ndarray) -> bool:
    half = grey.shape[1] // 2
    return half > 0 and cv2.sumElems(grey[::8, :half])[0] < cv2.sumElems(grey[::8, -half:])[0]


def _as_faces(picture: np.ndarray, boxes: np.ndarray, scores: np.ndarray, eyes: Eyes) -> Faces:
    points = as_xy(eyes.points)
    pupils = points[:, :, 6]
    return from_outlines(points[:, :, :6]).replace(
        box_xywh=boxes,
        score=scores,
        pupils=pupils,
        pupil_confidences=eyes.confidences * in_picture(pupils, picture),
        closed_score=eyes.closed_score,
        hidden_score=eyes.hidden_score,
        offset=eyes.offset,
    )
