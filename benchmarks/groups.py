"""The default method by group, with `fairgaze.audit`'s intervals, and whether its confidence ranks its errors."""

from pathlib import Path

import numpy as np
import pandas as pd

import fairgaze
from benchmarks.common import arguments, publish
from benchmarks.systems import Fairgaze, answers, percent, pupil_errors, read_set

AGE_BANDS = {"0-2": "0-9", "3-9": "0-9"} | dict.fromkeys(("60-69", "more than 70"), "60+")


def with_intervals(groups: pd.DataFrame) -> pd.Series:
    text = [f"{percent(row.accuracy)} ({percent(row.ci_low)}–{percent(row.ci_high)})" for row in groups.itertuples()]
    return pd.Series(text, pd.MultiIndex.from_frame(groups[["attribute", "group"]]))


def audited(labels: pd.DataFrame, by: list[str], stage: str) -> pd.Series:
    return with_intervals(fairgaze.audit(labels, by=by).groups.query("stage == @stage"))


def fairface(folder: Path) -> pd.DataFrame:
    labels = read_set(folder)
    return labels.assign(age=labels["age"].map(AGE_BANDS).fillna("10-59"))


def by_confidence(data: Path) -> pd.DataFrame:
    parts = []
    for name in ("bioid", "muct"):
        labels = read_set(data / name)
        found = answers(Fairgaze(), labels)
        parts.append(
            pd.DataFrame(
                {"error": pupil_errors(labels, found), "trust": found.filter(like="pupil_confidence").min(axis=1)}
            )
        )
    faces = pd.concat(parts).dropna()
    ranks = ["lowest 2%", "next 8%", "next 40%", "highest 50%"]
    errors = faces["error"].groupby(pd.qcut(faces["trust"].rank(method="first"), [0, 0.02, 0.1, 0.5, 1], ranks))
    beyond = {
        f"% beyond {limit}": errors.agg(lambda e, limit=limit: percent(np.mean(e > limit))) for limit in (0.025, 0.05)
    }
    return pd.DataFrame({"faces": errors.size(), **beyond}).reset_index(names="confidence of the worse pupil")


def main() -> None:
    options = arguments(__doc__).parse_args()
    gaze, by = fairface(options.shared / "data/fairface-gaze"), ["race", "gender", "age"]
    wild = {
        "face found": audited(fairface(options.data / "fairface-faces"), by, "face"),
        "open eyes called open": audited(gaze[gaze["eyes"] == "open"], by, "eyes"),
        "gaze": audited(gaze, by, "gaze"),
    }
    publish("model-card.md", "fairface", pd.DataFrame(wild).reset_index(), write=options.write)
    muct = read_set(options.data / "muct")
    points = {
        name: audited(muct, ["gender", "glasses"], stage)
        for name, stage in (("pupils", "pupil"), ("eye centres", "eye_center"))
    }
    publish("model-card.md", "muct", pd.DataFrame(points).reset_index(), write=options.write)
    publish("model-card.md", "confidence", by_confidence(options.data), write=options.write)


if __name__ == "__main__":
    main()
