"""The second step: a closer look at each proposal throws out most false ones, and finds the eyes, size and roll."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairgaze.methods.default.crops import FACE_WINDOW, cut_each
from fairgaze.methods.default.scan import Proposal
from fairgaze.methods.network import load_network, run_in_batches


class Candidate(NamedTuple):
    logit: float
    across: complex
    left_eye: complex
    right_eye: complex
    box_center: complex
    box_size: complex  # width + i·height, of the levelled face
    correction: float  # how far off the crop's size and roll were

    @property
    def middle(self) -> complex:
        return (self.left_eye + self.right_eye) * 0.5

    @property
    def uprightness(self) -> float:
        """The cosine of the roll."""
        return self.across.real / abs(self.across)

    @property
    def box_xywh(self) -> tuple[float, float, float, float]:
        size, is_on_its_side = self.box_size, abs(self.across.imag) > abs(self.across.real)
        width, height = (size.imag, size.real) if is_on_its_side else (size.real, size.imag)
        return self.box_center.real - width / 2, self.box_center.imag - height / 2, width, height

    @property
    def eye_box_xywh(self) -> tuple[float, float, float, float]:
        apart, margin = self.right_eye - self.left_eye, 0.7 * abs(self.across)
        width, height = abs(apart.real) + margin, abs(apart.imag) + margin
        return self.middle.real - width / 2, self.middle.imag - height / 2, width, height


class Check:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)

    def look(self, levels: list[np.ndarray], places: list[Proposal] | list[Candidate]) -> list[Candidate]:
        crops = cut_each(FACE_WINDOW, [(levels, place.middle, place.across) for place in places])
        outputs = run_in_batches(self._network, ["logit", "across", "eyes", "box_center", "box_size"], {"crops": crops})
        logits, pairs = outputs[0].tolist(), (xy.view(np.complex64).tolist() for xy in outputs[1:])
        faces = []
        for place, logit, (turn,), (left, right), (center,), (size,) in zip(places, logits, *pairs, strict=True):
            middle, across = place.middle, place.across
            points = middle + left * across, middle + right * across, middle + center * across
            faces.append(Candidate(logit, turn * across, *points, size * abs(across), abs(turn - 1)))
        return faces
