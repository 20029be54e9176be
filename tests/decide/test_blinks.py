import numpy as np
import pytest

from fairgaze.core.faces import Faces
from fairgaze.decide.blinks import BlinkFinder

STATES = {"o": "open", "c": "closed", "h": "hidden", " ": None}


def table(pattern, fps=25, image="a.mp4", face=0):
    count = len(pattern)
    eyes = np.array([STATES[letter] for letter in pattern], object)
    return {
        "image": np.full(count, image, object),
        "time": np.arange(count) / fps,
        "face": np.full(count, face),
        "eyes": eyes,
    }


def blinks(*tables):
    finder = BlinkFinder()
    for each in tables:
        finder.add(Faces.from_columns(each))
    return finder.finish()


@pytest.mark.parametrize(
    ("pattern", "frames"),
    [
        ("oooo", []),
        ("oocccoo", [(2, 5)]),
        ("oocoooocco", [(2, 3), (7, 9)]),
        ("ooccoccoo", [(2, 7)]),  # a flicker
        ("oocc ccoo", [(2, 7)]),  # a lost frame
        ("cccoo", []),  # it began before the video
        ("ooccc", [(2, 4)]),
        ("cccc", []),
        ("oo" + "c" * 26 + "oo", []),  # resting
        ("oohhhoo", []),
        ("oocc" + " " * 50 + "oo", [(2, 3)]),
    ],
)
def test_planted_blinks(pattern, frames):
    assert [(round(blink.start * 25), round(blink.end * 25)) for blink in blinks(table(pattern))] == frames


@pytest.mark.parametrize(
    ("pattern", "aspects", "frames"),
    [
        ("oooccooo", "99511479", [(3, 5)]),  # one blink, though the lids are lowered before and after
        ("ooooooo", "9954799", [(2, 4)]),  # a partial blink
        ("ooooooo", "3321233", [(3, 4)]),  # the same, of narrow eyes
        ("ooooooo", "9977899", []),
        ("o" * 14, "99" + "5" * 10 + "99", []),  # a glance down
        ("o" * 12 + "ccooo", "99" + "5" * 10 + "11555", [(12, 14)]),  # a blink while looking down
        ("ooccoooco", "333333333", []),  # still, narrow eyes that the method is unsure about
    ],
)
def test_lids_are_judged_against_the_persons_own_opening(pattern, aspects, frames):
    found = blinks(table(pattern) | {"eye_aspect": np.array(list(aspects), float) / 29 + 0.004})
    assert [(round(blink.start * 25), round(blink.end * 25)) for blink in found] == frames


@pytest.mark.parametrize("fps", [3, 10, 30, 240])
def test_the_frame_rate_does_not_change_the_count(fps):
    second = "".join("c" if 0.3 <= frame / fps < 0.5 else "o" for frame in range(fps))
    assert len(blinks(table(second * 4, fps))) == 4


def test_eyes_too_small_to_tell_give_a_warning_and_no_blink(caplog):
    assert len(blinks(table("ooccoo") | {"eye_width": np.full(6, 9.0)})) == 1 and not caplog.text
    assert blinks(table("ooccoo") | {"eye_width": np.full(6, 6.0)}) == []
    assert "under 8 pixels wide: 1" in caplog.text


def test_faces_and_videos_are_kept_apart_across_blocks():
    first, second = table("ooccoooo"), table("oooccooo", face=1)
    both = {name: np.column_stack([first[name], second[name]]).ravel() for name in first}
    halves = [{name: values[part] for name, values in both.items()} for part in (slice(7), slice(7, None))]
    found = blinks(*halves, table("occoo", image="0.mp4"))
    assert found == [("a.mp4", 0, 0.08, 0.16), ("a.mp4", 1, 0.12, 0.2), ("0.mp4", 0, 0.04, 0.12)]
