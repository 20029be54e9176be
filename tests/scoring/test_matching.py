from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.scoring import matching
from fairgaze.scoring.matching import UnmatchableError, match_faces


def faces(columns):
    return Faces.from_columns(pd.DataFrame(columns))


def match(labels, detections):
    labels, detections = faces(labels), faces(detections)
    return match_faces(labels, np.zeros(len(labels), int), detections, np.zeros(len(detections), int)).tolist()


def at(*xs, **columns):
    return {"face_x": np.array(xs, float), "face_y": 0.0, **columns}


@pytest.mark.parametrize(
    ("label", "detection", "expected"),
    [
        (at(0, eye_distance=100), at(60, eye_distance=10), 0),
        (at(0, eye_distance=100), at(61, eye_distance=500), -1),
        (at(0), at(30, eye_distance=50), 0),
        (at(0), at(31, eye_distance=50), -1),
        (at(0), at(31, box_width=100), -1),
        (at(0), at(400), 0),
    ],
)
def test_the_reach_is_in_the_labels_eye_distance_else_the_detections(label, detection, expected):
    assert match(label, detection) == [expected]


def test_one_detection_serves_only_the_nearer_of_two_labels():
    assert match(at(0, 20, eye_distance=100), at(15)) == [-1, 0]


def test_the_nearest_pair_gives_way_if_that_lets_both_labels_match():
    assert match(at(0, 60, eye_distance=100), at(10, -50)) == [1, 0]


def test_a_label_without_a_position_takes_the_largest_face_that_is_left():
    detections = at(0, 500, 900, eye_distance=[90, 40, 60])
    assert match(at(np.nan), detections) == [0]
    assert match(at(np.nan, 0), detections) == [2, 0]
    assert match(at(np.nan, np.nan), at(0)) == [0, -1]


def test_a_box_or_a_single_eye_is_a_position():
    detections = at(50, 550, eye_distance=[40, 90]) | {"face_y": 40.0}
    assert match({"box_x": [0], "box_y": 0, "box_width": 100, "box_height": 100}, detections) == [0]
    assert match({"left_pupil_x": [20], "left_pupil_y": 40}, detections) == [0]


def test_detections_without_positions_go_by_number_or_elimination():
    assert match(at(0, 300, face=[1, 2]), {"face": [2, 1]}) == [1, 0]
    assert match(at(0, 300, face=[1, 2]), {"face": [2, 7]}) == [-1, 0]
    assert match(at(0, 300, eye_distance=50), at(np.nan, 0)) == [1, 0]
    assert match(at(0, face=[1]), {"face": [0]}) == [0]
    with pytest.raises(UnmatchableError, match="don't say where"):
        match(at(0, 300), {"score": [1, 1]})


def test_a_video_without_frames_is_refused_before_it_fills_the_memory():
    with pytest.raises(UnmatchableError, match="3,000 faces"):
        match(at(*range(3001)), at(0))


places = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 200)), min_size=1, max_size=6)


@given(places, places)
def test_it_is_as_good_as_trying_every_assignment(labelled, detected):
    (label_pictures, label_x), (pictures, x) = np.array(labelled).T, np.array(detected).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "_PAIRS_AT_ONCE", 5)
        patch.setattr(matching, "_LABELS_SOLVED_AT_ONCE", 2)
        found = match_faces(faces(at(*label_x, eye_distance=100)), label_pictures, faces(at(*x)), pictures)

    def merit(pairs):
        allowed = [(a, b) for a, b in pairs if label_pictures[a] == pictures[b] and abs(label_x[a] - x[b]) <= 60]
        return len(allowed), -sum(abs(label_x[a] - x[b]) for a, b in allowed)

    chosen = [(a, b) for a, b in enumerate(found) if b >= 0]
    orders = permutations(range(max(len(x), len(label_x))), len(label_x))
    assert len({b for _, b in chosen}) == len(chosen) == merit(chosen)[0]
    assert merit(chosen) == max(merit([(a, b) for a, b in enumerate(order) if b < len(x)]) for order in orders)
