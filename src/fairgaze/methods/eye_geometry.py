"""Face-table columns from points on the eyes."""

import numpy as np

from fairgaze.core.schema import BOX, EYE_CENTERS, POSITION, Columns

_FACING = np.array([3, 5, 4])  # the points across the eye from the first three


def eye_columns(outlines_xy: np.ndarray, centers_xy: np.ndarray | None = None) -> Columns:
    """Position, eye centres, width and Soukupová and Čech's eye aspect ratio.

    `outlines_xy` is (face, eye, 6, 2), the viewer's left eye first: a corner, two points on the upper lid, the other
    corner, and back along the lower lid. The eye centres, (face, eye, 2), default to the corners' midpoints.
    """
    outlines = np.ascontiguousarray(outlines_xy, float).view(complex)[..., 0]
    spans = np.abs(outlines[..., :3] - outlines[..., _FACING])
    if centers_xy is None:
        centers_xy = (outlines_xy[:, :, 0] + outlines_xy[:, :, 3]) * 0.5
    widths = spans[..., 0]
    aspects = (spans[..., 1] + spans[..., 2]) / np.where(widths > 0, widths + widths, np.nan)
    each_eye = np.concatenate([centers_xy, widths[..., None], aspects[..., None]], 2)
    means = (each_eye[:, 0] + each_eye[:, 1]) * 0.5
    return as_columns((*POSITION, "eye_width", "eye_aspect"), means) | as_columns(EYE_CENTERS, centers_xy)


def in_picture(points_xy: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Which points lie in the picture. Beyond it, a crop shows only the edge's pixels drawn out."""
    return ((points_xy >= 0) & (points_xy + 1 <= picture.shape[1::-1])).all(axis=-1)


def box_columns(boxes_xywh: np.ndarray) -> Columns:
    return as_columns(BOX, boxes_xywh)


def as_columns(names: tuple[str, ...], values: np.ndarray) -> Columns:
    """One column for each of a face's values."""
    return dict(zip(names, np.array(values, float).reshape(-1, len(names)).T.copy(), strict=True))
