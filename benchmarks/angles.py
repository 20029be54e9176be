"""Gaze and head pose in degrees, eye contact and winks: the default method beside `--method mediapipe`."""

import argparse
import os
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import arguments, publish
from benchmarks.systems import Fairgaze, answers, percent, read_set
from fairgaze.core.faces import Faces
from fairgaze.core.schema import GAZES
from fairgaze.pages.words import NO_VALUE
from fairgaze.scoring.stages import angle_between

Figures = Iterator[tuple[str, str]]
SIGHT = ["gaze_yaw", "gaze_pitch"]
TARGET_STEPS = np.array([15, 10])  # degrees between Columbia's nine targets


def degrees_off(labels: pd.DataFrame, found: pd.DataFrame) -> str:
    """The mean angle between the two lines of sight. No answer counts as 0, 0."""
    return f"{angle_between(*(each[SIGHT].fillna(0).to_numpy(float) for each in (labels, found))).mean():.1f}°"


def columbia(system: Fairgaze, options: argparse.Namespace) -> Figures:
    labels = read_set(options.data / "columbia")
    found = answers(system, labels)
    yield "Columbia: faces found", percent(found["face_x"].notna())
    yield "Columbia: mean gaze error", degrees_off(labels, found)
    right = found["eye_contact"] == labels["eye_contact"]
    yield "Columbia: eye contact, balanced", percent(right.groupby(labels["eye_contact"]).mean())
    steps = labels[SIGHT].to_numpy(float) / TARGET_STEPS
    is_target = (steps == steps.round()).all(axis=1)
    nearest = (found[SIGHT].to_numpy(float) / TARGET_STEPS).round().clip(-1, 1)
    yield "Columbia: the nearest of nine targets is right", percent((nearest == steps).all(axis=1)[is_target])
    sectors = 1 + np.round(np.arctan2(steps[:, 1], steps[:, 0]) / (np.pi / 4)).astype(int) % 8
    names = np.array(GAZES)[np.where(steps.any(axis=1), sectors, 0)]
    is_straight = labels["head_yaw"].astype(float) == 0
    yield "The same by `gaze`, with the head straight", percent((found["gaze"] == names)[is_target & is_straight])


def pointing(system: Fairgaze, options: argparse.Namespace) -> Figures:
    labels = read_set(options.data / "pointing").query("range == 'core'")
    found = answers(system, labels)
    yield "Pointing'04: mean gaze error", degrees_off(labels, found)
    errors = [(found[name].fillna(0) - labels[name]).abs().mean() for name in ("head_yaw", "head_pitch")]
    yield "Pointing'04: mean head error, yaw / pitch", " / ".join(f"{error:.1f}°" for error in errors)


def london(system: Fairgaze, options: argparse.Namespace) -> Figures:
    found = answers(system, read_set(options.shared / "data/london"))
    yield "London: eye contact", percent(found["eye_contact"] == "yes")


def winks(system: Fairgaze, options: argparse.Namespace) -> Figures:
    labels = read_set(options.data / "winks")
    truth, found = Faces.from_columns(labels).eye_states, Faces.from_columns(answers(system, labels))
    right, is_wink = (found.eye_states == truth).all(axis=1), truth[:, 0] != truth[:, 1]
    counts = " / ".join(f"{right[part].sum()} of {part.sum()}" for part in (is_wink, ~is_wink))
    yield "Both eyes' states right: winks / other faces", counts if found.knows("eye_states").any() else NO_VALUE


def main() -> None:
    options = arguments(__doc__).parse_args()
    os.environ["FAIRGAZE_CACHE"] = "off"
    os.environ.setdefault("FAIRGAZE_MODELS", str(options.shared / "models"))
    systems = {"fairgaze": Fairgaze(), "`mediapipe`": Fairgaze("mediapipe")}
    parts = (columbia, pointing, london, winks)
    table = {name: dict(row for part in parts for row in part(each, options)) for name, each in systems.items()}
    publish("model-card.md", "angles", pd.DataFrame(table).reset_index(names="%, unless stated"), write=options.write)


if __name__ == "__main__":
    main()
