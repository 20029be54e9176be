"""Faces found under masks and veils, against the light, and in turned photos, beside both MediaPipe releases."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.commands import arguments_with_rival
from benchmarks.common import publish
from benchmarks.systems import Fairgaze, System, all_systems, answers, percent, read_set
from fairgaze.core.faces import Faces
from fairgaze.probes.render.covers import COVERS, cover

TURNS = (60, 90, 180, 270)
USUAL_EYES = np.array([[-40, 0], [40, 0]])  # from a FairFace label's position
Altered = tuple[np.ndarray, np.ndarray]  # an RGB picture, and the point between its eyes


def covered(labels: pd.DataFrame, eyes: np.ndarray, name: str) -> Iterator[Altered]:
    for path, centers in zip(labels["image"], eyes, strict=True):
        yield cover(cv2.imread(path, cv2.IMREAD_COLOR_RGB), centers, name), centers.mean(axis=0)


def turned(labels: pd.DataFrame, eyes: np.ndarray, degrees: int) -> Iterator[Altered]:
    for path, centers in zip(labels["image"], eyes, strict=True):
        picture = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        size = picture.shape[1::-1]
        matrix = cv2.getRotationMatrix2D(np.subtract(size, 1) / 2, degrees, 1)
        yield cv2.warpAffine(picture, matrix, size), matrix @ [*centers.mean(axis=0), 1]


def saved(labels: pd.DataFrame, pictures: Iterator[Altered], folder: Path) -> pd.DataFrame:
    folder.mkdir()
    rows = []
    for number, (picture, position) in enumerate(pictures):
        cv2.imwrite(path := str(folder / f"{number}.jpg"), picture[..., ::-1])
        rows.append((path, *position))
    return pd.DataFrame(rows, columns=["image", "face_x", "face_y"]).assign(race=labels["race"].to_numpy())


def found(system: System, labels: pd.DataFrame) -> str:
    hits = answers(system, labels)["face_x"].notna()
    return percent(hits) + (f" / {percent(hits.groupby(labels['race']).mean().min())}" if "race" in labels else "")


def main() -> None:
    options = arguments_with_rival(__doc__)
    os.environ["FAIRGAZE_CACHE"] = "off"
    labels = read_set(options.shared / "data/fairface-gaze")
    eyes = Faces.from_columns(answers(Fairgaze(), labels)).eye_centers
    eyes = np.where(np.isnan(eyes), Faces.from_columns(labels).position[:, None] + USUAL_EYES, eyes)
    pictures = {f"Drawn {name}": covered(labels, eyes, name) for name in COVERS}
    pictures |= {f"Turned by {degrees}°": turned(labels, eyes, degrees) for degrees in TURNS}
    with tempfile.TemporaryDirectory() as scratch:
        sets = {"Real masks": read_set(options.data / "masks")}
        sets |= {name: saved(labels, each, Path(scratch, str(at))) for at, (name, each) in enumerate(pictures.items())}
        table = {each.name: {name: found(each, sets[name]) for name in sets} for each in all_systems(options)}
    table = pd.DataFrame(table).reset_index(names="% found: all / worst race")
    publish("model-card.md", "finding", table, write=options.write)


if __name__ == "__main__":
    main()
