"""Score the exported finder on the eighth of the training pictures that training never sees. Choices are made here."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from fairgaze.core.geometry import as_complex
from fairgaze.methods.default.method import WEIGHTS, Default
from training.arguments import arguments
from training.covers import CONDITIONS, draw_condition
from training.finder_data import FRONTAL
from training.pack import ACROSS, LEFT_EYE, MIDDLE, RACE, RACES, RIGHT_EYE, SURE, Photo, is_validation, load_photos

Case = tuple[str, np.ndarray, complex, complex]  # a condition, a grey picture, and its face's middle and across


def hard_cases(photo: Photo, texture: np.ndarray, rng: np.random.Generator) -> Iterator[Case]:
    grey, face = photo.decode(), photo.faces[photo.faces[:, SURE].real > 0][0]
    middle, across = complex(face[MIDDLE]), complex(face[ACROSS])
    for name in list(CONDITIONS)[1:]:
        yield name, draw_condition(name, grey, face, texture, rng), middle, across
    left, top = (max(0, round(at)) for at in (middle.real - abs(across), middle.imag - 0.4 * abs(across)))
    yield (
        "eyes alone",
        grey[top:, left:][: round(0.85 * abs(across)), : round(2 * abs(across))],
        middle - complex(left, top),
        across,
    )
    for degrees in (45, 60, 90, 180, 270):
        matrix = cv2.getRotationMatrix2D((112, 112), degrees, 1)
        moved = complex(*matrix @ (middle.real, middle.imag, 1))
        yield (
            f"turned {degrees}",
            cv2.warpAffine(grey, matrix, (224, 224)),
            moved,
            across * np.exp(-1j * np.radians(degrees)),
        )


def look(method: Default, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each face found, and the direction of its across."""
    faces = method.measure(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    return as_complex(faces.position), np.exp(-1j * np.radians(faces.head_roll))


def is_found(found: tuple[np.ndarray, np.ndarray], middle: complex, across: complex) -> bool:
    return bool(((np.abs(found[0] - middle) < 0.5 * abs(across)) & (np.abs(np.angle(found[1] / across)) < 1.5)).any())


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--hard", type=int, default=500, help="how many faces to put in each hard condition")
    args = parser.parse_args()

    method, rng = Default(args.weights), np.random.default_rng(0)
    photos = [photo for photo in load_photos(args.work) if is_validation(photo.name)]
    rows, false_faces = [], []
    for photo in photos:
        found = look(method, photo.decode())
        known = np.abs(found[0][:, None] - photo.faces[:, MIDDLE]) < np.abs(photo.faces[:, ACROSS])
        false_faces.append((photo.source, 100 * (~known.any(1)).sum()))
        for face in photo.faces[(photo.faces[:, SURE].real > 0) & (np.abs(photo.faces[:, ACROSS]) >= 16)]:
            rows.append((photo.source, RACES[int(face[RACE].real)], is_found(found, face[MIDDLE], face[ACROSS])))

    textures = [photo for photo in photos if not len(photo.faces)]
    portraits = [photo for photo in photos if photo.source == "fairface" and len(photo.faces) == 1]
    frontal = [
        photo
        for photo in portraits
        for face in photo.faces
        if face[SURE].real and abs((face[RIGHT_EYE] - face[LEFT_EYE]) / face[ACROSS]) > FRONTAL
    ]
    for number, photo in enumerate(frontal[: args.hard]):
        for name, grey, middle, across in hard_cases(photo, textures[number % len(textures)].decode(), rng):
            rows.append((name, RACES[int(photo.faces[0, RACE].real)], is_found(look(method, grey), middle, across)))
    table = pd.DataFrame(rows, columns=["pictures", "race", "found"])
    print((100 * table.pivot_table("found", "pictures", "race", margins=True)).round(1).to_string())
    print("faces that neither teacher suspects, per 100 photos")
    print(pd.DataFrame(false_faces, columns=["pictures", "false"]).groupby("pictures").mean().round(2))


if __name__ == "__main__":
    main()
