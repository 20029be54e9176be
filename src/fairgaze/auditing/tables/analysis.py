"""Every table of an audit, for every detector."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored, Study, select, stack
from fairgaze.auditing.tables.adjusting import Strata, adjusted_gaps, true_gaze_strata
from fairgaze.auditing.tables.methods import method_pairs
from fairgaze.auditing.tables.mistakes import gaze_confusion, gaze_recall, mistake_rates
from fairgaze.auditing.tables.positions import common_offset, pupil_offsets, tolerance_curves
from fairgaze.auditing.tables.stages import among_reached, breakdown, stage_tables
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import STAGES
from fairgaze.stats.papers import paper_tests


class Tables(NamedTuple):
    """An audit's tables, as docs/auditing.md describes them. One that does not apply is empty."""

    groups: pd.DataFrame
    gaps: pd.DataFrame
    totals: pd.DataFrame
    people_needed: pd.DataFrame
    breakdown: pd.DataFrame
    reached: pd.DataFrame
    mistakes: pd.DataFrame
    gaze_recall: pd.DataFrame
    gaze_confusion: pd.DataFrame
    adjusted: pd.DataFrame
    offsets: pd.DataFrame
    tolerance: pd.DataFrame
    method_pairs: pd.DataFrame
    paper_tests: pd.DataFrame
    census: pd.DataFrame
    unmatched: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Analysis:
    tables: Tables
    final_stages: dict[str, str]  # by method
    labelled_stages: list[str]
    common_offsets: dict[str, tuple[complex, float]]  # by method: the offset, and the accuracy without it
    margin: float
    protocol: Protocol


def analyse(
    study: Study, detectors: list[Scored], strata: list[Strata], unmatched: pd.DataFrame, seed: int
) -> Analysis:
    totals, groups, gaps = map(stack, zip(*(stage_tables(study, scored) for scored in detectors), strict=True))
    with_gaps = [(scored, select(gaps, method=scored.method)) for scored in detectors]
    labelled = {name: given for name, stage in STAGES.items() if (given := stage.is_given(detectors[0].labels)).any()}
    names = ["method", "stage", "attribute", "group", "reference"]
    tables = Tables(
        groups=groups,
        gaps=gaps,
        totals=totals,
        people_needed=gaps.loc[gaps["verdict"] == "inconclusive", [*names, "people_needed"]],
        breakdown=stack(breakdown(study, *each) for each in with_gaps),
        reached=stack(among_reached(study, *each) for each in with_gaps),
        mistakes=stack(mistake_rates(study, *each) for each in with_gaps),
        gaze_recall=stack(gaze_recall(study, scored) for scored in detectors),
        gaze_confusion=stack(gaze_confusion(study, scored) for scored in detectors),
        adjusted=stack(adjusted_gaps(study, one, own, [*true_gaze_strata(one), *strata]) for one, own in with_gaps),
        offsets=stack(pupil_offsets(study, scored) for scored in detectors),
        tolerance=stack(tolerance_curves(study, scored) for scored in detectors),
        method_pairs=method_pairs(study, detectors),
        paper_tests=_papers_tests(study.protocol, groups, gaps, seed),
        census=_census(study, labelled),
        unmatched=unmatched,
    )
    return Analysis(
        tables,
        {scored.method: scored.final_stage for scored in detectors},
        list(labelled),
        {scored.method: offset for scored in detectors if (offset := common_offset(study, scored))},
        study.margin,
        study.protocol,
    )


def _papers_tests(protocol: Protocol, groups: pd.DataFrame, gaps: pd.DataFrame, seed: int) -> pd.DataFrame:
    if not protocol.paper_tests:
        return pd.DataFrame()
    tables = []
    for (method, stage, attribute), own in gaps.groupby(["method", "stage", "attribute"], sort=False):
        counts, own = select(groups, method=method, stage=stage, attribute=attribute), own.reset_index(drop=True)
        tests = paper_tests(counts, own, sample_size=protocol.sample_size, resamples=protocol.resamples, seed=seed)
        tables.append(own.drop(columns="people_needed").join(tests))
    return stack(tables)


def _census(study: Study, labelled: dict[str, np.ndarray]) -> pd.DataFrame:
    """Who is in the data: each group's faces and people, and how many of them have each stage's label."""
    return pd.DataFrame(
        names
        | {"faces": len(rows), "people": np.count_nonzero(np.bincount(study.clusters[rows]))}
        | {f"{stage}_labels": int(faces[rows].sum()) for stage, faces in labelled.items() if stage != "face"}
        for names, rows in study.each_group(labelled["face"], everyone=True)
    )
