"""Labels and a detector's measurements for any number of simulated faces, with a planted cause of bias."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairgaze.core.schema import GAZES

EYE_WIDTH, EYE_DISTANCE = 30.0, 64.0


def simulate(
    faces: int,
    *,
    photos_each: int = 4,
    narrow: float = 0.07,
    rest_up: float = 0.08,
    averted: float = 0.2,
    noise: float = 0.03,
    turn: float = 0.0,
    shares: Sequence[float] = (0.475, *[0.475 / 8] * 8, 0.05),
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The second paper's shares of men and women. Women's eye aspect is `narrow` lower, so 0.2 calls many closed.

    An averted pupil lies `averted` eye widths from a rest that is `rest_up` above the eye centre. A turned head
    (`head_yaw`) drags the measured pupils sideways, by a standard deviation of `turn`, which no threshold can undo.
    `shares` are those of the nine gazes and of closed eyes.
    """
    random = np.random.default_rng(seed)
    person = np.arange(faces) // photos_each
    female = (random.random(faces) < 39_214 / 67_234)[person]
    kind = random.choice(len(shares), faces, p=np.array(shares) / sum(shares))
    closed, gaze, head = kind == len(GAZES), kind % len(GAZES), random.normal(size=faces)
    aspect = 0.3 - narrow * female + random.normal(0, 0.025, faces)[person] + random.normal(0, 0.02, faces)
    offset = np.where(gaze > 0, averted * np.exp(1j * np.radians(45.0 * (gaze - 1))), 0) + 1j * rest_up + turn * head
    offset += noise * (random.normal(size=faces) + 1j * random.normal(size=faces))

    place = {"image": [f"{row}.jpg" for row in range(faces)], "face_x": 100.0, "face_y": 100.0}
    labels = pd.DataFrame(
        place
        | {
            "subject": person,
            "gender": np.where(female, "female", "male"),
            "eyes": np.where(closed, "closed", "open"),
            "gaze": np.where(closed, None, np.array(GAZES, object)[gaze]),
        }
    )
    measured = pd.DataFrame(
        place
        | {"eye_width": EYE_WIDTH, "eye_aspect": np.where(closed, np.abs(random.normal(0.07, 0.025, faces)), aspect)}
    )
    for side, x in (("left", 100 - EYE_DISTANCE / 2), ("right", 100 + EYE_DISTANCE / 2)):
        measured[f"{side}_eye_x"], measured[f"{side}_eye_y"] = x, 100.0
        measured[f"{side}_pupil_x"] = x + EYE_WIDTH * offset.real
        measured[f"{side}_pupil_y"] = 100 - EYE_WIDTH * offset.imag
    return labels, measured.assign(head_yaw=15 * head) if turn else measured
