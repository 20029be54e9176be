"""How far off the answers are, and which way: accuracy against tolerance, and each group's pupil offset."""

import numpy as np
import pandas as pd

from fairgaze.auditing.study import Scored, Study, stack
from fairgaze.core.geometry import as_complex, mean_of_eyes
from fairgaze.scoring.stages import PUPIL, STAGES, is_usable, score_stages
from fairgaze.stats.rates import mean_interval

_STEPS, _STEPS_TO_THE_TOLERANCE = 60, 20
# Smaller offsets cost little at any usual tolerance; half a pixel is the usual disagreement about the origin.
_OFFSET_WORTH_TELLING = 0.25


def tolerance_curves(study: Study, scored: Scored) -> pd.DataFrame:
    """Each group's accuracy at tolerances from zero to three times the audit's."""
    labels, answers, protocol = scored.labels, scored.answers, study.protocol
    usable = is_usable(labels, answers)
    multiples = np.arange(_STEPS + 1) / _STEPS_TO_THE_TOLERANCE
    tables = []
    for stage, outcome in scored.outcomes.items():
        errors = STAGES[stage].errors(labels, answers, protocol)
        if errors is None:
            continue
        counted, tolerance = ~np.isnan(outcome) & errors.measured, errors.tolerance
        first_passed = np.searchsorted(
            multiples, np.where(usable | STAGES[stage].survives_false_blink, errors.excess, np.nan)
        )
        for names, rows in study.each_group(counted):
            accuracy = np.bincount(first_passed[rows], minlength=_STEPS + 2).cumsum()[:-1] / len(rows)
            curve = {"tolerance": (tolerance * multiples).round(12), "accuracy": accuracy}
            tables.append(pd.DataFrame({"method": scored.method, "stage": stage, **names, **curve}))
    return stack(tables)


def pupil_offsets(study: Study, scored: Scored) -> pd.DataFrame:
    """The mean of detection less label, in pixels right and down, for everyone and by group."""
    if "pupil" not in scored.outcomes:
        return pd.DataFrame()
    offsets = _offsets(scored)
    relative = offsets * (1 / PUPIL.pixel_errors(scored.labels, scored.answers)[1])
    rows = []
    for names, own in study.each_group(~np.isnan(offsets), everyone=True):
        row: dict[str, object] = {"method": scored.method, **names, "n": len(own)}
        for axis, part in (("x", np.real), ("y", np.imag)):
            interval = mean_interval(part(offsets[own]), study.clusters[own])
            row |= dict(zip((axis, f"{axis}_low", f"{axis}_high"), interval, strict=True))
            row[f"{axis}_in_eye_distances"] = pd.Series(part(relative[own])).mean()
        rows.append(row)
    return pd.DataFrame(rows)


def common_offset(study: Study, scored: Scored) -> tuple[complex, float] | None:
    """The median offset, if every group's lies the same way, and the pupils' accuracy once it is taken off."""
    if "pupil" not in scored.outcomes:
        return None
    offsets = _offsets(scored)
    groups = [rows for _, rows in study.each_group(~np.isnan(offsets), everyone=True)]
    if not groups:
        return None
    shared = []
    for values in (offsets.real, offsets.imag):
        median = float(np.median(values[groups[0]]))
        sides = mean_interval(np.sign(values[groups[0]]), study.clusters[groups[0]])
        medians = np.array([np.median(values[rows]) for rows in groups if len(rows) >= min(10, len(groups[0]))])
        certain = sides.low > 0 or sides.high < 0
        everywhere = (medians * np.sign(median) >= abs(median) / 3).all()
        shared.append(median if certain and everywhere and abs(median) >= _OFFSET_WORTH_TELLING else 0.0)
    if not (offset := complex(*shared)):
        return None
    moved = scored.answers.replace(pupils=scored.answers.pupils - (offset.real, offset.imag))
    return offset, float(np.nanmean(score_stages(scored.labels, moved, study.protocol, ["pupil"])["pupil"]))


def _offsets(scored: Scored) -> np.ndarray:
    mean = mean_of_eyes(as_complex(scored.answers.pupils - scored.labels.pupils))
    return np.where(np.isnan(scored.outcomes["pupil"]), complex(np.nan, np.nan), mean)
