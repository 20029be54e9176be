"""All decisions about a set of faces, as face-table columns."""

import numpy as np

from fairgaze.core.schema import CONFIDENCES, EYE_STATES, GAZES, OFFSET, PUPILS, Columns, thresholded
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import OPEN, UNKNOWN, eye_state_codes
from fairgaze.decide.gaze import distance_and_angle, gaze_codes, pupil_offsets

# The last entry is what UNKNOWN (-1) picks.
_EYE_NAMES = np.array([*EYE_STATES, None], object)
_GAZE_NAMES = np.array([*GAZES, None], object)
_STATUS_NAMES = np.array(["ok", "no_pupil"], object)
_SEEN_ONLY_WHEN_OPEN = (*PUPILS, *OFFSET, *CONFIDENCES)


def with_chosen_pupils(measured: Columns, settings: Settings) -> Columns:
    """The measurements with the pupils of the settings' b and c in the plain pupil columns, and no others.

    A pupil that the method has too little confidence in, such as that of a winking or averted eye, is blanked.
    """
    chosen = dict(measured)
    if settings.block_size is not None and settings.threshold_constant is not None:
        chosen = {name: values for name, values in measured.items() if "@" not in name}
        for name in PUPILS:
            if (variant := thresholded(name, settings.block_size, settings.threshold_constant)) in measured:
                chosen[name] = measured[variant]
    for confidence, pupil in zip(CONFIDENCES, (PUPILS[:2], PUPILS[2:]), strict=True):
        if confidence in chosen and (doubted := chosen[confidence] < settings.pupil_confidence).any():
            chosen |= {name: np.where(doubted, np.nan, chosen[name]) for name in pupil if name in chosen}
            unseen = np.isnan(chosen.get("left_pupil_x", np.nan)) & np.isnan(chosen.get("right_pupil_x", np.nan))
            chosen |= {name: np.where(unseen, np.nan, chosen[name]) for name in OFFSET if name in chosen}
    return chosen


def decide(measured: Columns, settings: Settings) -> Columns:
    """Add `status`, `eyes`, `gaze_distance`, `gaze_angle` and `gaze` to found faces, and blank what was not seen."""
    faces = with_chosen_pupils(measured, settings)
    states = eye_state_codes(faces, settings)
    unseen = states > OPEN
    if unseen.any():
        faces |= {name: np.where(unseen, np.nan, faces[name]) for name in _SEEN_ONLY_WHEN_OPEN if name in faces}
    distance, angle = distance_and_angle(pupil_offsets(faces, settings), settings)
    no_pupil = ~unseen
    for name in ("left_pupil_x", "right_pupil_x"):
        if name in faces:
            no_pupil &= np.isnan(faces[name])
    gazes = gaze_codes(distance, angle, settings)
    if (own := faces.pop("gaze_code", None)) is not None:  # a user's method may name the direction itself
        named = ~np.isnan(own) & ~unseen
        gazes[named], no_pupil[named] = own[named], False
    states[(states == UNKNOWN) & ~no_pupil] = OPEN  # a method that gives only pupils saw them
    faces["status"] = _STATUS_NAMES[no_pupil.view(np.int8)]
    faces["eyes"] = _EYE_NAMES[states]
    faces["gaze_distance"], faces["gaze_angle"] = distance, angle
    faces["gaze"] = _GAZE_NAMES[gazes]
    return faces
