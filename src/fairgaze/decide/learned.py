"""Applies a learned rule. A face that lacks one of its inputs is left to the thresholds."""

from collections.abc import Sequence

import numpy as np

from fairgaze.core.faces import Faces, first_known
from fairgaze.core.geometry import as_complex, frontal_eye_distances
from fairgaze.core.learned import GEOMETRY, Decision, LearnedRule
from fairgaze.core.schema import FIELDS, UNKNOWN
from fairgaze.core.settings import Settings
from fairgaze.decide.gaze import pupil_offsets

_BLOCK_ROWS = 1024  # bounds the memory of (face, answer, term)


def learned_answers(faces: Faces, settings: Settings, decision: Decision, otherwise: np.ndarray) -> np.ndarray:
    """For each face, the answer of the settings' rule for this decision, else its code in `otherwise`."""
    if (rule := settings.learned_rule(decision)) is None:
        return otherwise
    inputs = read_inputs(faces, settings, rule.inputs)
    blocks = np.split(inputs, range(_BLOCK_ROWS, len(inputs), _BLOCK_ROWS))
    best = np.concatenate([_scores(block, rule).argmax(axis=1) for block in blocks])
    codes = np.array([FIELDS[decision].words.index(answer) for answer in rule.answers], np.int8)
    unseen = np.isnan(inputs).any(axis=1) | (frontal_eye_distances(faces) < settings.least_eye_distance)
    return first_known(np.where(unseen, UNKNOWN, codes[best]), otherwise)


def read_inputs(faces: Faces, settings: Settings, names: Sequence[str]) -> np.ndarray:
    """(face, input), with NaN where one was not measured."""
    known = _geometry(faces, settings) if any(name in GEOMETRY for name in names) else {}
    extra = faces.extra if faces.holds("extra") else np.full((len(faces), len(settings.extra_columns)), np.nan)
    known |= zip(settings.extra_columns, extra.T, strict=False)
    return np.column_stack([known[name] if name in known else faces.column(name) for name in names])


def terms(inputs: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(face, term): with z the inputs scaled to -1..1 after a leading 1, every z[i] * z[j] with i <= j.

    >>> terms(np.array([[3.0, 9.0]]), low=np.zeros(2), high=np.full(2, 4))
    array([[1.  , 0.5 , 1.  , 0.25, 0.5 , 1.  ]])
    """
    z = np.column_stack([np.ones(len(inputs)), 2 * (inputs.clip(low, high) - low) / (high - low) - 1])
    return np.hstack([z[:, [i]] * z[:, i:] for i in range(z.shape[1])])


def _scores(inputs: np.ndarray, rule: LearnedRule) -> np.ndarray:
    # Added up term by term, as the exported function does: a matrix product's rounding depends on the other rows.
    weighted = terms(inputs, np.array(rule.low), np.array(rule.high))[:, None] * np.array(rule.weights)
    return weighted.cumsum(axis=2)[..., -1]


def _geometry(faces: Faces, settings: Settings) -> dict[str, np.ndarray]:
    offsets = pupil_offsets(faces, settings)
    if faces.holds("gaze_angle"):
        offsets = np.where(np.isnan(offsets), faces.gaze_distance * np.exp(1j * np.radians(faces.gaze_angle)), offsets)
    centers, pupils = as_complex(faces.eye_centers).conj(), as_complex(faces.pupils).conj()
    line = centers[:, 1] - centers[:, 0]
    apart, width = (np.where(size > 0, size, np.nan) for size in (np.abs(line), faces.eye_width))
    # The right pupil's offset less the left's, along and across the line through the eyes.
    unlike = (pupils[:, 1] - pupils[:, 0] - line) * line.conj() * (1 / (apart * width))
    values = (offsets.real, offsets.imag, unlike.real, unlike.imag, width / apart, line.imag / apart)
    return dict(zip(GEOMETRY, values, strict=True))
