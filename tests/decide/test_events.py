import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.decide.events import EventFinder, blinks_among, in_order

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


def watch(*tables):
    """All that the finder says, and the finder."""
    finder = EventFinder(Settings())
    return [event for each in tables for event in finder.add(Faces.from_columns(each))] + finder.finish(), finder


def blinks(*tables):
    return blinks_among(in_order(watch(*tables)[0]))


def spans(*tables):
    return [(event.kind, round(event.start * 25), round(event.end * 25)) for event in in_order(watch(*tables)[0])]


def each_eye(pattern):
    """`l` and `r` close one eye, which halves the mean eye aspect ratio."""
    sides = {
        f"{side}_eye_state": np.where([letter in ("c", side[0]) for letter in pattern], "closed", "open")
        for side in ("left", "right")
    }
    aspects = np.array([{"o": 0.3, "c": 0.03}.get(letter, 0.16) for letter in pattern])
    return table(pattern.replace("l", "o").replace("r", "o")) | sides | {"eye_aspect": aspects}


def looking(*stretches, usual=0.0):
    """Pairs of frames and degrees to the right of the usual direction."""
    yaw = np.concatenate([np.full(frames, degrees + usual, float) for frames, degrees in stretches])
    return table("o" * len(yaw)) | {"gaze_yaw": yaw, "gaze_pitch": np.full(len(yaw), -usual)}


def present(pattern):
    """A digit is a frame of that face, and a space a frame of nobody."""
    numbers = np.array([np.nan if letter == " " else int(letter) for letter in pattern])
    return table("".join(" " if letter == " " else "o" for letter in pattern)) | {"face": numbers}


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
        ("oo" + "c" * 12 + "oo", "99" + "5" * 12 + "99", []),  # a glance down that is taken for closed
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
    assert "0.2 s of 'a.mp4', where the eyes are under 8 pixels wide" in caplog.text


def test_faces_and_videos_are_kept_apart_across_blocks():
    first, second = table("ooccoooo"), table("oooccooo", face=1)
    both = {name: np.column_stack([first[name], second[name]]).ravel() for name in first}
    halves = [{name: values[part] for name, values in both.items()} for part in (slice(7), slice(7, None))]
    found = blinks(*halves, table("occoo", image="0.mp4"))
    assert found == [("a.mp4", 0, 0.08, 0.16), ("a.mp4", 1, 0.12, 0.2), ("0.mp4", 0, 0.04, 0.12)]


@pytest.mark.parametrize("before", [0, 10])
def test_eyes_shut_for_five_seconds_are_one_closure_that_is_announced_after_one(before):
    shut = table("o" * before + "c" * 60 + "o" + "c" * 64 + "o" * 10)
    assert spans(shut) == [("closure", before, before + 125)]
    (alarm,) = EventFinder(Settings()).add(Faces.from_columns(shut)[: before + 27])
    assert (alarm.kind, alarm.start) == ("closure", before / 25) and np.isnan(alarm.end)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("ooollllllooo", [("wink_left", 3, 9)]),
        ("ooorrrrooo", [("wink_right", 3, 7)]),
        ("oo" + "r" * 40 + "oo", [("wink_right", 2, 42)]),
        ("ooolccclllllooo", [("blink", 4, 7)]),  # one lid leads and lags
        ("ooolooo", [("partial_blink", 3, 4)]),
        ("l" * 20, []),  # it was never seen open
    ],
)
def test_a_wink_is_no_blink(pattern, expected):
    assert spans(each_eye(pattern)) == expected


@given(st.integers(-35, 35))
def test_looking_away_is_measured_from_the_persons_own_direction(usual):
    found = spans(looking((50, 0), (25, 30), (25, 12), (4, -40), (25, 0), (20, -25), (5, 0), usual=usual))
    assert found == [("look_away", 50, 75), ("look_away", 129, 149)]


def test_a_blink_or_a_wobble_does_not_split_a_look_away_and_a_long_one_does_not_become_usual():
    faces = looking((75, 0), (50, 22), (10, 18), (100, 22), (50, 0))
    faces["eyes"][100:104], faces["gaze_yaw"][100:104], faces["gaze_pitch"][100:104] = "closed", np.nan, np.nan
    assert spans(faces) == [("look_away", 75, 235), ("blink", 100, 104)]


def test_the_head_tells_where_the_eyes_are_hidden_and_a_named_direction_will_do():
    turn = np.repeat([5.0, 60, 5], [50, 20, 5])
    assert spans(table("h" * 75) | {"head_yaw": turn, "head_pitch": turn * 0}) == [("look_away", 50, 70)]
    assert spans(table("o" * 75) | {"gaze": np.where(turn > 5, "left", "center")}) == [("look_away", 50, 70)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("000" + " " * 5 + "000", []),
        ("000" + " " * 50 + "000", [(0, 3, 53)]),
        ("000" + " " * 50, [(0, 3, 52)]),
        (" " * 50 + "000", [(None, 0, 50)]),
        ("000" + " " * 200 + "1" * 50, [(0, 3, 203)]),  # perhaps the same person, under a new number
    ],
)
def test_absence(pattern, expected):
    found = in_order(watch(present(pattern))[0])
    assert [(event.face, round(event.start * 25), round(event.end * 25)) for event in found] == expected
    assert all(event.kind == "absent" for event in found)


def test_nobody_is_absent_from_another_shot():
    assert spans(present("0" * 5 + "1" * 50) | {"shot_number": np.repeat([0, 1], [5, 50])}) == []


def test_the_summary_of_a_planted_minute():
    pattern = ("o" * 96 + "c" * 4) * 10 + "o" * 150 + "c" * 50 + "o" * 50 + "h" * 150 + " " * 75 + "o" * 25
    faces = looking((1010, 0), (50, 40), (440, 0)) | table(pattern)
    shown = faces["eyes"] == "open"
    faces["face"] = np.where([letter == " " for letter in pattern], np.nan, 0)
    faces["gaze_yaw"][~shown] = faces["gaze_pitch"][~shown] = np.nan
    faces["eye_contact"] = np.where(shown, np.where(faces["gaze_yaw"] == 0, "yes", "no"), None)
    (summary,) = watch(faces)[1].summaries
    assert summary._asdict() == pytest.approx(
        {"image": "a.mp4", "face": 0, "first_seen": 0, "last_seen": 59.96, "seconds_seen": 57, "seconds_absent": 3}
        | {"unmeasured_share": 9 / 60, "blinks": 10, "blinks_per_minute": 600 / 51, "mean_blink_seconds": 0.16}
        | {"closures": 1, "perclos": 3.6 / 51, "eye_contact_share": 1135 / 1185, "look_aways": 1}
        | {"look_away_seconds": 2},
        abs=1e-5,
    )


def test_what_could_not_be_measured_is_empty_and_not_zero():
    (hidden,), (nobody,) = (watch(each)[1].summaries for each in (table("h" * 50), present(" " * 50)))
    for summary in (hidden, nobody):
        assert summary.unmeasured_share == 1 and summary.blinks is summary.look_aways is None
        assert np.isnan([summary.blinks_per_minute, summary.perclos, summary.eye_contact_share]).all()
    assert (hidden.face, nobody.face, nobody.seconds_absent) == (0, None, 1.96)


@given(st.lists(st.tuples(st.sampled_from("ooclr"), st.integers(1, 30)), min_size=1, max_size=12))
def test_a_frame_at_a_time_gives_the_same_events_and_ends_each_that_it_starts(stretches):
    whole = each_eye("".join(letter * frames for letter, frames in stretches))
    live = watch(*({name: values[[at]] for name, values in whole.items()} for at in range(len(whole["time"]))))[0]
    assert in_order(live) == in_order(watch(whole)[0])
    assert {event[:4] for event in live} == {event[:4] for event in in_order(live)}


@pytest.mark.parametrize(("before", "expected"), [("ccccc", [("closure", 5, 60)]), ("ooooo", [])])
def test_a_head_that_drops_after_the_eyes_shut_has_nodded_off_and_one_that_drops_first_is_reading(before, expected):
    pitch = np.repeat([0.0, -40, 0], [10, 50, 5])
    assert (
        spans(table("ooooo" + before + "h" * 50 + "ooooo") | {"head_yaw": pitch * 0, "head_pitch": pitch}) == expected
    )


def test_the_far_eye_of_a_turned_head_does_not_wink():
    assert spans(each_eye("ooo" + "r" * 12 + "ooo") | {"head_yaw": np.full(18, 50.0), "head_pitch": np.zeros(18)}) == []


def test_two_lowered_lids_either_side_of_the_threshold_are_no_wink():
    def with_scores(left):
        return each_eye("ooo" + "l" * 12 + "ooo") | {
            "left_closed_score": np.repeat([0, left, 0], [3, 12, 3]),
            "right_closed_score": np.full(18, 0.15),
        }

    assert spans(with_scores(0.3)) == [] and spans(with_scores(0.9)) == [("wink_left", 3, 15)]
