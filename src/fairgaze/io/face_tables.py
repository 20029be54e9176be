"""Labels and predictions, from a file, a data set's folder or a DataFrame."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from fairgaze.core.errors import InputError
from fairgaze.core.schema import ABOUT_THE_ROW, FIELD_OF_COLUMN
from fairgaze.io.datasets.finding import open_source
from fairgaze.io.detectors.reading import read_detector_output
from fairgaze.io.people import PeopleSource, join_people
from fairgaze.io.tables.checks import POINTS, check_geometry, check_notes, check_weights, check_whole_points
from fairgaze.io.tables.cleaning import clean
from fairgaze.io.tables.headers import (
    ColumnOption,
    parse_renames,
    refuse_unread_stages,
    with_answers_to_questions,
    with_our_names,
)
from fairgaze.io.tables.table import FaceTable as FaceTable
from fairgaze.io.tables.table import Renames


@runtime_checkable
class Detected(Protocol):
    """What `fairgaze.detect` returns."""

    @property
    def folder(self) -> str | None: ...
    def to_pandas(self) -> pd.DataFrame: ...


TableSource = str | os.PathLike[str] | pd.DataFrame | Detected

_ANSWERS = tuple(column for column, name in FIELD_OF_COLUMN.items() if name not in ABOUT_THE_ROW)
_OF_OPEN_EYES = ("gaze", "offset", "eye_contact", "looked_away")  # empty for a found face's shut eyes too


def read_labels(source: TableSource, *, column: ColumnOption = None, people: PeopleSource | None = None) -> FaceTable:
    """A table of people's faces. `column` says which of its columns is which, and `people` is a roster to join."""
    table = with_answers_to_questions(_read(source, "the labels", parse_renames(column)), predictions=False)
    if people is not None:
        table = join_people(table, people)
    check_weights(table)
    return _checked(table, predictions=False)


def read_predictions(source: TableSource, labelled_paths: Iterable[str] = (), renames: Renames = ()) -> FaceTable:
    """Any detector's face table. Where it gives no status, a row with no answer at all is no_face.

    `labelled_paths` are the pictures for the detectors whose own output names none.
    """
    own_form = isinstance(source, str | os.PathLike) and read_detector_output(Path(source), labelled_paths)
    table = clean(own_form) if own_form else _read(source, "the predictions", renames)
    table = with_answers_to_questions(table, predictions=True)
    refuse_unread_stages(table)
    rows = table.rows
    answers = [name for name in _ANSWERS if name in rows]
    if not answers and "status" not in rows:
        raise InputError(
            f"{table.name}: none of its columns ({', '.join(rows.columns)}) is an answer that we know. Say which is "
            "which with --column NAME=THEIRS, where NAME is face_detected, eyes, eyes_closed, gaze, looked_away or "
            "another column of the face table"
        )
    found = rows[answers].notna().any(axis=1).to_numpy()
    if answers and all(name.startswith(_OF_OPEN_EYES) for name in answers):
        found = np.ones(len(rows), bool)
    implied = pd.Series(pd.array(["no_face", "ok"], "str").take(found.astype(int)))
    rows = rows.assign(status=rows["status"].fillna(implied) if "status" in rows else implied)
    return _checked(replace(table, rows=rows), predictions=True)


def _read(source: TableSource, role: str, renames: Renames) -> FaceTable:
    if isinstance(source, str | os.PathLike):
        table = open_source(Path(source), renames)
        # A published data set's reader knows its columns, but not who is who.
        return table if table.renames == renames else with_our_names(table, renames, ["image"])
    if isinstance(source, pd.DataFrame):
        rows, folder = source, Path.cwd()
    elif isinstance(source, Detected):
        rows, folder = source.to_pandas(), Path(source.folder or ".").absolute()
    else:
        raise InputError(f"{role} must be a path or a DataFrame, not {type(source).__name__}")
    return clean(FaceTable(rows, role, folder, np.arange(1, len(rows) + 1), unit="row"), renames)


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
