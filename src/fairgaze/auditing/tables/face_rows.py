"""faces.csv: each labelled face, what the detector made of it, and how that was scored."""

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.auditing.tables.stages import charges
from fairgaze.core.schema import FIELDS
from fairgaze.scoring.stages import STAGES

_DETECTED = (
    *("number", "position", "box_xywh", "score", "eye_centers", "eye_aspect", "gaze_yaw_pitch", "pupils"),
    *(stage.field for stage in STAGES.values()),
)


def face_rows(labels: pd.DataFrame, scored: Scored) -> pd.DataFrame:
    """The labels' columns keep their names, so the table is a labels file too."""
    answers = scored.answers
    ours = {}
    for name in dict.fromkeys(filter(answers.holds, _DETECTED)):
        for position, column in enumerate((field := FIELDS[name]).columns):
            if field.words:
                codes = getattr(answers, name).reshape(len(answers), -1)[:, position]
                values = _text(pd.Categorical.from_codes(codes, pd.Index(field.words)))
            else:
                values = pd.Series(answers.column(column), dtype="Int64" if field.kind is int else float, copy=False)
            if values.notna().any():
                ours[f"detected_{column}"] = values
    for stage in scored.outcomes:
        errors = STAGES[stage].errors(scored.labels, answers, scored.protocol)
        if errors and not np.isnan(errors.size).all():
            ours[f"{stage}_error"] = pd.Series(errors.size.round(6))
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
