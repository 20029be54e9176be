"""A cascade: stages that each answer some rows and pass the rest on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fairgaze.core.errors import InputError

PASS = -1
"""What a stage gives for a row that it leaves to the next. A row that the last stage passes is a miss."""
Values = dict[str, float]
"""A value for each parameter, by name."""

MOST_STAGES = 100
_REMEMBERED_BYTES = 50_000_000  # for each stage


@dataclass(frozen=True)
class Parameter:
    """A threshold, its value now and the rising values to try. With `limits`, the search may widen the grid to them."""

    name: str
    start: float
    grid: Sequence[float]
    limits: tuple[float, float] | None = None

    @classmethod
    def stepped(
        cls, name: str, start: float, low: float, high: float, step: float, limits: tuple[float, float] | None = None
    ) -> "Parameter":
        """A grid from `low` to `high` in even steps."""
        if not (step > 0 and low <= high):
            raise InputError(f"{name}: a grid needs a step above 0 and low <= high, not {low}, {high} and {step}")
        return cls(name, start, _steps(low, step, math.floor((high - low) / step + 1e-9) + 1), limits)

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", tuple(sorted(set(self.grid))))
        if not self.grid:
            raise InputError(f"{self.name}: the grid is empty")

    def widened(self, upward: bool) -> "Parameter":
        """With half as many steps again at one end, as far as the limits allow."""
        if self.limits is None or len(self.grid) < 2:
            return self
        edge, inner = (self.grid[-1], self.grid[-2]) if upward else (self.grid[0], self.grid[1])
        more = _steps(edge, edge - inner, len(self.grid) // 2 + 2)
        inside = [value for value in more if self.limits[0] <= value <= self.limits[1]]
        return Parameter(self.name, self.start, [*self.grid, *inside], self.limits)


def _steps(first: float, step: float, count: int) -> list[float]:
    return [round(first + step * index, 12) + 0 for index in range(count)]


@dataclass(frozen=True)
class Stage:
    """`decide` takes its parameters by name and gives, for every row, a class number or PASS."""

    decide: Callable[..., np.ndarray]
    parameters: Sequence[Parameter] = ()


class Cascade:
    """Stages in order, and each row's true class as a number from 0. Stages may share a parameter."""

    def __init__(self, stages: Sequence[Stage], truth: np.ndarray) -> None:
        self.stages = list(stages)
        self.truth = np.asarray(truth)
        if not 0 < len(self.stages) <= MOST_STAGES:
            raise InputError(f"a cascade has 1 to {MOST_STAGES} stages, not {len(self.stages)}")
        if self.truth.ndim != 1 or self.truth.dtype.kind not in "biu" or not self.truth.size or self.truth.min() < 0:
            raise InputError("the truth needs one class number a row, a whole number from 0")
        self.parameters = {parameter.name: parameter for stage in stages for parameter in stage.parameters}
        self._stage_outcomes = lru_cache(len(stages) * max(_REMEMBERED_BYTES // len(self.truth), 2))(self._run_stage)

    @property
    def start(self) -> Values:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    def run(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """For each row, whether its answer is right, and the position of the last stage that it came to."""
        hits, last_stage = np.zeros(len(self.truth), bool), np.full(len(self.truth), -1, np.int8)
        waiting = ~hits
        for index, stage in enumerate(self.stages):
            right, passed = self._stage_outcomes(index, tuple(values[parameter.name] for parameter in stage.parameters))
            hits |= waiting & right
            last_stage += waiting
            waiting &= passed
        return hits, last_stage

    def hits(self, values: Values) -> np.ndarray:
        return self.run(values)[0]

    def _run_stage(self, index: int, own: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        stage = self.stages[index]
        answers = np.asarray(stage.decide(**{p.name: value for p, value in zip(stage.parameters, own, strict=True)}))
        if answers.shape != self.truth.shape or answers.dtype.kind not in "biu":
            raise InputError(
                f"stage {index + 1} must give {len(self.truth):,} class numbers, not {answers.dtype} {answers.shape}"
            )
        return answers == self.truth, answers == PASS
