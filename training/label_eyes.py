"""Label the eyes of training portraits with the installed MediaPipe, on each picture and its mirror image.

Run it once with each MediaPipe release: their models differ, and the mean of both is finer than either.
"""

from collections.abc import Callable
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np

from training.arguments import arguments
from training.pictures import padded, read

# Viewer's left eye, then right. Outer corner, two on the upper lid, inner corner, two on the lower lid, iris centre,
# and four points on the iris edge.
EYE_POINTS = np.array(
    [[33, 160, 158, 133, 153, 144, 468, 469, 470, 471, 472], [263, 387, 385, 362, 380, 373, 473, 476, 475, 474, 477]]
)
MARGIN = 56  # FairFace's crops are too tight for MediaPipe's face detector
SHARD = 2000

Teacher = Callable[[np.ndarray], list | None]


def face_mesh() -> Teacher:
    mesh = mp.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True, min_detection_confidence=0.3)

    def landmarks(rgb: np.ndarray) -> list | None:
        found = mesh.process(rgb).multi_face_landmarks
        return found[0].landmark if found else None

    return landmarks


def face_landmarker(models: Path) -> Teacher:
    from fairgaze.methods.mediapipe import new_landmarker  # 0.10.21's environment has no fairgaze

    landmarker = new_landmarker((models / "face_landmarker.task").read_bytes())

    def landmarks(rgb: np.ndarray) -> list | None:
        found = landmarker.detect(mp.Image(mp.ImageFormat.SRGB, rgb)).face_landmarks
        return found[0] if found else None

    return landmarks


def both_views(teacher: Teacher, path: Path) -> np.ndarray:
    """Points as (view, eye, point, xyz) in the picture's pixels; NaN where the teacher saw no face."""
    rgb = padded(read(path, cv2.IMREAD_COLOR_RGB), MARGIN)
    height, width = rgb.shape[:2]
    views = np.full((2, *EYE_POINTS.shape, 3), np.nan, np.float32)
    for mirrored in (0, 1):
        marks = teacher(cv2.flip(rgb, 1) if mirrored else rgb)
        if marks is None:
            break
        points = np.array([[(marks[i].x, marks[i].y, marks[i].z) for i in eye] for eye in EYE_POINTS])
        if mirrored:
            points = points[::-1] * (-1, 1, 1) + (1, 0, 0)
        views[mirrored] = points * (width, height, width) - (MARGIN + 0.5, MARGIN + 0.5, 0)
    return views


def main() -> None:
    args = arguments(__doc__, data=True, models=True).parse_args()

    is_mesh = hasattr(mp, "solutions")
    teacher = face_mesh() if is_mesh else face_landmarker(args.models)
    out = args.work / "eye_labels" / ("mesh" if is_mesh else "landmarker")
    out.mkdir(parents=True, exist_ok=True)
    paths = [path for name in ("fairface", "congress") for path in sorted((args.data / name / "images").glob("*.jpg"))]
    for start in range(0, len(paths), SHARD):
        target, shard = out / f"{start:06}.npz", paths[start : start + SHARD]
        if not target.exists():
            names = [path.relative_to(args.data).as_posix() for path in shard]
            np.savez(target, names=names, points=[both_views(teacher, path) for path in shard])
            print(target, flush=True)


if __name__ == "__main__":
    main()
