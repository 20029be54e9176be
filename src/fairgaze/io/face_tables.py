"""Labels and predictions, from a file, a data set's folder or a DataFrame."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fairgaze.core.errors import InputError
from fairgaze.core.schema import ABOUT_THE_ROW, FIELD_OF_COLUMN
from fairgaze.io.datasets.finding import open_source
from fairgaze.io.detectors.reading import read_detector_output
from fairgaze.io.tables.checks import POINTS, check_geometry, check_notes, check_whole_points
from fairgaze.io.tables.cleaning import clean
from fairgaze.io.tables.table import FaceTable as FaceTable

TableSource = str | os.PathLike[str] | pd.DataFrame

_ANSWERS = tuple(column for column, name in FIELD_OF_COLUMN.items() if name not in ABOUT_THE_ROW)


def read_labels(source: TableSource) -> FaceTable:
    return _checked(_read(source, "the labels"), predictions=False)


def read_predictions(source: TableSource, labelled_paths: Iterable[str] = ()) -> FaceTable:
    """Any detector's face table. Where it gives no status, a row with no answer at all is no_face.

    `labelled_paths` are the pictures for the detectors whose own output names none.
    """
    own_form = isinstance(source, str | os.PathLike) and read_detector_output(Path(source), labelled_paths)
    table = clean(own_form) if own_form else _read(source, "the predictions")
    rows = table.rows
    answers = [name for name in _ANSWERS if name in rows]
    found = rows[answers].notna().any(axis=1).to_numpy()
    if all(name.startswith("gaze") for name in answers):  # a gaze is empty for a found face's shut eyes too
        found = np.ones(len(rows), bool)
    implied = pd.Series(pd.array(["no_face", "ok"], "str").take(found.astype(int)))
    rows = rows.assign(status=rows["status"].fillna(implied) if "status" in rows else implied)
    return _checked(replace(table, rows=rows), predictions=True)


def _read(source: TableSource, role: str) -> FaceTable:
    if isinstance(source, pd.DataFrame):
        return clean(FaceTable(source, role, Path.cwd(), np.arange(1, len(source) + 1), unit="row"))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{role} must be a path or a DataFrame, not {type(source).__name__}")
    return open_source(Path(source))


def _checked(table: FaceTable, *, predictions: bool) -> FaceTable:
    check_whole_points(table)
    table = replace(table, rows=_with_positions(_without_placeholders(table.rows)))
    check_notes(table)
    check_geometry(table, predictions=predictions)
    pa.default_memory_pool().release_unused()  # as much again as the table itself
    return table


def _without_placeholders(rows: pd.DataFrame) -> pd.DataFrame:
    """The papers write (0, 0) for a point that was not seen, and other programs (-1, -1)."""
    for x, y in ((f"{point}_x", f"{point}_y") for point in POINTS if f"{point}_x" in rows):
        if (unseen := (rows[x] == rows[y]) & rows[x].isin([0, -1])).any():
            rows = rows.assign(**{x: rows[x].mask(unseen), y: rows[y].mask(unseen)})
    return rows


def _with_positions(rows: pd.DataFrame) -> pd.DataFrame:
    for part in ("eye", "pupil"):
        for axis in "xy":
            left, right, face = f"left_{part}_{axis}", f"right_{part}_{axis}", f"face_{axis}"
            if left in rows and right in rows:
                between = (rows[left] + rows[right]) / 2
                rows = rows.assign(**{face: rows[face].fillna(between) if face in rows else between})
    return rows
