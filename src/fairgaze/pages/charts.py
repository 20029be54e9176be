"""Geometry for the charts in templates/parts.html.

They are drawn in percentages of their box, so that text keeps its size on a phone and no plotting library is loaded.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float
    scale: float = 1  # what tick labels are multiplied by: 100 shows rates as percentages or points

    @classmethod
    def covering(cls, *values: Iterable[float], scale: float = 1, ticks: int = 4) -> Self:
        """The axis with round ends and about that many steps that holds all finite values."""
        known = np.concatenate([np.asarray(list(part), float) for part in values])
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        rough = (high - low or 1 / scale) / ticks
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        return cls(first * step, max(math.ceil(high / step - 1e-9), first + 1) * step, step, scale)

    def at(self, value: float) -> float:
        """Percent of the way along the axis."""
        return round(min(max(100 * (float(value) - self.low) / (self.high - self.low), 0), 100), 2)

    def ticks(self) -> list[tuple[float, str]]:
        values = self.low + self.step * np.arange(round((self.high - self.low) / self.step) + 1)
        return [(self.at(value), f"{round(value * self.scale, 9):zg}".replace("-", "−")) for value in values]


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray
    line: bool = True  # else a marker on each point

    def places(self, x_axis: Axis, y_axis: Axis) -> list[tuple[float, float]]:
        """Percent from the left and from the top."""
        pairs = zip(self.x, self.y, strict=True)
        return [(x_axis.at(x), round(100 - y_axis.at(y), 2)) for x, y in pairs if math.isfinite(x + y)]
