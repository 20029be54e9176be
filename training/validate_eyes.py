"""Score the exported eye and head nets on the eighth of the training pictures that training never sees."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex
from fairgaze.decide.rule import decide
from fairgaze.methods.default.method import WEIGHTS, Default
from training.angle_labels import load_angles
from training.arguments import arguments
from training.eye_labels import load_each_eye_labels, load_eye_labels
from training.iris_edge import iris_center
from training.pack import RACE, RACES, Photo, is_validation, load_photos
from training.teacher_points import PUPIL, TeacherPoints, load_teacher_points


def measure(method: Default, photos: list[Photo], scale: float = 1.0) -> Faces:
    """The largest face of each portrait at that scale, or an empty row."""
    rows = []
    for photo in photos:
        picture = cv2.resize(photo.decode(cv2.IMREAD_COLOR_RGB), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        faces = method.measure(picture)
        rows.append(faces[[int(faces.box_xywh[:, 3].argmax())]] if len(faces) else Faces(1))
    return Faces.concatenate(rows)


def agreed_labels() -> pd.DataFrame:
    """What every pass that saw a face said of it."""
    answers = load_eye_labels().groupby("image")[["eyes", "gaze"]]
    return answers.first().where(answers.nunique(dropna=False) == 1)


def iris_centers(photos: list[Photo], teacher: TeacherPoints) -> pd.DataFrame:
    by_name = {photo.name: photo for photo in photos}
    rows = {
        name: [*(iris_center(by_name[name].decode(), eye, radius) for eye in points), *points[:, PUPIL], abs(across)]
        for name, points, radius, across in zip(
            teacher.names, teacher.points, teacher.iris_radius, teacher.across, strict=True
        )
        if name in by_name
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["left", "right", "teacher_left", "teacher_right", "size"])


def pupil_errors(pupils: np.ndarray, edges: pd.DataFrame) -> str:
    errors = (pupils - edges[["left", "right"]].to_numpy()) * (1 / edges[["size"]].to_numpy().real)
    errors[:, 1] = -errors[:, 1].conj()
    errors = errors[np.isfinite(errors)] * 1000
    bias = complex(np.median(errors.real), np.median(errors.imag))
    spread = [np.abs(part(errors - bias)).mean() for part in (np.real, np.imag)]
    return f"{len(errors)} eyes, inward {bias.real:.1f} ± {spread[0]:.1f}, down {bias.imag:.1f} ± {spread[1]:.1f}"


def print_states(method: Default, faces: Faces, labels: pd.DataFrame, races: pd.Series) -> None:
    decided = decide(faces, method.defaults)
    for column in ("eyes", "gaze"):
        answers = pd.Series(decided.column(column), labels.index).fillna("none")
        print(pd.crosstab(labels[column], answers).to_string())
        hits = (labels[column] == answers)[labels[column].notna()]
        print(f"{column} {hits.mean():.3f}", hits.groupby(races).mean().round(3).to_dict())
    for state in ("closed", "hidden"):
        shares = {}
        for limit in (0.1, 0.2, 0.3, 0.4, 0.5):
            eyes = decide(faces, method.defaults.model_copy(update={f"{state}_score": limit})).column("eyes")
            shares[limit] = pd.Series(eyes == state, labels.index).groupby(labels["eyes"]).mean()
        print(f"share called {state}, by {state}_score", pd.DataFrame(shares).round(3), sep="\n")


def print_each_eye(method: Default, faces: Faces, names: list[str]) -> None:
    labels, states = load_each_eye_labels(), decide(faces, method.defaults).eye_states
    pairs = [
        ["".join(sorted("OXH?"[state] for state in each)) for each in (labels[name].argmax(1), found)]
        for name, found in zip(names, states, strict=True)
        if name in labels and labels[name].max(1).min() == 1
    ]
    print("both eyes' states: O open, X closed, H hidden")
    print(pd.DataFrame(pairs, columns=["label", "found"]).value_counts(sort=False).to_string())


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    args = parser.parse_args()

    method, everything = Default(args.weights), load_photos(args.work)
    portraits = [photo for photo in everything if photo.source == "fairface" and is_validation(photo.name)]
    portraits = [photo for photo in portraits if len(photo.faces)]
    names, faces = [photo.name for photo in portraits], measure(method, portraits)
    labels = agreed_labels().reindex(names)
    print_states(
        method, faces, labels, pd.Series([RACES[int(photo.faces[0, RACE].real)] for photo in portraits], names)
    )
    print_each_eye(method, faces, names)

    errors = as_complex(faces.head_yaw_pitch) - load_angles(args.work)["head"].reindex(names).to_numpy()
    print(
        f"head against the teachers: yaw {np.nanmean(abs(errors.real)):.1f}°, pitch {np.nanmean(abs(errors.imag)):.1f}°"
    )
    official = measure(
        method, [photo for photo in everything if photo.source == "congress" and is_validation(photo.name)]
    )
    print("degrees off the camera in official portraits")
    print(pd.Series(np.abs(as_complex(official.gaze_yaw_pitch))).quantile([0.5, 0.9, 0.95, 0.98]).round(1).to_dict())

    edges = iris_centers(portraits, load_teacher_points(args.work)).reindex(names)
    print("pupils against the iris edge, in thousandths of the eye distance")
    print("  MediaPipe's mean:", pupil_errors(edges[["teacher_left", "teacher_right"]].to_numpy(), edges))
    unlimited = method.defaults.model_copy(update={"least_eye_distance": 0})
    for scale in (1.0, 0.5, 0.25, 0.1875):
        small = faces if scale == 1 else measure(method, portraits, scale)
        pupils = as_complex((small.pupils + 0.5) / scale - 0.5)
        is_right = decide(small, unlimited).column("eyes") == "open"
        kept_open = is_right[(labels["eyes"] == "open").to_numpy() & small.knows("score")].mean()
        print(f"  at {scale:.0%} of the size: {pupil_errors(pupils, edges)}; open eyes called open {kept_open:.3f}")


if __name__ == "__main__":
    main()
