"""What every analysis starts from: who is in which group, and how each detector did on each face."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairgaze.core.faces import Faces
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import STAGES, falsely_shut
from fairgaze.stats.groups import Groups
from fairgaze.stats.rates import rate
from fairgaze.stats.verdicts import compare_groups


@dataclass(frozen=True)
class Scored:
    """One detector on the labelled faces."""

    method: str
    labels: Faces
    answers: Faces
    outcomes: dict[str, np.ndarray]  # by stage: 1, 0, or NaN for a face that is not counted

    @property
    def final_stage(self) -> str:
        return max(self.outcomes, key=lambda stage: STAGES[stage].finality)

    def failed(self, stage: str) -> np.ndarray:
        """Known to be wrong at this stage. A false blink needs no `eyes` label: a pupil's or a gaze's shows it."""
        wrong = self.outcomes[stage] == 0 if stage in self.outcomes else np.zeros(len(self.labels), bool)
        return wrong | falsely_shut(self.labels, self.answers) if stage == "eyes" else wrong

    @cached_property
    def first_failure(self) -> np.ndarray:
        """Each face's first wrong stage, as a position in STAGES; one past the last if there is none."""
        return np.select([self.failed(stage) for stage in STAGES], range(len(STAGES)), len(STAGES)).astype(np.int8)


@dataclass(frozen=True)
class Study:
    groupings: list[Groups]
    references: list[str | None]  # for each grouping; None takes the largest group
    clusters: np.ndarray
    margin: float
    protocol: Protocol

    def compare(
        self, outcome: np.ndarray, references: Sequence[str | None] | None = None, strata: np.ndarray | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The groups and the gaps of every attribute, on the faces whose outcome is not NaN."""
        rows = np.flatnonzero(~np.isnan(outcome))
        hits, clusters = outcome[rows] == 1, self.clusters[rows]
        tables = [
            compare_groups(
                hits,
                groups if len(rows) == len(outcome) else groups[rows],
                clusters,
                reference=reference,
                margin=self.margin,
                strata=None if strata is None else strata[rows],
            )
            for groups, reference in zip(self.groupings, references or self.references, strict=True)
        ]
        return stack(groups for groups, _ in tables), stack(gaps for _, gaps in tables)

    def references_in(self, gaps: pd.DataFrame) -> list[str | None]:
        """The references that these gaps took, so that further analyses of the stage take the same."""
        taken = dict(zip(gaps["attribute"], gaps["reference"], strict=True)) if len(gaps) else {}
        return [taken.get(groups.attribute, own) for groups, own in zip(self.groupings, self.references, strict=True)]

    def total(self, outcome: np.ndarray) -> dict[str, float]:
        rows = ~np.isnan(outcome)
        hits = outcome[rows] == 1
        value, low, high = rate(hits, self.clusters[rows]).interval()
        return {"n": len(hits), "correct": int(hits.sum()), "accuracy": value, "ci_low": low, "ci_high": high}

    def each_group(self, counted: np.ndarray, *, everyone: bool = False) -> Iterator[tuple[dict[str, str], np.ndarray]]:
        """Each group's names and counted rows, if it has any; with `everyone`, first all rows, under empty names."""
        if everyone and counted.any():
            yield {"attribute": "", "group": ""}, np.flatnonzero(counted)
        for groups in self.groupings:
            for name, rows in zip(groups.names, groups.rows, strict=True):
                if len(own := rows[counted[rows]]):
                    yield {"attribute": groups.attribute, "group": name}, own


def stack(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    tables = list(tables)
    filled = [table for table in tables if len(table)] or tables[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def headed(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """The table with these constant columns in front."""
    return table.assign(**names)[[*names, *table.columns]]


def select(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    if table.empty:
        return table
    return table[np.logical_and.reduce([(table[name] == value).to_numpy() for name, value in values.items()])]


def with_gaps(groups: pd.DataFrame, gaps: pd.DataFrame) -> pd.DataFrame:
    """Each group's rate beside its gap, which is empty for the reference."""
    gaps = gaps.rename(columns={"ci_low": "gap_low", "ci_high": "gap_high"})
    return groups.merge(gaps, how="left", on=[name for name in gaps if name in groups])
