"""A table as it was read, attributes and all, with what messages need to point back into its file."""

# ruff: noqa: PTH113, PTH114, PTH118  (a million paths: pathlib takes five times as long)
import os
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces, first_known, state_of_both
from fairgaze.io.tables.text import os_name, valid_text

Renames = tuple[tuple[str, str], ...]
"""The user's `--column` options, as (our name, their header)."""


@dataclass(frozen=True, eq=False)
class FaceTable:
    rows: pd.DataFrame
    name: str
    folder: Path  # absolute; what `image` is relative to
    lines: np.ndarray  # where each row is in the source, counted in `unit`
    sources: tuple[Path, ...] = ()
    unit: str = "line"
    notes: tuple[str, ...] = ()  # what a reader of the results must know about these labels
    published: bool = False  # a data set's own labels, whose few faults the user cannot mend
    renames: Renames = ()
    renames_used: frozenset[tuple[str, str]] = frozenset()  # those whose header this table or its roster has
    headers: dict[str, str] = field(default_factory=dict)  # what the file calls some of our columns
    roster: str = ""  # which one was joined, and how
    labelling: str = ""  # for a sample: how many faces were labelled out of how many, and how
    moments: pd.DataFrame | None = None  # for labels of whole videos: each row's kind, start and end

    def take(self, rows: np.ndarray) -> "FaceTable":
        """The rows of a mask or positions."""
        return replace(self, rows=self.rows.iloc[rows].reset_index(drop=True), lines=self.lines[rows])

    def fault(self, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {cause}")

    def place(self, row: int | np.integer) -> str:
        return f"{self.unit} {self.lines[row]}"

    @cached_property
    def faces(self) -> Faces:
        """The rows of a cleaned table, without their text."""
        cells = {name: column for name, column in self.rows.items() if name not in ("image", "error")}
        faces = Faces.from_columns(cells) if cells else Faces(len(self.rows))
        if faces.holds("eye_states"):
            return faces.replace(eyes=first_known(faces.eyes, state_of_both(faces.eye_states)))
        return faces

    @cached_property
    def paths(self) -> pd.Series:
        """Each row's picture as an absolute path, with linked folders resolved. The file need not exist.

        Open it by its `os_name`.
        """
        images = _moved_from_windows(self.rows["image"], self.folder)
        codes, folders = pd.factorize(images.str.replace(r"[^/]+$", "", regex=True))

        @cache
        def real(folder: str) -> str:
            parent, name = os.path.split(folder)
            if parent == folder:
                return folder
            path = os.path.join(real(parent), name)
            return os.path.realpath(path) if name in (".", "..") or os.path.islink(path) else path

        home = str(self.folder)
        resolved = pd.Series(
            [valid_text(real(os.path.join(home, os_name(each)))) for each in folders.tolist()], dtype="str"
        )
        prefixes = (resolved.str.replace(os.sep, "/").str.rstrip("/") + "/").array
        return pd.Series(prefixes.take(codes), images.index) + images.str.replace(r"(?s)^.*/", "", regex=True)


def foreign_prefix(image: str, folder: Path) -> str | None:
    """The shortest start of another machine's path without which the picture is found in `folder`."""
    starts = (at + 1 for at, character in enumerate(image) if character == "/")
    return next((image[:at] for at in starts if os.path.isfile(folder / image[at:])), None)


def _moved_from_windows(images: pd.Series, folder: Path) -> pd.Series:
    """Where `C:/Users/me/study/images/1.jpg` is not a file, but `images/1.jpg` lies beside the table, take that."""
    windows = images[images.str.match(r"[A-Za-z]:/|//")]
    for image in windows.iloc[:: max(1, len(windows) // 20)]:
        if not os.path.isfile(image) and (prefix := foreign_prefix(image, folder)):
            return images.str.removeprefix(prefix)
    return images
