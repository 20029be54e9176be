"""A face table as the arrays that scoring needs. A point is a complex number: x + yj, in pixels."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from fairgaze.core.schema import EYE_STATES, GAZES
from fairgaze.decide.eyes import OPEN, UNKNOWN

NO_POINT = complex(np.nan, np.nan)


@dataclass(frozen=True)
class FaceArrays:
    """Labels, or a detector's answers in the labels' order. Unknown numbers are NaN and unknown codes UNKNOWN."""

    found: np.ndarray
    eyes: np.ndarray  # positions in EYE_STATES
    gaze: np.ndarray  # positions in GAZES
    pupils: np.ndarray  # (faces, 2): left, right
    eye_centers: np.ndarray  # (faces, 2)
    yaw: np.ndarray
    pitch: np.ndarray
    stated_eye_distance: np.ndarray
    box_area: np.ndarray

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, found: np.ndarray | None = None) -> Self:
        return cls(
            found=np.ones(len(rows), bool) if found is None else found,
            eyes=codes(rows, "eyes", EYE_STATES),
            gaze=codes(rows, "gaze", GAZES),
            pupils=both_eyes(rows, "pupil"),
            eye_centers=both_eyes(rows, "eye"),
            yaw=numbers(rows, "gaze_yaw"),
            pitch=numbers(rows, "gaze_pitch"),
            stated_eye_distance=numbers(rows, "eye_distance"),
            box_area=numbers(rows, "box_width") * numbers(rows, "box_height"),
        )

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def eye_distance(self, preferred: np.ndarray | None = None) -> np.ndarray:
        """The stated eye distance, else that between the `preferred` points, the eye centres or the pupils."""
        pairs = [pair for pair in (preferred, self.eye_centers, self.pupils) if pair is not None]
        return first_positive(self.stated_eye_distance, *(np.abs(pair[:, 1] - pair[:, 0]) for pair in pairs))

    def shows_open_eyes(self) -> np.ndarray:
        """Labelled open, or without an eye state but with a pupil or a gaze, which only an open eye shows."""
        seen = (self.gaze != UNKNOWN) | any_point(self.pupils) | ~np.isnan(self.yaw) | ~np.isnan(self.pitch)
        return (self.eyes == OPEN) | ((self.eyes == UNKNOWN) & seen)


def numbers(rows: pd.DataFrame, column: str) -> np.ndarray:
    if column not in rows:
        return np.broadcast_to(np.nan, len(rows))
    return rows[column].to_numpy(float, na_value=np.nan)


def codes(rows: pd.DataFrame, column: str, names: tuple[str, ...]) -> np.ndarray:
    if column not in rows:
        return np.full(len(rows), UNKNOWN, np.int8)
    positions, values = pd.factorize(rows[column])
    return np.array([*(names.index(value) for value in values), UNKNOWN], np.int8)[positions]


def points(rows: pd.DataFrame, name: str) -> np.ndarray:
    x, y = numbers(rows, f"{name}_x"), numbers(rows, f"{name}_y")
    return np.where(np.isnan(x + y), NO_POINT, x + 1j * y)


def both_eyes(rows: pd.DataFrame, part: str) -> np.ndarray:
    if f"left_{part}_x" not in rows and f"right_{part}_x" not in rows:
        return np.broadcast_to(NO_POINT, (len(rows), 2))
    return np.stack([points(rows, f"left_{part}"), points(rows, f"right_{part}")]).T


def any_point(pair: np.ndarray) -> np.ndarray:
    return ~(np.isnan(pair[:, 0]) & np.isnan(pair[:, 1]))


def first_positive(*choices: np.ndarray) -> np.ndarray:
    """For each face, the first of the choices that is above zero; else NaN."""
    return np.select([choice > 0 for choice in choices], choices, np.nan)
