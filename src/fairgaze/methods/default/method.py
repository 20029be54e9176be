"""The three steps as one method."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.schema import BOX, CONFIDENCES, EYE_CENTERS, OFFSET, PUPILS, Columns
from fairgaze.core.settings import Settings
from fairgaze.methods.default.check import ACROSS, BOX_CENTER, LEFT_EYE, Check, boxes_xywh
from fairgaze.methods.default.crops import EYE_WINDOW, FINEST_STEP, LEAST_SIZE_PER_BOX, pyramid
from fairgaze.methods.default.eyes import EyeReader, Eyes
from fairgaze.methods.default.scan import Scan
from fairgaze.methods.eye_geometry import as_columns, eye_columns, in_picture
from fairgaze.methods.method import Method

WEIGHTS = Path(__file__).with_name("weights")
_OTHER_COLUMNS = (*BOX, "score", *PUPILS, *CONFIDENCES, "closed_score", "hidden_score", *OFFSET)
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

    def measure(self, picture: np.ndarray) -> Columns:
        return _columns(picture, *self._search(picture))

    def follow(self, picture: np.ndarray, previous: Columns) -> Columns:
        last = np.array([previous[name] for name in (*EYE_CENTERS, *BOX)]).T.copy()
        centers, boxes = last.view(complex)[:, :2], last[:, 4:]
        line = centers[:, 1] - centers[:, 0]
        sizes = np.maximum(np.abs(line), LEAST_SIZE_PER_BOX * np.sqrt(boxes[:, 2] * boxes[:, 3]))
        acrosses = sizes * np.exp(1j * np.angle(line))
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        is_halved = sizes.max() >= 2 * FINEST_STEP * EYE_WINDOW.face_size  # smaller eyes are cut from the full picture
        eyes = self._eyes.read(pyramid(grey) if is_halved else [grey], centers, acrosses)
        moves = (eyes.points[..., 0] + eyes.points[..., 3]) * 0.5 - centers
        if ((eyes.confidences > STEADY_CONFIDENCE) & (np.abs(moves) < STEADY_MOVE * sizes[:, None])).all():
            boxes[:, :2] += _xy(moves[:, 0] + moves[:, 1]) * 0.5
            return _columns(picture, boxes, previous["score"], eyes)
        levels = pyramid(grey)
        return _columns(
            picture, *self._read(levels, *self._check.confirm(levels, centers[:, 0] + line * 0.5, acrosses))
        )

    def outlines(self, picture: np.ndarray) -> np.ndarray:
        """Each eye's corners and lids as (face, eye, 6, xy), the faces in the order of `measure`."""
        return _xy(self._search(picture)[2].points[..., :6])

    def _search(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, Eyes]:
        # The finder is not exactly symmetric. Always showing it the brighter half on the left makes a mirrored picture
        # give exactly the mirrored answer.
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        half = grey.shape[1] // 2
        flip = half > 0 and cv2.sumElems(grey[::8, :half])[0] < cv2.sumElems(grey[::8, -half:])[0]
        levels = pyramid(cv2.flip(grey, 1) if flip else grey)
        boxes, scores, eyes = self._read(levels, *self._check.sift(levels, *self._scan.propose(levels)))
        if flip:
            last = grey.shape[1] - 1
            boxes[:, 0] = last - boxes[:, 0] - boxes[:, 2]
            eyes = Eyes(last - eyes.points[:, ::-1].conj(), eyes.confidences[:, ::-1], eyes.judgements * (1, 1, -1, 1))
        return boxes, scores, eyes

    def _read(
        self, levels: list[np.ndarray], faces: np.ndarray, logits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Eyes]:
        eyes = self._eyes.read(levels, faces[:, LEFT_EYE:BOX_CENTER], faces[:, ACROSS])
        return boxes_xywh(faces), 1 / (1 + np.exp(-logits)), eyes


def _xy(points: np.ndarray) -> np.ndarray:
    return points[..., None].view(float)


def _columns(picture: np.ndarray, boxes: np.ndarray, scores: np.ndarray, eyes: Eyes) -> Columns:
    points = _xy(eyes.points)
    pupils = points[:, :, 6]
    confidences = eyes.confidences * in_picture(pupils, picture)
    others = np.concatenate([boxes, scores[:, None], pupils.reshape(-1, 4), confidences, eyes.judgements], 1)
    return eye_columns(points[:, :, :6]) | as_columns(_OTHER_COLUMNS, others)
