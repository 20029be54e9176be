"""The rows of a tuning job: their groups, people and weights, and the folds that people are dealt into."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.stats.groups import Groups
from fairgaze.stats.sample import Sample

FOLDS, MOST_FOLDS = 5, 20
FEWEST_PEOPLE = 10  # a smaller group's rate is mostly noise, and stays out of the gap


@dataclass(frozen=True, eq=False)
class Split:
    sample: Sample
    groupings: Sequence[Groups]
    folds: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Split":
        return Split(self.sample[rows], [groups[rows] for groups in self.groupings], self.folds[rows])

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.sample)) if self.sample.weights is None else self.sample.weights

    @cached_property
    def training_sets(self) -> np.ndarray:
        """(set, fold), 1 where the set has the fold: all folds but one, for each in turn, and last all of them."""
        count = self.fold_count
        return np.vstack([1 - np.eye(count), np.ones(count)]) if count > 1 else np.ones((1, 1))

    def large_groups(self, groups: Groups) -> list[np.ndarray]:
        """The rows of each group that has enough people to be compared."""
        return [rows for rows in groups.rows if self.sample[rows].people >= FEWEST_PEOPLE]


def check_folds(folds: int) -> None:
    if not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"the number of folds must be 2 to {MOST_FOLDS}, not {folds}")


def split_people(sample: Sample, groupings: Sequence[Groups], folds: int, seed: int) -> Split:
    """Deal whole people into folds, each group of the first attribute evenly."""
    check_folds(folds)
    ids, people = np.unique(sample.clusters, return_inverse=True)
    if len(ids) < 2:
        raise InputError("all labelled rows are of one person, so nobody can be held out to check the tuning on")
    typical_group = np.bincount(people, groupings[0].codes) / np.bincount(people)
    order = np.lexsort((np.random.default_rng(seed).random(len(ids)), typical_group))
    return Split(sample, groupings, (np.argsort(order) % folds)[people])
