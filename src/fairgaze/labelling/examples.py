"""A picture of each answer, for the page's buttons: eyes drawn on a built-in average face, which is nobody's."""

import math
from functools import cache

import cv2
import numpy as np

from fairgaze.core.schema import GAZES
from fairgaze.io.pictures import read_picture
from fairgaze.labelling.views import encoded
from fairgaze.probes.portraits import built_in_sources
from fairgaze.probes.render import Glasses, Looks, render
from fairgaze.scoring.sampled import CANT_TELL, NOT_A_FACE

_FACE = "female-latino-hispanic-20.jpg"
_SIDEWAYS, _UP = 32, 32  # degrees
_STRIP = np.s_[132:204, 102:282]


@cache
def example(name: str) -> bytes:
    """A JPEG for one of `answers.LOOKS`."""
    source = next(source for source in built_in_sources() if source.path.endswith(_FACE))
    assert source.outlines is not None
    picture, rng = read_picture(source.path), np.random.default_rng(0)
    if name == NOT_A_FACE:
        leaves = cv2.resize(rng.random((6, 15)), (180, 72), interpolation=cv2.INTER_CUBIC).clip(0, 1)
        return encoded((leaves[..., None] * (90, 110, 70) + (50, 80, 50)).astype(np.uint8))
    angle = math.radians(45 * (GAZES.index(name) - 1)) if name in GAZES[1:] else None
    looks = Looks(
        yaw=0 if angle is None else _SIDEWAYS * math.cos(angle),
        pitch=0 if angle is None else _UP * math.sin(angle),
        opening=0 if name == "closed" else 1.2,
        lid_follow=1.1,
        glasses=Glasses(tint=0.97) if name == "hidden" else None,
        softness=source.softness,
    )
    drawn = render(picture, source.outlines, looks, rng).picture
    return encoded((cv2.GaussianBlur(drawn, (0, 0), 11) if name == CANT_TELL else drawn)[_STRIP])
