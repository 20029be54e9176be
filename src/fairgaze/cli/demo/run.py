"""`fairgaze demo`: every job once, on what is installed, and one page that ties them together."""

from collections.abc import Callable
from pathlib import Path

from fairgaze.auditing.audit import audit
from fairgaze.cli.demo.page import TEXTBOOK, TEXTBOOK_ASPECT, demo_page
from fairgaze.core.settings import Settings
from fairgaze.detection.detect import detect
from fairgaze.io.pictures import read_picture
from fairgaze.methods.settings import resolve_settings
from fairgaze.pages.page import write_page
from fairgaze.pages.words import count, percent
from fairgaze.probes.portraits import BUILT_IN
from fairgaze.probes.probe import probe
from fairgaze.tuning.tune import tune

PHOTO = BUILT_IN / "female-indian-30.jpg"


def demo(output: Path, say: Callable[[str], None]) -> Path:
    """Run each job into its own folder under `output`, say how it went, and return the page's path."""
    faces = detect(PHOTO)
    say(f"1. detect: {count(len(faces), 'face')} in an average of many portraits")

    probes = probe(output=output / "probes", progress=True)
    faces.save(output / "detect" / "faces.csv")
    say(f"2. probe: {count(len(probes.labels), 'synthetic picture')} of faces that show no real person")

    # The default method is trained on the renderer, which leaves the audit and the tuner nothing to find. A fixed
    # eye aspect ratio for blinks gives them something.
    textbook = output / f"{TEXTBOOK}.toml"
    resolve_settings("default", Settings(closed_score=None, closed_aspect=TEXTBOOK_ASPECT)).save(textbook)
    methods = {"default": "default", TEXTBOOK: "default"}
    audited = audit(probes.path, by=["race", "gender"], method=methods, settings=[None, textbook], progress=True)
    audited.save(output / "audit")
    right = audited.totals[audited.totals["stage"] == "gaze"].set_index("method")["accuracy"]
    say(f"3. audit: gaze right in {percent(right['default'])}; with a textbook blink rule, {percent(right[TEXTBOOK])}")

    tuned = tune(probes.path, by="gender", settings=textbook, thresholds_only=True, progress=True)
    tuned.save(output / "tune")
    held_out = tuned.held_out[tuned.held_out["measure"] == "gaze"].iloc[0]
    moved = f"from {percent(held_out['before'])} to {percent(held_out['after'])} on held-out synthetic faces"
    say(f"4. tune: {moved if tuned.holds_up else 'no gain beyond the noise, so the thresholds stay'}")

    write_page(demo_page(read_picture(PHOTO), faces, probes, audited, tuned), output / "report.html")
    return output / "report.html"
