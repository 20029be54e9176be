"""One attribute's groups and gaps as tables, each gap with its verdict."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.stats.differences import Difference, adjusted_gap
from fairgaze.stats.groups import Groups
from fairgaze.stats.rates import ALPHA, rate

MARGIN = 0.02
Verdict = Literal["gap", "equivalent", "inconclusive"]
GROUP_COLUMNS = ["attribute", "group", "n", "correct", "accuracy", "ci_low", "ci_high", "people"]
JUDGED_COLUMNS = ["gap", "ci_low", "ci_high", "p_value", "verdict", "people_needed"]


def compare_groups(
    hits: np.ndarray,
    groups: Groups,
    clusters: np.ndarray,
    *,
    reference: str | None = None,
    margin: float = MARGIN,
    strata: np.ndarray | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups table and the gaps table. Groups with no rows here are left out.

    The reference is the named group if it has rows, else the largest. With `strata`, gaps are at an equal mix.
    """
    rows = {name: own for name, own in zip(groups.names, groups.rows, strict=True) if len(own)}
    rates = {name: rate(hits[own], clusters[own]) for name, own in rows.items()}
    by_group = pd.DataFrame(
        [
            (groups.attribute, name, len(own), int(hits[own].sum()), *rates[name].interval(), rates[name].people)
            for name, own in rows.items()
        ],
        columns=GROUP_COLUMNS,
    )
    if reference not in rows:
        # Ties go by the data, so that renaming groups changes nothing.
        reference = max(rows, key=lambda name: (len(rows[name]), rates[name].people, rates[name].value), default="")
    others = [name for name in rows if name != reference]
    differences = [
        Difference(rates[reference], rates[name])
        if strata is None
        else adjusted_gap(hits, clusters, rows[reference], rows[name], strata)
        for name in others
    ]
    names = pd.DataFrame({"attribute": groups.attribute, "group": others, "reference": reference}, dtype="str")
    return by_group, names.join(judge(differences, margin))


def judge(differences: Sequence[Difference], margin: float = MARGIN) -> pd.DataFrame:
    """For one family of differences: interval, Holm's p-value, verdict and, if inconclusive, the people needed."""
    check_margin(margin)
    p_values = holm(np.array([difference.p_value() for difference in differences]))
    rows = []
    for difference, p_value in zip(differences, p_values, strict=True):
        value, low, high = difference.interval()
        found = verdict(low, high, p_value, margin)
        needed = difference.people_needed(margin, len(differences)) if found == "inconclusive" else np.nan
        rows.append((value, low, high, p_value, found, needed))
    kinds = dict.fromkeys(JUDGED_COLUMNS, "float64") | {"verdict": "str"}
    return pd.DataFrame(rows, columns=JUDGED_COLUMNS).astype(kinds)


def verdict(low: float, high: float, p_value: float, margin: float) -> Verdict:
    if -margin < low and high < margin:
        return "equivalent"
    return "gap" if p_value < ALPHA else "inconclusive"


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaN stays NaN and is not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def check_margin(margin: float, name: str = "the margin") -> None:
    if not 0 <= margin < 1:
        raise InputError(f"{name} is a rate from 0 to under 1 (0.02 is 2 points), not {margin:g}")
