"""The worst eyes, cut out of their pictures, with the label and the detection marked."""

from contextlib import closing, suppress
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.auditing.tables.stages import charges
from fairgaze.core.errors import InputError
from fairgaze.core.geometry import as_complex, eye_distances, first_positive, locate
from fairgaze.core.schema import EYE_STATES, GAZES, UNKNOWN
from fairgaze.io.face_tables import FaceTable
from fairgaze.io.files import is_video
from fairgaze.io.pictures import read_picture
from fairgaze.io.tables.text import os_name
from fairgaze.pages.page import picture_uri
from fairgaze.scoring.stages import CAUSES, PUPIL

MOST_FACES = 24
_WIDTH, _HEIGHT = 360, 150
_WIDTH_IN_EYE_DISTANCES = 2.0


@dataclass(frozen=True)
class Crop:
    uri: str  # empty if the picture can't be read
    labelled: list[complex]  # marks, in the crop's pixels
    detected: list[complex]
    title: str
    caption: str
    image: str
    size: tuple[int, int] = (_WIDTH, _HEIGHT)


def worst_eyes(table: FaceTable, scored: Scored) -> list[Crop]:
    """Wrong final answers, the worst of each cause in turn; then the right ones whose pupils are farthest off."""
    errors = np.divide(*PUPIL.pixel_errors(scored.labels, scored.answers))
    faces = pd.DataFrame({"cause": charges(scored), "error": errors}).sort_values(
        "error", ascending=False, kind="stable"
    )
    wrong = faces[faces["cause"].notna()]
    in_turn = wrong.groupby("cause", observed=True).cumcount().sort_values(kind="stable").index[:MOST_FACES]
    right = faces.index[faces["cause"].isna() & faces["error"].notna()][: MOST_FACES - len(in_turn)]
    chosen = [*wrong.loc[in_turn].sort_values(["cause", "error"], ascending=[True, False]).index, *right]
    return [_crop(table, scored, row, faces["cause"][row], errors[row]) for row in chosen]


def _crop(table: FaceTable, scored: Scored, row: int, cause: object, error: float) -> Crop:
    label, answer = scored.labels[[row]], scored.answers[[row]]
    said = [f"pupil {error:.3f} eye distances off"] if error == error else []
    for names, true, given in ((EYE_STATES, label.eyes[0], answer.eyes[0]), (GAZES, label.gaze[0], answer.gaze[0])):
        if true != given and given != UNKNOWN and (true != UNKNOWN or (names is EYE_STATES and given)):
            said.append(f"{'' if true == UNKNOWN else names[true] + ' '}called {names[given]}".replace("_", " "))
    title = CAUSES[cause].fault_title if isinstance(cause, str) else "Correct"
    words = (title, "; ".join(said), str(table.rows["image"].iloc[row]))

    picture = _picture(os_name(table.paths.iloc[row]), int(np.nan_to_num(label.frame[0])))
    if picture is None:
        return Crop("", [], [], *words)
    part = "eye_centers" if cause == "eye_center" else "pupils"
    labelled, detected = (as_complex(getattr(side, part))[0] for side in (label, answer))
    place, (height, width) = locate(label), picture.shape[:2]
    middles = [place.point[0], *(as_complex(pair).mean() for pair in (answer.eye_centers, answer.pupils))]
    middle = next((point for point in middles if not np.isnan(point)), None)
    eye_distance = first_positive(place.size, eye_distances(answer))[0]
    if middle is None:
        middle, scale = complex(width, height) / 2, min(_WIDTH / width, _HEIGHT / height)
    else:
        scale = _WIDTH / (width if np.isnan(eye_distance) else _WIDTH_IN_EYE_DISTANCES * eye_distance)
    shift = complex(_WIDTH - 1, _HEIGHT - 1) / 2 - middle * scale
    moving = np.array([[scale, 0, shift.real], [0, scale, shift.imag]])
    crop = cv2.warpAffine(picture, moving, (_WIDTH, _HEIGHT), flags=cv2.INTER_CUBIC, borderValue=(238, 240, 243))
    # A picture's (0, 0) is the centre of its first pixel, an SVG's the corner.
    marks = [(points[~np.isnan(points)] * scale + shift + (0.5 + 0.5j)).tolist() for points in (labelled, detected)]
    return Crop(picture_uri(crop), marks[0], marks[1], *words)


def _picture(path: str, frame: int) -> np.ndarray | None:
    with suppress(InputError):  # its caption says so
        if not is_video(path):
            return read_picture(path)
        from fairgaze.io.video import read_video

        with closing(read_video(path)) as frames:
            return next((own.picture for number, own in enumerate(frames) if number == frame), None)
    return None
