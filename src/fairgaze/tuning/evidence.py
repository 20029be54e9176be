"""Tunes a detector's thresholds and gathers the evidence: held-out figures as audit scores them, and the landscape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairgaze.core.faces import Faces
from fairgaze.core.schema import GAZES
from fairgaze.methods.settings import Settings
from fairgaze.scoring.stages import score_stages
from fairgaze.stats.groups import Groups
from fairgaze.tuning.cascade import Parameter
from fairgaze.tuning.changes import changes
from fairgaze.tuning.fitting import Fit, fit
from fairgaze.tuning.folds import Split, split_people
from fairgaze.tuning.gaze import CLASSES, Detections, Problem
from fairgaze.tuning.objectives import Score
from fairgaze.tuning.protocols import PaperTable, Tuning
from fairgaze.tuning.search import full_grid
from fairgaze.tuning.thresholds import FEWEST_FACES

SURFACES = (("center_distance", "sector_offset"), ("block_size", "threshold_constant"))
_SURFACE_SIDE = 21


@dataclass(frozen=True, eq=False)
class Evidence:
    initial: Settings
    problem: Problem
    fit: Fit
    before: np.ndarray  # the hits on the problem's rows
    held_out: pd.DataFrame  # `changes` for each `measure`: first the loss's own, then audit's stages
    paper: PaperTable | None

    @property
    def adopted(self) -> bool:
        """The paper's framework takes the grid's best point, whatever held-out people say."""
        return self.fit.holds_up or self.paper is not None

    @property
    def best(self) -> Settings:
        return self.problem.settings(self.fit.best)

    @property
    def settings(self) -> Settings:
        return self.best if self.adopted else self.initial

    @property
    def scores(self) -> tuple[Score, Score]:
        """Before and at the best point, on all rows."""
        landscape = self.fit.landscape
        return Score(*landscape.scorer(self.before, 0)[-1]), landscape.score(self.fit.best)

    @cached_property
    def recall(self) -> pd.DataFrame:
        """Each class's held-out recall, and its weight in balanced recall."""
        truth = self.problem.cascade.truth
        by_class = pd.DataFrame({"before": self.before, "after": self.fit.held_out_hits}).groupby(truth)
        table = by_class.mean().assign(n=by_class.size(), weight=self.fit.split.mix)
        return table.rename(index=lambda code: CLASSES[code]).rename_axis("class").reset_index()

    @property
    def thin_directions(self) -> list[str]:
        """Where gaze was tuned, the directions with too few labels to say how the thresholds serve them."""
        counts = np.bincount(self.problem.cascade.truth, minlength=len(GAZES))
        tuned = "sector_offset" in self.fit.best
        return [name for name, count in zip(GAZES, counts, strict=False) if tuned and count < FEWEST_FACES]

    @property
    def at_edge(self) -> list[str]:
        """The thresholds that moved as far as they could."""
        moved = [name for name, value in self.fit.best.items() if value != self.problem.cascade.start[name]]
        lines = {name: self._line(name) for name in moved}
        return [name for name, line in lines.items() if len(line) > 2 and self.fit.best[name] in (line[0], line[-1])]

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The scores along each threshold, with the others at their best."""
        lines = {name: self._line(name) for name in self.fit.best}
        points = {name: [self.fit.best | {name: value} for value in line] for name, line in lines.items()}
        return {name: self.fit.landscape.table(own) for name, own in points.items() if len(own) > 2}

    @cached_property
    def surfaces(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The scores over two thresholds, with the others at their best."""
        surfaces = {}
        for pair in SURFACES:
            if all(name in self.fit.best for name in pair):
                parameters = [self.problem.cascade.parameters[name] for name in pair]
                near = [Parameter(p.name, p.start, self._near_best(p.name)) for p in parameters]
                surfaces[pair] = self.fit.landscape.table([self.fit.best | point for point in full_grid(near)])
        return surfaces

    @cached_property
    def front(self) -> pd.DataFrame:
        """The points tried that no other beats in both accuracy and the size of the gap."""
        tried = self.fit.landscape.table()
        tried = tried.assign(gap=tried["gap"].abs()).sort_values(["gap", "accuracy"], ascending=[True, False])
        return tried[tried["accuracy"] > tried["accuracy"].cummax().shift(fill_value=-1.0)].reset_index(drop=True)

    def _line(self, name: str) -> list[float]:
        """A threshold's grid, widened as the search widened it."""
        parameter, best = self.problem.cascade.parameters[name], self.fit.best[name]
        for upward in (False, True):
            while (best >= parameter.grid[-1] if upward else best <= parameter.grid[0]) and (
                wider := parameter.widened(upward)
            ) != parameter:
                parameter = wider
        return sorted({*parameter.grid, best})

    def _near_best(self, name: str) -> list[float]:
        line = self._line(name)
        first = min(line.index(self.fit.best[name]) - _SURFACE_SIDE // 2, len(line) - _SURFACE_SIDE)
        return line[max(first, 0) :][:_SURFACE_SIDE]


def gather_evidence(
    detections: Detections,
    initial: Settings,
    groupings: Sequence[Groups],
    clusters: np.ndarray,
    tuning: Tuning,
    *,
    answers: Faces,
    folds: int,
    seed: int,
) -> Evidence:
    """`answers` are the decisions to beat."""
    problem = tuning.problem(detections, initial)
    rows, cascade = problem.rows, problem.cascade
    split = split_people(cascade.truth, [groups[rows] for groups in groupings], clusters[rows], folds, seed)
    before = detections[rows].class_hits(cascade.truth, answers[rows])
    found = fit(cascade, split, tuning.objective, before, seed)

    # People outside the loss were in no search, so the final choice has not seen them either.
    fold_of_person = np.full(clusters.max() + 1, split.fold_count)
    fold_of_person[clusters[rows]] = split.folds
    everyone = Split(np.zeros(len(rows), int), groupings, clusters, fold_of_person[clusters], np.ones(1))
    old = score_stages(detections.labels, answers, detections.protocol, tuning.stages)
    new = {stage: np.full(len(rows), np.nan) for stage in old}
    for fold, values in enumerate([*found.by_fold, found.best]):
        tuned = detections.answers(problem.settings(values))
        for stage, outcomes in score_stages(detections.labels, tuned, detections.protocol, old).items():
            np.copyto(new[stage], outcomes, where=everyone.folds == fold)
    tables = {tuning.measure: found.held_out}
    for stage in old:
        counted = ~np.isnan(old[stage])
        if (old[stage] == 1).any() or (new[stage] == 1).any():  # else the detector does not answer it
            tables[stage] = changes(old[stage][counted] == 1, new[stage][counted] == 1, everyone[counted], None, seed)
    held_out = pd.concat(tables, names=["measure"]).reset_index(0).reset_index(drop=True)
    return Evidence(initial, problem, found, before, held_out, tuning.paper_table(found, before, seed))
