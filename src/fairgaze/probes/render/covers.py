"""A mask, a veil, or light from behind, on a whole portrait. Shapes are in eye distances from between the eyes."""

from collections.abc import Callable

import cv2
import numpy as np

_MASK_COLOR, _VEIL_COLOR = np.array([170, 205, 230]), np.array([28, 26, 32])
_BACKLIT_GAIN, _FLARE = 0.28, 12  # what is left of the face's brightness, and grey levels of stray light


def _inside(margin: np.ndarray, softness: float = 0.02) -> np.ndarray:
    """From 0 to 1 as the margin turns positive, with an axis for the colours."""
    return np.clip(0.5 + margin / softness, 0, 1)[..., None]


def _mask(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    below_top, within_jaw = y - 0.33 - 0.2 * np.abs(x), 1 - np.hypot(x / 1.08, np.maximum(y - 0.7, 0) / 1.25)
    pleats = 1 - 0.2 * x**2 - 0.07 * np.sin(22 * (y - 0.1 * x**2))
    return picture + (_MASK_COLOR * pleats[..., None] - picture) * _inside(np.minimum(below_top, within_jaw))


def _veil(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    outside_slit = np.maximum(np.abs(y + 0.04) - 0.3 + 0.1 * x**2, np.abs(x) - 1)
    within_hood = 1 - np.hypot(x / (1.5 + 0.15 * np.maximum(y, 0)), np.minimum(y, 0) / 1.9)
    folds = 1 + 0.2 * np.sin(9 * x / (1 + 0.2 * np.abs(y)))
    return picture + (_VEIL_COLOR * folds[..., None] - picture) * _inside(np.minimum(outside_slit, within_hood))


def _backlight(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    head, shoulders = 1 - np.hypot(x / 1.35, (y - 0.2) / 1.9), y - 1.8 - 0.12 * x**2
    person = _inside(np.maximum(head, shoulders), softness=0.15)
    return person * (picture * _BACKLIT_GAIN + _FLARE) + (1 - person) * (215 + picture * 0.15)


COVERS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "mask": _mask,
    "veil": _veil,
    "backlight": _backlight,
}


def cover(picture: np.ndarray, eye_centers: np.ndarray, name: str) -> np.ndarray:
    """A copy of an RGB uint8 picture with one of COVERS on the face whose eyes are at (eye, xy)."""
    left, right = eye_centers @ np.array([1, 1j])
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    places = ((columns + 1j * rows - (left + right) / 2) / (right - left)).astype(np.complex64)
    return cv2.convertScaleAbs(COVERS[name](picture.astype(np.float32), places.real, places.imag).clip(0, 255))
