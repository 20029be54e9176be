"""Before and after on the same rows, with paired intervals: for everyone, for each group, and for the gap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgaze.stats.differences import paired_difference
from fairgaze.stats.groups import Groups
from fairgaze.stats.rates import ALPHA, NO_INTERVAL, Interval, rate, standardized_rate
from fairgaze.stats.sample import Sample
from fairgaze.tuning.folds import Split

FEWEST_PEOPLE = 10  # a smaller group's rate is mostly noise, and stays out of the gap
RESAMPLES = 1000
MOST_BUNDLES = 1000  # more people than this are resampled in random bundles, which gives the same spread sooner
CHANGE_COLUMNS = ["kind", "attribute", "group", "n", "people", "before", "after", "change", "ci_low", "ci_high"]


def changes(before: np.ndarray, after: np.ndarray, split: Split, mix: np.ndarray | None, seed: int) -> pd.DataFrame:
    """Rows of `kind` overall, group and gap (best less worst group). With `mix`, rates are at that mix of classes."""
    if mix is None:
        paired, mix = _Paired(before, after, split.clusters, np.zeros_like(split.classes)), np.ones(1)
    else:
        paired = _Paired(before, after, split.clusters, split.classes)
    everyone = paired.change(np.arange(len(before)), mix)
    table = [("overall", "", "", *everyone)]
    for groups in split.groupings:
        large = [rows for rows in groups.rows if len(np.unique(split.clusters[rows])) >= FEWEST_PEOPLE]
        # Groups are compared on the classes that they all have: lacking a hard one must not look like doing well.
        shared = mix * np.all([np.bincount(paired.classes[rows], minlength=len(mix)) for rows in large], axis=0)
        own = _group_changes(paired, groups, shared if shared.any() else mix)
        gaps, moved = np.full(2, np.nan), NO_INTERVAL
        if len(large) > 1 and shared.any():
            gaps = np.ptp([row[2:4] for row in own.values() if row[1] >= FEWEST_PEOPLE], axis=0)
            moved = paired.gap_change(large, shared, seed)
        table += [("group", groups.attribute, name, *row) for name, row in own.items()]
        table.append(("gap", groups.attribute, "", *everyone[:2], *gaps, *moved))
    return pd.DataFrame(table, columns=CHANGE_COLUMNS)


@dataclass(frozen=True)
class _Paired:
    before: np.ndarray
    after: np.ndarray
    clusters: np.ndarray
    classes: np.ndarray

    def change(self, rows: np.ndarray, mix: np.ndarray) -> tuple[float, ...]:
        """Rows, people, before, after, and the change with its interval."""
        old, new, clusters, classes = self.before[rows], self.after[rows], self.clusters[rows], self.classes[rows]
        plain = [rate(Sample(hits, clusters)) for hits in (old, new)]
        rates = plain if len(mix) == 1 else [standardized_rate(own.sample, classes, mix) for own in plain]
        moved = paired_difference(plain[1].sample, old, classes if len(mix) > 1 else None, mix)
        return (len(rows), plain[0].people, rates[0].value, rates[1].value, *moved.interval())

    def gap_change(self, groups: list[np.ndarray], mix: np.ndarray, seed: int) -> Interval:
        """From a Bayesian bootstrap of people, which never empties a class."""
        random = np.random.default_rng(seed)
        bundles = (random.permutation(self.clusters.max() + 1) % MOST_BUNDLES)[self.clusters]
        count, used = bundles.max() + 1, mix > 0
        draws = np.vstack([np.ones(count), random.exponential(size=(RESAMPLES, count))])  # first, the data as they are
        rates = []
        for rows in groups:
            cells = bundles[rows] * len(mix) + self.classes[rows]
            sizes, *hits = (
                draws @ np.bincount(cells, weights, count * len(mix)).reshape(count, -1)[:, used]
                for weights in (None, self.before[rows], self.after[rows])
            )
            rates.append([own / sizes @ mix[used] / mix.sum() for own in hits])
        # Noise alone widens a range, the more so the closer the groups are. So the error is taken both with the
        # groups as seen and with all of them equal, and the interval reaches as far as the larger.
        seen, equal = (np.diff(np.ptp(own, axis=0), axis=0)[0] for own in (rates, rates - np.array(rates)[..., :1]))
        errors = np.quantile([seen[1:] - seen[0], equal[1:]], (ALPHA / 2, 1 - ALPHA / 2), axis=1)
        value, half_width = float(seen[0]), float(np.abs(errors).max())
        return Interval(value, value - half_width, value + half_width)


def _group_changes(paired: _Paired, groups: Groups, mix: np.ndarray) -> dict[str, tuple[float, ...]]:
    return {name: paired.change(rows, mix) for name, rows in zip(groups.names, groups.rows, strict=True) if len(rows)}
