"""The MUCT Face Database: a CSV of 76 landmarks a photo, and the person's details in each photo's name."""

import re

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.core.schema import EYE_CENTERS, PUPILS
from fairgaze.io.datasets.files import Download, numbers, present_only
from fairgaze.io.tables.formats import read_text
from fairgaze.io.tables.table import FaceTable

LABELS = ("muct76-opencv.csv", "muct76.csv")
# Three names end in a digit, and so say nothing of glasses.
NAME = re.compile(r"i(?P<subject>\d{3})(?P<lighting>[a-z])(?P<camera>[a-e])-(?P<gender>[fm])(?:(?P<glasses>[gn])|\d)")
WORDS = {"gender": {"f": "female", "m": "male"}, "glasses": {"g": "yes", "n": "no"}}
LANDMARKS = 76
PUPIL_POINTS = [31, 36]  # the viewer's left, then right
CORNER_POINTS = [[27, 29], [32, 34]]
PICTURE_CENTER_XY = (240, 320)


def read_muct(download: Download) -> FaceTable | None:
    if not (paths := download.named(*LABELS)):
        return None
    path = paths[0]
    folders = {name: folder for folder, names in reversed(download.files.items()) for name in names}
    details, landmarks, lines, present = [], [], [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        name, *cells = (cell.strip('" ') for cell in line.split(","))
        if name in ("", "name") or name.startswith("ir"):  # mirror images, which are labelled but not distributed
            continue
        if not (match := NAME.fullmatch(name)):
            raise InputError(f"{path}, line {number}: {name[:40]!r} is not a MUCT name such as i000qa-fn")
        folder = folders.get(f"{name}.jpg", download.root / "jpg")
        details.append({"image": (folder.relative_to(download.root) / f"{name}.jpg").as_posix(), **match.groupdict()})
        landmarks.append(numbers(cells[1:], 2 * LANDMARKS, path, number))
        lines.append(number)
        present.append(f"{name}.jpg" in folders)

    points = np.reshape(landmarks, (-1, LANDMARKS, 2))
    points[(points == 0).all(axis=2)] = np.nan  # hidden behind the nose or the side of the face
    if path.name == "muct76.csv":  # from the picture's centre, y up
        points = points * (1, -1) + PICTURE_CENTER_XY
    rows = pd.DataFrame(details, columns=["image", *NAME.groupindex]).replace(WORDS)
    rows[list(PUPILS)] = points[:, PUPIL_POINTS].reshape(-1, 4)
    rows[list(EYE_CENTERS)] = points[:, CORNER_POINTS].mean(axis=2).reshape(-1, 4)
    rows["face_x"], rows["face_y"] = points[:, PUPIL_POINTS].mean(axis=1).T
    table = FaceTable(rows, str(path), download.root.absolute(), np.array(lines), (path,), published=True)
    return present_only(table, np.array(present, bool))
