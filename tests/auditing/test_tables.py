"""Each further analysis, on faults planted in known numbers."""

import numpy as np
import pytest

from fairgaze import audit
from tests.planted import EYE_X, PUPIL_X, PUPILS, counts, one, perfect, portraits


@pytest.fixture(scope="module")
def faulty():
    """Group b loses 4 faces, 20 to false blinks, 6 to pupils, 2 to eye centres and 3 to the decision; a loses 5."""
    labels = portraits()
    found = perfect(labels)
    found.loc[104:123, "eyes"] = "closed"
    found.loc[[*range(124, 130), 140], PUPIL_X] += 8  # row 140's gaze is right all the same
    found.loc[[124, 130, 131], EYE_X] += 8
    found.loc[[*range(5), *range(124, 135)], "gaze"] = "left"
    return audit(labels, by="group", predictions=found.drop(index=range(100, 104)), reference="a")


def test_no_face_leaves_a_denominator(faulty):
    expected = {"face": 96, "eyes": 76, "pupil": 69, "eye_center": 73, "gaze": 65}
    assert {stage: counts(faulty, stage)["b"] for stage in expected} == {s: (n, 100) for s, n in expected.items()}


def test_each_wrong_answer_is_charged_to_the_first_stage_that_failed(faulty):
    parts = faulty.tables["breakdown"].query("group == 'b'").set_index("cause")
    assert parts["count"].to_dict() == {"face": 4, "eyes": 20, "pupil": 6, "eye_center": 2, "decision": 3}
    assert parts["gap"].tolist() == pytest.approx([0.04, 0.2, 0.06, 0.02, -0.02])
    assert parts["gap"].sum() == pytest.approx(one(faulty.gaps, stage="gaze")["gap"])
    assert ((parts["gap_low"] < parts["gap"]) & (parts["gap"] < parts["gap_high"])).all()
    assert ((parts["ci_low"] < parts["rate"]) & (parts["rate"] < parts["ci_high"])).all()
    assert faulty.faces["charged_to"].count() == 40


def test_the_finding_names_the_group_the_gap_and_the_stage(faulty):
    false_flag, final, cause = faulty.findings[:3]
    assert "calls open eyes closed more often where group is b" in false_flag
    assert "less often where group is b than where it is a: 65.0% against 95.0%, a gap of 30.0" in final
    assert "20.0 points" in cause
    assert "eyes wrongly called" in cause


def test_accuracy_among_the_faces_that_reached_a_stage(faulty):
    reached = faulty.tables["reached"].query("group == 'b'")
    assert list(zip(reached["correct"], reached["n"], strict=True)) == [
        (96, 100),
        (76, 96),
        (69, 76),
        (67, 69),
        (64, 67),
    ]


def test_the_confusion_matrix_holds_every_face(faulty):
    assert faulty.tables["gaze_confusion"].set_index("answer")["n"].to_dict() == {
        "center": 160,
        "left": 16,
        "no answer": 24,
    }


def test_the_parts_share_one_reference_even_where_groups_are_equally_large():
    labels = portraits(20)
    found = perfect(labels)
    found.loc[:2, "eyes"], found.loc[20:25, "gaze"] = "closed", "top"
    result = audit(labels, by="group", predictions=found)
    parts, whole = result.tables["breakdown"].dropna(subset="reference"), one(result.gaps, stage="gaze")
    assert set(parts["reference"]) == {whole["reference"]}
    assert parts["gap"].sum() == pytest.approx(whole["gap"])


def test_the_two_blink_errors_are_told_apart_even_where_they_cancel():
    labels = portraits(200).drop(columns=[*PUPILS, "gaze"])
    labels.loc[labels.index % 2 == 1, "eyes"] = "closed"
    found = perfect(labels)
    found.loc[1:60:2, "eyes"], found.loc[200:259:2, "eyes"] = "open", "closed"
    result = audit(labels, by="group", predictions=found)
    rates = result.tables["mistakes"].set_index(["mistake", "group"])["rate"]
    assert rates["open called closed"].to_dict() == {"a": 0, "b": 0.3}
    assert rates["closed called open"].to_dict() == {"a": 0.3, "b": 0}
    assert one(result.gaps, stage="eyes")["gap"] == 0
    assert any("calls open eyes closed more often where group is b" in text for text in result.findings)


def test_a_false_blink_is_not_a_false_look_away(faulty):
    row = one(faulty.tables["mistakes"], mistake="false looked away", group="b")
    assert (row["count"], row["n"]) == (11, 96)


def test_a_gap_that_the_mix_of_directions_makes_goes_at_an_equal_mix():
    labels = portraits(200)
    labels.loc[[*range(20), *range(200, 300)], "gaze"] = "left"
    result = audit(labels, by="group", predictions=perfect(labels).assign(gaze="center"), reference="a")
    assert one(result.gaps, stage="gaze")["gap"] == pytest.approx(0.4)
    adjusted = one(result.tables["adjusted"], adjusted_for="true gaze")
    assert (adjusted["plain_gap"], adjusted["gap"]) == pytest.approx((0.4, 0))
    assert result.tables["gaze_recall"].query("group == 'b'").set_index("gaze")["recall"].to_dict() == {
        "center": 1,
        "left": 0,
    }
    assert "where the groups look" in result.findings[0]
    assert "50.0% if each of the 2 true directions counts alike" in result.findings[-1]


def test_adjusting_removes_what_another_column_explains():
    labels = portraits(200).assign(glasses="no")
    labels.loc[[*range(40), *range(200, 360)], "glasses"] = "yes"
    found = perfect(labels)
    found.loc[(labels["glasses"] == "yes") & (labels.index % 2 == 0), PUPIL_X] += 9
    row = one(
        audit(labels, by="group", predictions=found, adjust="Glasses", reference="a").tables["adjusted"], stage="pupil"
    )
    assert (row["plain_gap"], row["gap"]) == pytest.approx((0.3, 0))


def test_adjusting_for_the_faces_size_leaves_no_gap_inside_the_bands():
    sizes = np.random.default_rng(0).normal(np.repeat([70, 50], 2000), 12).clip(10)
    labels = portraits(2000)[["image", "group", "face_x", "face_y"]].assign(eye_distance=sizes)
    result = audit(
        labels, by=["group", "face_size"], predictions=perfect(labels)[sizes > 53], adjust="face_size", reference="a"
    )
    row = one(result.tables["adjusted"], attribute="group")
    assert row["plain_gap"] > 0.45
    assert abs(row["gap"]) < 0.015
    assert result.groups.query("attribute == 'face_size'")["accuracy"].iloc[[0, -1]].tolist() == [0, 1]


def test_a_size_from_the_detector_cannot_explain_lost_faces_away():
    labels = portraits()
    result = audit(
        labels[["image", "group", "gaze"]], by="group", predictions=perfect(labels)[:150], adjust="face_size"
    )
    assert set(result.tables["adjusted"]["stage"]) == {"gaze"}
    assert any("50 faces" in note and "face_size" in note for note in result.notes)


@pytest.mark.parametrize(("shifts", "told"), [((5.5, 5.5), True), ((0, 5.5), False), ((-3, 3), False)])
def test_an_offset_is_pointed_out_only_if_all_groups_share_it(shifts, told):
    labels = portraits(30)
    found = perfect(labels)
    found[["left_pupil_y", "right_pupil_y"]] += np.repeat(shifts, 30)[:, None]
    result = audit(labels, by="group", predictions=found)
    offsets = result.tables["offsets"].set_index("group")
    assert (*offsets.loc[["a", "b"], "y"], offsets.loc["", "x"]) == pytest.approx((*shifts, 0))
    assert offsets.loc["b", "y_in_eye_distances"] == pytest.approx(shifts[1] / 100)
    assert ["5.50 px below" in note and "100.0% correct" in note for note in result.notes] == [True] * told


def test_the_tolerance_curve_passes_through_the_audits_own_figure(faulty):
    curve = faulty.tables["tolerance"].query("stage == 'pupil' and group == 'b'").set_index("tolerance")["accuracy"]
    assert curve[[0, 0.05, 0.0775, 0.08, 0.15]].tolist() == [0.69, 0.69, 0.69, 0.76, 0.76]


def test_methods_are_compared_on_the_same_faces():
    labels = portraits(150)
    old = perfect(labels)
    old.loc[old.index % 2 == 0, "gaze"] = "left"
    new = old.copy()
    new.loc[150:178, "gaze"] = "center"
    result = audit(labels, by="group", predictions={"old": old, "new": new})
    pairs = result.tables["method_pairs"].query("stage == 'gaze'").set_index("group")
    assert pairs["difference"].to_dict() == pytest.approx({"": -0.05, "a": 0, "b": -0.1})
    assert pairs.loc["", "verdict"] == "gap"  # two separate samples of 50% and 55% would not show it
    assert "new reads the gaze correctly more often than old, by 5.0 points" in " ".join(result.findings)


def test_a_direction_with_one_face_does_not_swing_the_mean_recall():
    labels = portraits()
    labels.loc[:20, "gaze"] = ["top", *["left"] * 20]
    result = audit(labels, by="group", predictions=perfect(labels).replace({"gaze": {"top": "center"}}))
    assert "100.0% if each of the 2 true directions with 10 faces or more" in result.findings[-1]


def test_every_clear_part_of_a_gap_is_named():
    labels = portraits(200)
    found = perfect(labels).drop(index=range(200, 230))
    found.loc[230:260, "gaze"] = "left"
    findings = audit(labels, by="group", predictions=found).findings
    assert "the gaze decision itself" in findings[1]
    assert findings[2] == "Other clear parts, in points: 15.0 from faces that are not found."


def test_the_decision_is_not_blamed_alone_for_stages_without_labels():
    labels = portraits(200).drop(columns=PUPILS)
    found = perfect(labels)
    found.loc[:40, "gaze"] = "left"
    findings = audit(labels, by="group", predictions=found).findings
    assert "the gaze decision or misplaced pupils, which were not scored" in findings[2]
