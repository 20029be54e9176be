"""Label the faces in the training pictures with YuNet and RetinaFace.

A face that both see is a positive; one that only one of them suspects is neither a face nor background.
"""

import pickle
from pathlib import Path

import cv2
import numpy as np

from fairgaze.io.output import atomic
from fairgaze.methods.papers.retinaface import RetinaFace
from training.arguments import arguments
from training.pictures import padded, read

SETS = ("fairface", "open-images", "congress", "clothing")
SUSPECTED = 0.3


class Teachers:
    """Gives rows of box x, y, width, height; left eye x, y; right eye x, y; mouth x, y; 1 if sure, else 0."""

    def __init__(self, models: Path) -> None:
        self.yunet = cv2.FaceDetectorYN.create(str(models / "yunet.onnx"), "", (320, 320), SUSPECTED, 0.3)
        self.retina = RetinaFace(models / "retinaface.onnx")

    def by_yunet(self, bgr: np.ndarray, scale: float, margin: int = 0) -> np.ndarray:
        small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        small = padded(small, margin)
        self.yunet.setInputSize(small.shape[1::-1])
        found = self.yunet.detect(small)[1]
        found = np.zeros((0, 15), np.float32) if found is None else found
        rows = np.column_stack([found[:, :8], (found[:, 10:12] + found[:, 12:14]) / 2, found[:, 14]])
        rows[:, [0, 1, 4, 5, 6, 7, 8, 9]] -= margin
        rows[:, :10] /= scale
        rows[:, [0, 1, 4, 5, 6, 7, 8, 9]] -= 0.5
        return rows

    def crop(self, bgr: np.ndarray) -> np.ndarray:
        """A FairFace crop is known to hold a face in its middle, so one teacher is enough."""
        rows = self.by_yunet(bgr, 3 / 7, margin=16)
        from_middle = np.hypot(*(rows[:, :2] + rows[:, 2:4] / 2 - 112).T)
        rows[:, 10] = (from_middle < 50) & (rows[:, 3] > 120) & (rows[:, 10] > 0.5)
        return rows

    def scene(self, bgr: np.ndarray) -> np.ndarray:
        rows = self.by_yunet(bgr, min(1, 800 / max(bgr.shape)))
        if not len(rows):
            return rows
        other = self.retina.find(np.ascontiguousarray(bgr[..., ::-1]), SUSPECTED)
        mouths = other.points_xy[:, 3:].mean(1)
        others = np.column_stack([other.boxes_xywh, other.points_xy[:, :2].reshape(-1, 4), mouths, other.scores])
        for row in rows:
            apart = np.hypot(*(others[:, :2] + others[:, 2:4] / 2 - row[:2] - row[2:4] / 2).T)
            if len(others) and apart.min() < 0.3 * row[3]:
                twin, others = others[apart.argmin()], np.delete(others, apart.argmin(), 0)
                row[:10], row[10] = (row[:10] + twin[:10]) / 2, row[10] > 0.7 and twin[10] > 0.8
            else:
                row[10] = row[10] > 0.9
        others[:, 10] = 0
        return np.vstack([rows, others])


def main() -> None:
    args = arguments(__doc__, data=True, models=True).parse_args()

    teachers = Teachers(args.models)
    for name in SETS:
        target = args.work / "face_labels" / f"{name}.pickle"
        if not target.exists():
            label = teachers.crop if name == "fairface" else teachers.scene
            paths = sorted((args.data / name / "images").glob("*.jpg"))
            labels = {path.relative_to(args.data).as_posix(): label(read(path)) for path in paths}
            with atomic(target) as scratch:
                scratch.write_bytes(pickle.dumps(labels))
            print(name, int(sum(rows[:, 10].sum() for rows in labels.values())), "faces", flush=True)


if __name__ == "__main__":
    main()
