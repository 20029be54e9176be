"""Open, closed or hidden."""

import numpy as np

from fairgaze.core.schema import Columns
from fairgaze.core.settings import Settings

OPEN, CLOSED, HIDDEN = range(3)  # positions in EYE_STATES
UNKNOWN = -1


def eye_state_codes(measured: Columns, settings: Settings) -> np.ndarray:
    """Each face's position in EYE_STATES, or UNKNOWN where nothing was measured to decide by."""
    if "eye_aspect" in measured:
        closedness = settings.closed_aspect - measured["eye_aspect"]
    else:
        closedness = np.full(len(measured["face_x"]), np.nan)
    if settings.closed_score is not None and "closed_score" in measured:
        scores = measured["closed_score"]
        closedness = np.where(np.isnan(scores), closedness, scores - settings.closed_score)
    codes = (closedness > 0).astype(np.int8)
    codes[np.isnan(closedness)] = UNKNOWN
    if settings.hidden_score is not None and "hidden_score" in measured:
        codes[measured["hidden_score"] > settings.hidden_score] = HIDDEN
    return codes
