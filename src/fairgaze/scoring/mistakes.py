"""The kinds of mistake that one accuracy hides. A new kind is one more `Mistake` in `MISTAKES`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.schema import CLOSED, HIDDEN, NO, OPEN, YES
from fairgaze.scoring.stages import looks_away, shows_open_eyes

Test = Callable[[Faces], np.ndarray]


@dataclass(frozen=True)
class Mistake:
    name: str
    deed: str  # completes "the detector ..."
    stages: tuple[str, ...]  # whose answers it is a mistake in
    possible: Test  # of the labels
    made: Test  # of the answers
    is_false_flag: bool = False  # it counts against someone who did nothing

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def outcome(self, labels: Faces, answers: Faces) -> np.ndarray:
        """1 where it is made, and NaN where it can't be. A lost face has a stage of its own."""
        return np.where(self.possible(labels) & answers.found, self.made(answers), np.nan)


def _eyes(state: int) -> Test:
    return lambda faces: faces.eyes == state


MISTAKES = {
    mistake.name: mistake
    for mistake in (
        Mistake("open called closed", "calls open eyes closed", ("eyes",), shows_open_eyes, _eyes(CLOSED), True),
        Mistake("closed called open", "calls closed eyes open", ("eyes",), _eyes(CLOSED), _eyes(OPEN)),
        Mistake("hidden called open", "calls hidden eyes open", ("eyes",), _eyes(HIDDEN), _eyes(OPEN)),
        Mistake("open called hidden", "calls open eyes hidden", ("eyes",), shows_open_eyes, _eyes(HIDDEN), True),
        Mistake(
            "false looked away",
            "falsely says “looked away”",
            ("gaze", "looked_away"),
            lambda labels: looks_away(labels) == NO,
            lambda answers: (looks_away(answers) == YES) & ~is_shut(answers.eyes),
            True,
        ),
        Mistake(
            "false no eye contact",
            "falsely says “no eye contact”",
            ("eye_contact",),
            lambda labels: labels.eye_contact == YES,
            lambda answers: (answers.eye_contact == NO) & ~is_shut(answers.eyes),
            True,
        ),
    )
}
