"""What interval a sample should buy: the audit's own intervals, on outcomes made up at the expected rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairgaze.labelling.design import Drawn
from fairgaze.stats.groups import Groups
from fairgaze.stats.rates import rate
from fairgaze.stats.sample import Sample

ROUNDS = 20
MOST_GROUPS = 40  # of an attribute; with more, only everyone's interval is worked out


def forecast(drawn: Drawn, groupings: Sequence[Groups], misses: np.ndarray, people: np.ndarray) -> pd.DataFrame:
    """`attribute, group, faces, people, drawn, half_width, random_half_width`: for everyone, then for each group.

    `misses` is each face's chance of being a miss, NaN if it will not count. The random sample is as large.
    """
    everyone = Groups("", ("everyone",), np.zeros(len(misses), np.intp))
    parts = [everyone, *(groups for groups in groupings if len(groups.names) <= MOST_GROUPS)]
    counted = ~np.isnan(misses)
    rng, widths = np.random.default_rng(0), []
    for _ in range(ROUNDS):
        hits, random = rng.random(len(misses)) > misses, rng.choice(len(misses), len(drawn.rows), replace=False)
        ours = Sample(hits[drawn.rows], people[drawn.rows], drawn.weights, strata=drawn.strata)
        pairs = (ours, drawn.rows), (Sample(hits[random], people[random]), random)
        widths.append([_half_widths(sample, [part[rows] for part in parts], counted[rows]) for sample, rows in pairs])
    ours_widths, random_widths = np.median(widths, axis=0)
    rows = [
        (groups.attribute, name, len(members), len(np.unique(people[members])), len(picked))
        for groups in parts
        for name, members, picked in zip(groups.names, groups.rows, groups[drawn.rows].rows, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["attribute", "group", "faces", "people", "drawn"])
    return table.assign(half_width=ours_widths, random_half_width=random_widths)


def _half_widths(sample: Sample, groupings: Sequence[Groups], counted: np.ndarray) -> np.ndarray:
    parts = (sample[rows[counted[rows]]] for groups in groupings for rows in groups.rows)
    _, low, high = np.array([rate(part).interval() for part in parts]).T
    return np.asarray(np.nan_to_num((high - low) / 2, nan=0.5))
