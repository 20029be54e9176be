"""Numbers and points from another detector's cells. A point is complex, x + yj, in pixels."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairgaze.core.geometry import as_xy, from_outlines
from fairgaze.core.schema import EYE_CENTERS, PUPILS

Columns = dict[str, np.ndarray | pd.Series]

EYES_OF_68 = range(36, 48)  # of the usual 68 landmarks: six around each eye, the viewer's left first


def points(cells: pd.DataFrame, prefix: str, numbers: Iterable[int]) -> np.ndarray:
    """(row, point) from the columns named like `x_36` and `y_36`; NaN where they are absent."""
    x, y = (cells.reindex(columns=[f"{prefix}{axis}_{n}" for n in numbers]).to_numpy(float) for axis in "xy")
    return x + 1j * y


def eye_columns(outlines: np.ndarray) -> Columns:
    """The eye centres, width and aspect from (row, 12) points in the order of EYES_OF_68."""
    faces = from_outlines(as_xy(outlines.reshape(-1, 2, 6)))
    return {name: faces.column(name) for name in (*EYE_CENTERS, "eye_width", "eye_aspect")}


def pair_columns(pairs: np.ndarray, names: tuple[str, ...] = PUPILS) -> Columns:
    """From (row, eye)."""
    return dict(zip(names, as_xy(pairs).reshape(-1, 4).T, strict=True))


def eye_words(closed: pd.Series) -> pd.Series:
    """From a detector's own score between 0 and 1."""
    return (closed > 0.5).map({True: "closed", False: "open"}).where(closed.notna())
