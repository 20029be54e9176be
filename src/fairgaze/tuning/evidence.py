"""What tuning found: the settings, what held-out people say of them, and the landscape around the thresholds."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fairgaze.methods.settings import Settings
from fairgaze.stats.papers import Counts, PaperTest
from fairgaze.tuning.fitting import Landscape, Verdict
from fairgaze.tuning.gaze.detections import Detections
from fairgaze.tuning.problem import Parameter, Values
from fairgaze.tuning.search import full_grid

SURFACES = (("center_distance", "sector_offset"), ("block_size", "threshold_constant"))
_SURFACE_SIDE = 21


@dataclass(frozen=True)
class PaperTable:
    """The papers' result: (privileged, other) counts on the faces that were tuned on, and the test of the reduction."""

    privileged: str
    before: tuple[Counts, Counts]
    after: tuple[Counts, Counts]
    test: PaperTest


@dataclass(frozen=True, eq=False)
class Evidence:
    detections: Detections
    start: Settings  # they decide as the detector does today
    best: Settings  # chosen on everyone
    by_fold: list[Settings]  # each chosen without that fold
    landscape: Landscape
    thresholds: Values  # the best point of the landscape
    verdict: Verdict
    notes: list[str]
    thresholds_alone: float | None = None  # the held-out accuracy without any learned rule
    paper: PaperTable | None = None

    @property
    def holds_up(self) -> bool:
        return self.verdict.holds_up and (self.paper is not None or self.has_moved)

    @property
    def has_moved(self) -> bool:
        return bool(self.best.learned) or self.thresholds != self.landscape.problem.start

    @property
    def adopted(self) -> bool:
        """The paper's framework takes the grid's best point, whatever held-out people say."""
        return self.holds_up or self.paper is not None

    @property
    def settings(self) -> Settings:
        return self.best if self.adopted else self.start

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Of the settings that are handed back: where the start is kept, nothing changes."""
        table, recall = self.verdict.held_out, self.recall
        table = pd.concat([table, recall], ignore_index=True) if len(recall) and self.paper is None else table
        return table if self.adopted else table.assign(after=table["before"], change=0.0, ci_low=0.0, ci_high=0.0)

    @property
    def recall(self) -> pd.DataFrame:
        """Each class at its own stage."""
        recall = self.verdict.recall
        return recall if self.paper is not None else recall[recall["measure"] != "accuracy recall"]

    @property
    def at_edge(self) -> list[str]:
        """The thresholds that moved as far as they could."""
        moved = [name for name, value in self.thresholds.items() if value != self.landscape.problem.start[name]]
        lines = {name: self._line(name) for name in moved}
        return [name for name, line in lines.items() if len(line) > 2 and self.thresholds[name] in (line[0], line[-1])]

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The scores along each threshold, with the others at their best."""
        points = {name: [self.thresholds | {name: value} for value in self._line(name)] for name in self.thresholds}
        return {name: self.landscape.table(own) for name, own in points.items() if len(own) > 2}

    @cached_property
    def surfaces(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The scores over two thresholds, with the others at their best."""
        surfaces = {}
        for pair in SURFACES:
            if all(name in self.thresholds for name in pair):
                near = [Parameter(name, self.thresholds[name], self._near_best(name)) for name in pair]
                surfaces[pair] = self.landscape.table([self.thresholds | point for point in full_grid(near)])
        return surfaces

    @cached_property
    def front(self) -> pd.DataFrame:
        """Of the points tried that keep the promise, those that no other beats in both accuracy and the gap's size."""
        tried = self.landscape.table()
        tried = tried[tried["allowed"] | (not tried["allowed"].any())].drop(columns="allowed")
        tried = tried.assign(gap=tried["gap"].abs()).sort_values(["gap", "accuracy"], ascending=[True, False])
        return tried[tried["accuracy"] > tried["accuracy"].cummax().shift(fill_value=-1.0)].reset_index(drop=True)

    def _line(self, name: str) -> list[float]:
        """A threshold's grid, widened as the search widened it."""
        parameter, best = self.landscape.problem.parameters[name], self.thresholds[name]
        for upward in (False, True):
            while (best >= parameter.grid[-1] if upward else best <= parameter.grid[0]) and (
                wider := parameter.widened(upward)
            ) != parameter:
                parameter = wider
        return sorted({*parameter.grid, best})

    def _near_best(self, name: str) -> list[float]:
        line = self._line(name)
        first = min(line.index(self.thresholds[name]) - _SURFACE_SIDE // 2, len(line) - _SURFACE_SIDE)
        return line[max(first, 0) :][:_SURFACE_SIDE]
