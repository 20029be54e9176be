"""The finder and the eye net as one method."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex, as_xy, from_outlines, in_picture
from fairgaze.core.settings import Settings
from fairgaze.io.pictures import as_grey
from fairgaze.methods.angles import rolled
from fairgaze.methods.default.check import boxes_xywh
from fairgaze.methods.default.crops import LEAST_SIZE_PER_BOX, pyramid
from fairgaze.methods.default.eyes import EyeReader, Eyes
from fairgaze.methods.default.finder import Finder, merits
from fairgaze.methods.method import Method

WEIGHTS = Path(__file__).with_name("weights")
# In a video, eyes that show this clearly and moved this little (in face sizes) need no check that the face is there.
STEADY_CONFIDENCE, STEADY_MOVE, STEADY_LOGIT = 0.7, 0.08, 1.0
FOLLOWING_REACH = 3.5  # in face sizes; no crop of a face that is followed reaches further
_GRID = 32  # a part of the picture that starts on it has the same first halvings as the whole


class _Seen(NamedTuple):
    boxes_xywh: np.ndarray
    scores: np.ndarray
    acrosses: np.ndarray
    head_angles: np.ndarray
    eyes: Eyes


class Default(Method):
    takes_grey = True
    defaults = Settings(
        closed_score=0.2,
        hidden_score=0.3,
        pupil_confidence=0.05,
        center_distance=0.05,
        diagonal_width=35,
        least_eye_distance=16,
        contact_angle=7,
    )

    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._finder, self._eyes = Finder(weights), EyeReader(weights / "eyes.onnx")

    def measure(self, picture: np.ndarray) -> Faces:
        seen, is_mirrored = self._search(picture)
        faces = _as_faces(picture, seen)
        return faces.mirrored(picture.shape[1]) if is_mirrored else faces

    def follow(self, picture: np.ndarray, previous: Faces) -> Faces:
        centers, boxes = as_complex(previous.eye_centers), previous.box_xywh.copy()
        sizes = np.maximum(np.abs(centers[:, 1] - centers[:, 0]), LEAST_SIZE_PER_BOX * np.sqrt(boxes[:, 2:].prod(1)))
        acrosses = sizes * np.exp(-1j * np.radians(previous.head_roll))
        part, corner = _part_around(picture, previous.position, FOLLOWING_REACH * sizes)
        levels, centers = pyramid(as_grey(part)), centers - corner
        middles = (centers[:, 0] + centers[:, 1]) * 0.5

        logits, head_angles = self._finder.read_heads(levels, middles, acrosses)
        eyes = self._eyes.read(levels, centers, acrosses, head_angles)
        moves = eyes.centers - centers
        is_steady = (eyes.confidence > STEADY_CONFIDENCE) & (np.abs(moves) < STEADY_MOVE * sizes[:, None])
        if is_steady.all() and (logits > STEADY_LOGIT).all():
            boxes[:, :2] += as_xy(moves[:, 0] + moves[:, 1]) * 0.5
            seen = _Seen(boxes, previous.score, acrosses, head_angles, eyes)
        else:
            seen = self._read(levels, self._finder.confirm(levels, middles, acrosses))
            seen.boxes_xywh[:, :2] += corner.real, corner.imag
        return _as_faces(picture, seen._replace(eyes=seen.eyes._replace(points=seen.eyes.points + corner)))

    def outlines(self, picture: np.ndarray) -> np.ndarray:
        """Each eye's corners and lids as (face, eye, 6, xy), the faces in the order of `measure`."""
        seen, is_mirrored = self._search(picture)
        points = seen.eyes.points[..., :6]
        return as_xy(picture.shape[1] - 1 - points[:, ::-1].conj() if is_mirrored else points)

    def _search(self, picture: np.ndarray) -> tuple[_Seen, bool]:
        """Also whether it was the mirror image that was searched."""
        # The finder is not exactly symmetric. Always showing it the brighter half on the left makes a mirrored picture
        # give exactly the mirrored answer.
        grey = as_grey(picture)
        half = grey.shape[1] // 2
        is_mirrored = half > 0 and cv2.sumElems(grey[::8, :half])[0] < cv2.sumElems(grey[::8, -half:])[0]
        levels = pyramid(cv2.flip(grey, 1) if is_mirrored else grey)
        return self._read(levels, self._finder.search(levels)), is_mirrored

    def _read(self, levels: list[np.ndarray], faces: np.ndarray) -> _Seen:
        eyes = self._eyes.read(levels, faces["eyes"], faces["across"], np.ascontiguousarray(faces["head_angles"]))
        logits = merits(faces, np.add(*eyes.confidence.T) * 0.5)
        if not (kept := logits > 0).all():
            faces, logits, eyes = faces[kept], logits[kept], Eyes(*(values[kept] for values in eyes))
        boxes = np.array(boxes_xywh(faces)).reshape(-1, 4)
        return _Seen(boxes, 1 / (1 + np.exp(-logits)), faces["across"], faces["head_angles"], eyes)


def _part_around(picture: np.ndarray, points_xy: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, complex]:
    """The part of the picture within reach of the points, which is never empty, and where it starts."""
    last = np.array(picture.shape[1::-1]) - 1
    left, top = (points_xy - reaches[:, None]).min(0, initial=np.inf).clip(0, last).astype(int) // _GRID * _GRID
    right, bottom = (points_xy + reaches[:, None]).max(0, initial=0).astype(int)
    return picture[top : max(top, bottom) + 1, left : max(left, right) + 1], complex(left, top)


def _as_faces(picture: np.ndarray, seen: _Seen) -> Faces:
    eyes, points = seen.eyes, as_xy(seen.eyes.points)
    faces, pupils = from_outlines(points[:, :, :6]), points[:, :, 6]
    inside, centers = in_picture(pupils, picture), as_complex(faces.eye_centers)
    closed, hidden = eyes.closed * inside, np.maximum(eyes.hidden, ~inside)
    # The line through the eyes gives the finer roll, but only where both show.
    line = seen.acrosses + (centers[:, 1] - centers[:, 0] - seen.acrosses) * (1 - np.maximum(*hidden.T))
    crop_rolls = -np.angle(seen.acrosses, deg=True)
    head, gaze = rolled(np.array([seen.head_angles, eyes.gaze_angles]), crop_rolls)
    return faces.replace(
        box_xywh=seen.boxes_xywh,
        score=seen.scores,
        pupils=pupils,
        pupil_confidences=eyes.confidence * inside,
        eye_closed_scores=closed,
        eye_hidden_scores=hidden,
        closed_score=np.minimum(np.minimum(*(closed + hidden).T), np.maximum(*closed.T)),
        hidden_score=np.minimum(*hidden.T),
        head_yaw_pitch=head,
        head_roll=-np.angle(line, deg=True),
        gaze_yaw_pitch=gaze,
        offset=eyes.offset,
    )
