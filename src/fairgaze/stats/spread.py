"""All pairs of groups at once.

A gap is asserted if any pair differs in any of an audit's tests, so that is corrected for every pair (Tukey's range)
and every test (Bonferroni). Equivalence needs every pair to pass, so it needs no correction (an intersection-union
test), and neither does the upper bound on the widest gap.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from scipy import special

from fairgaze.stats.differences import LARGEST_Z, Difference, bisect
from fairgaze.stats.rates import ALPHA, Estimate
from fairgaze.stats.verdicts import MARGIN, Verdict, are_disjoint, people_needed, verdict

_EXTREMES = 8  # among more than twice as many groups, only those with the most extreme bounds can decide


class SpreadRow(NamedTuple):
    """The two groups furthest apart; or, if there is a gap, the furthest apart of those shown to differ."""

    best: str
    worst: str
    gap: float
    ci_low: float  # of this pair, at a level that holds for all pairs and tests at once
    ci_high: float  # of the widest gap between any two groups
    ratio: float  # worst over best
    p_value: float
    verdict: Verdict
    ratio_low: float
    ratio_high: float
    best_value: float
    worst_value: float


@dataclass(frozen=True, eq=False)
class Spread:
    """One measure in each of two or more groups."""

    estimates: Mapping[str, Estimate]  # by group
    lower_is_better: bool = False
    margin: float = MARGIN  # in the measure's own unit

    @cached_property
    def widest(self) -> float:
        """The upper bound on the largest true gap between two groups."""
        return max(self._upper(names) for names in self._candidates(outward=True))

    @cached_property
    def z(self) -> float:
        """That of the pair which differs most surely."""
        largest = 0.0
        for names in self._pairs_that_matter:
            if largest < LARGEST_Z and (largest == 0 or self._pair(*names).excludes_zero(largest)):
                largest = max(self._pair(*names).z(), largest)
        return largest

    def row(self, tests: int = 1) -> SpreadRow:
        """As one of so many tests that share one error rate."""
        p_value = min(range_p_value(self.z, len(self.estimates)) * tests, 1.0)
        z = range_quantile(ALPHA / tests, len(self.estimates))
        # A tiny group is often the furthest out by chance, and must not stand in for a gap that is shown.
        shown = (names for names in self._pairs_that_matter if p_value < ALPHA and self._pair(*names).excludes_zero(z))
        high, low = next(shown, self._ordered_pairs[0])
        best, worst = (low, high) if self.lower_is_better else (high, low)
        pair, tail = self._pair(high, low), float(special.ndtr(-z))
        ratio = self._pair(worst, best).ratio(tail)
        return SpreadRow(
            best=best,
            worst=worst,
            gap=pair.value,
            ci_low=pair.bound(False, tail),
            ci_high=self.widest,
            ratio=ratio.value,
            p_value=p_value,
            verdict=verdict(0.0, self.widest, p_value, self.margin),
            ratio_low=ratio.low,
            ratio_high=ratio.high,
            best_value=self.estimates[best].value,
            worst_value=self.estimates[worst].value,
        )

    def people_needed(self, tests: int = 1) -> dict[str, float]:
        """For each group, how many more people leave no pair inconclusive."""
        tail = float(special.ndtr(-range_quantile(ALPHA / tests, len(self.estimates))))
        return {name: people_needed([estimate], self.margin, tail) for name, estimate in self.estimates.items()}

    @cached_property
    def _pairs_that_matter(self) -> list[tuple[str, str]]:
        """A pair that is shown to lie within the margin makes no gap, however surely it differs."""
        if self.widest < self.margin:
            return self._ordered_pairs
        return [names for names in self._ordered_pairs if self._upper(names) >= self.margin]

    @cached_property
    def _ordered_pairs(self) -> list[tuple[str, str]]:
        """(higher, lower), furthest apart first; ties go by the data, so that renaming groups changes nothing."""
        value = {name: estimate.value for name, estimate in self.estimates.items()}
        size = {name: len(estimate.sample) for name, estimate in self.estimates.items()}
        ranked = sorted(value, key=lambda name: (value[name], size[name]))
        pairs = [(ranked[-1], ranked[0]), *self._candidates(outward=False)]
        pairs = [(high, low) for high, low in dict.fromkeys(pairs) if value[high] >= value[low]]
        return sorted(pairs, key=lambda pair: (value[pair[1]] - value[pair[0]], -min(size[pair[0]], size[pair[1]])))

    def _candidates(self, *, outward: bool) -> list[tuple[str, str]]:
        """The pairs that may have the largest upper (`outward`) or lower bound."""
        if len(self.estimates) <= 2 * _EXTREMES:
            return list(permutations(self.estimates, 2))
        tail = ALPHA / 2 if outward else float(special.ndtr(-range_quantile(ALPHA, len(self.estimates))))
        upper = {name: one.value + one.half_width(True, tail) for name, one in self.estimates.items()}
        lower = {name: one.value - one.half_width(False, tail) for name, one in self.estimates.items()}
        top, bottom = (upper, lower) if outward else (lower, upper)
        pairs = product(
            sorted(top, key=top.__getitem__)[-_EXTREMES:], sorted(bottom, key=bottom.__getitem__)[:_EXTREMES]
        )
        return [(high, low) for high, low in pairs if high != low]

    def _upper(self, names: tuple[str, str]) -> float:
        return self._pair(*names).bound(True)

    def _pair(self, first: str, second: str) -> Difference:
        if (first, second) not in self._pairs:
            self._pairs[first, second] = Difference(self.estimates[first], self.estimates[second], self._disjoint)
        return self._pairs[first, second]

    @cached_property
    def _pairs(self) -> dict[tuple[str, str], Difference]:
        return {}

    @cached_property
    def _disjoint(self) -> bool:
        return are_disjoint(self.estimates.values())


def range_p_value(z: float, groups: int) -> float:
    """The chance that some pair of equal groups differs by `z` standard errors: the range of normal variables."""
    any_pair = groups * (groups - 1) * float(special.ndtr(-z))
    if groups == 2 or any_pair < 1e-9:
        return min(any_pair, 1.0)
    largest, step = np.linspace(-8, 14, 441, retstep=True)
    below = special.ndtr(largest)
    far_below = np.minimum(special.ndtr(largest - z * math.sqrt(2)) / below, 1 - 1e-16)
    density = groups * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (groups - 1)
    return min(float(density @ -np.expm1((groups - 1) * np.log1p(-far_below)) * step), 1.0)


@cache
def range_quantile(level: float, groups: int) -> float:
    return bisect(lambda z: range_p_value(z, groups) < level, 0, LARGEST_Z)
