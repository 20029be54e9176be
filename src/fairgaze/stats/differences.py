"""The difference between two rates: its interval, its p-value and how many more people would settle it.

The interval joins the two rates' own bounds (Newcombe's method, Zou and Donner's MOVER), with the correlation that
shared people cause. The p-value is the level at which that interval just reaches zero, so the two always agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fairgaze.stats.rates import ALPHA, NO_INTERVAL, Interval, Rate, rate, standardized_rate

POWER = 0.8
_LARGEST_Z = 20.0  # p-values stop at about 1e-88
_MOST_PEOPLE = 1e9
# Sides that agree in all of n shared people may still differ by 3.7 / n (the exact bound for no events in n trials).
# Capping the correlation with this keeps the interval that wide.
_UNSEEN_DISAGREEMENT = (math.log(ALPHA / 2) / special.ndtri(ALPHA / 2)) ** 2 / 2


@dataclass(frozen=True, eq=False)
class Difference:
    """`first` less `second`. Everything is NaN if either has no rows."""

    first: Rate
    second: Rate

    @property
    def value(self) -> float:
        return self.first.value - self.second.value

    def interval(self) -> Interval:
        if math.isnan(self.value):
            return NO_INTERVAL
        low, high = self.value - self._half_width(False, ALPHA / 2), self.value + self._half_width(True, ALPHA / 2)
        return Interval(self.value, max(low, -1.0), min(high, 1.0))

    def p_value(self) -> float:
        """Two-sided, against no difference."""
        if math.isnan(self.value):
            return math.nan
        if self.value == 0 or min(self.first.people, self.second.people) < 2:
            return 1.0
        z = _bisect(lambda z: self._half_width(self.value < 0, special.ndtr(-z)) >= abs(self.value), 0, _LARGEST_Z, 28)
        return float(2 * special.ndtr(-z))

    def people_needed(self, margin: float, comparisons: int = 1) -> float:
        """About how many more people, added to the smaller side first, give an 80% chance of a verdict.

        It assumes that the rates stay as they are. NaN if no number would do.
        """
        if math.isnan(self.value):
            return math.nan
        people = np.array([self.first.people, self.second.people])
        gap_tail, margin_tail = (
            float(special.ndtr(special.ndtri(level / 2) - special.ndtri(POWER)))
            for level in (ALPHA / comparisons, ALPHA)
        )

        def settled(log_size: float) -> bool:
            growth = tuple(np.maximum(math.exp(log_size) / people, 1))
            return self._half_width(self.value < 0, gap_tail, growth) < abs(self.value) or (
                self.value + self._half_width(True, margin_tail, growth) < margin
                and self.value - self._half_width(False, margin_tail, growth) > -margin
            )

        if not settled(math.log(_MOST_PEOPLE)):
            return math.nan
        size = math.exp(_bisect(settled, math.log(people.min()), math.log(_MOST_PEOPLE), 12))
        more = max(math.ceil(np.maximum(size - people, 0).sum()), 1)
        step = 10 ** max(len(str(more)) - 2, 0)  # two significant digits
        return float(math.ceil(more / step) * step)

    def _half_width(self, upward: bool, tail: float, growth: tuple[float, ...] = (1.0, 1.0)) -> float:
        df = self._degrees_of_freedom * min(growth)
        first = self.first.half_width(upward, tail, df, growth[0])
        second = self.second.half_width(not upward, tail, df, growth[1])
        return math.sqrt(first**2 + second**2 - 2 * self._correlation * first * second)

    @cached_property
    def _shared(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the people who are on both sides stand in the first and in the second."""
        few, many = sorted((self.first, self.second), key=lambda side: side.people)
        found = np.minimum(np.searchsorted(many.clusters, few.clusters), many.people - 1)
        in_few = np.flatnonzero(many.clusters[found] == few.clusters)
        return (in_few, found[in_few]) if few is self.first else (found[in_few], in_few)

    @cached_property
    def _correlation(self) -> float:
        in_first, in_second = self._shared
        covariance = float((self.first.influence[in_first] * self.second.influence[in_second]).sum())
        if covariance == 0:
            return 0.0
        information = math.prod(side.effective_n * side.value * (1 - side.value) for side in (self.first, self.second))
        most = 1 - _UNSEEN_DISAGREEMENT / max(math.sqrt(information), _UNSEEN_DISAGREEMENT)
        return min(covariance / math.sqrt(self.first.variance * self.second.variance), most)

    @cached_property
    def _degrees_of_freedom(self) -> float:
        """Welch and Satterthwaite's, from the sizes alone; people on both sides count once."""
        sides = (self.first, self.second)
        apart = sum(1 / side.effective_n for side in sides) ** 2 / sum(
            1 / (side.effective_n**2 * side.degrees_of_freedom) for side in sides
        )
        overlap = len(self._shared[0]) / max(side.people for side in sides)
        return max(apart / (1 + overlap), 1.0)


def _bisect(test: Callable[[float], bool], low: float, high: float, halvings: int) -> float:
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = (low, middle) if test(middle) else (middle, high)
    return high


def gap(hits: np.ndarray, clusters: np.ndarray, reference: np.ndarray, group: np.ndarray) -> Difference:
    """The rate in the `reference` rows less the rate in the `group` rows; each is a mask or row numbers."""
    return Difference(rate(hits[reference], clusters[reference]), rate(hits[group], clusters[group]))


def adjusted_gap(
    hits: np.ndarray, clusters: np.ndarray, reference: np.ndarray, group: np.ndarray, strata: np.ndarray
) -> Difference:
    """`gap` with both sides at one mix of `strata` (integers from 0), by Mantel and Haenszel's weights.

    A stratum that one side lacks allows no comparison and has no weight.
    """
    first, second = (np.bincount(strata[rows], minlength=strata.max(initial=0) + 1) for rows in (reference, group))
    mix = first * second / np.maximum(first + second, 1)
    return Difference(
        *(standardized_rate(hits[rows], clusters[rows], strata[rows], mix) for rows in (reference, group))
    )


def paired_difference(
    first: np.ndarray,
    second: np.ndarray,
    clusters: np.ndarray,
    classes: np.ndarray | None = None,
    mix: np.ndarray | None = None,
) -> Difference:
    """The rate of `first` less that of `second` on the same rows, from the rows where they disagree.

    With `classes` (integers from 0), the rates are at that `mix` of them, or with all weighted alike.
    """
    sides = (first & ~second, second & ~first)
    if classes is None:
        return Difference(*(rate(side, clusters) for side in sides))
    mix = np.ones(classes.max(initial=0) + 1) if mix is None else mix
    return Difference(*(standardized_rate(side, clusters, classes, mix) for side in sides))
