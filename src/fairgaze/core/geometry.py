"""Distances and places on faces. In sums a point is a complex number, x + yj, so that `abs` is its length."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fairgaze.core.faces import Faces

# Rough proportions of a face, for rows that give neither its eye points nor its eye distance.
EYE_DISTANCE_IN_BOX_WIDTHS, EYE_LINE_IN_BOX_HEIGHTS, EYE_DISTANCE_IN_EYE_WIDTHS = 0.42, 0.4, 2.2
_LEAST_EYE_DISTANCE_IN_BOX_HEIGHTS = 0.28
_FACING = np.array([3, 5, 4])  # of an eye's outline: the points across the eye from the first three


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


def from_outlines(outlines_xy: np.ndarray, centers_xy: np.ndarray | None = None) -> Faces:
    """Faces with their position, eye centres, eye width and Soukupová and Čech's eye aspect ratio.

    `outlines_xy` is (face, eye, 6, xy), the viewer's left eye first: a corner, two points on the upper lid, the other
    corner, and back along the lower lid. The eye centres, (face, eye, xy), default to the corners' midpoints.
    """
    outlines = as_complex(np.asarray(outlines_xy, float))
    spans = np.abs(outlines[..., :3] - outlines[..., _FACING])
    if centers_xy is None:
        centers_xy = (outlines_xy[:, :, 0] + outlines_xy[:, :, 3]) * 0.5
    widths = spans[..., 0]
    aspects = (spans[..., 1] + spans[..., 2]) / np.where(widths > 0, widths + widths, np.nan)
    position, width, aspect = ((values[:, 0] + values[:, 1]) * 0.5 for values in (centers_xy, widths, aspects))
    return Faces(position=position, eye_centers=centers_xy, eye_width=width, eye_aspect=aspect)


def eye_distances(faces: Faces, *preferred_xy: np.ndarray) -> np.ndarray:
    """Pixels: as stated, else between the preferred (face, eye, xy) points, the eye centres or the pupils."""
    pairs = map(as_complex, (*preferred_xy, faces.eye_centers, faces.pupils))
    return first_positive(faces.eye_distance, *(np.abs(pair[:, 1] - pair[:, 0]) for pair in pairs))


def frontal_eye_distances(faces: Faces) -> np.ndarray:
    """Pixels, and at least a little under a frontal face's: turning the head makes the eyes no harder to judge."""
    centers = as_complex(faces.eye_centers)
    return np.asarray(
        np.fmax(np.abs(centers[:, 1] - centers[:, 0]), _LEAST_EYE_DISTANCE_IN_BOX_HEIGHTS * faces.box_xywh[:, 3])
    )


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


def in_picture(points_xy: np.ndarray, width_height: ArrayLike) -> np.ndarray:
    """Which points lie in a picture of this size. Beyond it, a crop shows only the edge's pixels drawn out."""
    return ((points_xy >= 0) & (points_xy + 1 <= np.asarray(width_height))).all(axis=-1)
