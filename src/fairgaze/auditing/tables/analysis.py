"""Every table of an audit, for every detector."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored, Study, select, stack
from fairgaze.auditing.tables.adjusting import Strata, adjusted_gaps, true_gaze_strata
from fairgaze.auditing.tables.methods import method_pairs
from fairgaze.auditing.tables.mistakes import gaze_confusion, gaze_recall, mistake_rates
from fairgaze.auditing.tables.positions import common_offset, pupil_offsets, tolerance_curves
from fairgaze.auditing.tables.stages import among_reached, breakdown, stage_tables
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import STAGES, has_label
from fairgaze.stats.papers import paper_tests


@dataclass(frozen=True, eq=False)
class Analysis:
    tables: dict[str, pd.DataFrame]  # one that does not apply is empty
    final_stages: dict[str, str]  # by method
    labelled_stages: list[str]
    common_offsets: dict[str, tuple[complex, float]]  # by method: the offset, and the accuracy without it
    margin: float
    protocol: Protocol


def analyse(study: Study, detectors: list[Scored], strata: list[Strata], seed: int) -> Analysis:
    parts = defaultdict(list)
    for scored in detectors:
        totals, groups, gaps = stage_tables(study, scored)
        own = {
            "totals": totals,
            "groups": groups,
            "gaps": gaps,
            "breakdown": breakdown(study, scored, study.references_in(select(gaps, stage=scored.final_stage))),
            "reached": among_reached(study, scored, gaps),
            "mistakes": mistake_rates(study, scored, gaps),
            "gaze_recall": gaze_recall(study, scored),
            "gaze_confusion": gaze_confusion(study, scored),
            "adjusted": adjusted_gaps(study, scored, gaps, [*true_gaze_strata(scored), *strata]),
            "offsets": pupil_offsets(study, scored),
            "tolerance": tolerance_curves(study, scored),
            "paper_tests": _papers_tests(study.protocol, groups, gaps, seed),
        }
        for name, table in own.items():
            parts[name].append(table)
    labelled = {stage: has_label(stage, detectors[0].labels) for stage in STAGES}
    labelled = {stage: faces for stage, faces in labelled.items() if faces.any()}
    tables = {name: stack(own) for name, own in parts.items()}
    tables |= {"method_pairs": method_pairs(study, detectors), "census": _census(study, labelled)}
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
    for (stage, attribute), own in gaps.groupby(["stage", "attribute"], sort=False):
        counts, own = select(groups, stage=stage, attribute=attribute), own.reset_index(drop=True)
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
