"""A rate or a mean, with an interval that counts people and photos, not rows.

Without weights it depends only on each cluster's share of the rows and on its own mean, so repeating rows changes
nothing.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from fairgaze.stats.sample import Sample
from fairgaze.stats.variance import Clustered, by_clustering

ALPHA = 0.05
# A few people may fail on most of their photos, and a small sample often has none of them. So the spread between
# people is estimated as if this much of one more person had been seen, at the far end of the scale.
UNSEEN_PERSON = 0.05
# Likewise, a thinly sampled stratum often shows none of its rare misses, each of which would weigh much.
UNSEEN_HEAVY_ROWS = 1.5
_FEWEST_ALIKE = 30  # people, before equal values are taken to mean that there are no others


class Interval(NamedTuple):
    """An estimate and its 95% interval; all NaN where there are no rows."""

    value: float
    low: float
    high: float


NO_INTERVAL = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Estimate(ABC):
    """A rate or a mean of a sample. NaN, with no clusterings, if there are no rows."""

    value: float
    sample: Sample
    clusterings: tuple[Clustered, ...]
    limits: ClassVar[tuple[float, float]]

    @property
    def people(self) -> int:
        design = self.sample.design
        return (
            self.clusterings[0].count
            if self.clusterings and design.clusterings[0] is design.people
            else self.sample.people
        )

    @abstractmethod
    def half_width_by(self, clustered: Clustered, upward: bool, tail: float, df: float) -> float:
        """`half_width` if only one clustering mattered."""

    def half_width(self, upward: bool, tail: float = ALPHA / 2) -> float:
        """The distance to the one-sided bound that leaves `tail` beyond it."""
        each = [self.half_width_by(one, upward, tail, one.degrees_of_freedom) ** 2 for one in self.clusterings]
        return math.sqrt(max(two_way(each)))

    def interval(self) -> Interval:
        if not self.clusterings:
            return NO_INTERVAL
        low, high = self.value - self.half_width(False), self.value + self.half_width(True)
        return Interval(self.value, max(low, self.limits[0]), min(high, self.limits[1]))


def two_way(variances: Sequence[float]) -> list[float]:
    """Variances of which to take the largest: by person, by photo, and their sum less what both count.

    The sum is Cameron, Gelbach and Miller's; alone it can come out too small, even below zero.
    """
    if len(variances) == 1 or math.isinf(variances[2]):
        return [variances[0]]
    by_person, by_photo, by_both = variances
    return [by_person, by_photo, by_person + by_photo - by_both]


@dataclass(frozen=True, eq=False)
class Rate(Estimate):
    """A share of hits. Build one with `rate`."""

    heaviest: tuple[float, float] = (0.0, 0.0)  # in a weighted sample, the largest share of one hit and of one miss
    limits = (0.0, 1.0)

    def half_width_by(self, clustered: Clustered, upward: bool, tail: float, df: float) -> float:
        hits = 1 - self.value if upward else self.value  # an upper bound on hits is a lower bound on misses
        if hits <= 0 or clustered.count < 2:
            return hits
        # The design effect is 1 if each cluster's rows are all hits or all misses, and falls as their rows differ.
        all_or_none = hits * (1 - hits) / clustered.effective_n
        unseen = UNSEEN_PERSON * (hits / clustered.effective_n) ** 2
        variance = clustered.variance + unseen
        if clustered.variance_of_variance > 0:
            df *= min(2 * variance**2 / clustered.variance_of_variance / clustered.degrees_of_freedom, 1.0)
        t_correction = (special.stdtrit(max(df, 1.0), tail) / special.ndtri(tail)) ** 2
        ceiling = max(1.0, (clustered.uncorrected_variance + unseen) / (all_or_none + unseen))
        trials = clustered.effective_n / min(variance / (all_or_none + unseen) * t_correction, ceiling)
        if (heavy := self.heaviest[upward]) > 1 / trials:
            seen, unseen = hits * (1 - hits), UNSEEN_HEAVY_ROWS * heavy
            trials = (seen + unseen) / (seen / trials + unseen * heavy)
        return max(hits - _binomial_lower_bound(hits, trials, tail), 0.0)


@dataclass(frozen=True, eq=False)
class Mean(Estimate):
    """A mean, with Student's interval, stretched on the side of a long tail (Johnson's correction)."""

    limits = (-math.inf, math.inf)

    def half_width_by(self, clustered: Clustered, upward: bool, tail: float, df: float) -> float:
        if clustered.count < (2 if clustered.variance > 0 else _FEWEST_ALIKE):
            return math.inf
        skewness = max(clustered.skewness if upward else -clustered.skewness, 0.0)
        t = -special.stdtrit(df, tail) + skewness * (2 * special.ndtri(tail) ** 2 + 1) / 6
        return float(t * math.sqrt(clustered.variance))


def _binomial_lower_bound(share: float, trials: float, tail: float) -> float:
    """Jeffreys' bound, which turns into Clopper and Pearson's exact one as the hits or the misses run out."""
    information = trials * share * (1 - share)
    prior = 0.5 * information / (information + 1)
    return float(special.betaincinv(trials * share + prior, trials * (1 - share) + 1 - prior, tail))


def rate(sample: Sample) -> Rate:
    """The weighted share of rows that are hits.

    >>> rate(Sample(np.array([True, False]), np.array([0, 1]), np.array([3.0, 1.0]))).value
    0.75
    """
    if not len(sample):
        return Rate(np.nan, sample, ())
    value = min(sample.average(), 1.0)
    return _rate(value, sample, sample.weights, value)


def standardized_rate(sample: Sample, classes: np.ndarray, mix: np.ndarray) -> Rate:
    """The rate if class `c` made up `mix[c]` of the rows. Classes with no rows or no weight are left out."""
    counted = mix[classes] > 0
    sample, classes = sample[counted], classes[counted]
    if not len(sample):
        return rate(sample)
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    sizes = np.bincount(classes, weights, len(mix))
    mix = np.where(sizes > 0, mix, 0) / mix[sizes > 0].sum()
    sizes = np.where(sizes > 0, sizes, 1)
    by_class = np.bincount(classes, weights * sample.hits, len(mix)) / sizes
    value = float(np.clip(mix @ by_class, 0, 1))
    # A class of a few people shows too little spread around its own rate, so it borrows the overall one.
    cells, positions = np.unique(sample.clusters.astype(np.int64) * len(mix) + classes, return_inverse=True)
    thinness = np.bincount(cells % len(mix), np.bincount(positions, weights) ** 2, len(mix)) / sizes**2
    expected = by_class + (value - by_class) * np.sqrt(thinness)
    return _rate(value, sample, weights * (mix / sizes)[classes], expected[classes])


def _rate(value: float, sample: Sample, weights: np.ndarray | None, expected: np.ndarray | float) -> Rate:
    clusterings = by_clustering(sample, weights, expected)
    if weights is None or sample.design.weights is None:
        return Rate(value, sample, clusterings)
    hit, miss = (float(weights.max(where=sample.hits == side, initial=0) / weights.sum()) for side in (True, False))
    return Rate(value, sample, clusterings, (hit, miss))


def mean(sample: Sample, among: Mean | None = None) -> Mean:
    """The weighted mean of the values that are not NaN. For a group, `among` is everyone's mean."""
    sample = sample[~np.isnan(sample.hits)]
    value = sample.average()
    clusterings = by_clustering(sample, sample.weights, value) if len(sample) else ()
    if among is not None:
        clusterings = tuple(map(Clustered.borrowing_from, clusterings, among.clusterings))
    return Mean(value, sample, clusterings)
