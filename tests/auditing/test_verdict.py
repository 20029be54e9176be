"""Audits that must not pass, or must not show a gap, though their plain accuracies say otherwise."""

import pickle
import re
import unicodedata
from html import unescape

import numpy as np
import pandas as pd
import pytest

import fairgaze
from fairgaze import InputError, audit
from tests.planted import PUPIL_X, PUPILS, one, perfect, portraits


def people(each, groups="ab", **labels):
    return portraits(each, groups)[["image", "subject", "group"]].assign(**labels)


def said(labels, **answers):
    return labels[["image"]].assign(**answers)


def every(step, labels, group=None):
    return (labels.index % step == 0) & (labels["group"] == group if group else True)


def test_unnamed_people_are_an_assumption_until_the_user_says_so():
    labels = people(400, eyes="open").drop(columns="subject")
    result = audit(labels, by="group", predictions=said(labels, eyes="open"), require_equivalence=True)
    assert (result.verdict, result.passed) == ("inconclusive", False)
    assert "assumes that each picture is another person" in result.findings[0]
    assert "--column subject=image" in " ".join(repr(result).split())
    stated = audit(labels, by="group", predictions=said(labels, eyes="open"), column="subject=image")
    assert stated.verdict == "equivalent"


@pytest.mark.parametrize(("unnamed", "verdict"), [(3, "equivalent"), (400, "inconclusive")])
def test_one_group_of_unnamed_people_is_enough_to_ask(unnamed, verdict):
    labels = people(400, eyes="open")
    labels.loc[: unnamed - 1, "subject"] = None
    assert audit(labels, by="group", predictions=said(labels, eyes="open")).verdict == verdict


def test_a_few_bad_group_photos_are_no_gap():
    labels = people(600).assign(image=[f"{row // 60}.jpg" for row in range(1200)], face_y=50, eye_distance=40)
    labels["face_x"] = labels.index % 60 * 100 + 50
    found = labels[["image", "face_x", "face_y"]][:-120]
    assert audit(labels, by="group", predictions=found).verdict == "inconclusive"
    apart = labels.assign(image=labels["subject"] + ".jpg")
    assert audit(apart, by="group", predictions=apart[found.columns][:-120]).verdict == "gap"


def test_accents_in_one_groups_names_make_no_gap():
    labels = people(400, eyes="open")
    labels.loc[400:, "image"] = "José " + labels["subject"] + ".jpg"
    names = [unicodedata.normalize("NFD", name).upper() for name in labels["image"]]
    assert audit(labels, by="group", predictions=said(labels, eyes="open", image=names)).verdict == "equivalent"


def test_answers_at_another_scale_are_an_error_and_failing_everyone_is_no_pass():
    labels = portraits(400)[["image", "subject", "group", *PUPILS]]
    with pytest.raises(InputError, match="only 0 of 800 labels match, as its faces lie elsewhere"):
        audit(labels, by="group", predictions=said(labels).join(labels[PUPILS] * 2))
    with pytest.raises(InputError, match="only 8 of 800 labels match, as it has no row for most"):
        audit(labels, by="group", predictions=perfect(labels)[::100])
    result = audit(labels, by="group", predictions=said(labels).join(labels[PUPILS] * 1.05))
    assert "failing everyone alike" in result.gate_failures()[0]


def test_one_axis_of_offsets_is_read_but_a_row_that_lacks_half_a_pair_is_named():
    labels = people(3, gaze="right")
    sideways = said(labels, offset_right=0.2)
    assert set(audit(labels, by="group", predictions=sideways).faces["detected_gaze"]) == {"right"}
    with pytest.raises(InputError, match="only one of offset_right and offset_up"):
        audit(labels, by="group", predictions=sideways.assign(offset_up=pd.Series([0.1])))


class TestCircularLabels:
    labels = portraits(400)[["image", "subject", "group", "eyes", *PUPILS]]
    labels[PUPILS] += np.random.default_rng(0).normal(0, 9, (800, 1))

    def test_the_detectors_own_points_are_no_evidence_even_when_rounded(self):
        result = audit(self.labels.round(1), by="group", predictions=perfect(self.labels))
        assert result.verdict == "inconclusive"
        assert "own answers, so they are no evidence" in result.gate_failures("eyes")[0]
        assert "No group is more than" not in repr(result)

    def test_correcting_one_group_only_makes_no_gap(self):
        corrected = self.labels.assign(score=0.9)
        corrected.loc[every(5, corrected, "b"), PUPIL_X] += 8
        assert audit(corrected, by="group", predictions=perfect(self.labels)).verdict == "inconclusive"

    def test_independent_points_are_evidence(self):
        found = perfect(self.labels)
        found[PUPILS] += np.random.default_rng(1).normal(0, 0.3, (800, 4))
        assert audit(self.labels, by="group", predictions=found).verdict == "equivalent"
        assert audit(self.labels.round(), by="group", predictions=found.round()).verdict == "equivalent"

    def test_a_file_is_no_evidence_for_itself(self, tmp_path):
        people(400, eyes="open").to_csv(path := tmp_path / "faces.csv", index=False)
        assert not audit(path, by="group", predictions=path).equivalent


def test_the_largest_group_between_two_others_hides_no_gap():
    labels = pd.concat([people(9000, "m", eyes="open"), people(6000, "xy", eyes="open")], ignore_index=True)
    labels = labels.assign(image=[f"{row}.jpg" for row in labels.index], subject=labels.index)
    wrong = labels.index % 1000 < labels["group"].map({"m": 20, "x": 7, "y": 33})
    result = audit(labels, by="group", predictions=said(labels, eyes=np.where(wrong, "closed", "open")))
    assert set(result.gaps["verdict"]) == {"equivalent"}
    assert (result.verdict, *map(one(result.spread, measure="eyes").get, ("best", "worst"))) == ("gap", "x", "y")


@pytest.mark.parametrize(
    ("column", "right", "wrong", "mistake"),
    [
        ("eyes", "open", "closed", "open called closed"),
        ("eyes", "open", "hidden", "open called hidden"),
        ("gaze", "center", "left", "false looked away"),
        ("eye_contact", "yes", "no", "false no eye contact"),
    ],
)
def test_false_flags_fail_the_gate_and_lead_though_accuracy_is_equal(column, right, wrong, mistake, tmp_path):
    labels = people(6000)
    labels[column] = np.where(labels.index % 10 == 1, wrong, right)
    answers = (
        labels[column]
        .mask(every(20, labels, "b"), wrong)
        .mask((labels.index % 20 == 1) & (labels["group"] == "a"), right)
    )
    result = audit(labels, by="group", predictions=said(labels, **{column: answers}))
    assert result.gate_failures(column) == [] != result.gate_failures(mistake.replace(" ", "-"))
    assert result.verdict == "gap"
    assert "more often where group is b" in result.findings[0]
    page = result.save(tmp_path).read_text(encoding="utf-8")
    gaps = (result.spread["verdict"] == "gap").sum()
    assert f": {gaps} gap" in page
    assert page.count('class="verdict gap"') == gaps + 2  # the verdict itself, and the key


def test_a_detector_that_says_only_away_or_not():
    labels = people(300, gaze=["center", "center", "top"] * 200)
    away = (labels["gaze"] != "center") | every(6, labels, "b")
    result = audit(labels, by="group", predictions=said(labels, away=away, offset_right=0.3, offset_up=0))
    assert list(result.totals["stage"]) == ["face", "looked_away"]
    assert one(result.spread, measure="false looked away")["gap"] == 0.25
    turned = audit(labels.assign(gaze=np.where(away, "away", "not away")), by="group", predictions=perfect(labels))
    assert one(turned.totals, stage="looked_away")["correct"] == 550


def test_a_gap_in_the_mean_angle_counts_though_all_are_within_the_tolerance():
    labels = people(400, gaze_yaw=0.0, gaze_pitch=0.0)
    yaw = np.where(labels["group"] == "a", 2, 6) + labels.index % 4 - 1.5
    result = audit(labels, by="group", predictions=said(labels, gaze_yaw=yaw, gaze_pitch=0.0).drop(index=range(4)))
    assert result.verdict == "gap"
    assert (
        "higher mean error in gaze direction where group is b than where it is a: 6.0° against 2.0°"
        in result.findings[0]
    )
    errors = result.tables["angular_errors"].set_index("group")
    assert errors[["n", "unanswered"]].to_numpy().tolist() == [[796, 4], [396, 4], [400, 0]]
    assert any("leaves out 4 faces" in note for note in result.notes)


def test_a_shared_offset_of_the_eye_centres_is_told():
    labels = portraits(30)
    result = audit(labels, by="group", predictions=perfect(labels).assign(left_eye_y=151, right_eye_y=151))
    assert ["eye centres share an offset, 1.00 px below" in note for note in result.notes] == [True]


def test_weights_undo_labelling_the_flagged_more_often():
    pool = portraits(2000)
    flagged = pool.index % 100 < pool["group"].map({"a": 5, "b": 10})
    found = perfect(pool).assign(gaze=np.where(flagged, "left", "center"))
    found.loc[flagged, PUPIL_X] += 8
    drawn = pool.assign(sample_weight=np.where(flagged, 1, 5), sample_stratum=flagged)[flagged | (pool.index % 5 == 0)]
    both = {"new": found, "right": perfect(pool)}
    whole, sampled = (audit(labels, by="group", predictions=both) for labels in (pool, drawn))
    np.testing.assert_allclose(sampled.spread["gap"], whole.spread["gap"], atol=1e-12)
    figures = {"breakdown": "rate", "mistakes": "rate", "tolerance": "accuracy", "offsets": "x", "totals": "accuracy"}
    figures |= {"gaze_recall": "recall", "gaze_confusion": "share", "method_pairs": "first_accuracy"}
    for name, column in figures.items():
        np.testing.assert_allclose(sampled.tables[name][column], whole.tables[name][column], atol=1e-12)
    assert "1,040 of 4,000 faces were labelled" in " ".join(repr(sampled).split())


class TestBaseline:
    labels = people(1500, gaze=["center", "left"] * 1500)
    old = said(labels, gaze=labels["gaze"].mask(labels.index % 10 < 4, "center").mask(every(50, labels), "top"))
    flags_more = said(labels, gaze=labels["gaze"].mask(every(10, labels, "b") | every(50, labels), "top"))

    def test_a_release_that_is_more_accurate_but_flags_one_group_more_fails(self, tmp_path):
        result = audit(self.labels, by="group", predictions={"new": self.flags_more}, baseline=self.old)
        assert not result.passed
        assert (
            "new falsely says “looked away” more often than baseline where group is b: 20.0% against 4.0%."
            in result.regressions
        )
        assert one(result.tables["baseline"], measure="gaze", group="a")["verdict"] == "better"
        assert set(result.spread["method"]) == set(result.faces["method"]) == {"new"}
        assert "The release gate failed." in result.save(tmp_path).read_text(encoding="utf-8")

    def test_side_by_side_the_praise_comes_with_the_false_flags(self):
        findings = audit(self.labels, by="group", predictions={"old": self.old, "new": self.flags_more}).findings
        assert any("new reads the gaze correctly more often" in text and "But new falsely" in text for text in findings)

    def test_the_old_one_is_not_gated_and_neither_is_equivalence_unless_asked(self):
        options = {"by": "group", "baseline": self.flags_more}
        assert audit(self.labels, predictions=perfect(self.labels), require_equivalence=True, **options).passed
        same = audit(self.labels, predictions=self.flags_more, **options)
        assert (same.passed, same.verdict) == (True, "gap")

    def test_directions_are_held_to_an_old_away_or_not(self):
        old = said(self.labels, away=self.labels["gaze"] != "center")
        assert audit(self.labels, by="group", predictions=perfect(self.labels), baseline=old).passed
        assert not audit(self.labels, by="group", predictions=said(self.labels, gaze="center"), baseline=old).passed

    def test_a_stage_that_is_no_longer_answered_is_lost(self):
        assert not audit(self.labels, by="group", predictions=said(self.labels, found=1), baseline=self.old).passed


def test_a_roster_gives_the_groups_and_someone_in_two_counts_in_each():
    labels = people(4, eyes="open").drop(columns="group").rename(columns={"subject": "Candidate"})
    roster = pd.DataFrame({"Student No": [f"p{n}" for n in range(7)], "Race": ["A", "A", "A;B", *"BBBB"]})
    result = audit(labels, by="race", people=roster, predictions=said(labels, eyes="open"))
    assert result.tables["census"].set_index("group")["faces"].to_dict() == {"": 8, "A": 3, "B": 5, "(missing)": 1}
    assert "(p7)" in result.notes[0]


def test_page_one_says_what_when_who_and_names_no_folder(tmp_path):
    labels = portraits(5)
    labels.loc[0, "image"] = str(tmp_path / "my photos/0.jpg")
    labels.to_csv(tmp_path / "labels.csv", index=False)
    perfect(labels)[1:].assign(image=[str(tmp_path / "images" / f"{n}.jpg") for n in range(2, 11)]).to_csv(
        tmp_path / "p.csv"
    )
    result = audit(
        tmp_path / "labels.csv", by="group", predictions=tmp_path / "p.csv", title="Exam <7>", labelled_by="QA"
    )
    page = result.save(tmp_path / "out").read_text(encoding="utf-8")
    front = unescape(page.partition('class="appendix"')[0])
    assert all(text in front for text in ("<h1>Exam <7></h1>", "10 faces of 10 people", "Made by QA", "(first: 0.jpg"))
    assert re.search(r"\d{4}-\d\d-\d\d", front)
    assert tmp_path.name not in page
    assert page.count("would settle") == 1


def test_what_detect_returns_can_be_audited_and_the_result_pickles(shared, tmp_path):
    labels = pd.read_csv(shared / "data/london/labels.csv")[:3]
    labels["image"] = [str(shared / "data/london" / image) for image in labels["image"]]
    result = audit(labels, by="gender", predictions=fairgaze.detect(list(labels["image"]), workers=1))
    copy = pickle.loads(pickle.dumps(result))
    assert one(copy.totals, stage="face")["correct"] == 3
    assert repr(copy) == repr(result)
    assert copy.save(tmp_path).exists()


@pytest.mark.parametrize("labelled", [{"eyes": "open", "gaze": "center"}, {}])
def test_an_unknown_yes_or_no_beside_known_answers_is_not_passed_over(labelled):
    labels = people(400, **labelled)
    found = said(labels, eyes="open", suspicious=labels["group"] == "b")
    with pytest.raises(InputError, match=r"'suspicious' holds yes and no.*attribute=suspicious"):
        audit(labels, by="group", predictions=found)
    result = audit(labels, by="group", predictions=found, column="attribute=suspicious")
    assert (result.verdict, len(result.notes)) == ("equivalent", 1)
