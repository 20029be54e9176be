"""Signs that a detector's table was misread, or is not about the labelled pictures."""

import filecmp
from pathlib import Path

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces
from fairgaze.io.tables.table import FaceTable
from fairgaze.pages.words import count
from fairgaze.scoring.pictures import SharedPictures
from fairgaze.scoring.sampled import is_labelled

_FEWEST_MATCHES = 0.15  # of the labels
# For each labelled choice, the fields from which a detector's answer to it can come.
_ANSWERED_BY = {
    "eyes": ("eyes", "eye_states", "eye_aspect", "closed_score", "eye_closed_scores"),
    "gaze": ("gaze", "looked_away", "gaze_yaw_pitch", "offset", "gaze_angle", "eye_width"),
    "looked_away": ("gaze", "looked_away", "gaze_yaw_pitch", "offset", "gaze_angle", "eye_width"),
    "eye_contact": ("eye_contact", "gaze_yaw_pitch"),
}


def leaves_unanswered(labels: Faces, predictions: Faces) -> bool:
    """Whether the predictions have nothing for a labelled choice; or, if only faces are labelled, never miss one."""
    if not is_labelled(labels).any():
        return bool(predictions.found.all())
    return any(labels.knows(name).any() and not any(map(predictions.holds, by)) for name, by in _ANSWERED_BY.items())


def refuse_few_matches(labels: FaceTable, predictions: FaceTable, pictures: SharedPictures, found: np.ndarray) -> None:
    """A detector that says it saw no face has missed it. One whose rows are elsewhere was probably misread."""
    if found.mean() >= _FEWEST_MATCHES:
        return
    has_row, has_face = (
        np.isin(pictures.labels, pictures.predictions[rows]) for rows in (..., predictions.faces.found)
    )
    if has_row.mean() < 0.5:
        cause = (
            f"it has no row for most pictures, such as {labels.rows['image'].iloc[has_row.argmin()]!r}. If it saw no "
            "face there, give each a row with the status no_face"
        )
    elif has_face.sum() > 2 * found.sum():
        cause = (
            "its faces lie elsewhere in the pictures, or in other frames. Both must give pixels of the same, upright, "
            "unscaled picture, and count frames from 0"
        )
    else:
        return
    raise InputError(f"{predictions.name}: only {found.sum():,} of {count(len(found), 'label')} match, as {cause}")


def refuse_namesakes(labels: FaceTable, predictions: FaceTable, pictures: SharedPictures, row: int) -> None:
    """Another folder may hold copies of the labelled pictures, or other pictures under the same names."""
    ours, theirs = (
        labels.paths.iloc[(pictures.labels == pictures.predictions[row]).argmax()],
        predictions.paths.iloc[row],
    )
    if filecmp.cmpfiles(Path(ours).parent, Path(theirs).parent, [Path(ours).name], shallow=False)[1]:
        raise predictions.fault(row, f"{theirs} is not the labelled picture {ours}, though it has the same name")
