"""Compute the built-in probe faces: for each of FairFace's genders, races and adult ages, the mean of many faces.

Each photo is warped to its group's mean shape by MediaPipe's points before the pixels are averaged.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

from fairgaze.methods.mediapipe import OUTLINES
from fairgaze.probes.portraits import BUILT_IN
from training.arguments import arguments
from training.label_eyes import MARGIN, Teacher, face_landmarker
from training.pictures import padded, read
from training.teacher_points import load_teacher_points

AGES = {"20-29": "20-29", "30-39": "30-39", "40-49": "40-49", "50-59": "50+", "60-69": "50+", "more than 70": "50+"}
MOST_FACES, FEWEST_FACES = 48, 20  # with fewer, one person's features could show
SIZE, EYE_DISTANCE, EYE_LEVEL = 384, 96, 168
BACKDROP, HAIR = (150, 152, 156), (52, 42, 38)
MESH_POINTS = 468  # the rest are on the irises


def candidates(data: Path, work: Path) -> pd.DataFrame:
    """Adults who face the camera with open eyes."""
    faces = load_teacher_points(work)
    table = pd.DataFrame({"name": faces.names, "middle": faces.centers.mean(1), "across": faces.across})
    table = table[(np.abs(faces.yaw) < 18) & (faces.eye_aspect > 0.16) & (faces.disagreement < 0.02)]
    labels = pd.read_csv(data / "fairface" / "images" / "fairface_label_train.csv")
    labels["name"] = labels["file"].str.replace("train/", "fairface/images/")
    labels["age"] = labels["age"].map(AGES)
    labels["gender"] = labels["gender"].str.lower()
    return table.merge(labels.dropna(subset="age"), on="name")


def flaw(path: Path, middle: complex, across: complex) -> float:
    """Lower for a well-lit colour photo with no glasses on the bridge of the nose."""
    photo = read(path)
    bridge = cv2.getRectSubPix(photo, (int(0.16 * abs(across)), int(0.5 * abs(across))), (middle.real, middle.imag))
    level = bridge.mean() + 1
    crossing = np.abs(np.diff(bridge.mean(axis=(1, 2)), 2)).max() / level
    return crossing + 0.2 * (level < 50) + 0.2 * (np.ptp(bridge.mean(axis=(0, 1))) < 0.15 * level)


def landmarks(teacher: Teacher, photo: np.ndarray) -> np.ndarray | None:
    framed = padded(photo, MARGIN)
    if (marks := teacher(framed)) is None:
        return None
    height, width = framed.shape[:2]
    return np.array([complex(m.x * width, m.y * height) for m in marks[:MESH_POINTS]]) - (MARGIN + 0.5) * (1 + 1j)


def average(photos: list[np.ndarray], shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean face and its points."""
    eyes = shapes[:, np.array(OUTLINES)[:, [0, 3]]].mean(-1)
    middles, steps = eyes.mean(1, keepdims=True), np.diff(eyes) / EYE_DISTANCE
    anchor = complex(SIZE / 2, EYE_LEVEL)
    mean_shape = ((shapes - middles) / steps).mean(0) + anchor

    frame = np.array(
        [complex(x, y) for x in (-1, SIZE / 2, SIZE) for y in (-1, SIZE)] + [-1 + SIZE / 2 * 1j, SIZE + SIZE / 2 * 1j]
    )
    corners = np.concatenate([mean_shape, frame])
    mesh = Delaunay(np.column_stack([corners.real, corners.imag]))
    pixels = np.mgrid[:SIZE, :SIZE][::-1].reshape(2, -1).T
    triangles = mesh.find_simplex(pixels)
    weights = np.einsum("pij,pj->pi", mesh.transform[triangles, :2], pixels - mesh.transform[triangles, 2])
    weights = np.column_stack([weights, 1 - weights.sum(1)])

    total, coverage = np.zeros((SIZE, SIZE, 3), np.float32), np.zeros((SIZE, SIZE, 1), np.float32)
    for photo, shape, middle, step in zip(photos, shapes, middles, steps, strict=True):
        points = np.concatenate([shape, (frame - anchor) * step + middle])
        source = (points[mesh.simplices[triangles]] * weights).sum(1).reshape(SIZE, SIZE)
        x, y = source.real.astype(np.float32), source.imag.astype(np.float32)
        inside = np.minimum(np.minimum(x, photo.shape[1] - x), np.minimum(y, photo.shape[0] - y))
        weight = np.clip(inside / 12, 0, 1)[..., None]
        total += weight * cv2.remap(photo, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        coverage += weight
    return finish(total, coverage, len(photos)), mean_shape


def finish(total: np.ndarray, coverage: np.ndarray, count: int) -> np.ndarray:
    """Restore the crispness that averaging takes, and fade the tight crop into a backdrop."""
    face = total / np.maximum(coverage, 1e-6)
    solid = np.clip(2.5 * coverage / count - 1, 0, 1)  # where few photos reach, single ones would show
    around = cv2.GaussianBlur(face * solid, (0, 0), 16) / (cv2.GaussianBlur(solid, (0, 0), 16)[..., None] + 1e-6)
    face = around + solid * (face - around)
    face += 0.7 * (face - cv2.GaussianBlur(face, (0, 0), 1.6)) + 0.2 * (face - cv2.GaussianBlur(face, (0, 0), 10))
    y, x = np.mgrid[:SIZE, :SIZE]
    radius = np.hypot((x - SIZE / 2) / 1.32, (y - EYE_LEVEL - 0.28 * EYE_DISTANCE) / 1.72) / EYE_DISTANCE
    hair = np.clip((radius - 0.72) / 0.2, 0, 1) * np.clip((EYE_LEVEL - y) / (0.7 * EYE_DISTANCE), 0, 1)
    face += hair[..., None] * (HAIR - face)
    head = np.clip((1.04 - radius) / 0.1, 0, 1)[..., None]
    return np.rint(np.clip(BACKDROP + head * (face - BACKDROP), 0, 255)).astype(np.uint8)


def main() -> None:
    args = arguments(__doc__, data=True, models=True).parse_args()

    teacher, index = face_landmarker(args.models), []
    BUILT_IN.mkdir(exist_ok=True)
    for (gender, race, age), group in candidates(args.data, args.work).groupby(["gender", "race", "age"]):
        flaws = [flaw(args.data / row["name"], row["middle"], row["across"]) for row in group.to_dict("records")]
        count = int(np.clip(0.6 * len(group), FEWEST_FACES + 4, MOST_FACES))
        names = group["name"].iloc[np.argsort(flaws, kind="stable")[:count]]
        photos = [read(args.data / name, cv2.IMREAD_COLOR_RGB) for name in names]
        found = [(photo, shape) for photo in photos if (shape := landmarks(teacher, photo)) is not None]
        print(gender, race, age, len(found), "of", len(group), flush=True)
        if len(found) < FEWEST_FACES:
            continue
        face, shape = average([photo for photo, _ in found], np.array([shape for _, shape in found]))
        file = f"{gender}-{race}-{str(age)[:2]}.jpg".lower().replace(" ", "-").replace("_", "-")
        cv2.imwrite(str(BUILT_IN / file), face[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_OPTIMIZE, 1])
        outlines = np.stack([shape.real, shape.imag], -1)[OUTLINES].round(2).tolist()
        attributes = {"gender": gender, "race": race, "age": age}
        index.append({"file": file, "attributes": attributes, "faces_averaged": len(found), "outlines": outlines})
    (BUILT_IN / "faces.jsonl").write_text("".join(json.dumps(face) + "\n" for face in index))


if __name__ == "__main__":
    main()
