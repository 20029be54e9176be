"""Choose on some people, check on the others, and keep the old values unless the gain holds up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.stats.groups import make_groupings
from fairgaze.stats.people import cluster_codes
from fairgaze.tuning.cascade import Cascade, Values
from fairgaze.tuning.changes import FEWEST_PEOPLE, changes
from fairgaze.tuning.folds import Split, split_people
from fairgaze.tuning.objectives import LEVELLING, BalancedLoss, Objective, Score

FOLDS = 5
# Each fold helps to choose for the others, so a lucky setting wins in all of them. That can double the variance.
_CAUTION = 2**0.5


class Landscape:
    """The scores of a cascade's values. Each point is worked out once, for all training sets together."""

    def __init__(self, cascade: Cascade, split: Split, objective: Objective) -> None:
        self.cascade, self.objective = cascade, objective
        self.scorer = objective.scorer(split, len(cascade.stages))
        self._known: dict[tuple[float, ...], np.ndarray] = {}

    @property
    def size(self) -> int:
        return len(self._known)

    def score(self, values: Values, without_fold: int = -1) -> Score:
        """On the rows outside one fold, or on all rows."""
        point = tuple(values[name] for name in self.cascade.parameters)
        if point not in self._known:
            self._known[point] = self.scorer(*self.cascade.run(values))
        return Score(*self._known[point][without_fold].tolist())

    def table(self, points: Sequence[Values] | None = None) -> pd.DataFrame:
        """Values, accuracy, gap, worst group and loss on all rows, for these points or for all that were tried."""
        if points is None:
            points = [dict(zip(self.cascade.parameters, point, strict=True)) for point in self._known]
        scores = [self.score(values) for values in points]
        figures = [(*score[:3], self.objective.loss(score)[1]) for score in scores]
        return pd.DataFrame(points).join(pd.DataFrame(figures, columns=["accuracy", "gap", "worst", "loss"]))


@dataclass(frozen=True, eq=False)
class Fit:
    """`best` is the search's choice on all rows. `held_out` is what such a choice does for people it has not seen."""

    best: Values
    holds_up: bool
    held_out: pd.DataFrame
    held_out_hits: np.ndarray
    by_fold: list[Values]  # each chosen without that fold
    split: Split
    landscape: Landscape

    @property
    def values(self) -> Values:
        """What to use: `best` if its gain holds up, else the values as they were."""
        return self.best if self.holds_up else self.landscape.cascade.start


def tune_cascade(
    cascade: Cascade,
    table: pd.DataFrame,
    *,
    by: str | Sequence[str],
    objective: Objective | None = None,
    folds: int = FOLDS,
    seed: int = 0,
) -> Fit:
    """Tune any cascade. `table` has its rows' attributes and, if people repeat, their `subject`."""
    if len(table) != len(cascade.truth):
        raise InputError(f"the table has {len(table):,} rows and the cascade {len(cascade.truth):,}")
    split = split_people(cascade.truth, make_groupings(table, by), cluster_codes(table, sort=True), folds, seed)
    return fit(cascade, split, objective or BalancedLoss(), cascade.hits(cascade.start), seed)


def fit(cascade: Cascade, split: Split, objective: Objective, before: np.ndarray, seed: int) -> Fit:
    """Search once without each fold and once on all rows. `before` holds the hits that tuning has to beat."""
    landscape = Landscape(cascade, split, objective)
    people = int(split.clusters.max()) + 1
    *by_fold, best = (
        objective.choose(cascade, partial(landscape.score, without_fold=fold), people, seed)
        for fold in range(split.fold_count + 1)
    )
    after, stages = np.zeros(len(before), bool), np.zeros(len(before), np.int8)
    for fold, values in enumerate(by_fold):
        held = split.folds == fold
        after[held], stages[held] = (own[held] for own in cascade.run(values))
    held_out = changes(before, after, split, objective.mix(split), seed)
    scores = [Score(*landscape.scorer(*own)[-1]) for own in ((before, 0), (after, stages))]
    return Fit(best, _holds_up(held_out, objective, *scores), held_out, after, by_fold, split, landscape)


def _holds_up(held_out: pd.DataFrame, objective: Objective, before: Score, after: Score) -> bool:
    """Accuracy clearly rose, at little cost to the worst group; or either of them clearly rose, and the loss fell."""
    clear = held_out["change"] > _CAUTION * (held_out["change"] - held_out["ci_low"])
    groups = held_out[(held_out["kind"] == "group") & (held_out["people"] >= FEWEST_PEOPLE)]
    more_accurate, worst_gained = clear.iloc[0], clear[groups.nsmallest(1, "before").index].any()
    if more_accurate and before.worst - after.worst <= LEVELLING * (after.accuracy - before.accuracy):
        return True
    return bool((more_accurate or worst_gained) and objective.loss(after) < objective.loss(before))
