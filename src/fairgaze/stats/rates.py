"""A rate or a mean, with its uncertainty from leaving out one person at a time (the cluster jackknife).

All of it depends only on each person's share of the rows and on their own mean, so repeating rows changes nothing.
`clusters` is always one non-negative integer a row, equal for the rows of one person.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

ALPHA = 0.05
# A few people may fail on most of their photos, and a small sample often has none of them. So the spread between
# people is estimated as if this much of one more person had been seen, at the far end of the scale.
UNSEEN_PERSON = 0.05


class Interval(NamedTuple):
    """An estimate and its 95% interval; all NaN where there are no rows."""

    value: float
    low: float
    high: float


NO_INTERVAL = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Rate:
    """A share of hits, and what each person adds to it. Build one with `rate`."""

    value: float
    clusters: np.ndarray  # the people in it, ascending
    shares: np.ndarray  # each one's share of the rows
    residuals: np.ndarray  # each one's share times their distance from `value`

    @property
    def people(self) -> int:
        return len(self.clusters)

    @cached_property
    def effective_n(self) -> float:
        """How many people with equal shares would be as informative (Kish's number)."""
        return 1 / float(np.square(self.shares).sum())

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The variance's degrees of freedom: people less one, fewer where a few hold most of the rows."""
        return max(self.effective_n - 1, 1.0)

    @cached_property
    def influence(self) -> np.ndarray:
        """How far leaving out each person moves the rate, scaled so that the squares add up to its variance."""
        if self.people < 2:
            return np.zeros(self.people)
        return self.residuals / np.sqrt(1 - self.shares)

    @cached_property
    def variance(self) -> float:
        return float(np.square(self.influence).sum())

    @cached_property
    def _uncorrected_variance(self) -> float:
        return float(np.square(self.residuals).sum())

    @cached_property
    def _variance_of_variance(self) -> float:
        """The variance of `variance`, which is large when a few people hold most of the misses."""
        return float(np.square(self.influence).var()) * self.people

    def half_width(self, upward: bool, tail: float, df: float, growth: float = 1.0) -> float:
        """The distance to the one-sided bound that leaves `tail` beyond it, with `growth` times the people."""
        hits = 1 - self.value if upward else self.value  # an upper bound on hits is a lower bound on misses
        if hits <= 0 or self.people * growth < 2:
            return hits
        # `design_effect` is 1 if each person's rows are all hits or all misses, and falls as their rows differ.
        all_or_none = hits * (1 - hits) / self.effective_n
        unseen = UNSEEN_PERSON * (hits / self.effective_n) ** 2 / growth
        design_effect = (self.variance + unseen) / (all_or_none + unseen) if self.people > 1 else 1.0
        if self._variance_of_variance > 0:
            df *= min(2 * (self.variance + unseen) ** 2 / self._variance_of_variance / self.degrees_of_freedom, 1.0)
        design_effect *= (special.stdtrit(max(df, 1.0), tail) / special.ndtri(tail)) ** 2
        ceiling = max(1.0, (self._uncorrected_variance + unseen) / (all_or_none + unseen))
        trials = self.effective_n * growth / min(design_effect, ceiling)
        return max(hits - _binomial_lower_bound(hits, trials, tail), 0.0)

    def interval(self) -> Interval:
        if not self.people:
            return NO_INTERVAL
        down, up = (self.half_width(upward, ALPHA / 2, self.degrees_of_freedom) for upward in (False, True))
        return Interval(self.value, self.value - down, min(self.value + up, 1.0))


def _binomial_lower_bound(share: float, trials: float, tail: float) -> float:
    """Jeffreys' bound, which turns into Clopper and Pearson's exact one as the hits or the misses run out."""
    information = trials * share * (1 - share)
    prior = 0.5 * information / (information + 1)
    return float(special.betaincinv(trials * share + prior, trials * (1 - share) + 1 - prior, tail))


def rate(hits: np.ndarray, clusters: np.ndarray) -> Rate:
    """The share of rows that are hits."""
    people, (rows, totals) = _sums_by_cluster(clusters, None, hits)
    if not len(people):
        return Rate(np.nan, people, rows, totals)
    value = float(totals.sum() / len(hits))
    return Rate(value, people, rows / len(hits), (totals - value * rows) / len(hits))


def standardized_rate(hits: np.ndarray, clusters: np.ndarray, strata: np.ndarray, mix: np.ndarray) -> Rate:
    """The rate if stratum `s` made up `mix[s]` of the rows. Strata with no rows or no weight are left out."""
    counted = mix[strata] > 0
    hits, clusters, strata = hits[counted], clusters[counted], strata[counted]
    if not len(hits):
        return rate(hits, clusters)
    sizes = np.bincount(strata, minlength=len(mix))
    mix = np.where(sizes > 0, mix, 0) / mix[sizes > 0].sum()
    sizes = np.maximum(sizes, 1)
    by_stratum = np.bincount(strata, hits, len(mix)) / sizes
    value = float(np.clip(mix @ by_stratum, 0, 1))
    # A stratum of a few people shows too little spread around its own rate, so it borrows the overall one.
    cells, cell_sizes = np.unique(clusters.astype(np.int64) * len(mix) + strata, return_counts=True)
    thinness = np.bincount(cells % len(mix), cell_sizes.astype(float) ** 2, len(mix)) / sizes.astype(float) ** 2
    expected = by_stratum + (value - by_stratum) * np.sqrt(thinness)
    weights = (mix / sizes)[strata]
    people, (shares, residuals) = _sums_by_cluster(clusters, weights, weights * (hits - expected[strata]))
    return Rate(value, people, shares, residuals)


def mean_interval(values: np.ndarray, clusters: np.ndarray) -> Interval:
    """The mean of the values that are not NaN, with a jackknife t interval; unbounded for one person."""
    known = ~np.isnan(values)
    mean = rate(values[known], clusters[known])
    if not mean.people:
        return NO_INTERVAL
    t = -special.stdtrit(mean.degrees_of_freedom, ALPHA / 2)
    half_width = t * np.sqrt(mean.variance) if mean.people > 1 else np.inf
    return Interval(mean.value, float(mean.value - half_width), float(mean.value + half_width))


def _sums_by_cluster(clusters: np.ndarray, *columns: np.ndarray | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """The clusters that occur, and each column's sum in each; None counts rows."""
    if len(clusters) and clusters.max() < 20 * len(clusters):  # dense enough to count without sorting
        people = np.flatnonzero(np.bincount(clusters))
        return people, [np.bincount(clusters, column)[people] for column in columns]
    people, positions = np.unique(clusters, return_inverse=True)
    return people, [np.bincount(positions, column) for column in columns]
