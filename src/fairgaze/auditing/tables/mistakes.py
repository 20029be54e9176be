"""The kinds of mistake that one accuracy hides: false blinks, missed blinks, and which gaze is taken for which."""

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored, Study, headed, select, stack
from fairgaze.auditing.tables.stages import failure_rates
from fairgaze.core.faces import is_shut
from fairgaze.core.schema import CENTER, CLOSED, GAZES, HIDDEN, OPEN, UNKNOWN
from fairgaze.scoring.stages import GAZE, shows_open_eyes
from fairgaze.stats.rates import rate

NO_ANSWER = "no answer"


def mistake_rates(study: Study, scored: Scored, gaps: pd.DataFrame) -> pd.DataFrame:
    """Each mistake's rate by group, among the found faces that it could be made on: a lost face has its own stage."""
    labels, answers = scored.labels, scored.answers
    kinds = []
    if "eyes" in scored.outcomes or is_shut(answers.eyes).any():
        is_open = shows_open_eyes(labels)
        kinds += [
            ("eyes", "open called closed", is_open, answers.eyes == CLOSED),
            ("eyes", "closed called open", labels.eyes == CLOSED, answers.eyes == OPEN),
            ("eyes", "hidden called open", labels.eyes == HIDDEN, answers.eyes == OPEN),
        ]
        if (answers.eyes == HIDDEN).any():
            kinds.append(("eyes", "open called hidden", is_open, answers.eyes == HIDDEN))
    if "gaze" in scored.outcomes:
        centered = (labels.gaze == CENTER) & ~np.isnan(scored.outcomes["gaze"])
        kinds.append(
            (
                "gaze",
                "false looked away",
                centered,
                answers.knows("gaze") & (answers.gaze != CENTER) & ~is_shut(answers.eyes),
            )
        )
    return stack(
        headed(
            failure_rates(study, made, possible & answers.found, study.references_in(select(gaps, stage=stage))),
            method=scored.method,
            mistake=name,
        )
        for stage, name, possible, made in kinds
        if (possible & answers.found).any()
    )


def gaze_recall(study: Study, scored: Scored) -> pd.DataFrame:
    """The share of each true direction that is answered rightly, for everyone and by group."""
    if "gaze" not in scored.outcomes:
        return pd.DataFrame()
    outcome, rows = scored.outcomes["gaze"], []
    for code, gaze in enumerate(GAZES):
        for names, own in study.each_group((scored.labels.gaze == code) & ~np.isnan(outcome), everyone=True):
            hits = outcome[own] == 1
            recall, low, high = rate(hits, study.clusters[own]).interval()
            counts = {"n": len(own), "correct": int(hits.sum()), "recall": recall, "ci_low": low, "ci_high": high}
            rows.append({"method": scored.method, **names, "gaze": gaze, **counts})
    return pd.DataFrame(rows)


def gaze_confusion(study: Study, scored: Scored) -> pd.DataFrame:
    """How often each true direction gets each answer. A lost face or a false blink is no answer."""
    if "gaze" not in scored.outcomes:
        return pd.DataFrame()
    labels, answers = scored.labels, scored.answers
    counted = ~np.isnan(scored.outcomes["gaze"]) & ~GAZE.by_angle(labels, answers, study.protocol)
    names = np.array([*GAZES, NO_ANSWER])
    answered = np.where(scored.failed("eyes") & is_shut(answers.eyes), UNKNOWN, answers.gaze) % len(names)
    counts = np.bincount(labels.gaze[counted].astype(int) * len(names) + answered[counted])
    true, given = divmod(np.flatnonzero(counts), len(names))
    return pd.DataFrame({"method": scored.method, "gaze": names[true], "answer": names[given], "n": counts[counts > 0]})
