"""The file of labels. It is the only record of the answers, and each one rewrites it whole, in one step."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from fairgaze.core.errors import InputError
from fairgaze.io.datasets.finding import open_source
from fairgaze.io.face_tables import FaceTable
from fairgaze.io.output import result_file, writing
from fairgaze.io.tables.text import escape_cell
from fairgaze.labelling.cells import own_cells
from fairgaze.scoring.sampled import LABEL_STATUS, LABELLER

MOST_ROWS = 50_000


class Sheet:
    """Rows as text by column name. Each keeps its line of CSV, so that saving need not format the others again."""

    def __init__(self, path: Path, cells: pd.DataFrame) -> None:
        """`image` in `cells` is as the file is to hold it."""
        self.path = path
        self._columns: list[str] = []
        self._lines: list[bytes] = []
        self._hold(cells)
        self._stamp = _stamp(path)

    @classmethod
    def open(cls, path: Path) -> "Sheet":
        return cls(path, _read(path))

    @property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=self._columns, dtype="str").fillna("")

    def read(self) -> FaceTable:
        """Without an audit's checks: no doubt about a label may keep the user from going on."""
        return open_source(self.path)

    def refresh(self) -> None:
        """Take in what the user has changed in the file meanwhile, so that the next answer does not undo it."""
        if (stamp := _stamp(self.path)) in (None, self._stamp):
            return
        cells = _read(self.path)
        if _faces(_as_text(cells)) != _faces(self.rows):
            raise InputError(f"{self.path}: its rows were changed by another program; run the command again")
        self._hold(cells)
        self._stamp = stamp

    def change(self, changes: Mapping[int, Mapping[str, str]]) -> None:
        """Set cells of some rows and save. If the file cannot be written, nothing changes."""
        rows = {at: self.rows[at] | dict(cells) for at, cells in changes.items()}
        columns = list(dict.fromkeys([*self._columns, *(name for row in rows.values() for name in row)]))
        lines = self._lines.copy() if columns == self._columns else [_line_of(row, columns) for row in self.rows]
        for at, row in rows.items():
            lines[at] = _line_of(row, columns)
        with result_file(self.path) as scratch, scratch.open("wb") as file:
            file.write(b"".join([_line(columns), *lines]))
            file.flush()
            os.fsync(file.fileno())
        self._columns, self._lines, self._stamp = columns, lines, _stamp(self.path)
        for at, row in rows.items():
            self.rows[at] = row

    def _hold(self, cells: pd.DataFrame) -> None:
        if len(cells) > MOST_ROWS:
            raise InputError(f"{len(cells):,} faces are too many to label; the limit is {MOST_ROWS:,}. Draw a sample.")
        self.rows = _as_text(cells)
        self._columns = list(dict.fromkeys([*map(str, cells), "eyes", "gaze", LABELLER, LABEL_STATUS]))
        self._lines = [_line_of(row, self._columns) for row in self.rows]


@contextmanager
def alone_with(path: Path) -> Iterator[None]:
    """Keep a second `fairgaze label` from this file. The system lets go of the lock however the run ends."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with writing(path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{path}: another `fairgaze label` is writing it; use that one's page, or stop it"
            ) from None
    try:
        yield
    finally:
        lock.release()


def _read(path: Path) -> pd.DataFrame:
    table = open_source(path)
    return own_cells(table, path).assign(image=table.rows["image"])


def _as_text(cells: pd.DataFrame) -> list[dict[str, str]]:
    def text(values: pd.Series) -> list[str]:
        words = values.astype("str").fillna("")
        return (words.str.removesuffix(".0") if values.dtype == np.float64 else words).tolist()

    names = list(map(str, cells))
    return [dict(zip(names, row, strict=True)) for row in zip(*(text(one) for _, one in cells.items()), strict=True)]


def _faces(rows: list[dict[str, str]]) -> list[tuple[str, ...]]:
    return [(row["image"], row.get("frame", ""), row.get("box_x", ""), row.get("face", "")) for row in rows]


def _line_of(row: Mapping[str, str], columns: list[str]) -> bytes:
    return _line(row.get(name, "") for name in columns)


def _line(cells: Iterable[str]) -> bytes:
    escaped = list(map(escape_cell, cells))
    # A spreadsheet may split cells at these too.
    is_plain, line = {";", "\t", "\r"}.isdisjoint("".join(escaped)), io.StringIO()
    csv.writer(line, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL).writerow(escaped)
    return line.getvalue().encode(errors="backslashreplace")


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
