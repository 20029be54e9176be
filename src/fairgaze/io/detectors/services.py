"""Amazon Rekognition's DetectFaces and Google Cloud Vision's face detection: the rows of one picture's response.

Keys are in lower case and without underscores, as the services' client libraries spell them in several ways.

Neither reference gives the angles' signs. In published responses of both, positive yaw is toward the viewer's right
and positive roll is clockwise; the nose rises as the pitch does. Rekognition's pupils are the same points as its
eyeLeft and eyeRight, so the eye centres are taken midway between the corners.
"""

import math
from collections.abc import Callable
from typing import Any

from fairgaze.core.schema import BOX, SIDES

Row = dict[str, Any]
_CORNER = complex(0.5, 0.5)  # Rekognition's fractions run from the picture's corner

# Google's Python library saves the landmarks' numbers.
_VISION_EYE = ("eye", "eyepupil", "eyeleftcorner", "eyerightcorner", "eyetopboundary", "eyebottomboundary")
_VISION_NUMBERS = {
    number: side + name
    for side, numbers in zip(SIDES, ((1, 29, 20, 18, 17, 19), (2, 30, 24, 22, 21, 23)), strict=True)
    for number, name in zip(numbers, _VISION_EYE, strict=True)
}


def rekognition_rows(faces: list[Row], picture_size: Callable[[], tuple[int, int]]) -> list[Row]:
    width, height = picture_size() if faces else (0, 0)
    rows = []
    for face in faces:
        box, pose = face["boundingbox"], face.get("pose", {})
        marks = {
            mark["type"].lower(): complex(mark["x"] * width, mark["y"] * height) - _CORNER
            for mark in face.get("landmarks", ())
        }
        names = ("eye{}", "{}pupil", "{}eyeleft", "{}eyeright", "{}eyeup", "{}eyedown")
        row = _eyes([[marks.get(name.format(side)) for name in names] for side in SIDES])
        place = box["left"] * width - 0.5, box["top"] * height - 0.5, box["width"] * width, box["height"] * height
        row |= dict(zip(BOX, place, strict=True)) | {"score": face.get("confidence", math.nan) / 100}
        row |= _head(pose.get("yaw", math.nan), pose.get("pitch", math.nan), pose.get("roll", math.nan))
        if lids := face.get("eyesopen"):
            sure = lids.get("confidence", 100) / 100
            row |= {"eyes": "open" if lids["value"] else "closed", "closed_score": 1 - sure if lids["value"] else sure}
        if face.get("sunglasses", {}).get("value"):
            row["eyes"] = "hidden"
        if direction := face.get("eyedirection"):
            row |= {"gaze_yaw": direction["yaw"], "gaze_pitch": direction["pitch"]}
            row.pop("eye_width", None)  # or the gaze would be worked out from its pupils, over its own answer
        rows.append(row)
    return rows


def vision_rows(faces: list[Row]) -> list[Row]:
    """Google leaves out any number that is 0."""
    rows = []
    for face in faces:
        marks = {}
        for mark in face.get("landmarks", ()):
            kind, position = mark.get("type", 0), mark.get("position", {})
            name = _VISION_NUMBERS.get(kind) or str(kind).lower().replace("_", "")
            marks[name] = complex(position.get("x", 0), position.get("y", 0))
        row = _eyes([[marks.get(side + name) for name in _VISION_EYE] for side in SIDES])
        corners = (face.get("fdboundingpoly") or face["boundingpoly"])["vertices"]
        x, y = ([corner.get(axis, 0) for corner in corners] for axis in "xy")
        row |= dict(zip(BOX, (min(x), min(y), max(x) - min(x), max(y) - min(y)), strict=True))
        row |= _head(face.get("panangle", 0), face.get("tiltangle", 0), face.get("rollangle", 0))
        rows.append(row | {"score": face.get("detectionconfidence", math.nan)})
    return rows


def _head(right: float, up: float, clockwise: float) -> Row:
    return {"head_yaw": right, "head_pitch": up, "head_roll": -clockwise}


def _eyes(eyes: list[list[Any]]) -> Row:
    """Each eye, the viewer's left first, is its middle, pupil, two corners and two lids; None where not given."""
    row: Row = {}
    shapes = []
    for side, (middle, pupil, left, right, top, bottom) in zip(SIDES, eyes, strict=True):
        if None not in (left, right, top, bottom) and left != right:
            middle = (left + right) / 2
            shapes.append((abs(right - left), abs(top - bottom) / abs(right - left)))
        for part, point in (("eye", middle), ("pupil", pupil)):
            if point is not None:
                row |= {f"{side}_{part}_x": point.real, f"{side}_{part}_y": point.imag}
    if shapes:
        row["eye_width"], row["eye_aspect"] = (sum(values) / len(shapes) for values in zip(*shapes, strict=True))
    return row
