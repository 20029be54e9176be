"""The learned rule: when it is taken, what it may read, and that nobody is scored by what they helped to choose."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairgaze
from benchmarks.simulated_gaze import simulate
from fairgaze.stats.groups import make_groupings
from fairgaze.stats.sample import Sample
from fairgaze.tuning import logistic
from fairgaze.tuning.folds import split_people

LABELS, MEASURED = simulate(1200, turn=0.1, photos_each=2)
MEASURED = MEASURED.rename(columns={"head_yaw": "Pose Ry"})


def tune(labels=LABELS, measured=MEASURED, **options):
    return fairgaze.tune(labels, by="gender", predictions=measured, folds=2, **options)


@pytest.fixture(scope="module")
def tuned():
    return tune(inputs="Pose Ry")


def test_a_named_column_mends_what_thresholds_cannot(tuned, tmp_path):
    assert "pose ry" in tuned.settings.learned_rule("gaze").inputs
    assert tuned.held_out["after"].iloc[0] > tuned._evidence.thresholds_alone + 0.2
    tuned.save(tmp_path)
    assert fairgaze.Settings.load(tmp_path / "settings.toml") == tuned.settings
    assert "version = 2" in (tmp_path / "settings.toml").read_text()

    labels, measured = simulate(2000, turn=0.1, seed=1)
    call = {"by": "gender", "settings": tmp_path / "settings.toml"}
    audited = fairgaze.audit(labels, predictions=measured.rename(columns={"head_yaw": "pose ry"}), **call)
    expected = tuned.held_out.query("measure == 'gaze'")["after"].iloc[0]
    assert audited.totals.query("stage == 'gaze'")["accuracy"].item() == pytest.approx(expected, abs=0.04)
    with pytest.raises(fairgaze.InputError, match="no column 'pose ry'"):
        fairgaze.audit(labels, predictions=measured, **call)
    with pytest.raises(fairgaze.InputError, match="gives no pupils_right"):
        fairgaze.audit(labels, predictions=MEASURED.drop(columns="eye_width"), **call)


def test_a_folds_labels_reach_nothing_that_is_chosen_for_it(tuned):
    spoiled, held = LABELS.copy(), tuned._evidence.landscape.split.folds == 0
    for name in ("eyes", "gaze"):
        spoiled.loc[held, name] = np.random.default_rng(0).permutation(LABELS.loc[held, name])
    first, second = tuned._evidence.by_fold, tune(spoiled, inputs="Pose Ry")._evidence.by_fold
    assert first[0].learned
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_it_is_not_taken_where_thresholds_do_as_well():
    tuned = tune(*simulate(1200, rest_up=0.15, noise=0.05))
    assert tuned.holds_up
    assert not any(settings.learned for settings in (tuned.settings, *tuned._evidence.by_fold))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("gender", "which group they are in"),
        ("Skin Tone", "which group they are in"),
        ("cohort", "alone tells gender female from everyone else"),
        ("site", "alone tells race a from everyone else"),
        ("gaze", "not a measurement"),
        ("head_pitch", "gives no head_pitch"),
        ("remark", "row 1: remark is 'fine', which is not a number"),
        ("nothing", "no column 'nothing'"),
    ],
)
def test_inputs_that_are_refused(inputs, message):
    noise, site = np.random.default_rng(0).normal(0, 0.2, len(LABELS)), LABELS["subject"] % 3
    measured = MEASURED.assign(cohort=(LABELS["gender"] == "male") + noise, site=site, remark="fine")
    with pytest.raises(fairgaze.InputError, match=message):
        tune(LABELS.assign(race=site.map(dict(enumerate("abc")))), measured, inputs=inputs)


def unfair_scores(n=6000):
    """The first input tells the classes apart well, but reads high for group b; the second is noisier and fair."""
    random = np.random.default_rng(0)
    truth, in_b = random.integers(2, size=n), random.random(n) < 0.3
    terms = np.column_stack(
        [np.ones(n), truth + 0.5 * in_b + random.normal(0, 0.4, n), truth + random.normal(0, 0.6, n)]
    )
    groups = make_groupings(pd.DataFrame({"g": in_b}), "g")
    return terms, truth, in_b, split_people(Sample(in_b, np.arange(n)), groups, 2, 0)


def test_without_fairness_it_is_plain_logistic_regression():
    terms, truth, _, split = unfair_scores()
    weights = logistic.fit_logistic(terms, truth, 2, split, innocent=0, fairness=0)
    reference = LogisticRegression(C=1).fit(terms[:, 1:], truth)
    assert weights[1] - weights[0] == pytest.approx([*reference.intercept_, *reference.coef_[0]], rel=0.03)


def test_the_fairness_term_evens_the_false_flags():
    terms, truth, in_b, split = unfair_scores()

    def gap_and_accuracy(fairness):
        answers = (terms @ logistic.fit_logistic(terms, truth, 2, split, innocent=0, fairness=fairness).T).argmax(
            axis=1
        )
        return answers[(truth == 0) & in_b].mean() - answers[(truth == 0) & ~in_b].mean(), (answers == truth).mean()

    plain, fair = gap_and_accuracy(0), gap_and_accuracy(3)
    assert fair[0] < 0.7 * plain[0]
    assert fair[1] > plain[1] - 0.05
