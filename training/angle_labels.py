"""The teachers' angles, merged and corrected. An angle is a complex number of degrees, yaw + i·pitch.

Most people in portraits look at the camera, and so have the gaze 0 at any pose of the head. That shows each teacher's
bias, and gives those people a better label than any teacher could.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.methods.angles import sight_from_pupils

# Intel's gaze follows the head by this share and reads this much too low, in people who look at the camera.
INTEL_HEAD_SHARE, INTEL_PITCH_BIAS = 0.2, -3.0
# The eye net's corners follow its pupils a little, so its offsets read short: against drawn eyes and Intel's gaze.
PUPIL_GAIN = 0.9 + 0.7j
AT_CAMERA_SPREAD, ELSEWHERE_SPREAD = 2.8 + 3.3j, 20 + 12j  # of the labels
# The odds that someone looks at the camera. Portraits have about 1; lower odds keep slight glances from being lost.
AT_CAMERA_ODDS = 0.2


def load_angles(work: Path) -> pd.DataFrame:
    """By photo: `head`, and `intel_gaze` less its bias."""
    saved = np.load(work / "angles.npz")
    intel, mediapipe = saved["intel_heads"].mean(1), saved["mediapipe_heads"]
    both, source = np.isfinite(mediapipe), np.char.partition(saved["names"], "/")[:, 0]

    def merged(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Each teacher's zero depends on the framing, so the median portrait of each set is taken as level."""
        ours, theirs = (
            each - pd.Series(each).groupby(source).transform("median").to_numpy() for each in (ours, theirs)
        )
        return np.where(both, (ours + theirs * ours[both].std() / theirs[both].std()) / 2, ours)

    head = merged(intel.real, mediapipe.real) + 1j * merged(intel.imag, mediapipe.imag)
    gaze = (saved["intel_gazes"].mean(1) - 1j * INTEL_PITCH_BIAS - INTEL_HEAD_SHARE * head) / (1 - INTEL_HEAD_SHARE)
    return pd.DataFrame({"head": head, "intel_gaze": gaze}, saved["names"])


def gaze_labels(head: np.ndarray, intel: np.ndarray, pupil_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gaze of real faces, and the chance that each looks at the camera. The offsets are from the resting place."""
    geometric = sight_from_pupils(
        pupil_offsets.real / PUPIL_GAIN.real + 1j * pupil_offsets.imag / PUPIL_GAIN.imag, head
    )
    # The pupils are far finer than Intel's model, until the far eye's corner goes out of sight.
    intel_share = np.interp(np.abs(head.real), (20, 50), (0.15, 0.6))
    gaze = geometric + intel_share * (intel - geometric)

    def density(spread: complex) -> np.ndarray:
        return (
            np.exp(-0.5 * ((gaze.real / spread.real) ** 2 + (gaze.imag / spread.imag) ** 2)) / spread.real / spread.imag
        )

    odds = AT_CAMERA_ODDS * density(AT_CAMERA_SPREAD) / density(ELSEWHERE_SPREAD)
    return gaze / (1 + odds), odds / (1 + odds)
