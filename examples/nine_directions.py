"""Choose among nine directions with the eyes. A short calibration learns where each lies for this person and screen.

python examples/nine_directions.py             # the first camera
python examples/nine_directions.py recording.mp4
"""

import sys
from collections.abc import Iterator

import numpy as np

import fairgaze

DIRECTIONS = ("center", "top_left", "top", "top_right", "right", "bottom_right", "bottom", "bottom_left", "left")
SECONDS_EACH = 2.0  # the eyes travel in the first half, and are measured in the second
DWELL_SECONDS = 0.6  # a look this long is a choice

Look = tuple[float, complex]  # a time, and degrees right and up


def looks(source: str | int) -> Iterator[Look]:
    """The largest face's line of sight in each frame; NaN during a blink."""
    for frame in fairgaze.detect_frames(source):
        face = max(frame.faces, key=lambda face: face.box_width, default=None)
        yield frame.time, complex(face.gaze_yaw, face.gaze_pitch) if face else complex(np.nan)


def calibrate(seen: Iterator[Look]) -> dict[str, complex]:
    targets = {}
    for step, name in enumerate(DIRECTIONS, 1):
        print(f"Look at the {name.replace('_', ' ')} of the screen", flush=True)
        samples = []
        for time, look in seen:
            if time >= step * SECONDS_EACH:
                break
            if time > (step - 0.5) * SECONDS_EACH and not np.isnan(look):
                samples.append(look)
        if not samples:
            sys.exit("Your eyes could not be seen. Face the camera in good light, and start again.")
        targets[name] = complex(np.median(np.real(samples)), np.median(np.imag(samples)))
    return targets


def main(source: str | int = 0) -> None:
    seen = looks(source)
    targets = calibrate(seen)
    nearest, since, chosen = "", 0.0, ""
    for time, look in seen:
        if np.isnan(look):
            continue
        distances = {name: abs(look - target) for name, target in targets.items()}
        if (name := min(distances, key=distances.__getitem__)) != nearest:
            nearest, since = name, time
        elif time - since >= DWELL_SECONDS and name != chosen:
            chosen = name
            print("Chosen:", chosen, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
