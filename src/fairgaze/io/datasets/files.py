"""What the data sets' readers share: finding a file in an unpacked download, and reading rows of numbers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.tables.table import FaceTable

EYE_CENTERS_NOTE = "These labels are eye centres, not pupils."
NO_SUBJECTS_NOTE = "Nothing says who is in each photo, so photos count as independent and the intervals are too narrow."
_DEPTH = 3


class Download:
    """The names in a folder and a few levels below it, listed once: one of those folders may hold 200,000 pictures."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[Path, set[str]] = {}
        level = [root]
        for _ in range(_DEPTH + 1):
            folders, level = level, []
            for folder in folders:
                try:
                    with os.scandir(folder) as listing:
                        entries = [entry for entry in listing if not entry.name.startswith((".", "__MACOSX"))]
                except OSError:
                    continue
                self.files[folder] = {entry.name for entry in entries}
                level += sorted(folder / entry.name for entry in entries if entry.is_dir())

    def named(self, *names: str) -> list[Path]:
        """The files or folders with one of these names, nearest first."""
        return [folder / name for folder, present in self.files.items() for name in names if name in present]


def numbers(cells: Sequence[str], count: int, path: Path, line: int) -> list[float]:
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        values = []
    if len(values) != count:
        raise InputError(f"{path}, line {line}: expected {count} numbers, found {' '.join(cells)[:80]!r}")
    return values


def present_only(table: FaceTable, present: pd.Series | np.ndarray) -> FaceTable:
    """The part of a data set that was unpacked. With no picture at all it stays whole, to score predictions against."""
    present = np.asarray(present)
    if present.all() or not present.any():
        return table
    note = (
        f"The pictures of {present.sum():,} of the {len(present):,} labelled faces are present; the rest are left out."
    )
    rows = table.rows[present].reset_index(drop=True)
    return replace(table, rows=rows, lines=table.lines[present], notes=(*table.notes, note))
