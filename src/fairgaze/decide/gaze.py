"""From pupils to the distance d, the angle θ and one of nine directions.

An offset is a complex number in eye widths, real to the right and imaginary up, so d is its size and θ its angle.
"""

import numpy as np

from fairgaze.core.schema import EYE_CENTERS, OFFSET, PUPILS, Columns
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import UNKNOWN

CENTER = 0  # position in GAZES
_RIGHT_HALF = np.array([7, 8, 1, 2, 3], np.int8)  # bottom, bottom_right, right, top_right, top
_LEFT_HALF = np.array([7, 6, 5, 4, 3], np.int8)


def pupil_offsets(measured: Columns, settings: Settings) -> np.ndarray:
    """Both pupils' mean offset from their eye centres, or one pupil's less its resting outward offset; else NaN."""
    if OFFSET[0] in measured:
        return measured["offset_right"] + 1j * measured["offset_up"]
    if not all(name in measured for name in (*PUPILS, *EYE_CENTERS, "eye_width")):
        return np.full(len(measured["face_x"]), complex(np.nan, np.nan))

    def point(name: str) -> np.ndarray:
        return measured[f"{name}_x"] - 1j * measured[f"{name}_y"]

    left_eye, right_eye = point("left_eye"), point("right_eye")
    per_pixel = 1 / np.where(measured["eye_width"] > 0, measured["eye_width"], np.nan)
    if settings.remove_roll:
        per_pixel = per_pixel * np.exp(-1j * np.angle(right_eye - left_eye))
    left = (point("left_pupil") - left_eye) * per_pixel + settings.rest_outward
    right = (point("right_pupil") - right_eye) * per_pixel - settings.rest_outward
    return np.where(np.isnan(left), right, np.where(np.isnan(right), left, (left + right) * 0.5))


def distance_and_angle(offsets: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """d and θ (degrees, -180 to 180) from the resting position."""
    up = (offsets.imag - settings.rest_up) * settings.vertical_scale
    return np.hypot(offsets.real, up), np.degrees(np.arctan2(up, offsets.real))


def gaze_codes(distance: np.ndarray, angle: np.ndarray, settings: Settings) -> np.ndarray:
    """Each face's position in GAZES, or UNKNOWN where d is NaN."""
    if settings.mirror_sectors:
        turn = settings.sector_offset
    else:
        angle, turn = (angle - settings.sector_offset + 180) % 360 - 180, 0.0
    leftward = np.abs(angle) > 90
    elevation = np.where(leftward, np.copysign(180, angle) - angle, angle)
    half = settings.diagonal_width / 2
    sector = np.searchsorted((turn - 45 - half, turn - 45 + half, turn + 45 - half, turn + 45 + half), elevation)
    codes = np.where(leftward, _LEFT_HALF[sector], _RIGHT_HALF[sector])
    codes[distance < settings.center_distance] = CENTER
    codes[np.isnan(distance)] = UNKNOWN
    return codes
