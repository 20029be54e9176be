"""A cascade: stages that each answer some rows and pass the rest on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.tuning.problem import ACCURACY, Measure, Outcomes, Parameter, Problem, Values

PASS = -1
"""What a stage gives for a row that it leaves to the next. A row that the last stage passes is a miss."""

MOST_STAGES = 100
_REMEMBERED_BYTES = 50_000_000  # for each stage


@dataclass(frozen=True)
class Stage:
    """`decide` takes its parameters by name and gives, for every row, a class number or PASS."""

    decide: Callable[..., np.ndarray]
    parameters: Sequence[Parameter] = ()


class Cascade(Problem):
    """Stages in order, and each row's true class as a number from 0. Stages may share a parameter."""

    def __init__(self, stages: Sequence[Stage], truth: np.ndarray, class_names: Sequence[str] = ()) -> None:
        self.stages = list(stages)
        self.truth = np.asarray(truth)
        if not 0 < len(self.stages) <= MOST_STAGES:
            raise InputError(f"a cascade has 1 to {MOST_STAGES} stages, not {len(self.stages)}")
        if self.truth.ndim != 1 or self.truth.dtype.kind not in "biu" or not self.truth.size or self.truth.min() < 0:
            raise InputError("the truth needs one class number a row, a whole number from 0")
        codes, classes = np.unique(self.truth, return_inverse=True)
        names = [class_names[code] if class_names else f"class {code}" for code in codes]
        accuracy = Measure(ACCURACY, "accuracy", np.arange(len(classes)), classes, names)
        super().__init__((parameter for stage in stages for parameter in stage.parameters), [accuracy], self._run)
        self._stage_outcomes = lru_cache(len(stages) * max(_REMEMBERED_BYTES // len(self.truth), 2))(self._run_stage)

    def _run(self, values: Values) -> Outcomes:
        """For each row, whether its answer is right, and the position of the last stage that it came to."""
        hits, last_stage = np.zeros(len(self.truth), bool), np.full(len(self.truth), -1, np.int8)
        waiting = ~hits
        for index, stage in enumerate(self.stages):
            right, passed = self._stage_outcomes(index, tuple(values[parameter.name] for parameter in stage.parameters))
            hits |= waiting & right
            last_stage += waiting
            waiting &= passed
        return {ACCURACY: hits, "stage": last_stage}

    def _run_stage(self, index: int, own: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        stage = self.stages[index]
        answers = np.asarray(stage.decide(**{p.name: value for p, value in zip(stage.parameters, own, strict=True)}))
        if answers.shape != self.truth.shape or answers.dtype.kind not in "biu":
            raise InputError(
                f"stage {index + 1} must give {len(self.truth):,} class numbers, not {answers.dtype} {answers.shape}"
            )
        return answers == self.truth, answers == PASS
