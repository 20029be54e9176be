"""Ring the terminal's bell while someone's eyes stay shut. An example, and not a safety device.

python examples/drowsiness_alarm.py            # the first camera
python examples/drowsiness_alarm.py drive.mp4
"""

import sys

import fairgaze

WARNINGS = {"closure": "eyes shut", "absent": "nobody in view"}


def main(source: str | int = 0) -> None:
    for frame in fairgaze.detect_frames(source):
        for event in frame.started:
            if event.kind in WARNINGS:
                print(f"\a{frame.time:.1f} s: ALARM, {WARNINGS[event.kind]}", flush=True)
        for event in frame.events:
            if event.kind in WARNINGS:
                print(f"{frame.time:.1f} s: over, after {event.end - event.start:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
