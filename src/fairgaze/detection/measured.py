"""A file's measurements in the compact form that travels between processes and lies in the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairgaze.core.schema import POSITION, Columns
from fairgaze.core.settings import Settings
from fairgaze.decide.rule import decide


class Measured(NamedTuple):
    """The rows of a picture, or of a stretch of a video. A row without a face has NaN for `face`."""

    names: tuple[str, ...]
    values: np.ndarray  # (name, row)
    error: str | None = None
    progress: float = 1.0  # through the file; 1 only in its last part

    @classmethod
    def of(cls, faces: Columns) -> "Measured":
        """The rows of numbered faces, or one row that says there is none."""
        if not len(faces["face"]):
            return cls(("face",), np.full((1, 1), np.nan))
        return cls(tuple(faces), np.array(list(faces.values()), np.float64))

    @classmethod
    def unreadable(cls, cause: str) -> "Measured":
        return cls(("face",), np.full((1, 1), np.nan), cause)

    @classmethod
    def joined(cls, parts: Sequence["Measured"]) -> "Measured":
        """All rows, with NaN in the columns that a part lacks."""
        layouts = dict.fromkeys(part.names for part in parts)
        names = tuple(dict.fromkeys(name for layout in (("face", *POSITION), *layouts) for name in layout))
        places = {layout: np.array([names.index(name) for name in layout]) for layout in layouts}
        values = np.full((len(names), sum(part.rows for part in parts)), np.nan)
        start = 0
        for part in parts:
            values[places[part.names], start : start + part.rows] = part.values
            start += part.rows
        return cls(names, values)

    @property
    def rows(self) -> int:
        return self.values.shape[1]


def numbered(faces: Columns) -> Columns:
    """A picture's faces from left to right, with their numbers in `face`."""
    count = len(faces["face_x"])
    if count > 1:
        order = np.lexsort((faces["face_y"], faces["face_x"]))
        faces = {name: values[order] for name, values in faces.items()}
    return {**faces, "face": np.arange(count)}


def as_table(parts: Sequence[tuple[str, Measured]]) -> Columns:
    """Named files' parts as one undecided face table."""
    whole = Measured.joined([part for _, part in parts])
    numbers = dict(zip(whole.names, whole.values, strict=True))
    rows = [part.rows for _, part in parts]
    images = np.array([name for name, _ in parts], object).repeat(rows)
    errors = np.array([part.error for _, part in parts], object).repeat(rows)
    status = np.array(["ok", "no_face"], object)[np.isnan(numbers["face"]).view(np.int8)]
    status[errors.astype(bool)] = "unreadable"
    return {"image": images, "face": numbers["face"], "status": status, **numbers, "error": errors}


def decide_rows(table: Columns, settings: Settings) -> Columns:
    """`decide` for a table that also has rows without a face, which keep their status."""
    decided = decide(table, settings)
    faceless = (table["status"] == "no_face") | (table["status"] == "unreadable")
    decided["status"] = np.where(faceless, table["status"], decided["status"])
    for name in ("eyes", "gaze"):
        decided[name] = np.where(faceless, np.array(None), decided[name])
    return decided
