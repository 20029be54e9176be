"""The fairness gate, which only evidence of equivalence can pass."""

from collections.abc import Sequence

import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.pages.words import points, span


def gate_failures(
    groups: pd.DataFrame, gaps: pd.DataFrame, labelled: Sequence[str], stages: Sequence[str] | None = None
) -> list[str]:
    """Why the gate fails: each comparison that is not `equivalent`, or that could not be made for want of faces."""
    scored = list(groups["stage"].unique())
    # Predictions in which nothing but the faces was understood must not pass for finding faces alone.
    stages = stages or (labelled if scored == ["face"] else scored)
    if unknown := [stage for stage in stages if stage not in labelled]:
        raise InputError(f"the gate names the stage {unknown[0]!r}, but the labels are for {', '.join(labelled)}")
    failures = []
    for (method, attribute), rows in groups.groupby(["method", "attribute"], sort=False):
        everyone = rows["group"][rows["stage"] == "face"]
        for stage in stages:
            present = rows["group"][rows["stage"] == stage]
            where = f"{method}, {stage}, {attribute}"
            if len(everyone) < 2:
                failures.append(f"{where}: there is only one group, so nothing was compared")
            elif present.empty:
                failures.append(f"{where}: it gives no answers to score")
            else:
                failures += [f"{where}: {name} has no face to score" for name in everyone[~everyone.isin(present)]]
    for row in gaps[gaps["stage"].isin(stages) & (gaps["verdict"] != "equivalent")].to_dict("records"):
        failures.append(
            f"{row['method']}, {row['stage']}, {row['attribute']}: {row['group']} against {row['reference']} is "
            f"{'a gap' if row['verdict'] == 'gap' else 'inconclusive'}, "
            f"{points(row['gap'])} points ({span(row['ci_low'], row['ci_high'])})"
        )
    return failures
