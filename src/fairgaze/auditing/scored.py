"""How one detector did on each labelled face, and the measures by which it is compared between groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.schema import HIDDEN
from fairgaze.io.face_tables import FaceTable
from fairgaze.scoring.answers import Answers
from fairgaze.scoring.mistakes import MISTAKES, Mistake
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import GAZE, POINT_STAGES, STAGES, falsely_shut, score_stages
from fairgaze.stats.study import Measure

# A margin of 2 points stands for a tenth of the angle tolerance: 1° by default.
_TOLERANCES_PER_MARGIN = 5

MEASURES = (*STAGES, *MISTAKES, *(f"{stage}_error" for stage in ("gaze", "head_pose", "line_of_sight")))


@dataclass(frozen=True)
class Scored:
    """One detector on the labelled faces."""

    method: str
    labels: Faces
    answers: Faces
    outcomes: dict[str, np.ndarray]  # by stage: 1, 0, or NaN for a face that is not counted
    protocol: Protocol

    @property
    def final_stage(self) -> str:
        return max(self.outcomes, key=lambda stage: STAGES[stage].finality)

    def failed(self, stage: str) -> np.ndarray:
        """Known to be wrong at this stage. A false blink needs no `eyes` label: a pupil's or a gaze's shows it."""
        wrong = self.outcomes[stage] == 0 if stage in self.outcomes else np.zeros(len(self.labels), bool)
        return wrong | falsely_shut(self.labels, self.answers) if stage == "eyes" else wrong

    @cached_property
    def first_failure(self) -> np.ndarray:
        """Each face's first wrong stage, as a position in STAGES; one past the last if there is none."""
        return np.select([self.failed(stage) for stage in STAGES], range(len(STAGES)), len(STAGES)).astype(np.int8)

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Those that it could make on these labels."""
        answered = {*self.outcomes, *(["eyes"] if is_shut(self.answers.eyes).any() else [])}
        unmade = () if (self.answers.eyes == HIDDEN).any() else ("open called hidden",)  # few detectors know the word
        return [
            mistake
            for name, mistake in MISTAKES.items()
            if answered.intersection(mistake.stages)
            and name not in unmade
            and (mistake.possible(self.labels) & self.answers.found).any()
        ]

    @cached_property
    def degrees(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each stage that is judged by an angle: the errors (NaN without an answer), and the faces so judged."""
        found = {}
        for stage, outcome in self.outcomes.items():
            errors = (
                STAGES[stage].errors(self.labels, self.answers, self.protocol) if stage not in POINT_STAGES else None
            )
            if errors and errors.in_degrees and (judged := errors.measured & ~np.isnan(outcome)).any():
                found[stage] = np.where(judged, errors.size, np.nan), judged
        return found

    def measures(self, margin: float) -> list[Measure]:
        """Each stage's accuracy, each mistake's rate and each mean angular error."""
        measures = [Measure(outcome, stage, self.method) for stage, outcome in self.outcomes.items()]
        for mistake in self.mistakes:
            stage = next((stage for stage in mistake.stages if stage in self.outcomes), None)
            outcome = mistake.outcome(self.labels, self.answers)
            measures.append(Measure(outcome, mistake.name, self.method, lower_is_better=True, references_of=stage))
        margin = degrees_margin(margin, self.protocol)
        return measures + [
            Measure(errors, error_name(stage), self.method, True, is_mean=True, margin=margin, references_of=stage)
            for stage, (errors, _) in self.degrees.items()
            if not np.isnan(errors).all()
        ]


def degrees_margin(margin: float, protocol: Protocol) -> float:
    return margin * _TOLERANCES_PER_MARGIN * protocol.angle_tolerance


def error_name(stage: str) -> str:
    return f"{stage}_error"


def score(name: str, table: FaceTable, answers: Answers, protocol: Protocol) -> Scored:
    """Score every stage, and refuse what can't be judged."""
    truth = table.faces
    outcomes = score_stages(truth, answers.faces, protocol, answers.stages)
    for stage in outcomes.keys() & POINT_STAGES:
        pixels, eye_distance = POINT_STAGES[stage].pixel_errors(truth, answers.faces)
        if (unjudged := ~np.isnan(pixels) & np.isnan(protocol.allowed_error(truth, answers.faces, eye_distance))).any():
            raise table.fault(
                unjudged.argmax(),
                f"only one eye is marked, here and by {name}, so there is no eye distance to judge it by; "
                "add the other eye or an eye_distance column",
            )
    if "gaze" in outcomes:
        by_angle = GAZE.by_angle(truth, answers.faces, protocol)
        for angle, other in (("yaw", "pitch"), ("pitch", "yaw")):
            wanted = not np.isnan(truth.column(f"gaze_{angle}")[by_angle]).all()
            given = [not np.isnan(answers.faces.column(f"gaze_{one}")).all() for one in (angle, other)]
            if wanted and given == [False, True]:
                raise InputError(f"{name} gives no gaze_{angle}; drop it from {table.name} to score gaze_{other} alone")
    return Scored(name, truth, answers.faces, outcomes, protocol)
