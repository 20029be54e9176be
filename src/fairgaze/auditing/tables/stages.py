"""Accuracy and gaps at each stage, and which stage makes the gap in the final answer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.scoring.stages import CAUSES, STAGES
from fairgaze.stats.study import Measure, Study
from fairgaze.stats.tables import headed, select, stack, with_gaps

AS_ACCURACY = {"count": "correct", "value": "accuracy"}


def totals(study: Study, scored: Scored) -> pd.DataFrame:
    """Each stage's accuracy on everyone, with every face that has the stage's label in its denominator."""
    rates = {stage: study.overall(Measure(outcome)) for stage, outcome in scored.outcomes.items()}
    return pd.DataFrame(
        [
            (scored.method, stage, len(own.sample), own.sample.hits.sum(), *own.interval())
            for stage, own in rates.items()
        ],
        columns=["method", "stage", "n", "correct", "accuracy", "ci_low", "ci_high"],
    )


def among_reached(study: Study, scored: Scored, gaps: pd.DataFrame) -> pd.DataFrame:
    """Each stage on the faces that no earlier stage got wrong."""
    tables = []
    for stage, outcome in scored.outcomes.items():
        reached = np.where(scored.first_failure >= list(STAGES).index(stage), outcome, np.nan)
        if not np.isnan(reached).all():
            compared = study.compare(Measure(reached), study.references_in(select(gaps, stage=stage)))
            tables.append(headed(with_gaps(*compared).rename(columns=AS_ACCURACY), method=scored.method, stage=stage))
    return stack(tables)


def causes(scored: Scored) -> list[str]:
    """The stages that a wrong final answer can be charged to."""
    chain = list(STAGES)[: list(STAGES).index(scored.final_stage) + 1]
    known = [stage for stage in chain if stage in scored.outcomes or (stage == "eyes" and scored.failed(stage).any())]
    if scored.final_stage == "head_pose":  # which the eyes have no part in
        known = ["face", "head_pose"]
    return [STAGES[stage].cause for stage in known]


def charges(scored: Scored) -> "pd.Categorical[str]":
    """For each wrong final answer, the first stage that failed; missing for every other face."""
    wrong = scored.outcomes[scored.final_stage] == 0
    chain = causes(scored)
    first = np.select([wrong & scored.failed(CAUSES[cause].name) for cause in chain], range(len(chain)), -1)
    return pd.Categorical.from_codes(first, pd.Index(chain))


def breakdown(study: Study, scored: Scored, gaps: pd.DataFrame) -> pd.DataFrame:
    """The share of each group's faces lost to each cause. A group's parts add up to its gap at the final stage."""
    names = {"method": scored.method, "stage": scored.final_stage}
    references = study.references_in(select(gaps, stage=scored.final_stage))
    return stack(
        headed(with_gaps(*study.compare(loss, references)), **names, cause=loss.name) for loss in losses(scored)
    ).rename(columns={"value": "rate"})


def losses(scored: Scored) -> Iterator[Measure]:
    """For each cause, the final answers that are lost to it."""
    counted, charged = ~np.isnan(scored.outcomes[scored.final_stage]), charges(scored)
    for cause in causes(scored):
        yield Measure(np.where(counted, charged == cause, np.nan), cause, lower_is_better=True)
