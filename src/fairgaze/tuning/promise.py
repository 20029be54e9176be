"""What tuning promises of held-out people, and what counts as a gain on them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fairgaze.pages.words import percent
from fairgaze.stats.rates import mean
from fairgaze.tuning.changes import Paired
from fairgaze.tuning.folds import FEWEST_PEOPLE, Split
from fairgaze.tuning.problem import ACCURACY, Measure, Outcomes

ONE_POINT = 0.01  # how far a false flag may rise, and the least that counts as a group's loss
GUARDED_CLASS, KEPT_RECALL = 50, 0.75  # a class of this many people keeps this share of its recall
# Each fold helps to choose for the others, so a lucky setting wins in all of them. That can double the variance.
CAUTION = 2**0.5
_ROUNDING = 1e-9


def guarded_people(split: Split) -> float:
    """How many people a class needs in this part of the table to be guarded: it may have GUARDED_CLASS in the whole."""
    share = len(split.sample) / len(split.sample.design.people)
    return GUARDED_CLASS * share - 2 * (GUARDED_CLASS * share * (1 - share)) ** 0.5


def broken_promises(
    held_out: pd.DataFrame, recall: pd.DataFrame, measures: Sequence[Measure], max_false_flags: float | None
) -> list[str]:
    """Each way in which `changes` and `recalls` show a worse detector, as words that complete "it would..."."""
    kinds = held_out["measure"].map({measure.name: measure.kind for measure in measures})
    overall, change = held_out["kind"] == "overall", held_out["change"]
    group = (held_out["kind"] == "group") & (held_out["people"] >= FEWEST_PEOPLE)
    fell = (overall & (change < -_ROUNDING)) | (group & (change < -ONE_POINT) & (held_out["ci_high"] < 0))
    is_flag = kinds == "false flag"
    rose = is_flag & (change > ONE_POINT + _ROUNDING)
    if max_false_flags is None:
        together = change.where(is_flag).groupby([held_out["attribute"], held_out["group"]]).transform("sum")
        rose &= overall | (group & (held_out["ci_low"] > 0) & (together > ONE_POINT))
    else:
        rose &= overall & (held_out["after"] > max_false_flags)
    broken = []
    for row in held_out[(fell & (kinds == "accuracy")) | rose].to_dict("records"):
        name, whose = row["measure"].replace("_", " "), f" for {row['group']}" if row["kind"] == "group" else ""
        deed = (
            f"raise “{name}”"
            if row["change"] > 0
            else "lower accuracy"
            if name == ACCURACY
            else f"lower {name} accuracy"
        )
        broken.append(f"{deed}{whose} from {percent(row['before'])} to {percent(row['after'])}")
    guarded = recall[
        (recall["people"] >= GUARDED_CLASS) & (recall["after"] < KEPT_RECALL * recall["before"] - _ROUNDING)
    ]
    return broken + [
        f"lower the recall of {row['group']} from {percent(row['before'])} to {percent(row['after'])}"
        for row in guarded.drop_duplicates("group").to_dict("records")
    ]


def clear_gains(
    measures: Sequence[Measure], split: Split, before: Outcomes, after: Outcomes, caution: float
) -> tuple[bool, bool]:
    """Whether accuracy, and whether any worst-served group, gained more than `caution` half-widths of a t interval."""
    first, *flags = (
        Paired.of(measure, split, before, after)
        for measure in (measures[0], *(measure for measure in measures if measure.kind == "false flag"))
    )
    fairer = any(_is_clear(paired, rows, caution) for paired in (first, *flags) for rows in _worst_groups(paired))
    return _is_clear(first, slice(None), caution), fairer


def _worst_groups(paired: Paired) -> Iterator[np.ndarray]:
    worst = min if paired.measure.kind == "accuracy" else max
    for groups in paired.split.groupings:
        if large := paired.split.large_groups(groups):
            yield worst(large, key=lambda rows: paired.split.sample.with_hits(paired.before)[rows].average())


def _is_clear(paired: Paired, rows: np.ndarray | slice, caution: float) -> bool:
    gains = (paired.after.astype(float) - paired.before) * (1 if paired.measure.kind == "accuracy" else -1)
    gain, low, _ = mean(paired.split.sample.with_hits(gains)[rows]).interval()
    return bool(gain > caution * (gain - low))
