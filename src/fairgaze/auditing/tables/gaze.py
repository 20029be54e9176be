"""Gaze by direction: how often each is answered rightly, and which is taken for which."""

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored
from fairgaze.core.faces import is_shut
from fairgaze.core.schema import GAZES, UNKNOWN
from fairgaze.scoring.stages import GAZE
from fairgaze.stats.rates import rate
from fairgaze.stats.study import Study

NO_ANSWER = "no answer"


def gaze_recall(study: Study, scored: Scored) -> pd.DataFrame:
    """The share of each true direction that is answered rightly, for everyone and by group."""
    if "gaze" not in scored.outcomes:
        return pd.DataFrame()
    outcome, rows = scored.outcomes["gaze"], []
    for code, gaze in enumerate(GAZES):
        for names, own in study.each_group((scored.labels.gaze == code) & ~np.isnan(outcome), everyone=True):
            hits = outcome[own] == 1
            recall, low, high = rate(study.sample[own].with_hits(hits)).interval()
            counts = {"n": len(own), "correct": int(hits.sum()), "recall": recall, "ci_low": low, "ci_high": high}
            rows.append({"method": scored.method, **names, "gaze": gaze, **counts})
    return pd.DataFrame(rows)


def gaze_confusion(study: Study, scored: Scored) -> pd.DataFrame:
    """How often each true direction gets each answer. A lost face or a false blink is no answer."""
    if "gaze" not in scored.outcomes:
        return pd.DataFrame()
    labels, answers = scored.labels, scored.answers
    counted = ~np.isnan(scored.outcomes["gaze"]) & ~GAZE.by_angle(labels, answers, scored.protocol)
    names = np.array([*GAZES, NO_ANSWER])
    answered = np.where(scored.failed("eyes") & is_shut(answers.eyes), UNKNOWN, answers.gaze) % len(names)
    cells = labels.gaze[counted].astype(int) * len(names) + answered[counted]
    counts = np.bincount(cells)
    true, given = divmod(np.flatnonzero(counts), len(names))
    weights = np.bincount(cells, study.sample[counted].weights)[counts > 0]
    table = {"method": scored.method, "gaze": names[true], "answer": names[given], "n": counts[counts > 0]}
    return pd.DataFrame(table | {"share": weights / np.bincount(true, weights)[true]})
