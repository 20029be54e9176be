"""The eye net: pupils, corners and lids, each eye's state, and the gaze, for all faces at once."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairgaze.methods.default.crops import EYE_WINDOW, cut
from fairgaze.methods.network import load_network, run_in_batches


class Eyes(NamedTuple):
    """Named as the network's outputs are."""

    points: np.ndarray  # (face, eye, 7): from the outer corner over the upper lid and back, then the pupil
    confidence: np.ndarray  # (face, eye)
    closed: np.ndarray  # (face, eye)
    hidden: np.ndarray  # (face, eye)
    offset: np.ndarray  # (face, 2): of the eyes in the head, right and up in eye widths
    gaze_angles: np.ndarray  # (face, 2): yaw and pitch in degrees, in the frame of the levelled face

    @property
    def centers(self) -> np.ndarray:
        return (self.points[..., 0] + self.points[..., 3]) * 0.5


class EyeReader:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def read(
        self, levels: list[np.ndarray], centers: np.ndarray, acrosses: np.ndarray, head_angles: np.ndarray
    ) -> Eyes:
        crops = np.empty((len(centers), 2, EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
        for pair, (left, right), across in zip(crops, centers.tolist(), acrosses.tolist(), strict=True):
            cut(levels, EYE_WINDOW, left, across, pair[0], flip=False)
            cut(levels, EYE_WINDOW, right, across, pair[1], flip=True)
        points, *rest = run_in_batches(self._network, list(Eyes._fields), {"crops": crops, "head_angles": head_angles})
        return Eyes(points.view(np.complex64)[..., 0] * acrosses[:, None, None] + centers[..., None], *rest)
