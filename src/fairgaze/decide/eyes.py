"""The rule's first steps: which pupils count, and whether the eyes are open, closed or hidden."""

import numpy as np

from fairgaze.core.faces import Faces, first_known
from fairgaze.core.schema import CLOSED, HIDDEN, OPEN, UNKNOWN
from fairgaze.core.settings import Settings


def choose_pupils(faces: Faces, settings: Settings) -> Faces:
    """Take the pupils of the settings' block size and constant, and blank those that the method doubts."""
    if faces.holds("candidate_pupils") and len(faces):
        # Every face of a run has the same candidates.
        thresholds = faces.candidate_thresholds[faces.found.argmax()].tolist()
        chosen = thresholds.index([settings.block_size, settings.threshold_constant]) if faces.found.any() else 0
        faces = faces.replace(pupils=faces.candidate_pupils[:, chosen])
        faces = faces.without("candidate_pupils", "candidate_thresholds")
    if faces.holds("pupil_confidences") and (doubted := faces.pupil_confidences < settings.pupil_confidence).any():
        faces = faces.blanked(doubted, "pupils")
        unseen = doubted.any(axis=1) & ~faces.knows("pupils")
        faces = faces.blanked(unseen, "offset", "gaze_yaw_pitch", "gaze_distance", "gaze_angle")
    return faces


def eye_states(faces: Faces, settings: Settings) -> np.ndarray:
    """Each face's position in EYE_STATES, or UNKNOWN where nothing was measured to decide by."""
    closedness = settings.closed_aspect - faces.eye_aspect
    if settings.closed_score is not None and faces.holds("closed_score"):
        closedness = np.where(np.isnan(faces.closed_score), closedness, faces.closed_score - settings.closed_score)
    states = np.full(len(faces), UNKNOWN, np.int8)
    states[closedness <= 0], states[closedness > 0] = OPEN, CLOSED
    if settings.hidden_score is not None and faces.holds("hidden_score"):
        states[faces.hidden_score > settings.hidden_score] = HIDDEN
    return first_known(faces.eyes, states) if faces.holds("eyes") else states
