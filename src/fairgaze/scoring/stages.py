"""The stages at which a detector is scored, in order. A new stage is one more `Stage` in `STAGES`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgaze.core.faces import Faces, first_known, is_shut
from fairgaze.core.geometry import as_complex, eye_distances, first_positive
from fairgaze.core.schema import CENTER, FIELDS, OPEN, UNKNOWN
from fairgaze.scoring.protocol import Protocol

ROUNDING = 1e-9  # keeps an error of exactly the tolerance a hit


class Errors(NamedTuple):
    """How far off each answer is, at a stage that has a tolerance."""

    measured: np.ndarray  # which faces are judged by it
    size: np.ndarray  # in eye distances or degrees; NaN without an answer
    excess: np.ndarray  # the error over what is allowed: a hit up to 1
    tolerance: float
    in_degrees: bool = False


@dataclass(frozen=True, kw_only=True)
class Stage(ABC):
    name: str
    field: str  # of the schema
    title: str
    deed: str  # completes "the detector ..."
    fault_title: str  # when a wrong final answer is charged to this stage
    faults: str  # completes "the gap comes from ..."
    finality: int  # the scored stage with the highest is the answer that users get
    cause: str  # what tables call such a fault
    survives_false_blink: bool = False  # else open eyes that are called shut are a miss here too

    @property
    def needs_open_eyes(self) -> bool:
        return FIELDS[self.field].needs_open_eyes

    def is_given(self, faces: Faces) -> np.ndarray:
        """Which labels, or answers, say anything about this stage."""
        return faces.knows(self.field)

    def counted(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        """The denominator."""
        return self.is_given(labels) & protocol.kept(answers, shut_too=self.survives_false_blink)

    @abstractmethod
    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray: ...

    def errors(self, labels: Faces, answers: Faces, protocol: Protocol) -> Errors | None:
        return None


class FaceStage(Stage):
    def is_given(self, faces: Faces) -> np.ndarray:
        return np.ones(len(faces), bool)

    def counted(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        return self.is_given(labels)

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        return answers.found


class ChoiceStage(Stage):
    """Right if the answer is the label's word; for each labelled eye, where the field has two."""

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        truth, answer = (getattr(side, self.field).reshape(len(side), -1) for side in (labels, answers))
        return np.asarray(((answer == truth) | (truth == UNKNOWN)).all(axis=1))


class PointStage(Stage):
    """Right if the worse labelled eye is within the tolerance."""

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        return self.errors(labels, answers, protocol).excess <= 1

    def errors(self, labels: Faces, answers: Faces, protocol: Protocol) -> Errors:
        pixels, eye_distance = self.pixel_errors(labels, answers)
        excess = (pixels - ROUNDING) / protocol.allowed_error(labels, answers, eye_distance)
        return Errors(self.is_given(labels), pixels / eye_distance, excess, protocol.tolerance)

    def pixel_errors(self, labels: Faces, answers: Faces) -> tuple[np.ndarray, np.ndarray]:
        """The worse labelled eye's error (NaN if one has no answer), and the eye distance to judge it by."""
        truth, answer = getattr(labels, self.field), getattr(answers, self.field)
        left, right = np.where(np.isnan(as_complex(truth)), 0, np.abs(as_complex(answer) - as_complex(truth))).T
        worse = np.where(self.is_given(labels), np.maximum(left, right), np.nan)
        return worse, first_positive(eye_distances(labels, truth), eye_distances(answers, answer))


class AngleStage(Stage):
    """Right if the answer's yaw and pitch point within the angle tolerance of the label's."""

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        return self.errors(labels, answers, protocol).excess <= 1

    def errors(self, labels: Faces, answers: Faces, protocol: Protocol) -> Errors:
        degrees = angle_between(getattr(labels, self.field), getattr(answers, self.field))
        allowed = protocol.angle_tolerance
        return Errors(self.is_given(labels), degrees, (degrees - ROUNDING) / allowed, allowed, in_degrees=True)


class LineOfSightStage(AngleStage):
    def is_given(self, faces: Faces) -> np.ndarray:
        """Degrees without a named direction beside them are judged at the gaze stage."""
        return faces.knows(self.field) & faces.knows("gaze")


class GazeStage(ChoiceStage):
    """By the named direction or, where the label has only degrees or the protocol prefers them, by the angle."""

    def is_given(self, faces: Faces) -> np.ndarray:
        return faces.knows("gaze") | faces.knows("gaze_yaw_pitch")

    def counted(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        counted = super().counted(labels, answers, protocol)
        only_names = answers.knows("gaze").any() and not answers.knows("gaze_yaw_pitch").any()
        return counted & labels.knows("gaze") if only_names else counted  # a name can't be judged in degrees

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        named = super().hits(labels, answers, protocol)
        errors = self.errors(labels, answers, protocol)
        return named if errors is None else np.where(errors.measured, errors.excess <= 1, named)

    def errors(self, labels: Faces, answers: Faces, protocol: Protocol) -> Errors | None:
        if not labels.knows("gaze_yaw_pitch").any():
            return None
        errors = LINE_OF_SIGHT.errors(labels, answers, protocol)
        return errors._replace(measured=self.by_angle(labels, answers, protocol))

    def by_angle(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        preferred = protocol.prefer_angles and answers.knows("gaze_yaw_pitch").any()
        return labels.knows("gaze_yaw_pitch") & (preferred | ~labels.knows("gaze"))


class AwayStage(Stage):
    """For a detector, or labels, that say only "away" or "not away". The other side may name directions."""

    def counted(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        is_asked = self.is_given(labels).any() or self.is_given(answers).any()
        return (looks_away(labels) != UNKNOWN) & protocol.kept(answers) & is_asked

    def hits(self, labels: Faces, answers: Faces, protocol: Protocol) -> np.ndarray:
        return np.asarray(looks_away(answers) == looks_away(labels))


FACE = FaceStage(
    name="face",
    field="position",
    title="Face found",
    deed="finds the face",
    cause="face",
    fault_title="Face not found",
    faults="faces that are not found",
    finality=0,
    survives_false_blink=True,
)
EYES = ChoiceStage(
    name="eyes",
    field="eyes",
    title="Eye state",
    deed="reads the eyes' state correctly",
    cause="eyes",
    fault_title="Eye state misread",
    faults="eyes wrongly called open, closed or hidden",
    finality=3,
    survives_false_blink=True,
)
PUPIL = PointStage(
    name="pupil",
    field="pupils",
    title="Pupil position",
    deed="places the pupils correctly",
    cause="pupil",
    fault_title="Pupil misplaced",
    faults="misplaced pupils",
    finality=5,
)
EYE_CENTER = PointStage(
    name="eye_center",
    field="eye_centers",
    title="Eye centre",
    deed="places the eye centres correctly",
    cause="eye_center",
    fault_title="Eye centre misplaced",
    faults="misplaced eye centres",
    finality=4,  # it serves only the gaze
)
GAZE = GazeStage(
    name="gaze",
    field="gaze",
    title="Gaze direction",
    deed="reads the gaze correctly",
    cause="decision",
    fault_title="Gaze decision wrong",
    faults="the gaze decision itself",
    finality=9,
)
EACH_EYE = ChoiceStage(
    name="each_eye",
    field="eye_states",
    title="State of each eye",
    deed="reads each eye's state correctly",
    cause="each_eye",
    fault_title="One eye's state misread",
    faults="one eye wrongly called open, closed or hidden",
    finality=2,
    survives_false_blink=True,
)
HEAD_POSE = AngleStage(
    name="head_pose",
    field="head_yaw_pitch",
    title="Head pose",
    deed="reads the head's direction correctly",
    cause="head_pose",
    fault_title="Head pose misread",
    faults="a misread head pose",
    finality=1,
    survives_false_blink=True,
)
LINE_OF_SIGHT = LineOfSightStage(
    name="line_of_sight",
    field="gaze_yaw_pitch",
    title="Line of sight",
    deed="reads the line of sight correctly",
    cause="line_of_sight",
    fault_title="Line of sight misread",
    faults="a misread line of sight",
    finality=6,
)
EYE_CONTACT = ChoiceStage(
    name="eye_contact",
    field="eye_contact",
    title="Eye contact",
    deed="judges eye contact correctly",
    cause="eye_contact",
    fault_title="Eye contact misjudged",
    faults="the eye contact decision itself",
    finality=7,
)
LOOKED_AWAY = AwayStage(
    name="looked_away",
    field="looked_away",
    title="Looked away or not",
    deed="judges “looked away” correctly",
    cause="looked_away",
    fault_title="“Looked away” misjudged",
    faults="the “looked away” decision itself",
    finality=8,
)
STAGES: dict[str, Stage] = {
    stage.name: stage
    for stage in (FACE, EYES, PUPIL, EYE_CENTER, GAZE, EACH_EYE, HEAD_POSE, LINE_OF_SIGHT, EYE_CONTACT, LOOKED_AWAY)
}
POINT_STAGES = {name: stage for name, stage in STAGES.items() if isinstance(stage, PointStage)}
CAUSES = {stage.cause: stage for stage in STAGES.values()}


def score_stages(
    labels: Faces, answers: Faces, protocol: Protocol, stages: Iterable[str] = STAGES
) -> dict[str, np.ndarray]:
    """For those `stages` that count any face, each face's outcome: 1 (hit), 0 (miss) or NaN (not counted)."""
    usable = is_usable(labels, answers)
    outcomes = {}
    for stage in map(STAGES.__getitem__, stages):
        if (counted := stage.counted(labels, answers, protocol)).any():
            hits = stage.hits(labels, answers, protocol)
            outcomes[stage.name] = np.where(counted, hits if stage.survives_false_blink else hits & usable, np.nan)
    return outcomes


def shows_open_eyes(labels: Faces) -> np.ndarray:
    """Labelled open, or without an eye state but with a label that only an open eye can have."""
    seen = np.any([stage.is_given(labels) for stage in STAGES.values() if stage.needs_open_eyes], axis=0)
    return (labels.eyes == OPEN) | ((labels.eyes == UNKNOWN) & seen)


def looks_away(faces: Faces) -> np.ndarray:
    """YES, NO or UNKNOWN: as `looked_away` says, else whether the gaze is any but `center`."""
    return first_known(faces.looked_away, np.where(faces.gaze == UNKNOWN, UNKNOWN, faces.gaze != CENTER))


def falsely_shut(labels: Faces, answers: Faces) -> np.ndarray:
    return is_shut(answers.eyes) & shows_open_eyes(labels)


def is_usable(labels: Faces, answers: Faces) -> np.ndarray:
    """Whatever a detector says of a lost face, or of open eyes that it calls shut, is a miss."""
    return answers.found & ~falsely_shut(labels, answers)


def angle_between(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Degrees between directions given as (face, yaw and pitch); an angle without a label is not judged."""
    true_yaw, true_pitch = np.radians(np.nan_to_num(truth)).T
    yaw, pitch = np.radians(np.where(np.isnan(truth), 0, answers)).T
    sideways = np.cos(pitch) * np.cos(true_pitch) * np.sin((yaw - true_yaw) / 2) ** 2
    degrees = np.degrees(2 * np.arcsin(np.sqrt((np.sin((pitch - true_pitch) / 2) ** 2 + sideways).clip(0, 1))))
    return np.where(np.isnan(truth).all(axis=1), np.nan, degrees)
