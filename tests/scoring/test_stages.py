import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.scoring.answers import answer, answer_as_stated, without_decisions
from fairgaze.scoring.protocol import choose_protocol
from fairgaze.scoring.stages import angle_between, score_stages
from tests.planted import PUPILS, portraits

FACE = portraits(1, ["a"])
PLAIN = Settings(center_distance=0.1)


def score(labels, detection, *, redecide=False, **options):
    protocol = choose_protocol(**options)
    table = Faces.from_columns(detection)
    answers = answer(without_decisions(table, PLAIN), PLAIN) if redecide else answer_as_stated(table, PLAIN)
    outcomes = score_stages(Faces.from_columns(labels), answers.faces, protocol, answers.stages)
    return {stage: outcome[0] for stage, outcome in outcomes.items()}


@pytest.mark.parametrize(("x", "y", "hit"), [(303, 154, 1), (303, 154.1, 0), (np.nan, np.nan, 0)])
def test_the_worse_eye_must_be_within_the_tolerance(x, y, hit):
    assert score(FACE, FACE.assign(right_pupil_x=x, right_pupil_y=y))["pupil"] == hit


def test_the_tolerance_is_in_the_labels_eye_distance():
    wider = FACE.assign(left_pupil_x=194.8, right_pupil_x=305.2)
    assert score(FACE, wider)["pupil"] == 0
    assert score(FACE.assign(eye_distance=110), wider)["pupil"] == 1
    assert score(FACE, wider, tolerance=0.06)["pupil"] == 1


def test_an_eye_without_a_label_is_not_judged():
    labels = FACE.assign(right_pupil_x=np.nan, right_pupil_y=np.nan)
    assert score(labels, FACE.assign(right_pupil_x=330))["pupil"] == 1
    assert score(labels, FACE.assign(left_pupil_x=206))["pupil"] == 0


@pytest.mark.parametrize("said", ["closed", "hidden"])
def test_open_eyes_called_shut_miss_every_later_stage(said):
    assert score(FACE, FACE.assign(eyes=said)) == {"face": 1, "eyes": 0, "pupil": 0, "eye_center": 0, "gaze": 0}
    assert score(FACE.drop(columns=["eyes", "gaze"]), FACE.assign(eyes=said))["pupil"] == 0


def test_a_true_blink_keeps_its_eye_centres():
    shut = FACE.drop(columns=[*PUPILS, "gaze"]).assign(eyes="closed")
    assert score(shut, shut) == {"face": 1, "eyes": 1, "eye_center": 1}


def test_stages_that_a_detector_does_not_answer_are_not_scored():
    assert score(FACE, FACE[PUPILS]) == {"face": 1, "pupil": 1}


def test_stated_decisions_stand_unless_settings_are_to_overrule_them():
    geometry = FACE.assign(eye_width=40, eye_aspect=0.3, left_pupil_x=210, right_pupil_x=310)
    right = FACE.assign(gaze="right")
    assert score(right, geometry)["gaze"] == 0
    assert score(right, geometry, redecide=True)["gaze"] == 1
    assert score(right, geometry.drop(columns="gaze"))["gaze"] == 1
    assert score(FACE, geometry.assign(eye_aspect=0.1))["eyes"] == 1
    assert score(FACE, geometry.assign(eye_aspect=0.1), redecide=True)["eyes"] == 0
    assert score(FACE.assign(eyes="hidden"), geometry.assign(eyes="hidden"), redecide=True)["eyes"] == 1


@pytest.mark.parametrize(
    ("given_columns", "gaze"),
    [
        ({"gaze_distance": 0.2, "gaze_angle": 270}, "bottom"),
        ({"gaze_yaw": -20, "gaze_pitch": 20}, "top_left"),
        ({"gaze_yaw": 6, "gaze_pitch": -6}, "center"),
        ({"offset_right": -0.2}, "left"),
    ],
)
def test_a_direction_is_derived_from_whatever_is_given(given_columns, gaze):
    assert score(FACE.assign(gaze=gaze), FACE[["face_x"]].assign(**given_columns))["gaze"] == 1


def test_yaw_and_pitch_are_scored_in_degrees():
    labels, off = FACE.assign(gaze_yaw=20, gaze_pitch=0), FACE.assign(gaze_yaw=32, gaze_pitch=0)
    assert score(labels, off)["gaze"] == 1  # both name the direction
    assert score(labels.drop(columns="gaze"), off)["gaze"] == 0
    assert score(labels, off, angle_tolerance=11.9)["gaze"] == 0
    assert score(labels, off, angle_tolerance=12)["gaze"] == 1


@given(st.lists(st.floats(-80, 80), min_size=4, max_size=4))
def test_the_angle_error_is_that_between_the_lines_of_sight(angles):
    yaw, pitch = np.radians(angles).reshape(2, 2).T
    first, second = np.array([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)]).T
    assert angle_between(*np.reshape(angles, (2, 1, 2)))[0] == pytest.approx(
        np.degrees(np.arccos(min(first @ second, 1))), abs=1e-4
    )


def test_head_pose_the_line_of_sight_eye_contact_and_each_eye_are_stages():
    labels = FACE.assign(head_yaw=30, gaze_yaw=0, gaze_pitch=0, eye_contact="yes", left_eye_state="closed")
    said = FACE.assign(head_yaw=22, head_pitch=40, gaze_yaw=0, gaze_pitch=11, left_eye_state="closed")
    new = ("head_pose", "line_of_sight", "eye_contact", "each_eye")
    assert [score(labels, said)[stage] for stage in new] == [1, 0, 0, 1]
    assert [score(labels, said.assign(head_yaw=19, gaze_pitch=9, left_eye_state="open"))[stage] for stage in new] == [
        0,
        1,
        1,
        0,
    ]
    assert [score(labels, said.assign(gaze_pitch=0, eyes="closed"))[stage] for stage in new] == [1, 0, 0, 1]
    assert not set(new) & set(score(labels, FACE))
