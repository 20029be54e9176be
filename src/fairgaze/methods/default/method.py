"""The scan, the check and the reader as one method."""

import math
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex, as_xy, from_outlines, in_picture
from fairgaze.core.settings import Settings
from fairgaze.io.pictures import LARGE_PIXELS, PictureSource, as_grey
from fairgaze.methods.angles import rolled
from fairgaze.methods.default.check import Candidate, Check
from fairgaze.methods.default.crops import EYE_WINDOW, LEAST_SIZE_PER_BOX, level_for
from fairgaze.methods.default.picture import Picture
from fairgaze.methods.default.pyramid import pyramid
from fairgaze.methods.default.reader import Aligned, Reader, Readings
from fairgaze.methods.default.scan import Proposal, Scan
from fairgaze.methods.default.search import SURE_LOGIT, Search, distinct
from fairgaze.methods.method import Method

WEIGHTS = Path(__file__).with_name("weights")
CHECK_SHARE = 0.6  # of a face's logit; the rest is the reader's
TURNED_HANDICAP = 3.0  # most faces are upright, and three more ways to lie are three more chances of a false one
HALF_SIZE_DOUBT = 2.0  # a small face gets the full picture even if it falls this far short at half size
# In a video, a face needs no check if its eyes, open or closed, show this clearly and moved this little (face sizes).
STEADY_CONFIDENCE, STEADY_MOVE, STEADY_LOGIT = 0.7, 0.08, 1.0
FOLLOWING_REACH = 3.5  # in face sizes; no crop of a face that is followed reaches further
_GRID = 32  # a part of the picture that starts on it has the same first halvings as the whole


class _Seen(NamedTuple):
    pictures: list[int]  # which one each face is in
    faces: list[Candidate]  # their logits are final: above 0 for a face
    readings: Readings


class Default(Method):
    takes_grey, batch_size = True, 16
    defaults = Settings(
        closed_score=0.2,
        hidden_score=0.3,
        pupil_confidence=0.05,
        center_distance=0.05,
        diagonal_width=35,
        least_eye_distance=16,
        contact_angle=8,
    )

    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._scan, self._check = Scan(weights / "scan.onnx"), Check(weights / "check.onnx")
        self._reader = Reader(weights / "reader.onnx")

    def measure(self, picture: np.ndarray) -> Faces:
        return self._measure([Picture(as_grey(picture))])[0]

    def measure_sources(self, sources: Iterable[PictureSource]) -> Iterator[Faces]:
        batch, pixels = [], 0
        for picture in map(Picture.read, sources):
            batch.append(picture)
            if (pixels := pixels + picture.width * picture.height) >= LARGE_PIXELS or len(batch) == self.batch_size:
                yield from self._measure(batch)
                batch, pixels = [], 0
        if batch:
            yield from self._measure(batch)

    def follow(self, picture: np.ndarray, previous: Faces) -> Faces:
        centers = as_complex(previous.eye_centers)
        areas = previous.box_xywh[:, 2] * previous.box_xywh[:, 3]
        sizes = np.maximum(np.abs(centers[:, 1] - centers[:, 0]), LEAST_SIZE_PER_BOX * np.sqrt(areas))
        acrosses = sizes * np.exp(-1j * np.radians(previous.head_roll))
        part, corner = _part_around(picture, previous.position, FOLLOWING_REACH * sizes)
        levels, centers = pyramid(as_grey(part)), centers - corner
        faces = [
            Aligned(levels, across, *eyes) for across, eyes in zip(acrosses.tolist(), centers.tolist(), strict=True)
        ]

        readings = self._reader.read(faces)
        moves = readings.centers - centers
        is_clear = readings.confidence + readings.closed > STEADY_CONFIDENCE
        is_steady = is_clear & (np.abs(moves) < STEADY_MOVE * sizes[:, None])
        if is_steady.all() and (readings.logit > STEADY_LOGIT).all():
            boxes, scores = previous.box_xywh.copy(), previous.score
            boxes[:, :2] += as_xy(moves[:, 0] + moves[:, 1]) * 0.5
        else:
            places = [Proposal(0, (face.left_eye + face.right_eye) / 2, face.across) for face in faces]
            _, found, readings = self._read([levels], [Search(self._scan, self._check, levels, places).faces()])
            acrosses, boxes, scores = _as_arrays(found)
            boxes[:, :2] += corner.real, corner.imag
        readings = readings._replace(points=readings.points + corner)
        return _as_faces(picture.shape[1::-1], acrosses, boxes, scores, readings)

    def outlines(self, picture: np.ndarray) -> np.ndarray:
        """Each eye's corners and lids as (face, eye, 6, xy), the faces in the order of `measure`."""
        shown = Picture(as_grey(picture))
        points = self._search([shown]).readings.points[..., :6]
        return as_xy(shown.width - 1 - points[:, ::-1].conj() if shown.is_mirrored else points)

    def _measure(self, pictures: list[Picture]) -> list[Faces]:
        seen = self._search(pictures)
        sizes = np.array([(pictures[index].width, pictures[index].height) for index in seen.pictures])
        faces = _as_faces(sizes.reshape(-1, 1, 2), *_as_arrays(seen.faces), seen.readings)
        ends = [bisect(seen.pictures, index) for index in range(-1, len(pictures))]
        parts = [faces] if len(pictures) == 1 else [faces[start:end] for start, end in pairwise(ends)]
        return [
            part.mirrored(picture.width) if picture.is_mirrored else part
            for part, picture in zip(parts, pictures, strict=True)
        ]

    def _search(self, pictures: list[Picture]) -> _Seen:
        """Each step is taken for all pictures before the next, which keeps its network in the processor's cache."""
        searches = [Search(self._scan, self._check, picture.levels) for picture in pictures]
        found = [search.faces() for search in searches]
        for picture, faces in zip(pictures, found, strict=True):
            if not picture.has_full_size and self._has_small_face(picture, faces):
                picture.add_full_size()
        return self._read([picture.levels for picture in pictures], found)

    def _has_small_face(self, picture: Picture, faces: list[Candidate]) -> bool:
        small = [face for face in faces if level_for(EYE_WINDOW, face.across) == 0]
        is_sure = any(face.logit > SURE_LOGIT for face in small)
        return is_sure or bool(self._read([picture.levels], [small], least_logit=-HALF_SIZE_DOUBT).faces)

    def _read(self, levels: list[list[np.ndarray]], found: list[list[Candidate]], least_logit: float = 0) -> _Seen:
        """Each picture's distinct faces that the reader confirms."""
        pairs = [(index, face) for index, faces in enumerate(found) for face in faces]
        readings = self._reader.read(
            [Aligned(levels[i], face.across, face.left_eye, face.right_eye) for i, face in pairs]
        )
        faces, rows_by_picture = [], dict[int, list[int]]()
        for row, ((index, face), logit) in enumerate(zip(pairs, readings.logit.tolist(), strict=True)):
            logit += CHECK_SHARE * (face.logit - logit) - (0 if face.uprightness > 0.5 else TURNED_HANDICAP)
            faces.append(face._replace(logit=logit))
            if logit > least_logit:
                rows_by_picture.setdefault(index, []).append(row)
        kept = sorted(rows[at] for rows in rows_by_picture.values() for at in distinct([faces[row] for row in rows]))
        if len(kept) < len(pairs):
            readings = Readings(*(each[kept] for each in readings))
        return _Seen([pairs[row][0] for row in kept], [faces[row] for row in kept], readings)


def _part_around(picture: np.ndarray, points_xy: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, complex]:
    """The part of the picture within reach of the points, which is never empty, and where it starts."""
    last = np.array(picture.shape[1::-1]) - 1
    left, top = (points_xy - reaches[:, None]).min(0, initial=np.inf).clip(0, last).astype(int) // _GRID * _GRID
    right, bottom = (points_xy + reaches[:, None]).max(0, initial=0).astype(int)
    return picture[top : max(top, bottom) + 1, left : max(left, right) + 1], complex(left, top)


def _as_arrays(faces: list[Candidate]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their acrosses, boxes and scores."""
    acrosses, boxes = np.array([face.across for face in faces], complex), np.array([face.box_xywh for face in faces])
    return acrosses, boxes.reshape(-1, 4), np.array([1 / (1 + math.exp(-face.logit)) for face in faces])


def _as_faces(
    width_height: ArrayLike, acrosses: np.ndarray, boxes: np.ndarray, scores: np.ndarray, eyes: Readings
) -> Faces:
    """`width_height` is of the faces' picture, or of each one's as (face, 1, 2)."""
    points = as_xy(eyes.points)
    faces, pupils = from_outlines(points[:, :, :6]), points[:, :, 6]
    inside, centers = in_picture(pupils, width_height), as_complex(faces.eye_centers)
    closed, hidden = eyes.closed * inside, np.maximum(eyes.hidden, ~inside)
    # The line through the eyes gives the finer roll, but only where both show.
    line = acrosses + (centers[:, 1] - centers[:, 0] - acrosses) * (1 - np.maximum(*hidden.T))
    crop_rolls = -np.angle(acrosses, deg=True)
    head, gaze = rolled(np.array([eyes.head_angles, eyes.gaze_angles]), crop_rolls)
    return faces.replace(
        box_xywh=boxes,
        score=scores,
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
