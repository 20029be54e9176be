"""How far off the answers are, and which way: accuracy against tolerance, and each group's offset and mean angle."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgaze.auditing.scored import Scored, error_name
from fairgaze.core.geometry import as_complex, mean_of_eyes
from fairgaze.scoring.stages import POINT_STAGES, STAGES, PointStage, is_usable, score_stages
from fairgaze.stats.rates import mean
from fairgaze.stats.study import Measure, Study
from fairgaze.stats.tables import select, stack, with_gaps

_STEPS, _STEPS_TO_THE_TOLERANCE = 60, 20
# Smaller offsets cost little at any usual tolerance; half a pixel is the usual disagreement about the origin.
_OFFSET_WORTH_TELLING = 0.25


def tolerance_curves(study: Study, scored: Scored) -> pd.DataFrame:
    """Each group's accuracy at tolerances from zero to three times the audit's."""
    labels, answers, protocol = scored.labels, scored.answers, scored.protocol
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
            passed = np.bincount(first_passed[rows], study.sample[rows].weights, _STEPS + 2).cumsum()
            accuracy = passed[:-1] / passed[-1]
            curve = {"tolerance": (tolerance * multiples).round(12), "accuracy": accuracy}
            tables.append(pd.DataFrame({"method": scored.method, "stage": stage, **names, **curve}))
    return stack(tables)


def angular_errors(study: Study, scored: Scored, groups: pd.DataFrame, gaps: pd.DataFrame) -> pd.DataFrame:
    """The mean error in degrees, for everyone and by group, beside the faces that have no answer to measure."""
    tables = []
    for stage, (errors, judged) in scored.degrees.items():
        key = {"method": scored.method, "measure": error_name(stage)}
        faces = pd.DataFrame(
            key | names | {"unanswered": int(np.isnan(errors[rows]).sum())}
            for names, rows in study.each_group(judged, everyone=True)
        )
        everyone = study.overall(Measure(errors, is_mean=True))
        total = dict(zip(("value", "ci_low", "ci_high"), everyone.interval(), strict=True))
        total_row = pd.DataFrame([key | {"attribute": "", "group": "", "n": len(everyone.sample)} | total])
        means = stack([total_row, with_gaps(select(groups, **key), select(gaps, **key)).drop(columns="count")])
        tables.append(faces.merge(means, how="left").fillna({"n": 0}).astype({"n": int}))
    return stack(tables).rename(columns={"value": "mean"})


def offsets(study: Study, scored: Scored, stage: PointStage) -> pd.DataFrame:
    """The mean of detection less label, in pixels right and down, for everyone and by group."""
    if stage.name not in scored.outcomes:
        return pd.DataFrame()
    pixels, rows = _offsets(scored, stage), []
    relative = pixels * (1 / stage.pixel_errors(scored.labels, scored.answers)[1])
    for names, own in study.each_group(~np.isnan(pixels), everyone=True):
        row: dict[str, object] = {"method": scored.method, **names, "n": len(own)}
        sample = study.sample[own]
        for axis, part in (("x", np.real), ("y", np.imag)):
            interval = mean(sample.with_hits(part(pixels[own]))).interval()
            row |= dict(zip((axis, f"{axis}_low", f"{axis}_high"), interval, strict=True))
            row[f"{axis}_in_eye_distances"] = sample.with_hits(part(relative[own])).average()
        rows.append(row)
    return pd.DataFrame(rows)


class CommonOffset(NamedTuple):
    method: str
    stage: str
    pixels: complex  # right and down
    accuracy: float  # once it is taken off


def common_offsets(study: Study, scored: Scored) -> list[CommonOffset]:
    """Each point stage's median offset, if every group's lies the same way."""
    found = []
    for stage in (stage for name, stage in POINT_STAGES.items() if name in scored.outcomes):
        pixels = _offsets(scored, stage)
        groups = [rows for _, rows in study.each_group(~np.isnan(pixels), everyone=True)]
        if groups and (offset := complex(*(_shared(study, part, groups) for part in (pixels.real, pixels.imag)))):
            moved = scored.answers.replace(
                **{stage.field: getattr(scored.answers, stage.field) - (offset.real, offset.imag)}
            )
            outcome = score_stages(scored.labels, moved, scored.protocol, [stage.name])[stage.name]
            found.append(CommonOffset(scored.method, stage.name, offset, study.overall(Measure(outcome)).value))
    return found


def _shared(study: Study, values: np.ndarray, groups: list[np.ndarray]) -> float:
    """The median of everyone, who comes first in `groups`; 0 unless it is sure and in every group."""

    def median(rows: np.ndarray) -> float:
        return float(np.quantile(values[rows], 0.5, method="inverted_cdf", weights=study.sample[rows].weights))

    everyone = groups[0]
    if abs(shared := median(everyone)) < _OFFSET_WORTH_TELLING:
        return 0.0
    sides = mean(study.sample[everyone].with_hits(np.sign(values[everyone]))).interval()
    medians = np.array([median(rows) for rows in groups if len(rows) >= min(10, len(everyone))])
    everywhere = (medians * np.sign(shared) >= abs(shared) / 3).all()
    return shared if everywhere and (sides.low > 0 or sides.high < 0) else 0.0


def _offsets(scored: Scored, stage: PointStage) -> np.ndarray:
    both = mean_of_eyes(as_complex(getattr(scored.answers, stage.field) - getattr(scored.labels, stage.field)))
    return np.where(np.isnan(scored.outcomes[stage.name]), complex(np.nan, np.nan), both)
