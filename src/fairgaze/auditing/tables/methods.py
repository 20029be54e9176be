"""Detectors against each other, face by face."""

from itertools import combinations

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.scoring.stages import STAGES
from fairgaze.stats.differences import paired_difference
from fairgaze.stats.study import Study
from fairgaze.stats.tables import stack
from fairgaze.stats.verdicts import judge


def method_pairs(study: Study, detectors: list[Scored]) -> pd.DataFrame:
    """The first's accuracy less the second's on the faces that count for both, for everyone and in each group.

    p-values are Holm-adjusted among the pairs of one stage, and among the pairs and groups of one attribute.
    """
    tables = []
    for stage in STAGES:
        families: dict[str, list] = {}
        for first, second in combinations([one for one in detectors if stage in one.outcomes], 2):
            ours, theirs = first.outcomes[stage], second.outcomes[stage]
            for names, rows in study.each_group(~np.isnan(ours + theirs), everyone=True):
                row = {"stage": stage, "first": first.method, "second": second.method, **names, "n": len(rows)}
                own, other = (study.sample[rows].with_hits(outcome[rows] == 1) for outcome in (ours, theirs))
                row |= {"first_accuracy": own.average(), "second_accuracy": other.average()}
                difference = paired_difference(own, other.hits)
                families.setdefault(names["attribute"], []).append((row, difference))
        for family in families.values():
            described, differences = zip(*family, strict=True)
            tables.append(pd.DataFrame(described).join(judge(differences, study.margin)))
    return stack(tables).rename(columns={"gap": "difference"})
