"""The faces that probes are drawn on: cut from the user's photos, or built in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import in_picture
from fairgaze.core.schema import CLOSED, HIDDEN
from fairgaze.decide.eyes import each_eye_states
from fairgaze.io.pictures import read_picture
from fairgaze.methods.registry import load_method
from fairgaze.probes.render.anatomy import eye_distance, head_turn
from fairgaze.probes.render.camera import shrink
from fairgaze.scoring.matching import UNMATCHED, match_faces

if TYPE_CHECKING:
    from fairgaze.methods.default.method import Default

BUILT_IN = Path(__file__).parent / "average_faces"
LEAST_EYE_DISTANCE, MOST_EYE_DISTANCE = 36, 128  # pixels; a larger face is shrunk
MOST_TURN = 25  # degrees
_PROFILE = 0.27  # eye distance over the face's height; about 0.34 from the front
_LEAST_CONFIDENCE = 0.6
_AVERAGE_SOFTNESS = 0.6  # averaging blurs a face more than any camera did, so its eyes are drawn sharper
_CROP = np.array([[-2.1, -2.0], [2.1, 2.4]])  # eye distances from the point between the eyes


class UnsuitableError(Exception):
    """Redrawing this photo's eyes makes no sense, for the reason in the message."""


@dataclass(frozen=True)
class Source:
    """A photo to make one set of probes from."""

    path: str
    columns: dict  # go into every label of the set
    place: dict | None = None  # face-table columns that say which face is meant; else the largest
    outlines: np.ndarray | None = None  # known for the built-in faces
    softness: float = 1.0


def built_in_sources() -> list[Source]:
    sources = []
    for face in map(json.loads, (BUILT_IN / "faces.jsonl").read_text(encoding="utf-8").splitlines()):
        name = f"average-{Path(face['file']).stem}"
        columns = {"subject": name, "source": name, **face["attributes"]}
        sources.append(
            Source(
                str(BUILT_IN / face["file"]), columns, outlines=np.array(face["outlines"]), softness=_AVERAGE_SOFTNESS
            )
        )
    return sources


class Portrait(NamedTuple):
    picture: np.ndarray
    outlines: np.ndarray
    head_yaw_pitch: np.ndarray  # as the default method measures it


def portrait(source: Source) -> Portrait:
    """The head, cut out of the photo."""
    picture = read_picture(source.path)
    if source.outlines is not None:
        return Portrait(picture, source.outlines, np.zeros(2))
    outlines, angles = _find_face(picture, source.place or {})
    distance = eye_distance(outlines)
    (left, top), (right, bottom) = np.maximum(outlines.mean(axis=(0, 1)) + _CROP * distance, 0).astype(int)
    head, outlines = np.ascontiguousarray(picture[top:bottom, left:right]), outlines - (left, top)
    if distance > MOST_EYE_DISTANCE:
        head, outlines = shrink(head, outlines, MOST_EYE_DISTANCE / distance)
    return Portrait(head, outlines, angles)


def _find_face(picture: np.ndarray, place: dict) -> tuple[np.ndarray, np.ndarray]:
    """Its eye outlines and its head's yaw and pitch."""
    method = cast("Default", load_method("default"))
    faces = method.measure(picture)
    meant = Faces.from_columns({name: [value] for name, value in place.items()}) if place else Faces(1)
    chosen = int(match_faces(meant, np.zeros(1, int), faces, np.zeros(len(faces), int))[0])
    if chosen == UNMATCHED:
        raise UnsuitableError("no face found")
    states = each_eye_states(faces, method.defaults)[chosen]
    outlines = method.outlines(picture)[chosen]
    distance = eye_distance(outlines)
    flaws = {
        f"eyes under {LEAST_EYE_DISTANCE} px apart": distance < LEAST_EYE_DISTANCE,
        "an eye outside the picture": not in_picture(outlines, picture.shape[1::-1]).all(),
        # In full profile the far eye's outline is a guess, and may be as wide as the near one's.
        "head turned aside": head_turn(outlines) > MOST_TURN or distance < _PROFILE * faces.box_xywh[chosen, 3],
        "eyes hidden": HIDDEN in states,
        "eyes closed": CLOSED in states,
        "an eye unclear": faces.pupil_confidences[chosen].min() < _LEAST_CONFIDENCE,
    }
    for reason, applies in flaws.items():
        if applies:
            raise UnsuitableError(reason)
    return outlines, faces.head_yaw_pitch[chosen]
