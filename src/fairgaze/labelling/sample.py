"""`fairgaze.sample`: which faces to label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.face_tables import TableSource
from fairgaze.io.output import refuse_overwriting
from fairgaze.io.people import PeopleSource
from fairgaze.io.tables.headers import ColumnOption
from fairgaze.io.tables.write import write_table
from fairgaze.labelling.commands import AUDIT, audit_options, seen_from
from fairgaze.labelling.design import Drawn, Plan, plan
from fairgaze.labelling.forecast import forecast
from fairgaze.labelling.kinds import ASKED_STAGES, KINDS, Sorted, sort_faces
from fairgaze.labelling.pool import Pool, gather
from fairgaze.labelling.source import Source
from fairgaze.methods.registry import MethodSpec
from fairgaze.methods.settings import SettingsSource
from fairgaze.scoring.sampled import LABEL_STATUS, is_labelled
from fairgaze.scoring.stages import Stage
from fairgaze.stats.people import STRATUM, WEIGHT, cluster_codes


def sample(
    source: Source,
    *,
    by: str | Sequence[str],
    budget: int,
    predictions: TableSource | None = None,
    method: MethodSpec | None = None,
    settings: SettingsSource = None,
    stage: str | None = None,
    people: PeopleSource | None = None,
    column: ColumnOption = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Pick the faces whose labels tell most about a detector, in the order to label them.

    Returns the source's columns, with `sample_weight` and `sample_stratum`, and `image` relative to the working folder.
    Where the source is a detector's table, its answers are emptied: only the faces' places stay.

    Args:
        source: Photos and videos (a file, a folder or a list), or a face table as a file or a DataFrame.
        by: What the audit will group by, as for `audit`. Photos and videos have the column `folder`.
        budget: How many faces to pick.
        predictions: The face table of the detector to audit.
        method: The method to audit, in place of predictions; `"default"` if there is neither.
        settings: The audited detector's thresholds.
        stage: Spend the budget on this alone: `eyes`, `gaze`, `looked_away`, `eye_contact` or `pupil`.
        people: A roster, whose columns are joined to the faces.
        column: A table's own header for a column of the face table, as `{"subject": "Candidate"}`.
        seed: Seeds the draw.
        workers: Processes that measure; by default one for each core.
        cluster: The address of a Dask scheduler to measure on.
        progress: Show a progress bar in a terminal.
    """
    how = {"workers": workers, "cluster": cluster, "progress": progress}
    sampler = prepare(source, by, budget, predictions, method, settings, stage, people, column, **how)
    return sampler.rows(sampler.draw(seed))


@dataclass(frozen=True)
class Sampler:
    """A pool that is measured and planned for, and can be drawn from any number of times."""

    pool: Pool
    sorted: Sorted
    plan: Plan
    options: str  # of the audit that the sample is for

    def draw(self, seed: int) -> Drawn:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0; got {seed!r}")
        return self.plan.draw(np.random.default_rng(seed))

    def rows(self, drawn: Drawn) -> pd.DataFrame:
        rows = self.pool.cells.iloc[drawn.rows].reset_index(drop=True)
        rows = rows.assign(**{WEIGHT: drawn.weights, STRATUM: np.array(self.plan.names)[drawn.strata]})
        return rows.assign(**{AUDIT: self.options, LABEL_STATUS: rows.get(LABEL_STATUS, "")})

    def forecast(self, drawn: Drawn) -> pd.DataFrame:
        return forecast(drawn, self.pool.groupings, self.sorted.misses, self.plan.people)

    def save(self, drawn: Drawn, path: Path) -> None:
        refuse_overwriting([path], self.pool.inputs)
        write_table(seen_from(self.rows(drawn), path.parent), path)


def prepare(
    source: Source,
    by: str | Sequence[str],
    budget: int,
    predictions: TableSource | None = None,
    method: MethodSpec | None = None,
    settings: SettingsSource = None,
    stage: str | None = None,
    people: PeopleSource | None = None,
    column: ColumnOption = None,
    **how: Any,
) -> Sampler:
    if isinstance(budget, bool) or not isinstance(budget, int | np.integer) or budget < 1:
        raise InputError(f"the budget is a number of faces, from 1; got {budget!r}")
    stages = _stages(stage)
    pool = gather(source, by, predictions, method, settings, people, column, **how)
    if stage is not None and stage not in pool.audited.answers.stages:
        raise InputError(f"the detector gives no answers for the stage {stage}")
    ordered = sort_faces(pool.audited, pool.second, stages)
    kinds, spreads = ordered.kinds, ordered.spreads
    if (known := is_labelled(pool.table.faces)).any() and not known.all():
        # Apart, or stopping early would favour the faces that the user once chose to label.
        names = (*kinds.names, *(f"{name}, labelled before" for name in kinds.names))
        kinds, spreads = replace(kinds, names=names, codes=kinds.codes + len(KINDS) * known), np.tile(spreads, 2)
    planned = plan(int(budget), pool.groupings, kinds, spreads, cluster_codes(pool.table.rows), ordered.sureness)
    return Sampler(pool, ordered, planned, audit_options(by, predictions, method, settings, pool.renames))


def _stages(name: str | None) -> tuple[Stage, ...]:
    if stages := tuple(stage for stage in ASKED_STAGES if name in (None, stage.name)):
        return stages
    raise InputError(f"unknown stage {name!r}; the stages to label are {', '.join(one.name for one in ASKED_STAGES)}")
