"""Face tables with known answers, for the tests of scoring and auditing."""

import numpy as np
import pandas as pd

from fairgaze.core.learned import LearnedRule
from fairgaze.core.schema import FIELDS

PUPIL_X = ["left_pupil_x", "right_pupil_x"]
PUPILS = [*PUPIL_X, "left_pupil_y", "right_pupil_y"]
EYE_X = ["left_eye_x", "right_eye_x"]


def portraits(each=100, groups=("a", "b")):
    """One person a picture, eyes 100 px apart, open and looking ahead; `each` rows of one group, then the next's."""
    rows = each * len(groups)
    eyes = {"left_{}_x": 200.0, "left_{}_y": 150.0, "right_{}_x": 300.0, "right_{}_y": 150.0}
    return pd.DataFrame(
        {"image": [f"images/{number}.jpg" for number in range(rows)], "group": np.repeat(list(groups), each)}
        | {"subject": [f"p{number}" for number in range(rows)]}
        | {"face_x": 250.0, "face_y": 150.0, "eyes": "open", "gaze": "center"}
        | {name.format(part): value for part in ("pupil", "eye") for name, value in eyes.items()}
    )


def random_rule(decides, inputs, random):
    """A learned rule whose answers vary over the usual range of its inputs."""
    usual = {"eye_aspect": (0.1, 0.4), "gaze_yaw": (-20.0, 20.0), "closed_score": (0.0, 1.0)}
    low, high = zip(*(usual.get(name, (-0.2, 0.2)) for name in inputs), strict=True)
    answers = FIELDS[decides].words[: 2 if decides == "eyes" and random.random() < 0.5 else None]
    weights = random.normal(size=(len(answers), (len(inputs) + 1) * (len(inputs) + 2) // 2)).round(2)
    weights[:, 0] = [0.5 * (answer == "open") for answer in answers]
    return LearnedRule(decides=decides, inputs=inputs, low=low, high=high, answers=answers, weights=weights.tolist())


def perfect(labels):
    return labels.drop(columns="group")


def counts(result, stage, method=None):
    """(correct, n) by group."""
    rows = result.groups[result.groups["stage"] == stage]
    rows = rows if method is None else rows[rows["method"] == method]
    return {row.group: (row.correct, row.n) for row in rows.itertuples()}


def one(table, **values):
    (row,) = table[(table[list(values)] == pd.Series(values)).all(axis=1)].to_dict("records")
    return row
