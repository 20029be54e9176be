"""The tune report's charts: the front, the loss surfaces and each threshold's curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairgaze.core.settings import Settings
from fairgaze.pages.charts import Axis, Series
from fairgaze.tuning.evidence import Evidence

FRONT_DEPTH = 0.15  # the front is drawn down to this far below the chosen accuracy


@dataclass(frozen=True)
class Chart:
    series: list[Series]
    x: Axis
    y: Axis


@dataclass(frozen=True)
class Curves:
    name: str
    description: str | None
    chosen: float
    accuracy: Chart
    gap: Chart


@dataclass(frozen=True)
class Surface:
    loss: pd.DataFrame  # its index runs down the page and its columns across
    levels: np.ndarray  # 1 at the least loss, 0 at the greatest
    chosen: tuple[float, float]


def figures(evidence: Evidence) -> dict[str, Any]:
    return {
        "front": _front(evidence),
        "surfaces": [_surface(evidence, pair, table) for pair, table in evidence.surfaces.items()],
        "curves": [_curves(evidence, name, table) for name, table in evidence.curves.items()],
        "written": written,
        "row_name": row_name,
        "rows_of": rows_of,
    }


def written(value: object) -> str:
    """A threshold as the settings file has it."""
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def rows_of(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())


def row_name(row: Any) -> str:
    names = {"overall": "Everyone", "group": f"{row.attribute}: {row.group}", "gap": f"Gap by {row.attribute}"}
    return names.get(row.kind, row.group)


def _chart(series: list[Series], x_scale: float = 1) -> Chart:
    x = Axis.covering(*(one.x for one in series), scale=x_scale)
    return Chart(series, x, Axis.covering(*(one.y for one in series), scale=100))


def _front(evidence: Evidence) -> Chart:
    landscape = evidence.landscape
    before, best = landscape.score_of(landscape.before), landscape.score(evidence.thresholds)
    front = evidence.front[evidence.front["accuracy"] >= best.accuracy - FRONT_DEPTH]
    return _chart(
        [
            Series("the best accuracy found for each gap", front["gap"].to_numpy(), front["accuracy"].to_numpy()),
            Series("the best thresholds", [abs(best.gap)], [best.accuracy], line=False),
            Series("before", [abs(before.gap)], [before.accuracy], line=False),
        ],
        x_scale=100,
    )


def _curves(evidence: Evidence, name: str, table: pd.DataFrame) -> Curves:
    x = table[name].to_numpy(float)
    accuracy = [
        Series("everyone", x, table["accuracy"].to_numpy()),
        Series("worst group", x, table["worst"].to_numpy()),
    ]
    gap = [Series("gap" if evidence.paper is None else "bias", x, table["gap"].to_numpy())]
    return Curves(
        name, Settings.model_fields[name].description, evidence.thresholds[name], _chart(accuracy), _chart(gap)
    )


def _surface(evidence: Evidence, pair: tuple[str, str], table: pd.DataFrame) -> Surface:
    loss = table.pivot_table("loss", index=pair[0], columns=pair[1])
    above = loss.to_numpy() - loss.to_numpy().min()
    # The root spends most of the shades near the minimum, where the choice is made.
    return Surface(
        loss, 1 - np.sqrt(above / (above.max() or 1)), (evidence.thresholds[pair[0]], evidence.thresholds[pair[1]])
    )
