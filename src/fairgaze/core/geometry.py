"""Distances and places on faces. In sums a point is a complex number, x + yj, so that `abs` is its length."""

from dataclasses import dataclass

import numpy as np

from fairgaze.core.faces import Faces

# Rough proportions of a face, for rows that give neither its eye points nor its eye distance.
EYE_DISTANCE_IN_BOX_WIDTHS, EYE_LINE_IN_BOX_HEIGHTS, EYE_DISTANCE_IN_EYE_WIDTHS = 0.42, 0.4, 2.2


def as_complex(xy: np.ndarray) -> np.ndarray:
    """Float (..., xy) as complex (...), without a copy where that can be."""
    return (xy if xy.strides[-1] == xy.itemsize else xy.copy()).view(complex)[..., 0]


def as_xy(points: np.ndarray) -> np.ndarray:
    """Complex (...) as float (..., xy)."""
    return points[..., None].view(float)


def first_positive(*choices: np.ndarray) -> np.ndarray:
    """For each face, the first of the choices that is above zero; else NaN."""
    return np.select([choice > 0 for choice in choices], choices, np.nan)


def mean_of_eyes(values: np.ndarray) -> np.ndarray:
    """The mean over the eyes of (face, eye), or the one eye that is known."""
    left, right = values.T
    return np.where(np.isnan(left), right, np.where(np.isnan(right), left, (left + right) / 2))


def eye_distances(faces: Faces, *preferred_xy: np.ndarray) -> np.ndarray:
    """Pixels: as stated, else between the preferred (face, eye, xy) points, the eye centres or the pupils."""
    pairs = map(as_complex, (*preferred_xy, faces.eye_centers, faces.pupils))
    return first_positive(faces.eye_distance, *(np.abs(pair[:, 1] - pair[:, 0]) for pair in pairs))


@dataclass(frozen=True)
class Places:
    """The point between a face's eyes is `point + shift * size`; `shift` is 0 unless only one eye is known."""

    point: np.ndarray
    shift: np.ndarray
    eye_distance: np.ndarray
    size: np.ndarray  # the eye distance, else an estimate of it


def locate(faces: Faces) -> Places:
    """Where each face is and how large, from whatever its row has."""
    pairs = as_complex(faces.eye_centers), as_complex(faces.pupils)
    left, top, width, height = faces.box_xywh.T
    point, shift = as_complex(faces.position).copy(), np.zeros(len(faces), np.float32)
    if np.isnan(point).any():
        for choice, side in (
            *((pair.mean(axis=1), 0.0) for pair in pairs),
            *((pair[:, 0], 0.5) for pair in pairs),
            *((pair[:, 1], -0.5) for pair in pairs),
            (left + width / 2 + 1j * (top + height * EYE_LINE_IN_BOX_HEIGHTS), 0.0),
        ):
            unknown = np.isnan(point)
            point[unknown], shift[unknown] = choice[unknown], side
    apart = eye_distances(faces)
    size = first_positive(apart, width * EYE_DISTANCE_IN_BOX_WIDTHS, faces.eye_width * EYE_DISTANCE_IN_EYE_WIDTHS)
    return Places(point, shift, apart, size)
