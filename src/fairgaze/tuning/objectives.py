"""What tuning minimises, and how each loss is searched.

A scorer turns a cascade's outcomes into one row of scores for each training set: all folds but one, and last all rows.
One pass over the rows thus serves every fold.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.stats.verdicts import check_margin
from fairgaze.tuning.cascade import Cascade, Values
from fairgaze.tuning.folds import Split
from fairgaze.tuning.search import CoordinateSearch, Loss, full_grid, scattered

SHRINKAGE = 20  # a group with this many people in a class is drawn halfway to everyone's recall of that class
LEVELLING = 0.5  # the worst group must gain this much for each point of accuracy that fairness costs
SCATTERED_POINTS, SCATTERED_STARTS = 200, 2


class Score(NamedTuple):
    accuracy: float
    gap: float
    worst: float
    stage_loss: float = np.nan


Scorer = Callable[[np.ndarray, np.ndarray | int], np.ndarray]  # of hits, and the stages that gave them
ScoreOf = Callable[[Values], Score]


@dataclass(frozen=True)
class BalancedLoss:
    """1 − class-balanced recall + `weight` × the gap between the best and the worst group.

    With `max_gap`, the best recall whose gap is no larger; with `worst_group`, the best recall of the worst group.
    """

    weight: float | None = None
    max_gap: float | None = None
    worst_group: bool = False

    def __post_init__(self) -> None:
        if (self.weight is not None) + (self.max_gap is not None) + self.worst_group > 1:
            raise InputError("choose one aim: a weight, a largest gap or the worst group")
        if self.weight is not None and not 0 <= self.weight < np.inf:
            raise InputError(f"the weight of the gap must be 0 or more, not {self.weight:g}")
        if self.max_gap is not None:
            check_margin(self.max_gap, "the largest gap")

    def describe(self) -> str:
        if self.worst_group:
            return "the best balanced recall of the worst group"
        if self.max_gap is not None:
            return f"the best balanced recall with a gap of at most {100 * self.max_gap:g} points"
        return f"the least 100 − balanced recall + {self._weight:g} × the gap between the best and the worst group"

    @property
    def _weight(self) -> float:
        return 1.0 if self.weight is None else self.weight

    def loss(self, score: Score) -> tuple[float, float]:
        """How far the gap is over its limit, and then the loss itself."""
        if self.worst_group:
            return 0.0, 1 - score.worst - score.accuracy / 1000  # accuracy settles ties
        if self.max_gap is not None:
            return max(score.gap - self.max_gap, 0.0), 1 - score.accuracy
        return 0.0, 1 - score.accuracy + self._weight * score.gap

    def mix(self, split: Split) -> np.ndarray | None:
        return split.mix

    def scorer(self, split: Split, stage_count: int) -> Scorer:
        attributes = [_ShrunkRecall(split, groups.codes, len(groups.names)) for groups in split.groupings]

        def score(hits: np.ndarray, _stages: np.ndarray | int) -> np.ndarray:
            accuracies, best, worst = np.array([attribute(hits) for attribute in attributes]).transpose(1, 0, 2)
            return np.column_stack([accuracies[0], (best - worst).max(axis=0), worst.min(axis=0)])

        return score

    def choose(self, cascade: Cascade, score: ScoreOf, people: int, seed: int) -> Values:
        """Find the most accurate point, then trade from there: only for what the worst group gains."""
        start, search = cascade.start, CoordinateSearch(cascade.parameters.values())
        tried: dict[tuple[float, ...], Values] = {}

        def change_penalty(values: Values) -> float:
            """A threshold moves only for more than one person's worth of gain."""
            return sum(values[name] != start[name] for name in start) / people

        def inaccuracy(values: Values) -> tuple[float, ...]:
            tried[tuple(values.values())] = values
            return (1 - score(values).accuracy + change_penalty(values),)

        spread = sorted(scattered(list(cascade.parameters.values()), SCATTERED_POINTS, seed), key=inaccuracy)
        accurate = min((search.descend(inaccuracy, at) for at in (start, *spread[:SCATTERED_STARTS])), key=inaccuracy)
        anchor = score(accurate)

        def guarded(aim: BalancedLoss) -> Loss:
            def loss(values: Values) -> tuple[float, ...]:
                tried[tuple(values.values())] = values
                found = score(values)
                levelled_down = LEVELLING * max(anchor.accuracy - found.accuracy, 0) - (found.worst - anchor.worst)
                excess, own = aim.loss(found)
                return max(levelled_down, 0.0), excess, own + change_penalty(values)

            return loss

        # A fairer point often needs several thresholds to move at once, and the other aims lead to such places.
        for aim in (BalancedLoss(), BalancedLoss(worst_group=True), self):
            chosen = search.descend(guarded(aim), min(tuple(tried.values()), key=guarded(aim)))
        return chosen


class _ShrunkRecall:
    """One attribute's overall, best and worst balanced recall in each training set."""

    def __init__(self, split: Split, groups: np.ndarray, group_count: int) -> None:
        self._split, self._shape = split, (-1, group_count, len(split.mix))
        self._size = group_count * len(split.mix)
        cells = split.folds * self._size + groups * len(split.mix) + split.classes
        self._doubled_cells = 2 * cells
        rows = split.training_counts(cells, self._size).reshape(self._shape)
        visits = np.unique(split.clusters * self._size + cells % self._size, return_index=True)[1]
        people = split.training_counts(cells[visits], self._size).reshape(self._shape)
        self._rows, self._class_rows = np.maximum(rows, 1), np.maximum(rows.sum(axis=1), 1)
        mix = split.mix * rows.any(axis=1)
        self._mix = mix / mix.sum(axis=1, keepdims=True)
        self._shrunk_mix = people / (people + SHRINKAGE) * self._mix[:, None]

    def __call__(self, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts = self._split.training_counts(self._doubled_cells + hits, 2 * self._size)[:, 1::2].reshape(self._shape)
        recall = counts.sum(axis=1) / self._class_rows
        overall = (recall * self._mix).sum(axis=1)
        leads = ((counts / self._rows - recall[:, None]) * self._shrunk_mix).sum(axis=2)
        absent = ~self._shrunk_mix.any(axis=2)
        best, worst = np.where(absent, -np.inf, leads).max(axis=1), np.where(absent, np.inf, leads).min(axis=1)
        return overall, overall + best, overall + worst


@dataclass(frozen=True)
class StageLoss:
    """The second paper's loss, over the full grid.

    Each stage has 1 − accuracy + bias on the rows that it answers, and weighs as its share of the rows. Bias is the
    `privileged` group's accuracy less everyone else's, with its sign.
    """

    privileged: str

    def describe(self) -> str:
        return f"the least sum over stages of 100 − accuracy + bias toward {self.privileged}, weighted by their shares"

    def loss(self, score: Score) -> tuple[float, float]:
        return 0.0, round(score.stage_loss, 12)  # rounding noise must not settle a tie

    def mix(self, split: Split) -> np.ndarray | None:
        return None

    def is_privileged(self, split: Split) -> np.ndarray:
        groups, *others = split.groupings
        if others:
            raise InputError("the paper's loss compares two sides of one attribute; give one to group by")
        if (position := groups.find(self.privileged)) is None:
            raise InputError(f"the privileged group {self.privileged!r} is not among {', '.join(groups.names)}")
        privileged = groups.codes == position
        if privileged.all() or not privileged.any():
            raise InputError(f"the paper's loss needs faces both in and outside the group {self.privileged!r}")
        return privileged

    def scorer(self, split: Split, stage_count: int) -> Scorer:
        cells = (2 * split.folds + ~self.is_privileged(split)) * stage_count

        def score(right: np.ndarray, stages: np.ndarray | int) -> np.ndarray:
            counts = split.training_counts(2 * (cells + stages) + right, 4 * stage_count)
            counts = counts.reshape(-1, 2, stage_count, 2)
            hits, rows = counts[..., 1], counts.sum(axis=3)  # by training set, side and stage
            by_stage = hits / np.maximum(rows, 1)
            bias = np.where(rows.all(axis=1), by_stage[:, 0] - by_stage[:, 1], 0)
            accuracy = hits.sum(axis=(1, 2)) / rows.sum(axis=(1, 2))
            loss = 1 - accuracy + (rows.sum(axis=1) * bias).sum(axis=1) / rows.sum(axis=(1, 2))
            by_side = hits.sum(axis=2) / np.maximum(rows.sum(axis=2), 1)
            return np.column_stack([accuracy, by_side[:, 0] - by_side[:, 1], by_side.min(axis=1), loss])

        return score

    def choose(self, cascade: Cascade, score: ScoreOf, people: int, seed: int) -> Values:
        return min(full_grid(list(cascade.parameters.values())), key=lambda values: self.loss(score(values)))


Objective = BalancedLoss | StageLoss
