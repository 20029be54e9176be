"""A detector's measurements as a cascade: shut or open, then centre or not, then one of eight sectors.

Each face counts by its last label. The stages are the decision rule's own steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.schema import CENTER, CLOSED, GAZES, HIDDEN, OPEN, UNKNOWN
from fairgaze.decide.eyes import choose_pupils, eye_states
from fairgaze.decide.gaze import Polar, gaze_polar, is_centered, pupil_offsets, sectors
from fairgaze.decide.rule import decide
from fairgaze.methods.settings import Settings
from fairgaze.scoring.answers import answer
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import GAZE, PUPIL, falsely_shut, score_stages
from fairgaze.tuning import thresholds
from fairgaze.tuning.cascade import PASS, Cascade, Parameter, Stage, Values

CLASSES = (*GAZES, "closed", "hidden", "open", "pupil", "gaze angle")
_CLOSED, _HIDDEN, _OPEN, _PUPIL, _ANGLE, _WRONG = range(len(GAZES), len(CLASSES) + 1)
_NEVER_SHUT = {"closed_aspect": 0.0, "closed_score": 1.0, "hidden_score": 1.0}
_GAZE_NEEDS = (
    "Gaze takes labelled directions, and detections with pupils, eye centres and eye_width or with gaze_distance and "
    "gaze_angle"
)


@dataclass(frozen=True)
class Problem:
    cascade: Cascade
    rows: np.ndarray  # which labelled faces are in it
    start: Settings
    notes: list[str]

    def settings(self, values: Values) -> Settings:
        return self.start.overlaid(values, "tuning")


class Detections:
    """A detector's undecided faces, in the order of their labels."""

    def __init__(self, labels: Faces, measured: Faces, protocol: Protocol) -> None:
        self.labels, self.measured, self.protocol = labels, measured, protocol
        self.offsets = lru_cache(24)(self._work_out_offsets)
        self.polar = lru_cache(8)(self._work_out_polar)

    def __getitem__(self, chosen: np.ndarray) -> "Detections":
        return Detections(self.labels[chosen], self.measured[chosen], self.protocol)

    def answers(self, settings: Settings) -> Faces:
        return decide(self.measured, settings)

    def has_directions(self, settings: Settings) -> bool:
        """Whether any face's gaze is ours to decide from d and θ."""
        return bool((~np.isnan(self.polar(settings)[1].distance) & ~self.measured.knows("gaze")).any())

    def class_hits(self, truth: np.ndarray, answers: Faces) -> np.ndarray:
        """Whether each face is right at the stage of its class."""
        stages = np.select([truth == _PUPIL, np.isin(truth, (_CLOSED, _HIDDEN, _OPEN))], [0, 1], 2)
        hits = np.zeros(len(truth), bool)
        for index, stage in enumerate(("pupil", "eyes", "gaze")):
            if (own := stages == index).any():
                hits |= own & (score_stages(self.labels, answers, self.protocol, [stage]).get(stage) == 1)
        return hits

    def _work_out_offsets(self, settings: Settings) -> tuple[Faces, np.ndarray]:
        chosen = choose_pupils(self.measured, settings)
        return chosen, pupil_offsets(chosen, settings)

    def _work_out_polar(self, settings: Settings) -> tuple[Faces, Polar]:
        # The offsets depend on the resting height only where it fills in a missing axis.
        one_axis = self.measured.holds("offset") and np.isnan(self.measured.offset).any()
        unused = {"vertical_scale": 1.0} | ({} if one_axis else {"rest_up": 0.0})
        chosen, offsets = self.offsets(settings.model_copy(update=unused))
        return chosen, gaze_polar(chosen, offsets, settings)


def joint_problem(detections: Detections, start: Settings) -> Problem:
    """Every threshold that the labels can judge, with sectors that mirror."""
    if _adaptive_thresholds(detections, start) and thresholds.averted(detections.labels) < thresholds.FEWEST_FACES:
        detections = _judged_by_pupils(detections)
    truth, notes = _last_labels(detections, start)
    rows = truth != UNKNOWN
    faces, truth = detections[rows], truth[rows]
    eye_parameters, eye_notes = thresholds.eye_thresholds(start, faces.measured, faces.labels)
    judged_by_pupil = bool((truth == _PUPIL).any())
    of_pupils = _adaptive_thresholds(faces, start) + thresholds.confidence_thresholds(start, faces.measured)
    if gaze_tuned := (truth < len(GAZES)).any() and faces.has_directions(start):
        start = start.model_copy(update={"mirror_sectors": True})
    stages = [
        _eye_stage(faces, start, eye_parameters),
        _given_stage(faces, start, truth, of_pupils if judged_by_pupil else [], all_faces=not gaze_tuned),
    ]
    if gaze_tuned:
        parameters, direction_notes = thresholds.direction_thresholds(start, faces.labels)
        notes += direction_notes
        if not np.isnan(offsets := faces.offsets(start)[1]).all():
            one_eyed = np.isnan(faces.answers(_never_shut(start)).pupils[..., 0]).sum(axis=1) == 1
            from_pupils = not faces.measured.knows("offset").any()
            parameters += of_pupils
            parameters += thresholds.offset_thresholds(
                start, offsets, from_pupils=from_pupils, one_eyed=bool(one_eyed.any())
            )
        else:
            parameters = [parameter for parameter in parameters if parameter.name != "vertical_scale"]
        stages += _gaze_stages(faces, start, parameters)
    elif GAZE.is_given(detections.labels).any():
        notes.append(f"No gaze threshold is tuned. {_GAZE_NEEDS}.")
    if eye_parameters and gaze_tuned and (blanked := _blanked(faces, start)):
        notes.append(
            f"The detector gives no pupils for {blanked:,} open-eyed faces that it calls shut, so a looser threshold "
            "cannot win their gaze back. Give the pupils of every face, or tune with the method itself."
        )
    return _problem(stages, truth, rows, start, notes + eye_notes)


def paper_problem(detections: Detections, start: Settings) -> Problem:
    """On the faces found and not blinking: d and the offset or, without gaze labels, the first paper's b and c."""
    counted = detections.protocol.kept(detections.answers(start))
    truth = detections.labels.gaze
    if (truth == UNKNOWN).all():
        truth = np.where(PUPIL.is_given(detections.labels), _PUPIL, UNKNOWN)
    rows = counted & (truth != UNKNOWN)
    faces, truth = detections[rows], truth[rows]
    if (truth == _PUPIL).any():
        stages = [_given_stage(faces, start, truth, _adaptive_thresholds(faces, start), all_faces=True)]
    elif not faces.has_directions(start):
        stages = []
    else:
        start = start.model_copy(update={"mirror_sectors": False})
        stages = _gaze_stages(faces, start, thresholds.paper_thresholds(start))
    left_out = int((~counted).sum())
    notes = [f"As in the papers, {left_out:,} faces that were lost or called shut are left out."] if left_out else []
    return _problem(stages, truth, rows, start, notes)


def _problem(stages: list[Stage], truth: np.ndarray, rows: np.ndarray, start: Settings, notes: list[str]) -> Problem:
    if not rows.any() or not any(stage.parameters for stage in stages):
        raise InputError(
            f"no threshold can be tuned. {_GAZE_NEEDS}; blinks take eye_aspect or closed_score, and the default "
            "protocol; b and c take the method threshold or retina."
        )
    return Problem(Cascade(stages, truth), rows, start, notes)


def _judged_by_pupils(faces: Detections) -> Detections:
    """If all look ahead, gaze labels reward any b and c that pull the pupil to the centre; pupil labels do not."""
    gaze = np.where(PUPIL.is_given(faces.labels), np.int8(UNKNOWN), faces.labels.gaze)
    return Detections(faces.labels.replace(gaze=gaze), faces.measured, faces.protocol)


def _last_labels(detections: Detections, start: Settings) -> tuple[np.ndarray, list[str]]:
    """Each face's position in CLASSES; UNKNOWN if the detector answers none of its labels."""
    labels = detections.labels
    answers = answer(detections.measured, _never_shut(start))
    eyes, pupil, gaze = (stage in answers.stages for stage in ("eyes", "pupil", "gaze"))
    sees_hidden = detections.measured.knows("hidden_score").any() or (answers.faces.eyes == HIDDEN).any()
    choices: list[tuple[np.ndarray, np.ndarray | int]] = [
        (gaze & GAZE.by_angle(labels, answers.faces, detections.protocol), _ANGLE),
        (gaze & (labels.gaze != UNKNOWN), labels.gaze),
        (eyes & (labels.eyes == CLOSED), _CLOSED),
        (sees_hidden & (labels.eyes == HIDDEN), _HIDDEN),
        (pupil & PUPIL.is_given(labels) & ~is_shut(labels.eyes), _PUPIL),
        (eyes & (labels.eyes == OPEN), _OPEN),
    ]
    truth = np.select([rows for rows, _ in choices], [code for _, code in choices], UNKNOWN).astype(np.int8)
    if left_out := int((truth == UNKNOWN).sum()):
        hidden = " (it cannot tell hidden eyes)" if not sees_hidden and (labels.eyes == HIDDEN).any() else ""
        return truth, [f"Outside the loss, having no label that the detector answers{hidden}: {left_out:,} faces."]
    return truth, []


def _adaptive_thresholds(faces: Detections, start: Settings) -> list[Parameter]:
    return thresholds.adaptive_thresholds(start) if faces.measured.holds("candidate_pupils") else []


def _blanked(faces: Detections, start: Settings) -> int:
    unseen = ~choose_pupils(faces.measured, start).knows("pupils")
    return int((falsely_shut(faces.labels, faces.answers(start)) & unseen).sum())


def _never_shut(settings: Settings) -> Settings:
    return settings.model_copy(update={k: v for k, v in _NEVER_SHUT.items() if getattr(settings, k) is not None})


def _stage(step: Callable[[Settings], np.ndarray], start: Settings, parameters: Sequence[Parameter]) -> Stage:
    return Stage(lambda **values: step(start.model_copy(update=values)), parameters)


def _eye_stage(faces: Detections, start: Settings, parameters: Sequence[Parameter]) -> Stage:
    by_state = np.array([PASS, _CLOSED, _HIDDEN, PASS], np.int8)

    def step(settings: Settings) -> np.ndarray:
        return by_state[eye_states(faces.measured, settings)]

    return _stage(step, start, parameters)


def _given_stage(
    faces: Detections, start: Settings, truth: np.ndarray, parameters: Sequence[Parameter], *, all_faces: bool
) -> Stage:
    """Settles the open eyes that need no direction from us: right where audit's scoring says so."""
    passed = (truth < len(GAZES)) & (not all_faces)

    def step(settings: Settings) -> np.ndarray:
        return np.where(passed, PASS, np.where(faces.class_hits(truth, faces.answers(settings)), truth, _WRONG))

    return _stage(step, _never_shut(start), parameters)


def _gaze_stages(faces: Detections, start: Settings, parameters: Sequence[Parameter]) -> list[Stage]:
    untouched = {name: getattr(start, name) for name in ("center_distance", "sector_offset", "diagonal_width")}

    def polar_at(settings: Settings) -> tuple[Faces, Polar]:
        return faces.polar(settings.model_copy(update=untouched))

    def center(settings: Settings) -> np.ndarray:
        return np.where(is_centered(*polar_at(settings), settings), np.int8(CENTER), np.int8(PASS))

    def sector(settings: Settings) -> np.ndarray:
        return sectors(*polar_at(settings), settings)

    return [
        _stage(center, start, [p for p in parameters if p.name not in ("sector_offset", "diagonal_width")]),
        _stage(sector, start, [p for p in parameters if p.name != "center_distance"]),
    ]
