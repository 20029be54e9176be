"""The finder's second half: a closer look at each proposal confirms it and finds its eyes, size and roll."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.methods.default.crops import FACE_WINDOW, cut
from fairgaze.methods.network import load_network

# A face is a row of complex numbers.
ACROSS, LEFT_EYE, RIGHT_EYE, BOX_CENTER, BOX_SIZE = range(5)

HOPELESS_LOGIT, MIN_LOGIT, SURE_LOGIT, CERTAIN_LOGIT = -1.0, 1.0, 5.0, 10.0
MAX_CORRECTION = 0.25  # of size and roll; a face that was seen further off than this is looked at again
MAX_OVERLAP = 0.3
CLEAR_PROPOSAL_LOGIT, MAX_CLEAR = 2.5, 200
ECHO_REACH = 1.3  # in face sizes
BATCH = 64


class Check:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def sift(
        self, levels: list[np.ndarray], middles: np.ndarray, sizes: np.ndarray, logits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`confirm` for a scan's proposals. A clear face raises weaker ones on itself, looked at only if in doubt."""
        clear = np.flatnonzero(logits > CLEAR_PROPOSAL_LOGIT)[:MAX_CLEAR, None]
        near = np.abs(middles - middles[clear]) < ECHO_REACH * sizes[clear]
        own = ~(near & (sizes < 2 * sizes[clear]) & (logits < logits[clear])).any(0)
        faces, seen = np.empty((len(own), BOX_SIZE + 1), complex), np.empty(len(own))
        faces[own], seen[own] = self._look(levels, middles[own], sizes[own])
        found = self._settle(levels, faces[own], seen[own], sizes[own])
        if np.count_nonzero(found[1] > CERTAIN_LOGIT) >= np.count_nonzero(own[clear]) or own.all():
            return found
        faces[~own], seen[~own] = self._look(levels, middles[~own], sizes[~own])
        return self._settle(levels, faces, seen, sizes)

    def confirm(
        self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct faces among the proposals, and the logit of each."""
        return self._settle(levels, *self._look(levels, middles, acrosses), acrosses)

    def _settle(
        self, levels: list[np.ndarray], faces: np.ndarray, logits: np.ndarray, acrosses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of first looks taken with `acrosses`, keep the distinct faces, and look at the doubtful ones again."""
        kept = _distinct(faces, logits, HOPELESS_LOGIT)
        faces, logits = faces[kept], logits[kept]
        doubtful = (logits < SURE_LOGIT) | (np.abs(faces[:, ACROSS] / acrosses[kept] - 1) > MAX_CORRECTION)
        if doubtful.any():
            again = faces[doubtful]
            middles = (again[:, LEFT_EYE] + again[:, RIGHT_EYE]) / 2
            faces[doubtful], logits[doubtful] = self._look(levels, middles, again[:, ACROSS])
            kept = _distinct(faces, logits, MIN_LOGIT)
            faces, logits = faces[kept], logits[kept]
        return faces, logits

    def _look(
        self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        crops = np.empty((len(middles), 1, FACE_WINDOW.height, FACE_WINDOW.width), np.uint8)
        for crop, middle, across in zip(crops, middles.tolist(), acrosses.tolist(), strict=True):
            cut(levels, FACE_WINDOW, middle, across, crop[0], flip=False)
        out = np.empty((len(crops), 11))
        for start in range(0, len(crops), BATCH):
            out[start : start + BATCH] = self._network.run(None, {"input": crops[start : start + BATCH]})[0]
        seen = out[:, 1:].view(complex)
        faces = seen * acrosses[:, None]
        faces[:, LEFT_EYE:BOX_SIZE] += middles[:, None]
        faces[:, BOX_SIZE] = seen[:, BOX_SIZE] * np.abs(acrosses)
        return faces, out[:, 0]


def boxes_xywh(faces: np.ndarray) -> np.ndarray:
    boxes = faces[:, BOX_CENTER:].copy()
    boxes[:, 0] -= boxes[:, 1] * 0.5
    return boxes.view(float)


def _distinct(faces: np.ndarray, logits: np.ndarray, least: float) -> np.ndarray:
    """Of the faces above a logit, those that no likelier one overlaps."""
    return np.array(cv2.dnn.NMSBoxes(boxes_xywh(faces).tolist(), (logits - least).tolist(), 0, MAX_OVERLAP), int)
