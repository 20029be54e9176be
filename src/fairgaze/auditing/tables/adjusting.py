"""What is left of a gap when the groups are compared at equal values of something else."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.core.schema import UNKNOWN
from fairgaze.stats.groups import MOST_NUMBERS, group_columns, make_groups
from fairgaze.stats.study import Measure, Study
from fairgaze.stats.tables import headed, select, stack

TRUE_GAZE = "true gaze"
_FACES_IN_BAND, _FEWEST_BANDS, _MOST_BANDS = 40, 4, 20


@dataclass(frozen=True)
class Strata:
    name: str
    codes: np.ndarray  # negative for a face that is left out
    stages: tuple[str, ...]


def strata_codes(attributes: pd.DataFrame, adjust: str) -> tuple[str, np.ndarray]:
    """The name and codes of `adjust`, written as for `by`. Numbers get narrow bands: wide ones leave a gap inside."""
    columns = attributes[list(dict.fromkeys(group_columns(attributes, adjust)))]
    if ":" not in adjust:
        bands = int(np.clip(len(columns) // _FACES_IN_BAND, _FEWEST_BANDS, _MOST_BANDS))
        for name, column in columns.items():
            numbers = pd.to_numeric(column, errors="coerce")
            if numbers.nunique() > MOST_NUMBERS:
                band = (numbers.rank(method="min") - 1) * bands // numbers.count()
                columns[name] = band.map({number: f"band {number}" for number in range(bands)}).fillna(
                    column.astype("str")
                )
    groups = make_groups(columns, adjust, overlap=False)
    return groups.attribute, groups.codes


def true_gaze_strata(scored: Scored) -> list[Strata]:
    """Groups that look in different directions differ in plain accuracy even if each direction is served alike."""
    classes = scored.labels.gaze
    return (
        [Strata(TRUE_GAZE, classes.astype(int), ("gaze",))] if len(np.unique(classes[classes != UNKNOWN])) > 1 else []
    )


def adjusted_gaps(study: Study, scored: Scored, gaps: pd.DataFrame, all_strata: list[Strata]) -> pd.DataFrame:
    """Each gap at an equal mix, beside the plain gap on the same faces."""
    tables = []
    for strata in all_strata:
        for stage in strata.stages:
            outcome = np.where(strata.codes >= 0, scored.outcomes.get(stage, np.nan), np.nan)
            if np.isnan(outcome).all():
                continue
            references = study.references_in(select(gaps, stage=stage))
            groups, adjusted = study.compare(Measure(outcome), references, strata.codes)
            accuracy = groups.set_index(["attribute", "group"])["value"]
            plain = [
                accuracy[attribute, reference] - accuracy[attribute, group]
                for attribute, group, reference in adjusted[["attribute", "group", "reference"]].to_numpy()
            ]
            adjusted.insert(3, "plain_gap", plain)
            tables.append(headed(adjusted, method=scored.method, stage=stage, adjusted_for=strata.name))
    return stack(tables)
