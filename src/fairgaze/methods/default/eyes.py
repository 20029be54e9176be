"""The eye net: pupils, corners and lids, eye state and the gaze offset, for all faces at once."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairgaze.methods.default.crops import EYE_WINDOW, cut
from fairgaze.methods.network import load_network

BATCH = 32


class Eyes(NamedTuple):
    points: np.ndarray  # (face, eye, 7): from the outer corner over the upper lid and back, then the pupil
    confidences: np.ndarray  # (face, eye)
    closed_score: np.ndarray
    hidden_score: np.ndarray
    offset: np.ndarray  # (face, 2): eye widths right and up


class EyeReader:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def read(self, levels: list[np.ndarray], centers: np.ndarray, acrosses: np.ndarray) -> Eyes:
        count = len(centers)
        crops = np.empty((count, 2, EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
        for pair, (left, right), across in zip(crops, centers.tolist(), acrosses.tolist(), strict=True):
            cut(levels, EYE_WINDOW, left, across, pair[0], flip=False)
            cut(levels, EYE_WINDOW, right, across, pair[1], flip=True)
        points, confidences, judgements = np.empty((count, 2, 7, 2)), np.empty((count, 2)), np.empty((count, 4))
        for start in range(0, count, BATCH):
            part = slice(start, start + BATCH)
            points[part], confidences[part], judgements[part] = self._network.run(None, {"input": crops[part]})
        in_picture = points.view(complex)[..., 0] * acrosses[:, None, None] + centers[..., None]
        return Eyes(in_picture, confidences, judgements[:, 0], judgements[:, 1], judgements[:, 2:])
