"""Draw numbered sheets of FairFace training eyes, for a vision model to label with eye state and gaze.

Shut, narrow, averted and covered eyes are rare, so they are drawn more often than at random.
"""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from training.arguments import arguments
from training.eye_labels import GRIDS, load_eye_labels
from training.pack import ACROSS, MIDDLE, SURE, is_validation, load_photos
from training.pictures import read
from training.teacher_points import TeacherPoints, load_teacher_points

WIDTH, HEIGHT, EYE_DISTANCE = 300, 150, 140


def strip(path: Path, middle: complex, across: complex) -> np.ndarray:
    step = across / EYE_DISTANCE
    corner = middle - step * complex(WIDTH / 2, HEIGHT * 0.42)
    to_source = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    tile = cv2.warpAffine(read(path), to_source, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return cv2.convertScaleAbs(tile, alpha=min(3.0, 235 / max(1, np.percentile(tile, 98))))


def write_sheets(tiles: list[np.ndarray], names: list[str], out: Path) -> None:
    columns, rows = GRIDS[out.name]
    width, height = WIDTH * 5 // columns, HEIGHT * 5 // columns
    out.mkdir(parents=True, exist_ok=True)
    for sheet, start in enumerate(range(0, len(tiles), columns * rows)):
        page = np.full((rows * (height + 8), columns * (width + 8), 3), 255, np.uint8)
        for number, tile in enumerate(tiles[start : start + columns * rows]):
            top, left = number // columns * (height + 8), number % columns * (width + 8)
            page[top : top + height, left : left + width] = cv2.resize(
                tile, (width, height), interpolation=cv2.INTER_CUBIC
            )
            page[top + height - 26 : top + height, left : left + 38] = 255
            cv2.putText(
                page, str(number + 1), (left + 3, top + height - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2
            )
        cv2.imwrite(str(out / f"{sheet:03}.jpg"), page, [cv2.IMWRITE_JPEG_QUALITY, 92])
    (out / "names.txt").write_text("\n".join(names))


def rarest(pool: np.ndarray, rankings: list[tuple[np.ndarray, int]]) -> list[int]:
    """For each pair of a rarity for the pool and a count, that many more faces."""
    chosen: list[int] = []
    for rarity, count in rankings:
        ranked = pool[np.argsort(-rarity)]
        chosen += ranked[~np.isin(ranked, chosen)][:count].tolist()
    return chosen


def first_pass(faces: TeacherPoints, tile_of: Callable[[str], np.ndarray], rng: np.random.Generator) -> list[int]:
    def darkness(face: int) -> float:
        grey = tile_of(faces.names[face]).mean(2)
        return grey[130:, 60:240].mean() / (1 + np.percentile(grey[50:95, np.r_[50:110, 190:250]], 70))

    pool = np.flatnonzero(np.char.startswith(faces.names, "fairface") & (np.abs(faces.yaw) < 22))
    offsets = faces.offset[pool]
    rankings = [(-faces.eye_aspect[pool], 1800), (np.array([darkness(face) for face in pool.tolist()]), 600)]
    rankings += [(np.abs(offsets.real), 1200), (offsets.imag, 400), (-offsets.imag, 300), (rng.random(len(pool)), 1700)]
    return rarest(pool, rankings)


def mirrored_pass(faces: TeacherPoints, work: Path) -> list[int]:
    """The validation faces and all that were no plain case again, and new ones that a trained net finds hard."""
    first = load_eye_labels().query("`pass` == 'first'")
    again = first["image"][~first["code"].isin(["C", "H"]) | first["image"].map(is_validation)]
    judged = np.load(work / "refined.npz")
    row_of = {name: row for row, name in enumerate(judged["names"])}
    unseen = set(row_of) - set(first["image"])
    pool = np.flatnonzero(
        [name in unseen and name.startswith("fairface") for name in faces.names] & (abs(faces.yaw) < 45)
    )
    closed, hidden, offset = (
        judged[key][[row_of[name] for name in faces.names[pool]]] for key in ("closed", "hidden", "offset")
    )
    hard = rarest(pool, [(closed, 400), (hidden, 400), (-offset.imag, 250), (offset.imag, 150)])
    return np.flatnonzero(np.isin(faces.names, again.tolist())).tolist() + hard


def enlarged_pass(faces: TeacherPoints) -> list[int]:
    """The faces on the edge between open, closed and hidden, and new ones that are hard to make out."""
    answers = load_eye_labels().query("`pass` in ('first', 'mirrored')")
    again = answers["image"][answers["code"].isin(["X", "?", "B", "BL", "BR"])]
    new = ~np.isin(faces.names, answers["image"].tolist()) & np.char.startswith(faces.names, "fairface")
    pool = np.flatnonzero(new & (np.abs(faces.yaw) < 30))
    hard = rarest(pool, [(faces.disagreement[pool], 500), (-faces.eye_aspect[pool], 200)])
    return np.flatnonzero(np.isin(faces.names, again.tolist())).tolist() + hard


def turned_pass(faces: TeacherPoints, work: Path, rng: np.random.Generator) -> dict[str, tuple[complex, complex]]:
    """Turned heads that a trained net calls closed or hidden, some that it doesn't, and slight glances from the front.

    MediaPipe loses its way in profile, so these are aligned by the face finder's teachers.
    """
    judged, labelled = np.load(work / "refined.npz"), set(load_eye_labels().query("`pass` != 'turned'")["image"])
    names, offsets = judged["names"], judged["offset"]
    new = np.array([name.startswith("fairface") and name not in labelled for name in names])
    frontal = np.isin(names, faces.names[np.abs(faces.yaw) < 22])
    turned, ahead = np.flatnonzero(new & ~frontal), np.flatnonzero(new & frontal)
    unseen = (judged["closed"] + judged["hidden"])[turned]
    chosen = rarest(turned, [(unseen, 2000), (rng.random(len(turned)), 500)]) + rarest(
        ahead, [(abs(offsets[ahead]), 2000)]
    )
    sure = {photo.name: photo.faces[photo.faces[:, SURE].real > 0] for photo in load_photos(work)}
    return {name: tuple(sure[name][0, [MIDDLE, ACROSS]]) for name in names[chosen]}


def main() -> None:
    parser = arguments(__doc__, data=True)
    parser.add_argument("which", choices=GRIDS)
    args = parser.parse_args()

    faces, rng = load_teacher_points(args.work), np.random.default_rng(0)
    places = dict(zip(faces.names, zip(faces.centers.mean(1), faces.across, strict=True), strict=True))

    def tile_of(name: str) -> np.ndarray:
        tile = strip(args.data / name, *places[name])
        return tile[:, ::-1] if args.which == "mirrored" else tile

    if args.which == "turned":
        places = turned_pass(faces, args.work, rng)
        names = list(places)
    else:
        passes = {
            "first": lambda: first_pass(faces, tile_of, rng),
            "mirrored": lambda: mirrored_pass(faces, args.work),
            "enlarged": lambda: enlarged_pass(faces),
        }
        names = faces.names[passes[args.which]()].tolist()
    rng.shuffle(names)
    write_sheets([tile_of(name) for name in names], names, args.work / "sheets" / args.which)


if __name__ == "__main__":
    main()
