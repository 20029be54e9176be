"""Phone photos, 1080p video and small JPEGs, as whole commands on one core, beside a MediaPipe 0.10.21 script."""

import os
import statistics
import tempfile
import time
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks import everyday_files as files
from benchmarks.commands import FAIRGAZE, add_rival, compile_fairgaze, cpu_seconds, rival_command
from benchmarks.common import ROOT, arguments, publish
from fairgaze.io.pictures import read_grey
from fairgaze.io.video import read_video

CASES = ("phone", "video", "small")


@cache
def decoding_seconds(source: Path) -> float:
    """For the grey levels alone, which no detector can do without."""
    start = time.process_time()
    for _ in map(read_grey, source.iterdir()) if source.is_dir() else read_video(str(source), luma=True, colour=False):
        pass
    return time.process_time() - start


def main() -> None:
    parser = add_rival(arguments(__doc__))
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--runs", type=int, default=1, help="the median counts")
    parser.add_argument("--inputs", type=Path, default=ROOT.parent / "bench-inputs", help="built once and kept here")
    options = parser.parse_args()
    data, inputs = options.data.absolute(), options.inputs.absolute()
    # Each case's input, its faces, and the rival's job with the most faces that a picture holds.
    cases = {}
    if options.only in ("phone", None):
        photos = files.phone_photos(data, inputs / "phone"), files.PHONE_FACES
        cases[f"{files.PHONE_PHOTOS} phone photos, 12 megapixels"] = *photos, "table", 3
        cases["the same, with MediaPipe reading them at half size"] = *photos, "half-size-table", 3
    if options.only in ("video", None):
        video = files.full_hd_video(data, inputs / "video.mp4")
        cases["a minute of 1080p H.264 video"] = video, files.VIDEO_FRAMES, "video-table", 1
    if options.only in ("small", None):
        count = len(list((small := data / "muct/images").iterdir()))
        cases[f"{count:,} JPEGs of 480×640"] = small, count, "table", 1

    compile_fairgaze()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    ours: dict[Path, list[float]] = {}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch, out, rival_out = Path(folder), Path(folder, "faces.csv"), Path(folder, "rival.csv")
        for name, (source, planted, job, most_faces) in cases.items():
            theirs, own = [], ours.setdefault(source, [])
            for run in range(options.runs):  # in turns, so that a slow spell of the machine hits both
                if len(own) == run:
                    own.append(cpu_seconds([*FAIRGAZE, "detect", source, "-o", out], scratch / f"{source.name}{run}"))
                theirs.append(cpu_seconds(rival_command(options, job, source, rival_out, most_faces)))
            times = statistics.median(own), decoding_seconds(source), statistics.median(theirs)
            found = pd.read_csv(out)["face"].count(), len(rival_out.read_text().splitlines())
            speed = f"{times[2] / times[0]:.1f}x"
            rows.append((name, *(f"{each:.1f} s" for each in times), speed, *(f"{n:,}" for n in (planted, *found))))
    columns = ["job", "fairgaze", "of which decoding", "MediaPipe 0.10.21", "speed"]
    columns += ["faces shown", "fairgaze finds", "MediaPipe finds"]
    publish("speed.md", "everyday", pd.DataFrame(rows, columns=columns), write=options.write and not options.only)


if __name__ == "__main__":
    main()
