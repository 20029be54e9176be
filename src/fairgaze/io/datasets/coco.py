"""COCO keypoints, as CVAT and Label Studio export them."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.tables.formats import table_in
from fairgaze.io.tables.spelling import column_name, squeezed
from fairgaze.io.tables.table import FaceTable, foreign_prefix

SIDES = ("left", "right")
_PARTS = {"pupil": "pupil", "iris": "pupil", "eye": "eye"}
POINT_NAMES = {
    spelling + end: (side, part)
    for side in SIDES
    for word, part in _PARTS.items()
    for spelling in (side + word, word + side, side[0] + word, word + side[0])
    for end in ("", "center", "centre")
}
# The keys of an image or an annotation that are not attributes of the face.
_FORMAT_KEYS = {"id", "image_id", "category_id", "file_name", "width", "height", "area", "iscrowd", "ignore"}
_FORMAT_KEYS |= {"num_keypoints", "license", "flickr_url", "coco_url", "date_captured", "keyframe", "rotation"}
_UNLABELLED, _OCCLUDED = 0, 1
_NO_EYE, _IN_SIGHT, _UPRIGHT = "No eye", "Both in sight", "Upright"  # no attribute has a capital


def read_coco(path: Path, document: dict[str, Any]) -> FaceTable:
    try:
        faces = list(_faces(path, document))
        shift = 0.5 if _measures_from_corner(document) else 0
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not COCO keypoints: {type(error).__name__} {error}") from error
    if not faces:
        names = sorted({str(name) for category in document["categories"] for name in category.get("keypoints", ())})
        raise InputError(
            f"{path}: no annotation has keypoints named left_pupil and right_pupil, or left_eye and right_eye; "
            f"the keypoints are: {', '.join(names) or 'none'}"
        )
    rows = _as_viewer_sees(pd.DataFrame([face for _, face in faces], index=[number for number, _ in faces]))
    rows, left_out = _without_backs_of_heads(rows)
    if rows.empty:
        raise InputError(f"{path}: nobody's eyes are visible; the keypoints of all are marked as outside or hidden")
    coordinates = rows.filter(regex=r"^(face|(left|right)_(pupil|eye))_[xy]$").columns
    rows[coordinates] -= shift
    rows["image"], folder = _find_pictures(path, rows["image"].str.replace("\\", "/"))
    note = f"{left_out:,} of the {len(faces):,} annotated people face away or have no eye marked, and are left out."
    table = table_in(path, rows.reset_index(drop=True), rows.index.to_numpy(), "annotation")
    return replace(table, folder=folder, notes=(note,) if left_out else ())


def _measures_from_corner(document: dict[str, Any]) -> bool:
    """Label Studio and CVAT do, and not from the first pixel's centre. CVAT is known by its one blank licence."""
    from_label_studio = (document.get("info") or {}).get("contributor") == "Label Studio"
    return from_label_studio or document.get("licenses") == [{"name": "", "id": 0, "url": ""}]


def _faces(path: Path, document: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    images = {image["id"]: image for image in document["images"]}
    categories = {category["id"]: category for category in document["categories"]}
    for number, annotation in enumerate(document["annotations"], 1):
        if not annotation.get("keypoints") or annotation.get("iscrowd"):
            continue
        if annotation["image_id"] not in images or annotation["category_id"] not in categories:
            raise InputError(f"{path}, annotation {number}: its image_id or category_id is not in the file")
        image, category = images[annotation["image_id"]], categories[annotation["category_id"]]
        names, values = [squeezed(str(name)) for name in category.get("keypoints", ())], annotation["keypoints"]
        if not any(name in POINT_NAMES for name in names):
            continue
        if len(values) != 3 * len(names):
            cause = f"{len(values)} keypoint values, but its category has {len(names)} keypoints, of 3 values each"
            raise InputError(f"{path}, annotation {number}: {cause}")
        if not all(isinstance(value, int | float) for value in values):
            raise InputError(f"{path}, annotation {number}: its keypoints are not all numbers")
        points = _points(names, values) | _view(names, values)
        given = {**image, **annotation, **(annotation.get("attributes") or {})}
        face = {"image": str(image["file_name"]), "category": category.get("name")}
        face |= {column_name(key): value for key, value in given.items() if _is_attribute(key, value)}
        if "track_id" in face:
            face.setdefault("subject", face["track_id"])
        yield number, face | points


def _is_attribute(key: str, value: object) -> bool:
    return key not in _FORMAT_KEYS and isinstance(value, str | int | float)


def _points(names: list[str], values: list[float]) -> dict[str, float]:
    """A point that is marked as unseen is no label, but where it was drawn still tells which face is meant."""
    columns: dict[str, float] = {}
    drawn: dict[tuple[str, str], complex] = {}
    for name, x, y, visibility in zip(names, values[::3], values[1::3], values[2::3], strict=True):
        # The unused points of a body's skeleton lie anywhere.
        if name in POINT_NAMES and (x or y) and (visibility != _UNLABELLED or "leftshoulder" not in names):
            side, part = POINT_NAMES[name]
            drawn[side, part] = complex(x, y)
            seen = visibility != _UNLABELLED and (visibility != _OCCLUDED or part == "eye")
            columns[f"{side}_{part}_x"], columns[f"{side}_{part}_y"] = (x, y) if seen else (math.nan, math.nan)
    for part in ("pupil", "eye"):
        if all((side, part) in drawn for side in SIDES):
            between = (drawn["left", part] + drawn["right", part]) / 2
            columns |= {"face_x": between.real, "face_y": between.imag}
    return columns


def _view(names: list[str], values: list[float]) -> dict[str, bool]:
    """What tells a face from the back of a head."""
    points = list(zip(names, values[1::3], values[2::3], strict=True))
    eyes = [(y, visibility) for name, y, visibility in points if name in POINT_NAMES and visibility != _UNLABELLED]
    shoulders = [y for name, y, visibility in points if name.endswith("shoulder") and visibility != _UNLABELLED]
    return {
        _NO_EYE: not eyes and "leftshoulder" in names,  # of a whole body, seen from behind or afar
        _IN_SIGHT: sum(visibility > _OCCLUDED for _, visibility in eyes) >= 2,
        _UPRIGHT: bool(eyes and shoulders) and eyes[0][0] < max(shoulders),
    }


def _without_backs_of_heads(rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Annotators place the eyes of someone who faces away where they would be, which is the other way round."""
    away = rows[_NO_EYE] | ((_across(rows) < 0) & (rows[_UPRIGHT] | ~rows[_IN_SIGHT]))
    return rows[~away].drop(columns=[_NO_EYE, _IN_SIGHT, _UPRIGHT]), int(away.sum())


def _across(rows: pd.DataFrame) -> pd.Series:
    """How far each right eye lies to the right of the left one; NaN unless both are labelled."""
    x = rows.reindex(columns=[f"{side}_{part}_x" for side in SIDES for part in ("pupil", "eye")])
    return (x["right_pupil_x"] - x["left_pupil_x"]).fillna(x["right_eye_x"] - x["left_eye_x"])


def _as_viewer_sees(rows: pd.DataFrame) -> pd.DataFrame:
    """COCO's left eye is the person's, but people name their own keypoints either way: most of the faces decide."""
    across = _across(rows[rows[_IN_SIGHT]] if rows[_IN_SIGHT].any() else rows)
    if (across > 0).sum() > (across < 0).sum():
        return rows
    other = dict(zip(SIDES, reversed(SIDES), strict=True))
    swapped = {
        f"{side}_{part}_{axis}": f"{other[side]}_{part}_{axis}" for side, part in POINT_NAMES.values() for axis in "xy"
    }
    return rows.rename(columns=swapped)


def _find_pictures(path: Path, images: pd.Series) -> tuple[pd.Series, Path]:
    """Label Studio puts images/ beside the file; CVAT and COCO itself put them beside the annotations folder."""
    home, subset = path.absolute().parent, path.stem.removeprefix("person_keypoints_")
    cvat = home.parent / "images" / subset
    folders = (home, cvat, home / "images", home.parent / "images", home.parent / subset, home.parent)
    sample = images.iloc[:: max(1, len(images) // 20)].tolist()
    for folder in folders:
        if any(os.path.isfile(folder / image) for image in sample):  # noqa: PTH113
            return images, folder
    for folder in (home, home / "images"):  # exported with the paths that the pictures had on the server
        if prefix := next(filter(None, (foreign_prefix(image, folder) for image in sample)), None):
            return images.str.removeprefix(prefix), folder
    return images, cvat if home.name == "annotations" else home
