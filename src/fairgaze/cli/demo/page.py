"""The demo's page. Unlike other reports it shows faces: averages of many people."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pandas as pd

from fairgaze.core import faces as core
from fairgaze.detection.drawing import draw_faces
from fairgaze.io.pictures import read_picture
from fairgaze.pages.page import picture_uri, render
from fairgaze.probes import probe_notes
from fairgaze.probes.analysis import describe

if TYPE_CHECKING:
    from fairgaze import Audit, Faces, Probes, Tuned

TEXTBOOK, TEXTBOOK_ASPECT = "textbook", 0.25
_SHOWN_LEVELS = (
    *("plain", "top_left", "right", "bottom", "closed", "blue"),
    *("eyeliner", "full", "glare", "sunglasses", "dim", "narrow"),
)
_DEAREST = 4


def demo_page(photo: np.ndarray, faces: "Faces", probes: "Probes", audited: "Audit", tuned: "Tuned") -> str:
    def gaze(table: pd.DataFrame, method: str = TEXTBOOK) -> pd.DataFrame:
        return table[(table["stage"] == "gaze") & (table["method"] == method)]

    marked = draw_faces(photo, core.Faces.from_columns(faces.to_pandas()))
    costs = gaze(audited.tables["factors"]).sort_values(["cost", "level"], ascending=[False, True])
    costs = costs.drop_duplicates("factor").head(_DEAREST)
    spread = audited.spread.query("method == @TEXTBOOK and measure == 'gaze' and attribute == 'race'")
    held_out = tuned.held_out[tuned.held_out["measure"] == "gaze"]
    return render(
        "cli/demo/page.html",
        photo=picture_uri(marked),
        faces=[
            (face, _eye_strip(marked, face.face_x, face.face_y, face.right_eye_x - face.left_eye_x)) for face in faces
        ],
        probes=probes.labels,
        samples=_samples(probes.labels, probes.path.parent),
        notes=probe_notes(probes.labels.columns),
        totals={method: gaze(audited.totals, method).iloc[0] for method in ("default", TEXTBOOK)},
        races=gaze(audited.groups).query("attribute == 'race'").to_dict("records"),
        spread=spread.iloc[0],
        costs=[row | {"change": describe(row["factor"], row["level"])} for row in costs.to_dict("records")],
        aspect=TEXTBOOK_ASPECT,
        tuned=tuned,
        held_out=held_out[held_out["kind"] != "gap"].to_dict("records"),
    )


def _samples(labels: pd.DataFrame, folder: Path) -> list[dict[str, Any]]:
    """Each shown level, on another face."""
    samples = []
    for number, level in enumerate(_SHOWN_LEVELS):
        rows = labels[labels["level"] == level]
        row = rows.iloc[number * 33 % len(rows)]  # the stride steps through genders, races and ages
        eyes = _eye_strip(read_picture(folder / row["image"]), row["face_x"], row["face_y"], row["eye_distance"])
        caption = level if level == row["factor"] else describe(row["factor"], level)
        samples.append({"picture": eyes, "caption": caption})
    return samples


def _eye_strip(picture: np.ndarray, x: float, y: float, eye_distance: float) -> str:
    return picture_uri(cv2.getRectSubPix(picture, (round(1.9 * eye_distance), round(0.9 * eye_distance)), (x, y)))
