"""The teachers' angles, merged and corrected. An angle is a complex number of degrees, yaw + i·pitch.

Most people in portraits look at the camera, and so have the gaze 0 at any pose of the head. That shows each teacher's
bias, and gives those people a better label than any teacher could.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.methods.angles import sight_from_pupils

# Intel's gaze follows the head by this share and reads this much too low, in people who look at the camera.
INTEL_HEAD_SHARE, INTEL_PITCH_BIAS = 0.2, -1.5
# The eye net's corners follow its pupils a little, so its offsets read short: against drawn eyes and Intel's gaze.
PUPIL_GAIN = 0.9 + 0.7j
# Real corners and lids go up with the gaze, which hides much of it. The pupils' pitch, and the pitch at the same
# quantile of Intel's. Posed faces show the same.
PUPIL_PITCHES, TRUE_PITCHES = (-60, -25, -13, 0, 10, 40), (-60, -28, -17, 0, 19, 50)
AT_CAMERA_SPREAD, ELSEWHERE_SPREAD = 3 + 4.5j, 22 + 15j  # of the estimates
# The odds that someone looks at the camera: with no named gaze, and how far each vote multiplies them.
AT_CAMERA_ODDS, CENTER_VOTE, OTHER_VOTE = 0.7, 2.5, 0.03
INTEL_POSE_SHARE = 0.65


def load_angles(work: Path) -> pd.DataFrame:
    """By photo: `head`, and an estimate of `gaze`."""
    saved = np.load(work / "angles.npz")
    intel, mediapipe = saved["intel_heads"].mean(1), saved["mediapipe_heads"]
    both, source = np.isfinite(mediapipe), np.char.partition(saved["names"], "/")[:, 0]

    def merged(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Each teacher's zero depends on the framing, so the median portrait of each set is taken as level."""
        ours, theirs = (
            each - pd.Series(each).groupby(source).transform("median").to_numpy() for each in (ours, theirs)
        )
        theirs = theirs * ours[both].std() / theirs[both].std()
        return np.where(both, INTEL_POSE_SHARE * ours + (1 - INTEL_POSE_SHARE) * theirs, ours)

    head = merged(intel.real, mediapipe.real) + 1j * merged(intel.imag, mediapipe.imag)
    by_intel = (saved["intel_gazes"].mean(1) - 1j * INTEL_PITCH_BIAS - INTEL_HEAD_SHARE * head) / (1 - INTEL_HEAD_SHARE)
    offsets = saved["pupil_offsets"]
    offsets = offsets - 1j * np.nanmedian(offsets[source == "congress"].imag)
    by_pupils = sight_from_pupils(offsets.real / PUPIL_GAIN.real + 1j * offsets.imag / PUPIL_GAIN.imag, head)
    by_pupils = by_pupils.real + 1j * np.interp(by_pupils.imag, PUPIL_PITCHES, TRUE_PITCHES)
    # The pupils are far finer than Intel's model, until the far eye's corner goes out of sight. Up and down, Intel's
    # model sees more, for it reads the lids too.
    sideways, up = (np.interp(np.abs(head.real), (20, 50), shares) for shares in ((0.25, 0.7), (0.55, 0.7)))
    apart = by_intel - by_pupils
    return pd.DataFrame(
        {"head": head, "gaze": by_pupils + sideways * apart.real + 1j * up * apart.imag}, saved["names"]
    )


def gaze_label(name: str, estimate: complex, votes: np.ndarray) -> tuple[complex, float]:
    """A real face's gaze, and the chance that it looks at the camera. `votes` are for each of GAZES."""
    if name.startswith("congress"):  # they all pose for the camera
        return 0j, 1.0

    def density(spread: complex) -> float:
        squares = (estimate.real / spread.real) ** 2 + (estimate.imag / spread.imag) ** 2
        return math.exp(-0.5 * squares) / spread.real / spread.imag

    odds = AT_CAMERA_ODDS * CENTER_VOTE ** votes[0] * OTHER_VOTE ** votes[1:].sum()
    odds *= density(AT_CAMERA_SPREAD) / density(ELSEWHERE_SPREAD)
    return estimate / (1 + odds), odds / (1 + odds)
