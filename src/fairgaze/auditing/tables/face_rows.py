"""faces.csv: each labelled face, what the detector made of it, and how that was scored."""

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored
from fairgaze.auditing.tables.stages import charges
from fairgaze.core.schema import BOX, EYE_CENTERS, EYE_STATES, GAZES, POSITION
from fairgaze.scoring.stages import POINT_STAGES, STAGES, angle_errors, point_errors

_AS_DETECTED = ("face", *POSITION, *BOX, "score", *EYE_CENTERS, "eye_aspect", "gaze_yaw", "gaze_pitch")


def face_rows(labels: pd.DataFrame, detections: pd.DataFrame, scored: Scored) -> pd.DataFrame:
    """The labels' columns keep their names, so the table is a labels file too."""
    answers = scored.answers
    detected = {name: detections[name] for name in _AS_DETECTED if name in detections}
    for side, pupils in zip(("left", "right"), answers.pupils.T, strict=True):
        detected |= {f"{side}_pupil_x": pd.Series(pupils.real), f"{side}_pupil_y": pd.Series(pupils.imag)}
    for name, codes, names in (("eyes", answers.eyes, EYE_STATES), ("gaze", answers.gaze, GAZES)):
        detected[name] = _text(pd.Categorical.from_codes(codes, pd.Index(names)))
    ours = {f"detected_{name}": values for name, values in detected.items() if values.notna().any()}

    for stage in POINT_STAGES:
        if stage in scored.outcomes:
            ours[f"{stage}_error"] = pd.Series(np.divide(*point_errors(stage, scored.labels, answers)).round(6))
    if (degrees := pd.Series(angle_errors(scored.labels, answers))).notna().any():
        ours["gaze_error"] = degrees.round(4)
    ours |= {f"{stage}_ok": pd.Series(outcome).astype("Int8") for stage, outcome in scored.outcomes.items()}
    ours["charged_to"] = _text(charges(scored))

    method = {"method": pd.Series(scored.method, labels.index, "str")}
    taken = {*method, *ours, *(f"{stage}_ok" for stage in STAGES)}
    theirs = {_free_name(str(name), taken, labels.columns): column for name, column in labels.items()}
    return pd.DataFrame(method | theirs | ours, copy=False)


def _text(values: "pd.Categorical[str]") -> pd.Series:
    return pd.Series(pd.array(list(values.categories), "str").take(values.codes, allow_fill=True))


def _free_name(name: str, taken: set[str], columns: pd.Index) -> str:
    if name in taken:
        while name in taken or name in columns:
            name = f"label_{name}"
    return name
