"""The last step: the reader confirms each face, and measures its head, its eyes and its gaze."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairgaze.methods.default.crops import EYE_WINDOW, HEAD_WINDOW, cut, cut_each
from fairgaze.methods.network import load_network, run_in_batches


class Aligned(NamedTuple):
    """A face to be read, in a picture with these levels."""

    levels: list[np.ndarray]
    across: complex
    left_eye: complex
    right_eye: complex


class Readings(NamedTuple):
    """Named as the network's outputs are."""

    points: np.ndarray  # (face, eye, 7): from the outer corner over the upper lid and back, then the pupil
    logit: np.ndarray  # that it is a face
    confidence: np.ndarray  # (face, eye)
    closed: np.ndarray  # (face, eye)
    hidden: np.ndarray  # (face, eye)
    offset: np.ndarray  # (face, 2): of the eyes in the head, right and up in eye widths
    head_angles: np.ndarray  # (face, 2): yaw and pitch in degrees, in the frame of the levelled face
    gaze_angles: np.ndarray  # the same

    @property
    def centers(self) -> np.ndarray:
        return (self.points[..., 0] + self.points[..., 3]) * 0.5


class Reader:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def read(self, faces: list[Aligned]) -> Readings:
        eye_crops = np.empty((len(faces), 2, EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
        for index, (levels, across, left_eye, right_eye) in enumerate(faces):
            cut(levels, EYE_WINDOW, left_eye, across, eye_crops[index, 0], flip=False)
            cut(levels, EYE_WINDOW, right_eye, across, eye_crops[index, 1], flip=True)
        middles = [(levels, (left + right) * 0.5, across) for levels, across, left, right in faces]
        head_crops = cut_each(HEAD_WINDOW, middles)
        inputs = {"head_crops": head_crops, "eye_crops": eye_crops}
        points, *rest = run_in_batches(self._network, list(Readings._fields), inputs)
        frames = np.array([face[1:] for face in faces], complex).reshape(-1, 3, 1)
        return Readings(points.view(np.complex64)[..., 0] * frames[:, :1] + frames[:, 1:], *rest)
