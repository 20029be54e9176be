"""Tuning never hands back a worse detector: judged by an audit of people whom it has never seen."""

import numpy as np
import pandas as pd
import pytest

import fairgaze
from benchmarks.simulated_gaze import simulate
from fairgaze.core.schema import GAZES
from fairgaze.tuning.changes import COLUMNS
from fairgaze.tuning.problem import Measure
from fairgaze.tuning.promise import broken_promises

KINDS = ("pupils", "offsets", "sideways", "degrees", "own decisions", "own eyes")


def detector(kind, labels, measured, seed=0):
    """The same measurements, as different programs give them."""
    right = (measured["left_pupil_x"] - measured["left_eye_x"]) / measured["eye_width"]
    up = (measured["left_eye_y"] - measured["left_pupil_y"]) / measured["eye_width"]
    place = measured[["image", "face_x", "face_y", "eye_aspect"]]
    slips = np.random.default_rng(seed).random(len(labels)) < 0.03
    own = labels[["eyes", "gaze"]].copy()
    own.loc[slips] = ["open", "center"]
    return {
        "pupils": measured,
        "offsets": place.assign(offset_right=right, offset_up=up),
        "sideways": place.assign(offset_right=4 * right),
        "degrees": place.assign(gaze_yaw=140 * right, gaze_pitch=140 * up),
        "own decisions": measured.join(own),
        "own eyes": measured.join(own["eyes"]),
    }[kind]


def decisions(labels, table, settings):
    faces = fairgaze.audit(labels, by="gender", predictions=table, settings=settings).faces
    return faces["detected_eyes"].fillna("").to_numpy(), faces["detected_gaze"].fillna("").to_numpy()


def figures(labels, eyes, gaze):
    truth = labels["gaze"].fillna("closed").to_numpy()
    right = pd.Series(np.where(eyes == "closed", "closed", gaze) == truth)
    flags = (
        (eyes == "closed")[truth != "closed"].mean(),
        ((eyes == "open") & (gaze != "center"))[truth == "center"].mean(),
    )
    return right.mean(), np.array(flags), right.groupby(truth).mean(), right.groupby(labels["gender"].to_numpy()).mean()


def world(seed):
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(10, random.choice([0.3, 1, 5]))) + np.eye(10)[0] * random.uniform(0.1, 2)
    ranges = {"narrow": (0, 0.1), "rest_up": (0, 0.14), "noise": (0.02, 0.09), "turn": (0, 0.06)}
    return {name: random.uniform(*limits) for name, limits in ranges.items()} | {"shares": shares, "photos_each": 1}


def tuned_and_audited(seed, faces=1500):
    kind, (labels, measured) = KINDS[seed % len(KINDS)], simulate(faces, **world(seed), seed=seed)
    tuned = fairgaze.tune(labels, by="gender", predictions=detector(kind, labels, measured), folds=3)
    new, measured = simulate(10_000, **world(seed), seed=seed + 1000)
    table = detector(kind, new, measured, 1)
    common = labels["gaze"].fillna("closed").value_counts().loc[lambda counts: counts >= 50].index
    return tuned, common, *(figures(new, *decisions(new, table, settings)) for settings in (None, tuned.settings))


@pytest.mark.parametrize("seed", range(6))
def test_the_promise_holds_on_new_people_for_any_detector_and_mix_of_classes(seed):
    tuned, common, before, after = tuned_and_audited(seed)
    assert after[0] >= before[0]
    assert (after[1] <= before[1] + 0.01).all()
    assert (after[2] >= 0.75 * before[2])[common].all()
    assert (after[3] >= before[3] - 0.01).all()
    assert tuned.held_out["after"].iloc[0] == pytest.approx(after[0], abs=0.035)
    assert tuned.holds_up == (after[0] > before[0])


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (("accuracy", "overall", "", 900, 0.8, 0.799, 0.01), "lower accuracy from 80.0% to 79.9%"),
        (("gaze", "group", "b", 90, 0.8, 0.7, -0.02), "lower gaze accuracy for b from 80.0% to 70.0%"),
        (("gaze", "group", "b", 90, 0.8, 0.7, 0.02), None),
        (("flag", "overall", "", 900, 0.05, 0.061, 0.03), "raise “flag” from 5.0% to 6.1%"),
        (("flag", "overall", "", 900, 0.05, 0.06, 0.03), None),
        (("gaze recall", "class", "top", 50, 0.8, 0.59, 0), "lower the recall of top from 80.0% to 59.0%"),
        (("gaze recall", "class", "top", 49, 0.8, 0.1, 0), None),
        (("gaze recall", "class", "top", 50, 0.8, 0.6, 0), None),
    ],
)
def test_each_clause(row, words):
    measure, kind, group, people, before, after, high = row
    table = pd.DataFrame(
        [(measure, kind, "", group, people, people, before, after, after - before, -1, high)], columns=COLUMNS
    )
    kinds = {"accuracy": "accuracy", "gaze": "accuracy", "flag": "false flag"}
    measures = [Measure(name, own, None, None) for name, own in kinds.items()]
    is_class = table["kind"] == "class"
    assert broken_promises(table[~is_class], table[is_class], measures, None) == [words] * bool(words)


def test_own_decisions_are_the_baseline_and_stand_where_they_are_better(tmp_path):
    labels, measured = simulate(1200, rest_up=0.15, narrow=0.12)
    table = detector("own eyes", labels, measured)
    tuned = fairgaze.tune(labels, by="gender", predictions=table, folds=2)
    eyes = tuned.held_out.query("measure == 'eyes'").iloc[0]
    assert eyes.before == eyes.after == pytest.approx((table["eyes"] == labels["eyes"]).mean())
    assert (tuned.holds_up, tuned.settings.keep_eyes) == (True, True)

    table = detector("own decisions", labels, simulate(1200, noise=0.1)[1])
    tuned = fairgaze.tune(labels, by="gender", predictions=table, folds=2)
    tuned.save(tmp_path)
    assert not tuned.holds_up
    for ours, name in zip(decisions(labels, table, tmp_path / "settings.toml"), ("eyes", "gaze"), strict=True):
        assert ours.tolist() == table[name].fillna("").tolist()


def test_own_decisions_that_are_worse_are_replaced():
    labels, measured = simulate(800)
    table = measured.assign(eyes="open", gaze=np.random.default_rng(0).choice(GAZES, 800))
    tuned = fairgaze.tune(labels, by="gender", predictions=table, folds=2, thresholds_only=True)
    gaze = tuned.held_out.query("measure == 'gaze'").iloc[0]
    assert gaze.before == pytest.approx((table["gaze"] == labels["gaze"])[labels["gaze"].notna()].mean())
    assert gaze.after > 0.9


@pytest.mark.parametrize(
    ("kind", "key", "best"), [("sideways", "center_distance", 0.4), ("degrees", "center_angle", 14)]
)
def test_a_detector_is_tuned_on_what_it_has(kind, key, best):
    labels, measured = simulate(800, rest_up=0, noise=0.04, shares=(4, 2, 0, 0, 0, 2, 0, 0, 0, 1))
    tuned = fairgaze.tune(
        labels, by="gender", predictions=detector(kind, labels, measured), folds=2, thresholds_only=True
    )
    assert getattr(tuned.settings, key) == pytest.approx(best, rel=0.3)
    assert "rest_up" not in repr(tuned)


def test_eye_contact_is_tuned():
    random, (labels, _) = np.random.default_rng(0), simulate(800)
    off = random.uniform(0, 12, 800)
    labels = labels.drop(columns=["eyes", "gaze"]).assign(eye_contact=np.where(off < 4, "yes", "no"))
    table = labels[["image", "face_x", "face_y"]].assign(gaze_yaw=off * random.choice([-1, 1], 800), gaze_pitch=0.0)
    tuned = fairgaze.tune(labels, by="gender", predictions=table, folds=2)
    assert tuned.settings.contact_angle == 4
    assert tuned.held_out.query("measure == 'eye_contact'")["after"].iloc[0] == 1


def test_a_limit_on_false_flags_sets_another_operating_point():
    labels, measured = simulate(2000, noise=0.07, narrow=0.1, photos_each=1)
    usual, strict = (
        fairgaze.tune(labels, by="gender", predictions=measured, folds=2, thresholds_only=True, max_false_flags=limit)
        for limit in (None, 0.02)
    )
    flags = "kind == 'overall' and measure in ('open called closed', 'false looked away')"
    assert usual.held_out.query(flags)["after"].max() > 0.04
    assert strict.held_out.query(flags)["after"].max() <= 0.02
    assert "To hold the false flags to their limit, it had to lower" in " ".join(repr(strict).split())


def test_real_faces_gain_and_the_other_half_agrees(shared):
    folder = shared / "data" / "fairface-hard"
    labels, table = pd.read_csv(folder / "labels.csv"), pd.read_csv(folder / "mediapipe.csv")
    tuned = fairgaze.tune(labels[::2], by="race", predictions=table, folds=3)
    assert "recall fell for" in " ".join(repr(tuned).split())
    new = labels[1::2].query("eyes == 'closed' or gaze == gaze").reset_index(drop=True)
    before, after = (figures(new, *decisions(new, table, settings)) for settings in (None, tuned.settings))
    assert after[0] > before[0] + 0.07
    assert (after[1] < before[1]).all()
    assert (after[2] >= 0.75 * before[2])[["center", "left", "right", "bottom", "closed"]].all()
