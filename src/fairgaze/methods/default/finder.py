"""Finds faces at any roll: the scan proposes, the check aligns, and the head net confirms and gives the pose.

The check and the head net know covered faces too, and so take more things for faces. A doubtful face therefore needs
one of two witnesses: a second check that knows only bare faces, or the eye net seeing clear eyes.
"""

from pathlib import Path

import numpy as np

from fairgaze.methods.default.check import Check, distinct, middles_of
from fairgaze.methods.default.crops import FACE_WINDOW, HEAD_WINDOW, cut_each
from fairgaze.methods.default.scan import Scan
from fairgaze.methods.network import load_network, run_in_batches

# Of the mean of the check's and the head net's logits. Clear eyes lower the least logit by EYES_WORTH.
MIN_LOGIT, EYES_WORTH, SURE_LOGIT = 5.0, 5.0, 7.0
MIN_BARE_LOGIT, BARE_SHARE = 0.5, 0.5  # of the second check's logit mixed with that mean, and its share in the mix
TURNED_HANDICAP = 2.3  # most faces are upright, and three more searches are three more chances of a false one
UPRIGHT_LEAD = 2.0  # where both claim one place: eyes alone look much the same upside down
# The picture is searched turned if the scan's logit of a turned face is above these, without and with a likely face.
SUSPECT_TURNED, CLEARLY_TURNED = -2.5, 3.5
LIKELY_MERIT = 1.0


def merits(faces: np.ndarray, eye_confidence: np.ndarray | float) -> np.ndarray:
    """A logit by the better witness, above 0 for a face."""
    return np.maximum(faces["bare_logit"] - MIN_BARE_LOGIT, faces["logit"] - MIN_LOGIT + EYES_WORTH * eye_confidence)


class Finder:
    """Gives `check.FACE` records of whatever is a face if its eyes turn out clear."""

    def __init__(self, weights: Path) -> None:
        self._scan, self._check = Scan(weights / "scan.onnx"), Check(weights / "check.onnx")
        self._head, self._bare = load_network(weights / "head.onnx"), load_network(weights / "bare.onnx")

    def search(self, levels: list[np.ndarray]) -> np.ndarray:
        proposals = self._scan.propose(levels)
        upright = self._with_heads(levels, self._check.sift(levels, proposals))
        hint = proposals.turned_logit
        if hint < SUSPECT_TURNED or (hint < CLEARLY_TURNED and (merits(upright, 0) > LIKELY_MERIT).any()):
            return upright
        looks = [self._check.sift(levels, self._scan.propose(levels, quarters)) for quarters in (1, 2, 3)]
        turned = self._with_heads(levels, np.concatenate(looks))
        turned["logit"] -= TURNED_HANDICAP
        turned["bare_logit"] -= TURNED_HANDICAP
        faces = np.concatenate([upright, turned])
        hopes, is_upright = merits(faces, 1), np.arange(len(faces)) < len(upright)
        return faces.take(distinct(faces, hopes + UPRIGHT_LEAD * is_upright))

    def confirm(self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray) -> np.ndarray:
        """The faces that are still near these places."""
        return self._with_heads(levels, self._check.confirm(levels, middles, acrosses))

    def read_heads(self, levels: list[np.ndarray], middles: np.ndarray, acrosses: np.ndarray) -> list[np.ndarray]:
        """The head net's logits and angles."""
        crops = cut_each(levels, HEAD_WINDOW, middles, acrosses)
        return run_in_batches(self._head, ["logit", "angles"], {"crops": crops})

    def _with_heads(self, levels: list[np.ndarray], faces: np.ndarray) -> np.ndarray:
        middles = middles_of(faces)
        logits, faces["head_angles"] = self.read_heads(levels, middles, faces["across"])
        faces["logit"] = faces["bare_logit"] = logits = (faces["logit"] + logits) * 0.5
        doubtful = logits < SURE_LOGIT
        if not doubtful.any():
            return faces
        crops = cut_each(levels, FACE_WINDOW, middles[doubtful], faces["across"][doubtful])
        (bare,) = run_in_batches(self._bare, ["logit"], {"crops": crops})
        faces["bare_logit"][doubtful] += BARE_SHARE * (bare - logits[doubtful])
        return faces.compress(merits(faces, 1) > 0)
