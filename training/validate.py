"""Score exported weights on the eighth of the training pictures that training never sees. Choices are made here."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from fairgaze.scoring.faces import both_eyes

from fairgaze.decide.rule import decide
from fairgaze.methods.default.method import WEIGHTS, Default
from training.arguments import arguments
from training.eye_labels import load_eye_labels
from training.iris_edge import iris_center
from training.pack import ACROSS, MIDDLE, SURE, Photo, is_validation, load_photos
from training.teacher_points import PUPIL, TeacherPoints, load_teacher_points


def measure(method: Default, photos: list[Photo], scale: float = 1.0) -> tuple[pd.DataFrame, pd.Series]:
    """A row for each sure face, empty if it was missed; and how many faces were found in each face-free photo."""
    rows, false_faces = [], {}
    for photo in photos:
        picture = cv2.resize(photo.decode(cv2.IMREAD_COLOR_RGB), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        found = method.measure(picture)
        found |= {name: (found[name] + 0.5) / scale - 0.5 for name in found if name.endswith(("_x", "_y"))}
        middles = found["face_x"] + 1j * found["face_y"]
        if not len(photo.faces) and photo.source != "fairface":
            false_faces[photo.name] = len(middles)
        for face in photo.faces[(photo.faces[:, SURE].real > 0) & (np.abs(photo.faces[:, ACROSS]) * scale >= 16)]:
            near = np.flatnonzero(np.abs(middles - face[MIDDLE]) < 0.6 * abs(face[ACROSS]))[:1]
            row = {name: values[index] for name, values in found.items() for index in near}
            rows.append({"image": photo.name, "source": photo.source, **row})
    return pd.DataFrame(rows), pd.Series(false_faces, dtype=float)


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
    errors = (pupils - edges[["left", "right"]].to_numpy()) / edges[["size"]].to_numpy().real
    errors[:, 1] = -errors[:, 1].conj()
    errors = errors[np.isfinite(errors)] * 1000
    bias = complex(np.median(errors.real), np.median(errors.imag))
    spread = [np.abs(part(errors - bias)).mean() for part in (np.real, np.imag)]
    return f"{len(errors)} eyes, inward {bias.real:.1f} ± {spread[0]:.1f}, down {bias.imag:.1f} ± {spread[1]:.1f}"


def main() -> None:
    parser = arguments(__doc__, data=True)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    args = parser.parse_args()

    method = Default(args.weights)
    everything = load_photos(args.work)
    photos = [photo for photo in everything if is_validation(photo.name)]
    faces, false_faces = measure(method, photos)
    print("found", faces["score"].notna().groupby(faces["source"]).mean().round(4).to_dict())
    print(f"false faces per 100 face-free photos: {100 * false_faces.mean():.2f}")

    crops = faces[faces["source"] == "fairface"].drop_duplicates("image").set_index("image")
    decided = pd.DataFrame(decide({name: crops[name].to_numpy() for name in crops}, method.defaults), crops.index)
    people = pd.read_csv(args.data / "fairface/images/fairface_label_train.csv", index_col="file")
    race = people["race"].rename(lambda file: f"fairface/images/{Path(file).name}").reindex(crops.index)
    print("found", crops["score"].notna().groupby(race).mean().round(3).to_dict())
    labels = agreed_labels().reindex(crops.index)
    for column in ("eyes", "gaze"):
        print(pd.crosstab(labels[column], decided[column].fillna("none")))
        hits = (labels[column] == decided[column])[labels[column].notna()]
        print(f"{column} {hits.mean():.3f}", hits.groupby(race).mean().round(3).to_dict())

    for state in ("closed", "hidden"):
        scores = crops[f"{state}_score"]
        above = {limit: (scores > limit).groupby(labels["eyes"]).mean() for limit in (0.1, 0.2, 0.3, 0.4, 0.5)}
        print(f"share with a {state}_score above", pd.DataFrame(above).round(3), sep="\n")
    ahead = measure(method, [photo for photo in everything if photo.source == "congress"])[0]
    print(f"98% of direct gazes lie within {np.hypot(ahead['offset_right'], ahead['offset_up']).quantile(0.98):.3f}")

    portraits = [photo for photo in photos if photo.source == "fairface"]
    edges = iris_centers(portraits, load_teacher_points(args.work))
    print("pupils against the iris edge, in thousandths of the eye distance")
    print("  MediaPipe's mean:", pupil_errors(edges[["teacher_left", "teacher_right"]].to_numpy(), edges))
    for scale in (1.0, 0.6, 0.3):
        seen = measure(method, portraits, scale)[0].drop_duplicates("image").set_index("image").reindex(edges.index)
        print(f"  at {scale:.0%} of the size:", pupil_errors(both_eyes(seen, "pupil"), edges))


if __name__ == "__main__":
    main()
