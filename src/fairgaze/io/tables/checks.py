"""Mistakes in a table that would otherwise show only as a low accuracy."""

import os

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.tables.table import FaceTable
from fairgaze.io.tables.text import os_name

POINTS = ("face", "left_pupil", "right_pupil", "left_eye", "right_eye")
UPSIDE_DOWN_SHARE = 0.05  # of the labels; more faces with the left eye on the right are not head stands
DETECTOR_SHARE = 0.5  # a detector's own errors are for the audit to count
PUBLISHED_SHARE = 0.05
BORDER = 0.05  # of the picture's side: a face that the edge cuts may have an eye just outside
MOST_PICTURES = 5_000


def check_whole_points(table: FaceTable) -> None:
    pairs = [(f"{point}_x", f"{point}_y") for point in (*POINTS, "box")]
    offsets = ("offset_right", "offset_up")
    if all(name in table.rows and table.rows[name].notna().any() for name in offsets):  # a detector may have one axis
        pairs.append(offsets)
    for x, y in pairs:
        for given, other in ((x, y), (y, x)):
            if given in table.rows and other not in table.rows:
                raise InputError(f"{table.name}: there is a column {given}, but none named {other}")
        if x in table.rows and (half := table.rows[x].isna() != table.rows[y].isna()).any():
            raise table.fault(half.argmax(), f"only one of {x} and {y} is given; give both or neither")


def check_weights(table: FaceTable) -> None:
    if "sample_weight" in table.rows and (wrong := ~(table.rows["sample_weight"] > 0).to_numpy()).any():
        raise table.fault(wrong.argmax(), "sample_weight must be above 0: it is how many faces the row stands for")


def check_notes(table: FaceTable) -> None:
    """A total or a remark among the rows would count as a face that was missed."""
    images = table.rows["image"]
    odd = np.flatnonzero(~images.str.contains(r"\.\w{2,5}$"))
    if len(odd) < len(images) / 2:
        for row in odd:
            if not os.path.exists(os_name(table.paths.iloc[row])):  # noqa: PTH110
                raise table.fault(row, f"{images.iloc[row]!r} is not a picture's name; delete notes and totals")


def check_geometry(table: FaceTable, *, predictions: bool) -> None:
    """Refuse coordinates that are scaled 0 to 1, and eyes that are swapped left for right."""
    rows = table.rows
    extent = np.full(len(rows), np.nan)
    for name in (*(f"{point}_{axis}" for point in POINTS for axis in "xy"), "box_width", "box_height"):
        if name in rows:
            extent = np.fmax(extent, rows[name].abs().to_numpy())
    cause = "the coordinates seem to be scaled 0 to 1; multiply x by the picture's width and y by its height"
    _refuse_above(table, extent < 1.5, extent > 0, DETECTOR_SHARE if predictions else 0, cause)

    for left, right in (("left_pupil_x", "right_pupil_x"), ("left_eye_x", "right_eye_x")):
        if left in rows and right in rows:
            across = (rows[right] - rows[left]).to_numpy()
            cause = (
                f"left and right seem to be swapped: {left} is greater than {right}. "
                "They are the viewer's, not the person's; swap the columns' names"
            )
            _refuse_above(
                table, across < 0, ~np.isnan(across), DETECTOR_SHARE if predictions else UPSIDE_DOWN_SHARE, cause
            )


def check_inside_pictures(table: FaceTable) -> None:
    """Refuse labels that lie outside their picture. Reads only headers, and passes over what it cannot read."""
    from fairgaze.io.pictures import picture_size

    points = [point for point in POINTS if f"{point}_x" in table.rows]
    if not points:
        return
    codes, paths = pd.factorize(table.paths)
    sizes = np.full((len(paths), 2), np.nan)
    for code in np.linspace(0, len(paths) - 1, min(len(paths), MOST_PICTURES)).round().astype(int):
        try:
            sizes[code] = picture_size(os_name(paths[code]))
        except InputError:
            continue
    checked = np.flatnonzero(~np.isnan(sizes[:, 0])[codes])
    xy = np.stack([table.rows[[f"{point}_x", f"{point}_y"]].iloc[checked].to_numpy() for point in points], axis=1)
    outside = (np.abs(xy / sizes[codes[checked], None] - 0.5) > 0.5 + BORDER).any(axis=2)
    if "score" in table.rows:  # a finder's own row, which places an eye even beyond the edge that cuts the face
        outside[table.rows["score"].notna().to_numpy()[checked]] &= ["pupil" in point for point in points]
    if outside.any():
        at, point = np.argwhere(outside)[0]
        (x, y), (width, height) = xy[at, point], sizes[codes[checked[at]]]
        cause = (
            f"the label ({x:g}, {y:g}) lies outside the picture, which is {width:g} x {height:g} pixels when upright; "
            "was it labelled at another size or rotation?"
        )
        rows = np.arange(len(codes))
        _refuse_above(table, np.isin(rows, checked[outside.any(axis=1)]), np.isin(rows, checked), 0, cause)


def _refuse_above(table: FaceTable, wrong: np.ndarray, checked: np.ndarray, share: float, cause: str) -> None:
    wrong = wrong & checked
    if wrong.sum() > max(share, PUBLISHED_SHARE * table.published) * checked.sum():
        raise table.fault(wrong.argmax(), f"{cause} ({wrong.sum():,} of {checked.sum():,} rows)")
