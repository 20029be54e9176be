"""Accuracy and gaps at each stage, and which stage makes the gap in the final answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored, Study, headed, select, stack, with_gaps
from fairgaze.scoring.stages import CAUSES, STAGES


def stage_tables(study: Study, scored: Scored) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Totals, groups and gaps, with every face that has a stage's label in its denominator."""
    totals, groups, gaps = [], [], []
    for stage, outcome in scored.outcomes.items():
        names = {"method": scored.method, "stage": stage}
        own_groups, own_gaps = study.compare(outcome)
        totals.append({**names, **study.total(outcome)})
        groups.append(headed(own_groups, **names))
        gaps.append(headed(own_gaps, **names))
    return pd.DataFrame(totals), stack(groups), stack(gaps)


def among_reached(study: Study, scored: Scored, gaps: pd.DataFrame) -> pd.DataFrame:
    """Each stage on the faces that no earlier stage got wrong."""
    tables = []
    for stage, outcome in scored.outcomes.items():
        reached = np.where(scored.first_failure >= list(STAGES).index(stage), outcome, np.nan)
        if not np.isnan(reached).all():
            compared = study.compare(reached, study.references_in(select(gaps, stage=stage)))
            tables.append(headed(with_gaps(*compared), method=scored.method, stage=stage))
    return stack(tables)


def causes(scored: Scored) -> list[str]:
    """The stages that a wrong final answer can be charged to."""
    chain = list(STAGES)[: list(STAGES).index(scored.final_stage) + 1]
    known = [stage for stage in chain if stage in scored.outcomes or (stage == "eyes" and scored.failed(stage).any())]
    return [STAGES[stage].cause for stage in known]


def charges(scored: Scored) -> "pd.Categorical[str]":
    """For each wrong final answer, the first stage that failed; missing for every other face."""
    wrong = scored.outcomes[scored.final_stage] == 0
    return pd.Categorical.from_codes(np.where(wrong, scored.first_failure, -1), pd.Index(list(CAUSES)))


def breakdown(study: Study, scored: Scored, gaps: pd.DataFrame) -> pd.DataFrame:
    """The share of each group's faces lost to each cause. A group's parts add up to its gap at the final stage."""
    counted, charged = ~np.isnan(scored.outcomes[scored.final_stage]), charges(scored)
    names = {"method": scored.method, "stage": scored.final_stage}
    references = study.references_in(select(gaps, stage=scored.final_stage))
    return stack(
        headed(failure_rates(study, np.asarray(charged == cause), counted, references), **names, cause=cause)
        for cause in causes(scored)
    )


def failure_rates(
    study: Study, failed: np.ndarray, counted: np.ndarray, references: Sequence[str | None]
) -> pd.DataFrame:
    """Each group's rate of one failure. Its gap is that rate less the reference's: above zero is worse, as ever."""
    table = with_gaps(*study.compare(np.where(counted, ~failed, np.nan), references))
    table = table.assign(
        correct=table["n"] - table["correct"],
        accuracy=(table["n"] - table["correct"]) / table["n"],
        ci_low=1 - table["ci_high"],
        ci_high=1 - table["ci_low"],
    )
    return table.rename(columns={"correct": "count", "accuracy": "rate"})
