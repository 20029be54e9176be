"""`fairgaze.compare`: accuracy by group and the gaps between groups, for any table of hits and misses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.stats import papers
from fairgaze.stats.groups import (
    choose_references,
    find_column,
    make_groupings,
    make_groups,
)
from fairgaze.stats.people import PERSON_COLUMNS, sample_of
from fairgaze.stats.study import Measure, Study
from fairgaze.stats.verdicts import MARGIN, check_margin

_HITS = {"1", "1.0", "true", "yes", "hit", "correct"}
_MISSES = {"0", "0.0", "false", "no", "miss", "incorrect"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """`groups` has each group's accuracy; `gaps` has the reference's accuracy less each other group's."""

    groups: pd.DataFrame
    gaps: pd.DataFrame

    @property
    def equivalent(self) -> bool:
        """Whether every attribute was compared and every gap lies within the margin. Too little data gives False."""
        compared = set(self.gaps["attribute"]) == set(self.groups["attribute"])
        return compared and bool((self.gaps["verdict"] == "equivalent").all())

    def __repr__(self) -> str:
        tables = (table.to_string(index=False, float_format="{:.4g}".format, na_rep="") for table in self._tables())
        return "\n\n".join(tables)

    def _repr_html_(self) -> str:
        return "".join(table.to_html(index=False, float_format="{:.4g}".format, na_rep="") for table in self._tables())

    def _tables(self) -> list[pd.DataFrame]:
        return [table for table in (self.groups, self.gaps) if len(table)]


def compare(
    table: pd.DataFrame,
    *,
    outcome: str,
    by: str | Sequence[str],
    cluster: str | Sequence[str] | None = "auto",
    reference: object = None,
    margin: float = MARGIN,
    adjust: str | None = None,
    paper_tests: bool = False,
    seed: int = 0,
) -> Comparison:
    """Compare the rate of hits between groups, with 95% intervals, Holm-adjusted p-values and verdicts.

    Args:
        table: One row a trial.
        outcome: The column of hits and misses: booleans, 1 and 0, or yes and no.
        by: A column, an intersection (`"gender+age"`) or bands (`"age:30,50"`); or a list of these.
        cluster: The column that says whose row it is; of a list, the first that the row has a value in.
            `"auto"` takes `subject`, else `image`, where the table has them. None takes rows as independent.
        reference: The group that the others are compared with, or one for each attribute; by default the largest.
        margin: A gap whose interval lies within this rate of zero is `equivalent`.
        adjust: Give the gaps at an equal mix of this attribute, written as for `by`.
        paper_tests: Add the papers' two bootstrap tests beside each verdict.
        seed: Seeds the papers' tests. Nothing else is random.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"compare takes a pandas DataFrame, not {type(table).__name__}")
    if table.empty:
        raise InputError("the table has no rows")
    hits = _hits(table[find_column(table, outcome)])
    check_margin(margin)
    sample = sample_of(table, _cluster_columns(table, cluster))
    groupings = make_groupings(table, by)
    strata = None if adjust is None else make_groups(table, adjust, overlap=False).codes
    parts = []
    for groups, name in zip(groupings, choose_references(groupings, reference), strict=True):
        by_group, gaps = Study(sample, [groups], [name], margin).compare(Measure(hits * 1.0), classes=strata)
        by_group = by_group.rename(columns={"count": "correct", "value": "accuracy"})
        parts.append((by_group, gaps.join(papers.paper_tests(by_group, gaps, seed=seed)) if paper_tests else gaps))
    return Comparison(*(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)))


def _hits(column: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    words = values.astype(str).str.strip().str.lower()
    hit = words.isin(_HITS)
    if (unknown := ~(hit | words.isin(_MISSES))[codes]).any():
        row = int(unknown.argmax())
        found = "is empty" if pd.isna(column.iloc[row]) else f"is '{column.iloc[row]}'"
        raise InputError(
            f"row {column.index[row]}: {column.name} {found}, which is neither a hit (true, 1, yes) nor a miss "
            f"(false, 0, no); {unknown.sum():,} of {len(column):,} rows need mending or dropping"
        )
    return hit[codes]


def _cluster_columns(table: pd.DataFrame, cluster: str | Sequence[str] | None) -> list[str]:
    if cluster is None:
        return []
    if cluster == "auto":
        return [own for name in PERSON_COLUMNS for own in table.columns if str(own).strip().lower() == name]
    return [find_column(table, name) for name in ([cluster] if isinstance(cluster, str) else cluster)]
