"""Pupils under hard conditions, beside both MediaPipe releases: London's portraits altered, and parts of MUCT."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.commands import arguments_with_rival
from benchmarks.common import publish
from benchmarks.systems import all_systems, answers, pupil_errors, pupils_of, read_set, within
from fairgaze.core.schema import PUPILS

Altered = tuple[np.ndarray, np.ndarray]  # a BGR picture and its pupils, (face, eye) as x + iy
Alteration = Callable[[np.ndarray, np.ndarray, np.random.Generator], Altered]
CROWD_COLUMNS, CROWD_ROWS, CROWD_CELL = 10, 5, (400, 600)


def moved(picture: np.ndarray, pupils: np.ndarray, turn: complex, to: complex, size: tuple[int, int]) -> Altered:
    """Scaled and rolled by `turn` about the point between the eyes, which lands on `to`."""
    shift = to - turn * pupils.mean()
    if abs(turn) < 1:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 / abs(turn))
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE), turn * pupils + shift


def scaled(eye_distance: float, size: tuple[int, int], eye_line: float = 0.45) -> Alteration:
    middle = complex(size[0] / 2, size[1] * eye_line)
    return lambda picture, pupils, _: moved(
        picture, pupils, eye_distance / abs(np.diff(pupils).item()) + 0j, middle, size
    )


def rolled(picture: np.ndarray, pupils: np.ndarray, rng: np.random.Generator) -> Altered:
    return moved(picture, pupils, np.exp(1j * np.radians(rng.choice([-30, 30]))), pupils.mean(), picture.shape[1::-1])


def faded(picture: np.ndarray, pupils: np.ndarray, rng: np.random.Generator) -> Altered:
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (0, 0), 1.5)
    return 140 + 0.3 * grey + rng.normal(0, 3, grey.shape), pupils


def dim(picture: np.ndarray, pupils: np.ndarray, rng: np.random.Generator) -> Altered:
    return 0.12 * picture + rng.normal(0, 2.5, picture.shape), pupils


ALTERATIONS: dict[str, Alteration] = {
    "As taken": lambda picture, pupils, _: (picture, pupils),
    "A grey, faded, grainy print": faded,
    "Dim light, with noise": dim,
    "Rolled by 30°": rolled,
    "The face fills the frame": scaled(500, (1000, 1200), eye_line=0.3),
    "Eyes 20 px apart": scaled(20, (160, 160)),
}


def crowds(portraits: list[Altered], rng: np.random.Generator) -> list[Altered]:
    count, (width, height), photos = CROWD_COLUMNS * CROWD_ROWS, CROWD_CELL, []
    for start in range(0, len(portraits) - count + 1, count):
        cells = [
            scaled(rng.uniform(35, 90), CROWD_CELL)(*portrait, rng) for portrait in portraits[start : start + count]
        ]
        grid = np.reshape([picture for picture, _ in cells], (CROWD_ROWS, CROWD_COLUMNS, height, width, 3))
        corners = [complex(at % CROWD_COLUMNS * width, at // CROWD_COLUMNS * height) for at in range(count)]
        pupils = np.vstack([cell[1] + corner for cell, corner in zip(cells, corners, strict=True)])
        photos.append((grid.swapaxes(1, 2).reshape(CROWD_ROWS * height, -1, 3), pupils))
    return photos


def saved(photos: list[Altered], folder: Path) -> pd.DataFrame:
    folder.mkdir()
    tables = []
    for number, (picture, pupils) in enumerate(photos):
        cv2.imwrite(path := str(folder / f"{number}.jpg"), picture.clip(0, 255).astype(np.uint8))
        tables.append(pd.DataFrame(np.ascontiguousarray(pupils).view(float), columns=PUPILS).assign(image=path))
    return pd.concat(tables, ignore_index=True)


def main() -> None:
    options = arguments_with_rival(__doc__)
    os.environ["FAIRGAZE_CACHE"] = "off"
    london, muct = read_set(options.shared / "data/london"), read_set(options.data / "muct")
    portraits = list(zip(map(cv2.imread, london["image"]), pupils_of(london)[:, None], strict=True))
    rng, table = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as scratch:
        photos = {name: [alter(*portrait, rng) for portrait in portraits] for name, alter in ALTERATIONS.items()}
        photos["50 faces in 12 megapixels"] = crowds(portraits, rng)
        sets = {name: saved(each, Path(scratch, str(at))) for at, (name, each) in enumerate(photos.items())}
        sets["MUCT, with glasses"] = muct[muct["glasses"] == "yes"]
        sets["MUCT, from the furthest side camera"] = muct[muct["camera"] == "c"]
        for system in all_systems(options):
            table[system.name] = {
                name: within(pupil_errors(labels, answers(system, labels, labels["image"].value_counts().max())))
                for name, labels in sets.items()
            }
    publish(
        "model-card.md",
        "conditions",
        pd.DataFrame(table).reset_index(names="% within 0.025 / 0.05"),
        write=options.write,
    )


if __name__ == "__main__":
    main()
