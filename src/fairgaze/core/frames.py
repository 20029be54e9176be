"""The types of the face table's columns, in a DataFrame and in a file."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fairgaze.core.schema import FACE_TABLE, Columns

if TYPE_CHECKING:
    import pandas as pd

_NOT_FLOATS: dict[str, type] = {"frame": int, "face": int}
_NOT_FLOATS |= dict.fromkeys(("image", "status", "eyes", "gaze", "error"), str)
FACE_TYPES = {name: _NOT_FLOATS.get(name, float) for name in FACE_TABLE}


def column(table: Columns, name: str) -> np.ndarray:
    """A column of the face table; all NaN or None if the method does not measure it."""
    if name in table:
        return table[name]
    return np.full(len(table["face"]), None if FACE_TYPES[name] is str else np.nan)


def as_lists(table: Columns) -> dict[str, list]:
    """Every column of the face table, as a table writer takes them."""
    lists = {name: column(table, name).tolist() for name in FACE_TABLE}
    for name in ("frame", "face"):
        lists[name] = [int(number) if number >= 0 else None for number in lists[name]]
    return lists


def as_frame(table: Columns) -> "pd.DataFrame":
    import pandas as pd

    def typed(name: str, values: np.ndarray) -> Any:
        kind = FACE_TYPES.get(name)
        if kind is str:
            return pd.array(values, pd.StringDtype("python", np.nan) if name == "image" and _odd(values) else "str")
        return pd.array(values, "Int64") if kind is int else values

    return pd.DataFrame({name: typed(name, values) for name, values in table.items()})


def _odd(names: np.ndarray) -> bool:
    """Whether a file name holds bytes that are not UTF-8, which Arrow's strings refuse."""
    text = "".join(filter(None, names.tolist()))
    return not text.isascii() and text.encode(errors="replace").decode() != text
