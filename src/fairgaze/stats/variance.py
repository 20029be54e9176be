"""The variance of a rate or a mean, from leaving out one cluster at a time (the jackknife, in its closed CR2 form).

A stratified sample is drawn in two phases: people come from a population, then faces from each stratum of theirs. The
clusters' variance covers both as if each face were drawn on its own, so what fixed stratum sizes save is taken off
(Särndal, Swensson and Wretman's two-phase estimator).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgaze.stats.sample import Sample

_RARE_VALUES_TO_MEET = 5
_DENSE = 20  # codes that are no sparser than this index an array, which is faster than sorting or searching


@dataclass(frozen=True, eq=False)
class Stratification:
    """What drawing a fixed number from each stratum saves."""

    totals: np.ndarray  # each stratum's residuals, scaled so that two estimates' dot product is the covariance saved
    saved: float
    least_variance: float  # that of independent rows
    saved_by_row: np.ndarray

    @staticmethod
    def of(sample: Sample, residuals: np.ndarray) -> "Stratification | None":
        if sample.design.strata is None:
            return None
        strata, (sizes, undrawn) = sample.design.strata[sample.rows], sample.design.stratum_sizes
        sums, squares = (np.bincount(strata, values, len(sizes)) for values in (residuals, residuals**2))
        scale = np.where(sizes > 1, undrawn / np.maximum(sizes - 1, 1), 0)
        saved = float(scale @ (sums**2 - squares))
        means = (sums / np.maximum(sizes, 1))[strata]
        by_row = undrawn[strata] * means * (2 * residuals - means)
        return Stratification(sums * np.sqrt(scale), saved, max(float(squares.sum()) - saved, 0.0), by_row)


@dataclass(frozen=True, eq=False)
class Clustered:
    """An estimate's rows, summed within the clusters of one clustering."""

    clusters: np.ndarray  # those that occur, ascending
    shares: np.ndarray  # each one's share of the weight
    residuals: np.ndarray  # each one's share times its distance from the estimate
    stratification: Stratification | None = None
    saved: np.ndarray | float = 0.0  # each one's part in what the stratification saves
    least_variance: float = 0.0

    @property
    def count(self) -> int:
        return len(self.clusters)

    @cached_property
    def effective_n(self) -> float:
        """How many clusters with equal shares would be as informative (Kish's number)."""
        return 1 / float(np.square(self.shares).sum())

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Clusters less one; fewer where a few hold most of the rows."""
        return max(self.effective_n - 1, 1.0)

    @cached_property
    def influence(self) -> np.ndarray:
        """How far leaving out each cluster moves the estimate, scaled so that the squares add up to its variance."""
        if self.count < 2:
            return np.zeros(self.count)
        return self.residuals / np.sqrt(np.maximum(1 - self.shares, np.finfo(float).eps))

    @cached_property
    def variance(self) -> float:
        return max(self._less_saved(float(np.square(self.influence).sum())), self.least_variance)

    @cached_property
    def uncorrected_variance(self) -> float:
        return self._less_saved(float(np.square(self.residuals).sum()))

    @cached_property
    def variance_of_variance(self) -> float:
        """Large when a few clusters hold most of the misses."""
        return float((np.square(self.influence) - self.saved).var()) * self.count

    @cached_property
    def skewness(self) -> float:
        """Of the estimate's own distribution."""
        squares = np.square(self.influence)
        return float(squares @ self.influence / squares.sum() ** 1.5) if squares.any() else 0.0

    def borrowing_from(self, whole: "Clustered") -> "Clustered":
        """A small group often lacks the rare large values of its kind, so it takes the whole's spread as a floor.

        The floor fades as the group outgrows the number of clusters that it takes to meet such a value.
        """
        squares = np.square(whole.influence)
        kurtosis = whole.count * float(squares @ squares / squares.sum() ** 2) if squares.any() else 0.0
        pooled = whole.variance * whole.effective_n / self.effective_n
        return replace(self, least_variance=pooled * min(_RARE_VALUES_TO_MEET * kurtosis / self.effective_n, 1.0))

    def covariance(self, other: "Clustered", *, disjoint: bool = False) -> tuple[float, int]:
        """With another estimate from the same design, and how many clusters the two share."""
        covariance, shared = 0.0, 0
        if not disjoint:
            few, many = sorted((self, other), key=lambda side: side.count)
            found = many._positions(few.clusters)
            in_few = np.flatnonzero(found >= 0)
            covariance, shared = float(few.influence[in_few] @ many.influence[found[in_few]]), len(in_few)
        if self.stratification and other.stratification:
            covariance -= float(self.stratification.totals @ other.stratification.totals)
        return covariance, shared

    def _positions(self, clusters: np.ndarray) -> np.ndarray:
        """Where each of these stands among ours; -1 if it does not."""
        if self.clusters[-1] < _DENSE * self.count:
            return self._position_of.take(clusters, mode="clip")
        found = np.minimum(np.searchsorted(self.clusters, clusters), self.count - 1)
        return np.where(self.clusters[found] == clusters, found, -1)

    @cached_property
    def _position_of(self) -> np.ndarray:
        positions = np.full(self.clusters[-1] + 2, -1, np.int32)
        positions[self.clusters] = np.arange(self.count)
        return positions

    def _less_saved(self, variance: float) -> float:
        if self.stratification is None:
            return variance
        return max(variance - self.stratification.saved, self.stratification.least_variance)


def by_clustering(sample: Sample, weights: np.ndarray | None, expected: np.ndarray | float) -> tuple[Clustered, ...]:
    """The rows' distances from `expected`, summed in each of the design's clusterings."""
    total = len(sample) if weights is None else weights.sum()
    residuals = (sample.hits - expected) * ((1 if weights is None else weights) / total)
    stratification = Stratification.of(sample, residuals)
    columns = [weights, residuals, *([stratification.saved_by_row] if stratification else [])]
    parts = []
    for codes in sample.design.clusterings:
        clusters, (sizes, sums, *saved) = _sums_by_cluster(codes[sample.rows], columns)
        parts.append(Clustered(clusters, sizes / total, sums, stratification, saved[0] if saved else 0.0))
    return tuple(parts)


def _sums_by_cluster(clusters: np.ndarray, columns: list[np.ndarray | None]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The clusters that occur, and each column's sum in each; None counts rows."""
    if (clusters[1:] > clusters[:-1]).all():  # a row each
        return clusters, [np.ones(len(clusters)) if column is None else column for column in columns]
    if clusters.max() < _DENSE * len(clusters):
        counts = np.bincount(clusters)
        found = np.flatnonzero(counts > 0)
        return found, [(counts if column is None else np.bincount(clusters, column))[found] for column in columns]
    found, positions = np.unique(clusters, return_inverse=True)
    return found, [np.bincount(positions, column) for column in columns]
