"""Whether each face is right at each stage. An outcome is 1 (hit), 0 (miss) or NaN (the stage doesn't count it)."""

from collections.abc import Iterable

import numpy as np

from fairgaze.decide.eyes import OPEN, UNKNOWN
from fairgaze.scoring.faces import FaceArrays, any_point, first_positive
from fairgaze.scoring.protocol import Protocol

STAGES = ("face", "eyes", "pupil", "eye_center", "gaze")
POINT_STAGES = {"pupil": "pupils", "eye_center": "eye_centers"}
ROUNDING = 1e-9  # keeps an error of exactly the tolerance a hit


def has_label(stage: str, labels: FaceArrays) -> np.ndarray:
    if stage in POINT_STAGES:
        return any_point(getattr(labels, POINT_STAGES[stage]))
    if stage == "gaze":
        return (labels.gaze != UNKNOWN) | _has_angles(labels)
    return labels.found if stage == "face" else labels.eyes != UNKNOWN


def score_stages(
    labels: FaceArrays, answers: FaceArrays, protocol: Protocol, stages: Iterable[str] = STAGES
) -> dict[str, np.ndarray]:
    """The outcomes of those `stages` that have any label."""
    usable = answers.found & ~falsely_shut(labels, answers)
    outcomes = {}
    for stage in stages:
        labelled = has_label(stage, labels)
        if stage == "gaze" and not _has_angles(answers).any() and (answers.gaze != UNKNOWN).any():
            labelled = labels.gaze != UNKNOWN  # a named direction can't be judged in degrees
        if not labelled.any():
            continue
        if stage == "face":
            hit = answers.found
        elif stage == "eyes":
            hit = answers.found & (answers.eyes == labels.eyes)
        elif stage == "gaze":
            hit = usable & _gaze_hits(labels, answers, protocol)
        else:
            pixels, eye_distance = point_errors(stage, labels, answers)
            hit = usable & (pixels <= protocol.allowed_error(labels, answers, eye_distance) + ROUNDING)
        outcomes[stage] = np.where(labelled & protocol.counted(stage, answers), hit, np.nan)
    return outcomes


def falsely_shut(labels: FaceArrays, answers: FaceArrays) -> np.ndarray:
    """Open eyes called closed or hidden: whatever else the detector says of them is a miss."""
    return (answers.eyes > OPEN) & labels.shows_open_eyes()


def point_errors(stage: str, labels: FaceArrays, answers: FaceArrays) -> tuple[np.ndarray, np.ndarray]:
    """The worse labelled eye's error (NaN if one has no answer) and the eye distance to judge it by, in pixels."""
    truth, answer = (getattr(side, POINT_STAGES[stage]) for side in (labels, answers))
    errors = np.where(np.isnan(truth), 0, np.abs(answer - truth))
    worse = np.where(any_point(truth), np.maximum(errors[:, 0], errors[:, 1]), np.nan)
    return worse, first_positive(labels.eye_distance(truth), answers.eye_distance(answer))


def angle_errors(labels: FaceArrays, answers: FaceArrays) -> np.ndarray:
    """Degrees between the labelled and the answered line of sight; an angle without a label is not judged."""
    yaws = np.radians(np.where(np.isnan(labels.yaw), 0, answers.yaw - labels.yaw))
    true_pitch, pitch = (np.radians(np.where(np.isnan(labels.pitch), 0, side.pitch)) for side in (labels, answers))
    haversine = np.sin((pitch - true_pitch) / 2) ** 2 + np.cos(pitch) * np.cos(true_pitch) * np.sin(yaws / 2) ** 2
    return np.where(_has_angles(labels), np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1)))), np.nan)


def scored_by_angle(labels: FaceArrays, answers: FaceArrays, protocol: Protocol) -> np.ndarray:
    """The faces whose gaze is judged by yaw and pitch, not by its named direction."""
    by_angle = _has_angles(labels)
    if protocol.prefer_angles and _has_angles(answers).any():
        return by_angle
    return by_angle & (labels.gaze == UNKNOWN)


def _gaze_hits(labels: FaceArrays, answers: FaceArrays, protocol: Protocol) -> np.ndarray:
    hits = answers.gaze == labels.gaze
    by_angle = scored_by_angle(labels, answers, protocol)
    if by_angle.any():
        return np.where(by_angle, angle_errors(labels, answers) <= protocol.angle_tolerance + ROUNDING, hits)
    return hits


def _has_angles(faces: FaceArrays) -> np.ndarray:
    return ~(np.isnan(faces.yaw) & np.isnan(faces.pitch))
