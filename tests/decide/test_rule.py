import cmath
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.core.schema import FACE_TABLE, GAZES, PUPILS
from fairgaze.core.settings import Settings
from fairgaze.decide.rule import decide

PLAIN = Settings(center_distance=0.05)


def face(distance=0.0, angle=0.0, roll=0.0, outward=0.0, **columns):
    """Eyes 30 px wide and 60 px apart, whose pupils lie at a planted distance and angle; then the head rolls."""
    offset, turn = cmath.rect(30 * distance, -math.radians(angle)), cmath.rect(1, -math.radians(roll))
    row = {"face_x": 100, "face_y": 100, "eye_width": 30, "eye_aspect": 0.3}
    for side, sign in (("left", -1), ("right", 1)):
        for part, point in (("eye", 30 * sign), ("pupil", 30 * sign * (1 + outward) + offset)):
            point = 100 + 100j + point * turn
            row |= {f"{side}_{part}_x": point.real, f"{side}_{part}_y": point.imag}
    return Faces.from_columns({name: [value] for name, value in (row | columns).items()})


def decided(measured, settings=PLAIN):
    return {name: decide(measured, settings).column(name)[0] for name in FACE_TABLE}


@pytest.mark.parametrize(("eighth", "gaze"), list(enumerate(GAZES[1:])))
@pytest.mark.parametrize("within", [-22, 0, 22])
def test_each_sector_is_45_degrees_wide_from_0_at_the_right(eighth, gaze, within):
    assert decided(face(0.2, 45 * eighth + within))["gaze"] == gaze


def test_a_pupil_higher_in_the_picture_looks_up():
    raised = face(left_pupil_y=94, right_pupil_y=94)
    assert decided(raised)["gaze"] == "top"
    assert decided(raised)["gaze_angle"] == pytest.approx(90)


def test_center_ends_at_the_distance():
    assert [decided(face(distance))["gaze"] for distance in (0.049, 0.051)] == ["center", "right"]


@given(st.floats(0.01, 0.4), st.floats(-179, 179), st.floats(-60, 60))
def test_head_roll_changes_neither_distance_nor_angle(distance, angle, roll):
    row = decided(face(distance, angle, roll))
    assert (row["gaze_distance"], row["gaze_angle"]) == pytest.approx((distance, angle), abs=1e-6)


@given(st.integers(-179, 179), st.integers(-20, 20), st.integers(10, 70))
def test_mirrored_pupils_give_the_mirrored_direction_for_any_sectors(angle, offset, width):
    settings = Settings(sector_offset=offset, diagonal_width=width)
    gaze, mirrored = (decided(face(0.2, each), settings)["gaze"] for each in (angle + 0.25, 180 - angle - 0.25))
    assert mirrored == (gaze.replace("left", "right") if "left" in gaze else gaze.replace("right", "left"))


def test_the_papers_offset_turns_every_sector_the_same_way():
    settings = Settings(sector_offset=10, mirror_sectors=False)
    gazes = [decided(face(0.2, angle), settings)["gaze"] for angle in (30, 35, 210, 215)]
    assert gazes == ["right", "top_right", "left", "bottom_left"]


def test_the_offset_is_from_rest_and_scaled():
    row = decided(face(0.3, 90), Settings(rest_up=0.1, vertical_scale=0.5))
    assert row["gaze_distance"] == pytest.approx(0.1)


def test_one_pupil_alone_is_not_mistaken_for_a_sideways_look():
    winking = face(outward=0.08, left_pupil_x=np.nan, left_pupil_y=np.nan)
    assert decided(winking, Settings(rest_outward=0.08))["gaze"] == "center"


@pytest.mark.parametrize(
    ("columns", "eyes"),
    [
        ({"eye_aspect": 0.19}, "closed"),
        ({"closed_score": 0.9}, "closed"),
        ({"closed_score": np.nan, "eye_aspect": 0.1}, "closed"),
        ({"closed_score": 0.9, "hidden_score": 0.9}, "hidden"),
    ],
)
def test_unseen_eyes_get_no_pupil_and_no_gaze(columns, eyes):
    row = decided(face(0.2, **columns), Settings(closed_score=0.5, hidden_score=0.5))
    assert (row["status"], row["eyes"], row["gaze"]) == ("ok", eyes, None)
    assert np.isnan([row[name] for name in (*PUPILS, "gaze_distance", "gaze_angle")]).all()


def test_a_score_overrules_a_narrow_aspect():
    assert decided(face(eye_aspect=0.1, closed_score=0.1), Settings(closed_score=0.5))["eyes"] == "open"


def test_doubted_pupils_are_blanked_and_with_both_goes_the_gaze():
    settings, own = Settings(pupil_confidence=0.1), {"offset_right": 0.2, "offset_up": 0}
    one = decided(face(left_pupil_confidence=0.05, right_pupil_confidence=0.9, **own), settings)
    both = decided(face(left_pupil_confidence=0.05, right_pupil_confidence=0.05, **own), settings)
    assert np.isnan(one["left_pupil_x"])
    assert (one["right_pupil_x"], one["status"], one["gaze"]) == (130, "ok", "right")
    assert (both["status"], both["gaze"]) == ("no_pupil", None)


def test_deciding_leaves_the_measurements_whole():
    measured = face(eye_aspect=0.1)
    decide(measured, PLAIN)
    assert measured.pupils[0, 0, 0] == 70
    assert not measured.holds("gaze")


BY_SCORE = Settings(closed_score=0.5, hidden_score=0.5, center_distance=0.05)
SCORES = {"open": (0.1, 0.1), "closed": (0.9, 0.1), "hidden": (0.1, 0.9)}


@pytest.mark.parametrize(
    ("left", "right", "eyes"),
    [
        ("open", "open", "open"),
        ("closed", "open", "open"),
        ("open", "hidden", "open"),
        ("closed", "hidden", "closed"),
        ("hidden", "hidden", "hidden"),
    ],
)
def test_each_eye_has_its_own_state_and_only_an_open_one_a_pupil(left, right, eyes):
    states = {"left": left, "right": right}
    scores = {
        f"{side}_{kind}_score": score
        for side, state in states.items()
        for kind, score in zip(("closed", "hidden"), SCORES[state], strict=True)
    }
    row = decided(face(0.2, gaze_yaw=3, gaze_pitch=0, **scores), BY_SCORE)
    assert (row["left_eye_state"], row["right_eye_state"], row["eyes"], row["status"]) == (left, right, eyes, "ok")
    assert [np.isnan(row[f"{side}_pupil_x"]) for side in states] == [state != "open" for state in states.values()]
    assert (row["gaze"], row["eye_contact"]) == (("right", "yes") if eyes == "open" else (None, None))


@pytest.mark.parametrize(
    ("yaw", "pitch", "contact"), [(4, -4, "yes"), (5, -5, "no"), (7, np.nan, "no"), (np.nan, np.nan, None)]
)
def test_eye_contact_is_a_line_of_sight_near_the_camera_wherever_the_pupils_are(yaw, pitch, contact):
    assert decided(face(0.3, gaze_yaw=yaw, gaze_pitch=pitch), Settings(contact_angle=6))["eye_contact"] == contact


def test_eyes_too_small_to_judge_get_no_state_and_no_gaze_unless_only_turned():
    settings = BY_SCORE.model_copy(update={"least_eye_distance": 61})
    small = decided(face(0.2, closed_score=0.9, gaze_yaw=0, head_yaw=20, box_height=180), settings)
    assert [small[name] for name in ("status", "eyes", "gaze", "eye_contact")] == ["no_pupil", None, None, None]
    assert np.isnan(small["left_pupil_x"]) and small["head_yaw"] == 20
    assert decided(face(0.2, box_height=300), settings)["gaze"] == "right"
