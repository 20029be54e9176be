"""Measurements that follow from points on the eyes."""

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex

_FACING = np.array([3, 5, 4])  # the points across the eye from the first three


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


def in_picture(points_xy: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Which points lie in the picture. Beyond it, a crop shows only the edge's pixels drawn out."""
    return ((points_xy >= 0) & (points_xy + 1 <= picture.shape[1::-1])).all(axis=-1)
