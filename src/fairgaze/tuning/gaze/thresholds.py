"""Which of a method's thresholds the labels allow tuning, and over which values.

A grid reaches at least to the detector's typical measurement. If it stopped short, all its values would score alike
and nothing would tell the search to widen it.
"""

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.schema import CLOSED, HIDDEN, NO, YES
from fairgaze.core.settings import Settings
from fairgaze.decide.gaze import line_of_sight
from fairgaze.scoring.stages import looks_away, shows_open_eyes
from fairgaze.tuning.problem import Parameter

# Pupils are measured for every pair in one pass over the photos, so this grid cannot widen later and starts wide.
BLOCK_SIZES = (15, 25, 35, 45, 61, 85, 115, 175, 255)
CONSTANTS = (-2.0, 0.0, 1.8, 4.0, 6.0, 9.0, 13.0, 18.0)
_DOUBTS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
FEWEST_FACES = 10  # on each side of a threshold, or the search would only move it out of the way


def adaptive_thresholds(start: Settings) -> list[Parameter]:
    """The first paper's b and c, for the methods that have them."""
    if start.block_size is None or start.threshold_constant is None:
        return []
    return [
        Parameter("block_size", start.block_size, (*BLOCK_SIZES, start.block_size)),
        Parameter("threshold_constant", start.threshold_constant, (*CONSTANTS, start.threshold_constant)),
    ]


def confidence_thresholds(start: Settings, measured: Faces) -> list[Parameter]:
    """No label says that a pupil is unseen, so this one too may only halve."""
    if not measured.knows("pupil_confidences").any():
        return []
    lowest = start.pupil_confidence / 2
    return [Parameter("pupil_confidence", start.pupil_confidence, [lowest, *(c for c in _DOUBTS if c > lowest)])]


def eye_thresholds(start: Settings, measured: Faces, labels: Faces) -> tuple[list[Parameter], list[str]]:
    """The thresholds for closed and hidden eyes, and notes on those that the labels hold back."""
    closed_scores = np.column_stack([measured.closed_score, measured.eye_closed_scores])
    by_score = start.closed_score is not None and not np.isnan(closed_scores).all()
    candidates = [
        ("closed_score", closed_scores, CLOSED) if by_score else ("closed_aspect", measured.eye_aspect, CLOSED),
        ("hidden_score", np.column_stack([measured.hidden_score, measured.eye_hidden_scores]), HIDDEN),
    ]
    parameters, notes = [], []
    for name, measurements, state in candidates:
        value = getattr(start, name)
        if np.isnan(measurements).all() or value is None or shows_open_eyes(labels).sum() < FEWEST_FACES:
            continue
        low, high, step, never = (0.05, 0.35, 0.01, 0.0) if name == "closed_aspect" else (0.05, 0.95, 0.05, 1.0)
        if ((labels.eyes == state) | (labels.eye_states == state).any(axis=1)).sum() >= FEWEST_FACES:
            high = float(np.clip(np.nanmedian(measurements), high, 1))
            parameters.append(Parameter.stepped(name, value, low, high, step, (0, 1)))
        else:
            halfway = (value + never) / 2
            parameters.append(Parameter(name, value, np.linspace(value, halfway, 11).round(9).tolist()))
            notes.append(
                f"Fewer than {FEWEST_FACES} faces are labelled {'closed' if state == CLOSED else 'hidden'}, so nothing "
                f"shows what moving {name} loses there. It may go no further than {halfway:g}."
            )
    return parameters, notes


def offset_thresholds(start: Settings, measured: Faces, offsets: np.ndarray) -> list[Parameter]:
    """What turns a pupil into an offset from rest. The outward offset cancels unless a face has only one pupil."""
    parameters, from_pupils = [], ~np.isnan(offsets) & ~measured.knows("offset")
    if _has_height(measured, offsets):
        typical = round(float(np.nanmedian(offsets.imag[~np.isnan(offsets)]).clip(-1, 1)), 2)
        parameters += [
            Parameter.stepped("rest_up", start.rest_up, min(typical, -0.1), max(typical, 0.2), 0.01, (-1, 1))
        ]
    if from_pupils.any():
        parameters.append(Parameter("remove_roll", start.remove_roll, (False, True)))
    if (from_pupils & np.isnan(measured.pupils).any(axis=(1, 2))).any():
        parameters.append(Parameter.stepped("rest_outward", start.rest_outward, -0.06, 0.1, 0.02, (-1, 1)))
    return parameters


def _has_height(measured: Faces, offsets: np.ndarray) -> bool:
    return bool((~np.isnan(measured.offset[:, 1]) | (~np.isnan(offsets) & ~measured.knows("offset"))).any())


def averted(labels: Faces) -> int:
    return int((looks_away(labels) == YES).sum())


def direction_thresholds(
    start: Settings, measured: Faces, offsets: np.ndarray, distances: np.ndarray, labels: Faces
) -> tuple[list[Parameter], list[str]]:
    """The centre's size and shape and the sectors. No direction can be tuned out of existence."""
    if averted(labels) < FEWEST_FACES:
        return [], [f"Fewer than {FEWEST_FACES} faces are labelled as looking away, so the centre and sectors stay."]
    center, shape = [], []
    if (known := ~np.isnan(distances)).any():
        step = 0.005 * max(np.ceil(np.quantile(distances[known], 0.75) / 0.25), 1)  # offsets need not be eye widths
        center.append(Parameter.stepped("center_distance", start.center_distance, step, 40 * step, step, (0.001, 1e6)))
    if (by_angle := ~known & measured.knows("gaze_yaw_pitch")).any():
        center.append(_angle("center_angle", start, measured[by_angle]))
    if _has_height(measured, offsets):
        shape.append(Parameter.stepped("vertical_scale", start.vertical_scale, 0.2, 2, 0.1, (0.1, 10)))
    if labels.knows("gaze").any():
        shape.append(Parameter.stepped("sector_offset", start.sector_offset, -10, 10, 1, (-22, 22)))
        shape.append(Parameter.stepped("diagonal_width", start.diagonal_width, 25, 65, 5, (10, 80)))
    if (looks_away(labels) == NO).sum() < FEWEST_FACES:
        return shape, [f"Fewer than {FEWEST_FACES} faces are labelled center, so the centre's size stays."]
    return center + shape, []


def contact_thresholds(start: Settings, measured: Faces, labels: Faces) -> tuple[list[Parameter], list[str]]:
    if not measured.knows("gaze_yaw_pitch").any():
        return [], []
    if min((labels.eye_contact == side).sum() for side in (NO, YES)) < FEWEST_FACES:
        return [], [f"Tuning contact_angle takes {FEWEST_FACES} faces with eye contact and as many without."]
    return [_angle("contact_angle", start, measured)], []


def _angle(name: str, start: Settings, measured: Faces) -> Parameter:
    reached = np.nanquantile(np.abs(line_of_sight(measured)), 0.9)
    step = float(min(np.ceil(max(reached, 1) / 20) / 2, 4.5) if reached > 2 else 0.02)  # some detectors give radians
    return Parameter.stepped(name, getattr(start, name), step, 40 * step, step, (0.01, 180))


def paper_thresholds(start: Settings) -> list[Parameter]:
    """d from 0 to 10% of the eye width and the offset from 0 to 10°, in steps of 0.5."""
    return [
        Parameter.stepped("center_distance", start.center_distance, 0, 0.1, 0.005),
        Parameter.stepped("sector_offset", start.sector_offset, 0, 10, 0.5),
    ]
