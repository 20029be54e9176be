"""What `detect` returns: the public front of the core's `Faces`, by column name, which can save itself."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from fairgaze.core import faces as core
from fairgaze.core.schema import FACE_TABLE, FACE_TYPES, FIELD_OF_COLUMN
from fairgaze.decide.blinks import Blink, BlinkFinder
from fairgaze.detection.listing import listing, totals
from fairgaze.io.tables.frames import as_frame, as_lists
from fairgaze.io.tables.write import relative_paths, table_writer

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_ROWS = 10_000


class Face(Mapping[str, Any]):
    """One face: its row of the face table, as `face.gaze` or `face["gaze"]`. Unknown numbers are NaN, words None."""

    def __init__(self, faces: "Faces", row: int) -> None:
        self._faces, self._row = faces, row

    def __getitem__(self, name: str) -> Any:
        return self._faces[name].item(self._row)

    def __getattr__(self, name: str) -> Any:
        return _as_attribute(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._faces._names)

    def __len__(self) -> int:
        return len(self._faces._names)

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

    def __init__(self, table: core.Faces, folder: str | None = None) -> None:
        """`folder` is what the paths in `image` are relative to; None if they are not paths."""
        self._table, self._folder = table, folder
        self._columns: dict[str, np.ndarray] = {}

    @cached_property
    def _found(self) -> core.Faces:
        found = self._table.found
        return self._table if found.all() else self._table[found]

    @property
    def _names(self) -> tuple[str, ...]:
        return (*FACE_TABLE, "eye_distance") if self._table.holds("eye_distance") else FACE_TABLE

    def __len__(self) -> int:
        return len(self._found)

    def __iter__(self) -> Iterator[Face]:
        return (Face(self, row) for row in range(len(self)))

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: int) -> Face: ...
    @overload
    def __getitem__(self, key: slice | list | np.ndarray) -> "Faces": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._column(key)
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"no face {key}: {len(self)} found")
            return Face(self, int(key))
        return Faces(self._found[key], self._folder)

    def __getattr__(self, name: str) -> np.ndarray:
        values: np.ndarray = _as_attribute(self, name)
        return values

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FACE_TABLE]

    def to_pandas(self) -> "pd.DataFrame":
        """The face table, with the rows of what had no face or could not be read."""
        return as_frame(self._table, self._names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the face table as .csv, .tsv, .jsonl or .parquet, with `image` relative to that file."""
        with table_writer(Path(path), FACE_TYPES) as write:
            for start in range(0, len(self._table), _BLOCK_ROWS):
                block = as_lists(self._table[start : start + _BLOCK_ROWS])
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

    def _column(self, name: str) -> np.ndarray:
        if name not in FIELD_OF_COLUMN:
            raise KeyError(f"no column {name!r}; there are {', '.join(FACE_TABLE)}")
        if name not in self._columns:
            values = self._found.column(name)
            is_whole = FACE_TYPES.get(name) is int and not np.isnan(values).any()
            self._columns[name] = values.astype(np.int64) if is_whole else values.copy()
        return self._columns[name]

    def _totals(self) -> str:
        return totals(Counter(self._table.column("status").tolist()))


def _as_attribute(owner: Face | Faces, name: str) -> Any:
    try:
        if not name.startswith("_"):
            return owner[name]
    except KeyError:
        pass
    raise AttributeError(f"{type(owner).__name__} has no column or attribute {name!r}")
