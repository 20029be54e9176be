"""A made-up pool of faces, with the truth, an audited detector's answers and a second opinion."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from fairgaze.core.schema import GAZES

SecondOpinion = Literal["good", "useless", "wrong for one group"]
GROUP_SHARES = {"a": 0.5, "b": 0.3, "c": 0.2}
NARROWER = {"a": 0.0, "b": 0.01, "c": 0.04}  # than an eye aspect ratio of 0.29
RESTING_UP = 0.07  # eye widths


class SimulatedPool(NamedTuple):
    source: pd.DataFrame  # as `detect` would write it, with the group
    predictions: pd.DataFrame
    truth: pd.DataFrame


def simulated_pool(faces: int, second: SecondOpinion = "good", seed: int = 0, people: int = 0) -> SimulatedPool:
    """The audited detector calls narrow eyes closed, most often in group c. With `people`, they share the faces.

    A second opinion that is wrong for one group repeats the audited detector's mistakes in group c, confidently.
    """
    rng = np.random.default_rng(seed)
    person = rng.integers(people, size=faces) if people else np.arange(faces)
    group = rng.choice(list(GROUP_SHARES), faces, p=list(GROUP_SHARES.values()))[person]
    build = 0.29 - pd.Series(group).map(NARROWER).to_numpy() + rng.normal(0, 0.03, faces)[person]
    is_closed = rng.random(faces) < 0.1
    aspect = np.where(is_closed, rng.normal(0.08, 0.04, faces), build + rng.normal(0, 0.045, faces))
    offset = rng.choice([-0.16, 0, 0.16], faces, p=[0.2, 0.6, 0.2])

    theirs = aspect + rng.normal(0, 0.035, faces)
    ours = np.where(rng.random(faces) < 0.01, rng.permutation(aspect), aspect) + rng.normal(0, 0.025, faces)
    our_offset = offset + rng.normal(0, 0.028, faces)
    if second == "useless":
        ours, our_offset = rng.permutation(ours), rng.permutation(our_offset)
    elif second == "wrong for one group":
        ours = np.where(group == "c", np.where(theirs < 0.2, 0.0, 0.35) + rng.normal(0, 0.01, faces), ours)

    rows = pd.DataFrame({"image": [f"{number}.jpg" for number in range(faces)]})
    source = rows.assign(group=group, **({"subject": person} if people else {}))
    closed_score = expit(60 * (0.15 - ours))
    source = source.assign(closed_score=closed_score, eyes=np.where(closed_score > 0.5, "closed", "open"))
    sideways = np.select([our_offset < -0.08, our_offset > 0.08], ["left", "right"], GAZES[0])
    source["gaze"] = pd.Series(sideways).where(source["eyes"] == "open")
    their_offset = offset + rng.normal(0, 0.05, faces)
    predictions = rows.assign(eye_aspect=theirs.clip(0), offset_right=their_offset, offset_up=RESTING_UP)
    gaze = pd.Series(np.select([offset < 0, offset > 0], ["left", "right"], GAZES[0])).mask(is_closed)
    return SimulatedPool(source, predictions, rows.assign(eyes=np.where(is_closed, "closed", "open"), gaze=gaze))
