"""The face table's columns and their values. Pixels: x right, y down, (0, 0) the centre of the top-left pixel."""

import numpy as np

Columns = dict[str, np.ndarray]
"""Equally long arrays by column name, one row a face; NaN where a number is unknown."""

STATUSES = ("ok", "no_face", "no_pupil", "unreadable")
EYE_STATES = ("open", "closed", "hidden")
# After center, anticlockwise from 0° as the viewer sees it.
GAZES = ("center", "right", "top_right", "top", "top_left", "left", "bottom_left", "bottom", "bottom_right")

POSITION = ("face_x", "face_y")
BOX = ("box_x", "box_y", "box_width", "box_height")
PUPILS = ("left_pupil_x", "left_pupil_y", "right_pupil_x", "right_pupil_y")
EYE_CENTERS = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
# What only some methods measure. The offset (eye widths; right and up; roll removed) is a method's own estimate of how
# far the pupils are from rest, and replaces the one computed from pupils and eye centres.
OFFSET = ("offset_right", "offset_up")
CONFIDENCES = ("left_pupil_confidence", "right_pupil_confidence")
SCORES = ("closed_score", "hidden_score", *CONFIDENCES)

FACE_TABLE = (
    *("image", "frame", "time", "face", "status"),
    *POSITION,
    *BOX,
    "score",
    *PUPILS,
    *EYE_CENTERS,
    *("eye_width", "eye_aspect", "eyes", "gaze_distance", "gaze_angle", "gaze_yaw", "gaze_pitch", "gaze"),
    *OFFSET,
    *SCORES,
    "error",
)
"""What `detect` writes, in order. Labels may also have `subject`, `eye_distance` and any attributes."""


def thresholded(column: str, block_size: int, constant: float) -> str:
    """The name under which a pupil column is kept for one block size b and constant c."""
    return f"{column}@{block_size},{constant:g}"
