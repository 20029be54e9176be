"""`Faces` as a DataFrame, and as the lists that a table writer takes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.schema import FACE_TABLE, FACE_TYPES

if TYPE_CHECKING:
    import pandas as pd


def as_lists(faces: Faces) -> dict[str, list]:
    lists = {name: faces.column(name).tolist() for name in FACE_TABLE}
    for name, kind in FACE_TYPES.items():
        if kind is int:
            lists[name] = [int(number) if number >= 0 else None for number in lists[name]]
    return lists


def as_frame(faces: Faces, columns: Iterable[str] = FACE_TABLE) -> "pd.DataFrame":
    import pandas as pd

    def typed(name: str, values: np.ndarray) -> Any:
        kind = FACE_TYPES.get(name)
        if kind is str:
            return pd.array(values, pd.StringDtype("python", np.nan) if name == "image" and _odd(values) else "str")
        return pd.array(values, "Int64") if kind is int else values

    return pd.DataFrame({name: typed(name, faces.column(name)) for name in columns})


def _odd(names: np.ndarray) -> bool:
    """Whether a file name holds bytes that are not UTF-8, which Arrow's strings refuse."""
    text = "".join(filter(None, names.tolist()))
    return not text.isascii() and text.encode(errors="replace").decode() != text
