"""A new detector against an old one on the same faces: every stage and false flag, for everyone and in each group."""

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.scoring.mistakes import MISTAKES
from fairgaze.scoring.stages import GAZE, LOOKED_AWAY, is_usable
from fairgaze.stats.differences import paired_difference
from fairgaze.stats.rates import ALPHA
from fairgaze.stats.study import Study
from fairgaze.stats.verdicts import holm

COLUMNS = ["method", "baseline", "measure", "attribute", "group", "n", "before", "after", "loss", "ci_low", "ci_high"]


def changes(study: Study, new: Scored, old: Scored, *, false_flags_only: bool = False) -> pd.DataFrame:
    """`loss` is above zero where the new one is worse. All rows share one error rate, of 5% in each direction.

    A loss that lies within the margin is no loss, unless a false flag has doubled.
    """
    rows, p_values = [], []
    for measure, after, before in _paired_outcomes(new, old):
        if false_flags_only and measure not in MISTAKES:
            continue
        for names, own in study.each_group(~np.isnan(after + before), everyone=True):
            now, then = (study.sample[own].with_hits(outcome[own] == 1) for outcome in (after, before))
            loss = paired_difference(now, then.hits) if measure in MISTAKES else paired_difference(then, now.hits)
            rows.append(
                (
                    new.method,
                    old.method,
                    measure,
                    *names.values(),
                    len(own),
                    then.average(),
                    now.average(),
                    *loss.interval(),
                )
            )
            p_values.append(loss.p_value() / 2 if (now.hits != then.hits).any() else np.nan)
    table = pd.DataFrame(rows, columns=COLUMNS).assign(p_value=np.nan_to_num(holm(np.array(p_values)), nan=1.0))
    is_sure, is_within = table["p_value"] < ALPHA, table["ci_high"] < study.margin
    has_doubled = table["measure"].isin(list(MISTAKES)) & (table["after"] >= 2 * table["before"])
    is_worse = is_sure & (table["loss"] > 0) & (~is_within | has_doubled)
    verdicts = np.select(
        [is_worse, is_sure & (table["loss"] < 0), is_within], ["worse", "better", "no worse"], "inconclusive"
    )
    return table.assign(verdict=verdicts)


def _paired_outcomes(new: Scored, old: Scored) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """(measure, the new one's outcomes, the old one's). What the new one no longer answers, it gets wrong."""
    outcomes = dict(new.outcomes)
    if GAZE.name in outcomes:  # a direction says whether someone looked away, too
        is_right = LOOKED_AWAY.hits(new.labels, new.answers, new.protocol) & is_usable(new.labels, new.answers)
        outcomes.setdefault(LOOKED_AWAY.name, is_right * 1.0)
    pairs = [(stage, outcomes.get(stage, before * 0), before) for stage, before in old.outcomes.items()]
    made = {mistake.name: mistake for scored in (new, old) for mistake in scored.mistakes if mistake.is_false_flag}
    return pairs + [
        (name, mistake.outcome(new.labels, new.answers), mistake.outcome(old.labels, old.answers))
        for name, mistake in made.items()
        # One that never says "hidden" or "closed" flags no one so; one that has no gaze can't be compared on it.
        if "eyes" in mistake.stages or all(set(mistake.stages) & set(scored.outcomes) for scored in (new, old))
    ]
