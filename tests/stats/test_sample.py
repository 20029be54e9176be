import numpy as np
import pandas as pd
import pytest
from statsmodels.api import WLS

from fairgaze.stats.differences import gap
from fairgaze.stats.people import sample_of
from fairgaze.stats.rates import mean, rate, standardized_rate
from fairgaze.stats.sample import Sample

ROW, STRATA = np.arange(3000), np.repeat([0, 1, 2], [1500, 1000, 500])
HITS = np.array([95, 60, 10])[STRATA] > ROW * 37 % 100
IN_GROUP = np.array([7, 5, 2])[STRATA] > ROW * 7 % 11
WEIGHTS = np.array([900.0, 300.0, 100.0])[STRATA]
SURVEY = Sample(HITS, ROW, WEIGHTS, strata=STRATA)


def width(estimate):
    _, low, high = estimate.interval()
    return high - low


# The estimates and standard errors that samplics 0.6.1's TaylorEstimator gives for the same rows.
@pytest.mark.parametrize(
    ("estimate", "value", "error"),
    [
        (rate(SURVEY), 0.86323529, 0.00525553),
        (rate(SURVEY[IN_GROUP]), 0.89273977, 0.00715037),
        (rate(SURVEY[~IN_GROUP]), 0.82066389, 0.00885598),
        (rate(Sample(HITS, ROW, WEIGHTS)), 0.86323529, 0.00582593),
        (mean(SURVEY.with_hits(ROW % 13 + 10.0 * STRATA)), 8.34288235, 0.07972486),
    ],
)
def test_a_stratified_sample_agrees_with_survey_software(estimate, value, error):
    assert estimate.value == pytest.approx(value)
    assert estimate.clusterings[0].variance ** 0.5 == pytest.approx(error, rel=0.003)
    assert width(estimate) == pytest.approx(3.92 * error, rel=0.03)


def test_weights_with_people_and_photos_agree_with_two_way_clustering():
    random = np.random.default_rng(0)
    people, photos = random.integers(1500, size=(2, 30_000))
    second = (people % 2 == 0) ^ (random.random(30_000) < 0.1)
    hits = random.random(30_000) < (random.beta(2, 1, 1500)[people] + random.beta(2, 1, 1500)[photos]) / 2
    weights, both = random.uniform(1, 5, 30_000), {"groups": np.c_[people, photos]}
    sample = Sample(hits, people, weights, photos=photos)
    level = WLS(hits * 1.0, np.ones(30_000), weights).fit(cov_type="cluster", cov_kwds=both)
    slope = WLS(hits * 1.0, np.c_[np.ones(30_000), second], weights).fit(cov_type="cluster", cov_kwds=both)
    assert rate(sample).interval()[1:] == pytest.approx(level.conf_int()[0], abs=3e-4)
    assert gap(sample, second, ~second).interval()[1:] == pytest.approx(slope.conf_int()[1], abs=1e-3)


def test_strata_that_tell_all_leave_the_uncertainty_of_the_whole_pool():
    pool = np.arange(5000) >= 500
    rows = np.r_[:500, 500:5000:5]
    drawn = Sample(pool[rows], rows, np.where(pool[rows], 5.0, 1.0), strata=pool[rows] * 1)
    assert rate(drawn).value == pytest.approx(0.9)
    assert rate(drawn).clusterings[0].variance == pytest.approx(0.9 * 0.1 / 5000, rel=0.01)


def test_a_thin_stratum_without_a_miss_may_still_hold_some():
    strata = np.repeat([0, 1], [50, 500])
    hits, weights = np.arange(550) < 100, np.where(strata, 2.0, 200.0)
    found = rate(Sample(hits, np.arange(550), weights, strata=strata))
    assert found.half_width(False) > 0.04 > 0.02 > found.half_width(True)


def test_equal_weights_change_nothing():
    people = ROW // 3
    assert rate(Sample(HITS, people, np.full(3000, 7.0))).interval() == pytest.approx(
        rate(Sample(HITS, people)).interval()
    )


def test_a_standardized_rate_weighs_the_rows_within_each_class():
    each = [np.average(HITS[rows], weights=WEIGHTS[rows]) for rows in (IN_GROUP, ~IN_GROUP)]
    assert standardized_rate(SURVEY, IN_GROUP * 1, np.ones(2)).value == pytest.approx(np.mean(each))


def test_people_who_share_photos_are_worth_the_photos():
    table = pd.DataFrame({"subject": ROW, "image": ROW // 100})
    found = rate(sample_of(table))
    assert found.people == 3000
    assert found.interval() == rate(Sample(np.ones(3000, bool), ROW // 100)).interval()


def test_a_chain_of_shared_photos_is_not_one_cluster():
    table = pd.DataFrame({"subject": ROW // 2, "image": (ROW + 1) // 2})
    assert width(rate(sample_of(table).with_hits(HITS))) < 1.8 * width(rate(Sample(HITS, ROW)))


def test_a_video_links_only_people_who_share_a_frame():
    one_by_one = pd.DataFrame({"subject": ROW // 10, "image": "all.mp4", "frame": ROW})
    assert width(rate(sample_of(one_by_one))) < 0.02
    assert width(rate(sample_of(one_by_one.assign(frame=ROW % 10)))) == 1
