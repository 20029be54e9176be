"""What `detect` returns."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from fairgaze.core.frames import FACE_TYPES, as_frame, as_lists, column
from fairgaze.core.schema import FACE_TABLE, Columns
from fairgaze.decide.blinks import Blink, BlinkFinder
from fairgaze.detection.listing import listing, totals
from fairgaze.io.tables.write import relative_paths, table_writer

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_ROWS = 10_000


class Face(Mapping[str, Any]):
    """One face: its row of the face table, as `face.gaze` or `face["gaze"]`. Unknown numbers are NaN, words None."""

    def __init__(self, columns: Columns, row: int) -> None:
        self._columns, self._row = columns, row

    def __getitem__(self, name: str) -> Any:
        if name in self._columns:
            return self._columns[name].item(self._row)
        return None if FACE_TYPES[name] is str else np.nan

    def __getattr__(self, name: str) -> Any:
        return _as_attribute(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys((*FACE_TABLE, *self._columns)))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        known = (
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.items()
            if value is not None and value == value
        )
        return f"Face({', '.join(known)})"


class Faces:
    """The faces found in a picture, a video or many files, with an array for each column of the face table.

    `len(faces)` counts faces. `faces.gaze` and `faces["gaze"]` are a column, `faces[0]` is a `Face`, and a slice, a
    mask or a list of positions gives `Faces`. The whole table, from `to_pandas` or `save`, also has a row for each
    picture or frame without a face and each file that could not be read.
    """

    def __init__(self, table: Columns, folder: str | None = None) -> None:
        """`folder` is what the paths in `image` are relative to; None if they are not paths."""
        self._table, self._folder = table, folder

    @cached_property
    def _found(self) -> Columns:
        numbers = self._table["face"]
        if numbers.dtype.kind == "i":  # whole numbers have no NaN, so every row is a face
            return self._table
        found = _rows(self._table, ~np.isnan(numbers))
        for name in ("frame", "face"):
            if name in found and not np.isnan(found[name]).any():
                found[name] = found[name].astype(np.int64)
        return found

    def __len__(self) -> int:
        return len(self._found["face"])

    def __iter__(self) -> Iterator[Face]:
        return (Face(self._found, row) for row in range(len(self)))

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: int) -> Face: ...
    @overload
    def __getitem__(self, key: slice | list | np.ndarray) -> "Faces": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._table and key not in FACE_TYPES:
                raise KeyError(f"no column {key!r}; there are {', '.join(FACE_TABLE)}")
            return column(self._found, key)
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"no face {key}: {len(self)} found")
            return Face(self._found, int(key))
        return Faces(_rows(self._found, key), self._folder)

    def __getattr__(self, name: str) -> np.ndarray:
        values: np.ndarray = _as_attribute(self, name)
        return values

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FACE_TABLE]

    def to_pandas(self) -> "pd.DataFrame":
        """The face table, with the rows of what had no face or could not be read."""
        return as_frame({name: column(self._table, name) for name in dict.fromkeys((*FACE_TABLE, *self._table))})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the face table as .csv, .tsv, .jsonl or .parquet, with `image` relative to that file."""
        with table_writer(Path(path), FACE_TYPES) as write:
            for start in range(0, len(self._table["face"]), _BLOCK_ROWS):
                block = as_lists(_rows(self._table, slice(start, start + _BLOCK_ROWS)))
                if self._folder is not None:
                    block["image"] = relative_paths(block["image"], path, start=self._folder)
                write(block)

    def blinks(self) -> "pd.DataFrame":
        """One row for each blink in the videos: `image`, `face`, and `start` and `end` in seconds."""
        import pandas as pd

        finder = BlinkFinder()
        finder.add(self._table)
        blinks = pd.DataFrame(finder.finish(), columns=list(Blink._fields))
        return blinks.astype({"image": "str", "face": "int64", "start": float, "end": float})

    def __repr__(self) -> str:
        return "\n".join([*listing(self._table), self._totals()])

    def _repr_html_(self) -> str:
        table = self.to_pandas().dropna(axis="columns", how="all")
        # The class keeps a notebook from typesetting names such as $x$.
        rows = table.to_html(max_rows=20, index=False, na_rep="", float_format="{:.2f}".format)
        return f'<div class="tex2jax_ignore mathjax_ignore">{rows}<p>{self._totals()}</p></div>'

    def _totals(self) -> str:
        return totals(Counter(self._table["status"].tolist()))


def _rows(table: Columns, key: Any) -> Columns:
    return {name: values[key] for name, values in table.items()}


def _as_attribute(owner: Face | Faces, name: str) -> Any:
    try:
        if not name.startswith("_"):
            return owner[name]
    except KeyError:
        pass
    raise AttributeError(f"{type(owner).__name__} has no column or attribute {name!r}")
