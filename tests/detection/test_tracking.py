import numpy as np
import pytest

from fairgaze.detection.tracking import Tracker
from fairgaze.methods.method import Method
from tests.spots import Spots, picture


class ScanOnly(Spots):
    follow = Method.follow


def track(scenes, method=None, fps=30):
    """Each frame's faces as {number: x}."""
    tracker = Tracker(method or Spots())
    frames = (tracker.measure(picture(*faces), number / fps) for number, faces in enumerate(scenes))
    return [dict(zip(faces.number.tolist(), faces.position[:, 0].tolist(), strict=True)) for faces in frames]


@pytest.mark.parametrize("method", [Spots, ScanOnly])
def test_numbers_stay_with_people_who_pass_each_other(method):
    scenes = [[(20 + 4 * step, 40), (300 - 4 * step, 64)] for step in range(70)]
    assert track(scenes, method()) == [{0: first[0], 1: second[0]} for first, second in scenes]


def test_a_face_hidden_behind_another_comes_out_with_its_number():
    scenes = [[(160, 50)] + [(x, 50)] * (abs(x - 160) > 22) for x in range(40, 280, 5)]
    assert track(scenes)[0] == {0: 40, 1: 160} and track(scenes)[-1] == {0: 275, 1: 160}


@pytest.mark.parametrize("fps", [2, 5, 12, 30, 60])
def test_a_new_face_is_picked_up_within_half_a_second(fps):
    for arrival in range(1, fps + 1, 1 + fps // 10):
        frames = track([[(200, 50)]] * arrival + [[(200, 50), (50, 50)]] * fps, fps=fps)
        assert frames[arrival - 1 + fps // 2] == frames[-1] == {0: 200, 1: 50}


def test_most_frames_need_no_scan():
    track([[(200, 50)]] * 90, method := Spots())
    assert 6 <= method.scans <= 8


def test_a_short_absence_keeps_the_number_and_loses_no_frame():
    here = [[(200, 50)]] * 5
    assert track(here + [[]] * 20 + here) == [{0: 200}] * 5 + [{}] * 20 + [{0: 200}] * 5
    assert track(here + [[]] * 100 + here)[-1] == {1: 200}


def test_someone_elsewhere_does_not_inherit_a_number():
    assert track([[(200, 50)]] * 5 + [[(40, 50)]])[-1] == {1: 40}


def test_a_face_that_a_scan_misses_is_still_followed():
    class Forgetful(Spots):
        def measure(self, picture):
            faces = super().measure(picture)
            return faces[(faces.position[:, 0] < 100) | (self.scans == 1)]

    assert track([[(50, 50), (200, 50)]] * 40, Forgetful()) == [{0: 50, 1: 200}] * 40


def test_work_for_a_frame_does_not_grow_with_the_faces_gone_by():
    tracker = Tracker(Spots())
    for second in range(200):
        faces = tracker.measure(picture((20 + 70 * (second % 4), 50)), 2.0 * second)
    assert np.array_equal(faces.number, [199]) and len(tracker._tracks) <= 2


def test_a_face_in_every_frame_keeps_its_number_however_far_apart_the_frames():
    assert track([[(200, 50)]] * 3, fps=0.1) == [{0: 200}] * 3
