"""The finder's second step: a closer look at each proposal confirms it and finds its eyes, size and roll."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.methods.default.crops import FACE_WINDOW, cut_each
from fairgaze.methods.default.scan import Proposals
from fairgaze.methods.network import load_network, run_in_batches

FACE = np.dtype(
    [
        ("across", complex),
        ("eyes", complex, 2),
        ("box_center", complex),
        ("box_size", complex),  # width + i·height, of the levelled face
        ("logit", float),
        ("bare_logit", float),  # the finder fills in this and the next
        ("head_angles", np.float32, 2),  # yaw and pitch in degrees, of the levelled face
    ]
)

HOPELESS_LOGIT, MIN_LOGIT, SURE_LOGIT, CERTAIN_LOGIT = -1.5, -1.0, 4.0, 6.0
MAX_CORRECTION = 0.25  # of size and roll; a face that was seen further off than this is looked at again
MAX_OVERLAP = 0.3
CLEAR_PROPOSAL_LOGIT, MAX_CLEAR = 2.5, 200
ECHO_REACH = 1.3  # in face sizes


class Check:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def sift(self, levels: list[np.ndarray], proposals: Proposals) -> np.ndarray:
        """`confirm` for a scan's proposals. A clear face raises weaker ones on itself, looked at only if in doubt."""
        middles, acrosses, logits, _ = proposals
        sizes = np.abs(acrosses)
        clear = np.flatnonzero(logits > CLEAR_PROPOSAL_LOGIT)[:MAX_CLEAR, None]
        near = np.abs(middles - middles[clear]) < ECHO_REACH * sizes[clear]
        own = ~(near & (sizes < 2 * sizes[clear]) & (logits < logits[clear])).any(0)
        seen = self._look(levels, middles[own], acrosses[own])
        found = self._settle(levels, seen, acrosses[own])
        if np.count_nonzero(found["logit"] > CERTAIN_LOGIT) >= np.count_nonzero(own[clear]) or own.all():
            return found
        seen = np.concatenate([seen, self._look(levels, middles[~own], acrosses[~own])])
        return self._settle(levels, seen, np.concatenate([acrosses[own], acrosses[~own]]))

    def confirm(self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray) -> np.ndarray:
        """The distinct faces among the proposals, as FACE records."""
        return self._settle(levels, self._look(levels, middles, acrosses), acrosses)

    def _settle(self, levels: list[np.ndarray], faces: np.ndarray, acrosses: np.ndarray) -> np.ndarray:
        """Of first looks taken with `acrosses`, keep the distinct faces, and look at the doubtful ones again."""
        kept = distinct(faces, faces["logit"] - HOPELESS_LOGIT)
        faces = faces.take(kept)
        doubtful = (faces["logit"] < SURE_LOGIT) | (np.abs(faces["across"] / acrosses[kept] - 1) > MAX_CORRECTION)
        if not doubtful.any():
            return faces
        again = faces[doubtful]
        faces[doubtful] = self._look(levels, middles_of(again), again["across"])
        return faces.take(distinct(faces, faces["logit"] - MIN_LOGIT))

    def _look(self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray) -> np.ndarray:
        crops = cut_each(levels, FACE_WINDOW, middles, acrosses)
        outputs = ["logit", "across", "eyes", "box_center", "box_size"]
        logits, *pairs = run_in_batches(self._network, outputs, {"crops": crops})
        across, eyes, box_center, box_size = (xy.view(np.complex64) for xy in pairs)
        faces = np.empty(len(crops), FACE)
        faces["logit"], faces["across"] = logits, across[:, 0] * acrosses
        faces["eyes"] = eyes * acrosses[:, None] + middles[:, None]
        faces["box_center"] = box_center[:, 0] * acrosses + middles
        faces["box_size"] = box_size[:, 0] * np.abs(acrosses)
        return faces


def middles_of(faces: np.ndarray) -> np.ndarray:
    eyes = faces["eyes"]
    return (eyes[:, 0] + eyes[:, 1]) * 0.5


def boxes_xywh(faces: np.ndarray) -> list[tuple[float, float, float, float]]:
    boxes = []
    for across, center, size in zip(
        *(faces[name].tolist() for name in ("across", "box_center", "box_size")), strict=True
    ):
        is_on_its_side = abs(across.imag) > abs(across.real)
        width, height = (size.imag, size.real) if is_on_its_side else (size.real, size.imag)
        boxes.append((center.real - width / 2, center.imag - height / 2, width, height))
    return boxes


def distinct(faces: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """The positions of the faces with a merit above 0 that no better one overlaps."""
    return np.array(cv2.dnn.NMSBoxes(boxes_xywh(faces), merits.tolist(), 0, MAX_OVERLAP), int)
