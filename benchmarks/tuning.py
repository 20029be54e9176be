"""What tuning gains on held-out people: on real photos, and on a large simulated table with a planted cause."""

from typing import Any

import pandas as pd

import fairgaze
from benchmarks.common import arguments, publish
from benchmarks.simulated_gaze import simulate
from fairgaze.pages.words import percent, points, span


def moved(row: Any, written: Any) -> str:
    return f"{written(row.before)} → {written(row.after)} ({span(row.ci_low, row.ci_high)})"


def judged(gap: Any) -> str:
    return f"{moved(gap, points)}, {'shrank' if gap.ci_high < 0 else 'grew' if gap.ci_low > 0 else 'within the noise'}"


def figures(name: str, tuned: fairgaze.Tuned) -> dict[str, str]:
    table = tuned.held_out
    own, stage = table["measure"].unique()[:2] if table["measure"].nunique() > 1 else [table["measure"].iloc[0]] * 2
    row = {(row.measure, row.kind): row for row in table.itertuples()}
    balanced = own == "balanced recall"
    return {
        "": name,
        "accuracy": moved(row[stage, "overall"], percent),
        "balanced recall": moved(row[own, "overall"], percent) if balanced else "",
        "gap in accuracy": judged(row[stage, "gap"]),
        "gap in balanced recall": judged(row[own, "gap"]) if balanced else "",
        "gain holds up": "yes" if tuned.holds_up else "no",
    }


def main() -> None:
    options = arguments(__doc__).parse_args()
    gaze, muct = options.shared / "data" / "fairface-gaze" / "labels.csv", options.data / "muct" / "labels.csv"
    runs = [(gaze, method, by, "default") for method in ("retina", "mediapipe") for by in ("gender", "race")]
    runs += [(gaze, "retina", "gender", "paper"), (muct, "threshold", "gender", "default")]
    rows = []
    for labels, method, by, protocol in runs:
        name = f"`{method}` on `{labels.parent.name}` by {by}" + (", paper protocol" if protocol == "paper" else "")
        rows.append(figures(name, fairgaze.tune(labels, by=by, method=method, protocol=protocol, progress=True)))
    labels, measured = simulate(67_234, noise=0.05)
    for protocol in ("default", "paper"):
        name = "67,234 simulated faces by gender" + (", paper protocol" if protocol == "paper" else "")
        rows.append(figures(name, fairgaze.tune(labels, by="gender", predictions=measured, protocol=protocol)))
    publish("tuning.md", "results", pd.DataFrame(rows), write=options.write)


if __name__ == "__main__":
    main()
