"""fairgaze and both MediaPipe releases behind one interface, and their answers beside the labels."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import fairgaze
from benchmarks.commands import seconds
from benchmarks.rival_stills import milliseconds
from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex, from_outlines
from fairgaze.decide.rule import decide
from fairgaze.io.face_tables import read_labels
from fairgaze.io.tables.frames import as_frame
from fairgaze.methods.mediapipe import MediaPipe
from fairgaze.scoring.matching import match_faces

MAX_SHIFT = 1.0  # pixels


@dataclass(frozen=True)
class Fairgaze:
    method: str = "default"
    name = "fairgaze"

    def faces(self, paths: Sequence[str], max_faces: int) -> pd.DataFrame:
        table = fairgaze.detect(paths, method=self.method).to_pandas()
        return table[table["face_x"].notna()]

    def milliseconds(self, paths: Sequence[str]) -> float:
        return milliseconds(fairgaze.detect, paths)


@dataclass(frozen=True)
class Rival:
    name: str
    python: Path
    models: Path

    def faces(self, paths: Sequence[str], max_faces: int) -> pd.DataFrame:
        """Eyes and gaze as `--method mediapipe` decides them. A false blink does not cost MediaPipe its pupils."""
        found = self._run("points", paths, max_faces)
        outlines, pupils = found["points"][:, :, :6], found["points"][:, :, 6]
        decided = decide(from_outlines(outlines).replace(pupils=pupils), MediaPipe.defaults)
        return as_frame(decided.replace(pupils=pupils, image=np.repeat(paths, found["counts"])))

    def milliseconds(self, paths: Sequence[str]) -> float:
        return float(self._run("speed", paths, 1)["milliseconds"])

    def _run(self, job: str, paths: Sequence[str], max_faces: int) -> dict[str, np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            listing, out = Path(folder, "paths.txt"), Path(folder, "out.npz")
            listing.write_text("\n".join(paths))
            seconds([self.python, "-m", "benchmarks.rival_stills", job, self.models, listing, out, max_faces])
            return dict(np.load(out))


System = Fairgaze | Rival


def all_systems(options: argparse.Namespace) -> list[System]:
    models = options.shared.absolute() / "models"
    return [
        Fairgaze(),
        Rival("MediaPipe 0.10.21", options.mediapipe_python.absolute(), models),
        Rival(f"MediaPipe {version('mediapipe')}", Path(sys.executable), models),
    ]


def read_set(folder: Path) -> pd.DataFrame:
    table = read_labels(folder)
    return table.rows.assign(image=table.paths)


def answers(system: System, labels: pd.DataFrame, max_faces: int = 1) -> pd.DataFrame:
    """The system's face for each label, or an empty row."""
    pictures, paths = pd.factorize(labels["image"])
    found = system.faces(paths.tolist(), max_faces).reset_index(drop=True)
    matched = match_faces(
        Faces.from_columns(labels), pictures, Faces.from_columns(found), paths.get_indexer(found["image"])
    )
    return found.reindex(matched).set_axis(labels.index)


def pupils_of(table: pd.DataFrame) -> np.ndarray:
    """Complex (face, eye)."""
    return as_complex(Faces.from_columns(table).pupils)


def pupil_errors(labels: pd.DataFrame, found: pd.DataFrame) -> pd.Series:
    """The worse eye's error in eye distances, infinite for a miss, for each label that has pupils.

    Data sets disagree on where pixel (0, 0) is, so one median offset is removed.
    """
    truth = pupils_of(labels)
    errors = pupils_of(found) - truth
    seen = errors[np.isfinite(errors)]
    shift = complex(np.median(seen.real), np.median(seen.imag)) if len(seen) else 0j
    worse = np.abs(errors - shift / max(1, abs(shift) / MAX_SHIFT)).max(1) / np.abs(truth[:, 1] - truth[:, 0])
    return pd.Series(np.nan_to_num(worse, nan=np.inf), labels.index)[np.isfinite(truth).all(1)]


def within(errors: pd.Series) -> str:
    return f"{percent(errors <= 0.025)} / {percent(errors <= 0.05)}"


def percent(hits: pd.Series | np.ndarray) -> str:
    return f"{100 * np.mean(hits):.1f}"
