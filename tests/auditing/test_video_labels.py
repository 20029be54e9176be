import numpy as np
import pandas as pd
import pytest

import fairgaze
from tests import spots
from tests.planted import counts

FPS, SECONDS = 25, 10


def recording(image, shut=(), away=(), narrowed=(), resting=0.3):
    """A detector's table for one face. Each stretch is a start and an end in seconds."""
    time = np.arange(FPS * SECONDS) / FPS

    def during(stretches):
        return np.any([(time >= start) & (time < end) for start, end in stretches] or [time < 0], axis=0)

    aspect = np.select([during(shut), during(narrowed)], [0.02, 0.4 * resting], resting)
    frames = {"image": image, "frame": range(len(time)), "time": time, "face": 0, "face_x": 50.0, "face_y": 50.0}
    return pd.DataFrame(frames | {"eye_aspect": aspect, "gaze_yaw": 40.0 * during(away), "gaze_pitch": 0.0})


def mistakes(result, name):
    rows = result.tables["mistakes"].query("mistake == @name")
    return {row.group: (row.count, row.n) for row in rows.itertuples(index=False)}


def test_events_are_found_missed_or_invented(tmp_path):
    (tmp_path / "labels.csv").write_text(
        "Video;Subject;group;Behavior;Start time;Stop;video_seconds\n"
        "a.mp4;1;a;Blink;2,0;2,3;10\n"
        "a.mp4;1;a;eyes closed;0:04;0:07.0;10\n"
        "a.mp4;1;a;look away;8;9;10\n"
        "b.mp4;2;b;blink;2;2,3;10\n"
        "b.mp4;2;b;blink;5;5,3;10\n"
        "c.mp4;3;b;;;;10\n"
    )
    found = [
        recording("a.mp4", shut=[(2.12, 2.2), (4.1, 6.9)], away=[(8.1, 9)]),
        recording("b.mp4", shut=[(2.1, 2.2), (7.1, 7.2)]),
        recording("c.mp4", away=[(3, 5)]),
    ]
    pd.concat(found).to_csv(tmp_path / "found.csv", index=False)
    result = fairgaze.audit(tmp_path / "labels.csv", by="group", predictions=tmp_path / "found.csv")
    assert mistakes(result, "closed called open") == {"a": (0, 2), "b": (1, 2)}
    assert (
        mistakes(result, "open called closed")["b"] == (1, 20) and mistakes(result, "open called closed")["a"][0] == 0
    )
    assert mistakes(result, "false looked away") == {"a": (0, 6), "b": (2, 20)}
    assert any("moment" in note for note in result.notes) and not any("position" in note for note in result.notes)


def test_counts_give_too_few_or_too_many_and_a_lost_person_stays_in_the_denominator():
    labels = pd.DataFrame({"image": ["a.mp4", "b.mp4", "c.mp4"], "group": list("abc"), "blinks": [3, 1, 2]})
    two = [(1, 1.2), (5, 5.2)]
    found = pd.concat([recording("a.mp4", two), recording("b.mp4", two), pd.DataFrame({"image": ["c.mp4"]})])
    result = fairgaze.audit(labels.assign(video_seconds=SECONDS), by="group", predictions=found)
    assert counts(result, "eyes") == {"a": (12, 13), "b": (10, 11), "c": (0, 12)}


def test_a_method_is_run_on_the_video_whose_length_is_read(tmp_path):
    pattern = "o" * 30 + "c" * 5 + "o" * 40
    film = spots.film(
        tmp_path / "a.mp4", [spots.picture((50, 50, spots.CLOSED if x == "c" else spots.OPEN)) for x in pattern]
    )
    labels = pd.DataFrame({"image": film, "group": "a", "start": [1.15, 2.5], "end": [1.4, 2.7]})
    assert counts(fairgaze.audit(labels, by="group", method=spots.Spots()), "eyes") == {"a": (4, 5)}


def test_labelled_frames_get_the_steady_answers_that_detect_gives():
    found = recording("a.mp4", away=[(2, 2.02), (5, 6)])
    labels = pd.DataFrame({"image": "a.mp4", "frame": [50, 130], "group": "a", "gaze": ["center", "right"]})
    assert counts(fairgaze.audit(labels, by="group", predictions=found), "gaze") == {"a": (2, 2)}


@pytest.mark.parametrize("as_counts", [False, True])
def test_tuning_on_video_labels_stops_calling_narrow_eyes_closed(as_counts):
    blinks = [(1, 1.2), (4, 4.2), (7, 7.2)]
    people = pd.DataFrame({"image": [f"{n}.mp4" for n in range(60)], "subject": range(60), "group": ["a", "b"] * 30})
    found = pd.concat(
        recording(one.image, blinks, resting=0.3 if one.group == "a" else 0.17) for one in people.itertuples()
    )
    marked = (
        people.assign(blinks=3)
        if as_counts
        else people.merge(pd.DataFrame(blinks, columns=["start", "end"]), how="cross")
    )
    tuned = fairgaze.tune(marked.assign(video_seconds=SECONDS), by="group", predictions=found)
    after = fairgaze.audit(marked.assign(video_seconds=SECONDS), by="group", predictions=found, settings=tuned.settings)
    assert tuned.holds_up and counts(after, "eyes") == {"a": (390, 390), "b": (390, 390)}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"start": 2, "end": 1}, "row 1: an event needs both a start and an end"),
        ({"start": 250, "end": 258}, "past its end; give times in seconds"),
        ({"start": "soon", "end": 1}, "start is 'soon'"),
        ({"start": 1, "end": 2, "kind": "yawn"}, "kind is 'yawn'"),
        ({"blinks": 2.5}, "not a count"),
        ({"blinks": 2, "video_seconds": None}, "give its length in a column video_seconds"),
    ],
)
def test_wrong_labels_are_named(cells, message):
    labels = pd.DataFrame([{"image": "a.mp4", "group": "a", "video_seconds": 10} | cells]).dropna(axis=1)
    with pytest.raises(fairgaze.InputError, match=message):
        fairgaze.audit(labels, by="group", predictions=recording("a.mp4"))
