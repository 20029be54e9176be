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


def read_coco(path: Path, document: dict[str, Any]) -> FaceTable:
    try:
        faces = list(_faces(path, document))
        # Label Studio measures from the picture's corner, not from the first pixel's centre.
        shift = 0.5 if (document.get("info") or {}).get("contributor") == "Label Studio" else 0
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
    rows = _as_viewer_sees(pd.DataFrame([face for _, face in faces]))
    coordinates = rows.filter(regex=r"^(face|(left|right)_(pupil|eye))_[xy]$").columns
    rows[coordinates] -= shift
    rows["image"], folder = _find_pictures(path, rows["image"].str.replace("\\", "/"))
    return replace(table_in(path, rows, [number for number, _ in faces], "annotation"), folder=folder)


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
        points = _points(names, values)
        if not points and "leftshoulder" in names:  # a whole body, seen from behind or afar
            continue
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
        if name in POINT_NAMES and (x or y):
            side, part = POINT_NAMES[name]
            drawn[side, part] = complex(x, y)
            seen = visibility != _UNLABELLED and (visibility != _OCCLUDED or part == "eye")
            columns[f"{side}_{part}_x"], columns[f"{side}_{part}_y"] = (x, y) if seen else (math.nan, math.nan)
    for part in ("pupil", "eye"):
        if all((side, part) in drawn for side in SIDES):
            between = (drawn["left", part] + drawn["right", part]) / 2
            columns |= {"face_x": between.real, "face_y": between.imag}
    return columns


def _as_viewer_sees(rows: pd.DataFrame) -> pd.DataFrame:
    """COCO's left eye is the person's, but people name their own keypoints either way: most of the faces decide."""
    pairs = [(f"left_{part}_x", f"right_{part}_x") for part in ("pupil", "eye")]
    votes = [rows[right] - rows[left] for left, right in pairs if left in rows and right in rows]
    if sum((across > 0).sum() - (across < 0).sum() for across in votes) > 0:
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
