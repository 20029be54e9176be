"""The rows of a tuning job: their classes, groups and people, and the folds that people are dealt into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.stats.groups import Groups

FULL_CLASS = 20  # a class with fewer people weighs less in proportion, or a single row could decide the search
MOST_FOLDS = 20


@dataclass(frozen=True, eq=False)
class Split:
    classes: np.ndarray
    groupings: Sequence[Groups]
    clusters: np.ndarray
    folds: np.ndarray
    mix: np.ndarray  # each class's weight in balanced recall

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def __getitem__(self, rows: np.ndarray) -> "Split":
        groupings = [groups[rows] for groups in self.groupings]
        return Split(self.classes[rows], groupings, self.clusters[rows], self.folds[rows], self.mix)

    def training_counts(self, cells: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
        """Sums by cell (`fold * size + anything`) without each fold in turn, and last over all rows."""
        own = np.bincount(cells, weights, self.fold_count * size).reshape(-1, size)
        return own.sum(axis=0) - np.vstack([own, np.zeros(size, own.dtype)])


def check_folds(folds: int) -> None:
    if not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"the number of folds must be 2 to {MOST_FOLDS}, not {folds}")


def split_people(truth: np.ndarray, groupings: Sequence[Groups], clusters: np.ndarray, folds: int, seed: int) -> Split:
    """Deal whole people into folds, each group of the first attribute evenly."""
    check_folds(folds)
    ids, clusters = np.unique(clusters, return_inverse=True)
    if len(ids) < 2:
        raise InputError("all labelled rows are of one person, so nobody can be held out to check the tuning on")
    typical_group = np.bincount(clusters, groupings[0].codes) / np.bincount(clusters)
    order = np.lexsort((np.random.default_rng(seed).random(len(ids)), typical_group))
    fold_of_person = np.argsort(order) % folds
    classes = np.unique(truth, return_inverse=True)[1]
    people = np.bincount(np.unique(clusters * (classes.max() + 1) + classes) % (classes.max() + 1))
    mix = np.minimum(people / min(FULL_CLASS, float(np.median(people))), 1)  # on a small table, most are rare
    return Split(classes, groupings, clusters, fold_of_person[clusters], mix / mix.sum())
