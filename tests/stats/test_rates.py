import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from fairgaze.stats.rates import mean, rate, standardized_rate
from fairgaze.stats.sample import Sample


def singles(correct, n):
    return rate(Sample(np.arange(n) < correct, np.arange(n)))


@pytest.mark.parametrize(("correct", "n"), [(254, 284), (50, 100), (95, 100), (100, 100), (0, 60), (25944, 28020)])
def test_independent_rows_are_close_to_wilson(correct, n):
    assert singles(correct, n).interval()[1:] == pytest.approx(
        proportion_confint(correct, n, method="wilson"), abs=0.007
    )


@pytest.mark.parametrize("n", [2, 5, 12, 30, 100])
@pytest.mark.parametrize("truth", [0.5, 0.8, 0.9, 0.97, 0.99])
def test_exact_coverage_with_independent_rows(n, truth):
    covered = [low <= truth <= high for _, low, high in (singles(k, n).interval() for k in range(n + 1))]
    assert stats.binom.pmf(np.arange(n + 1), n, truth)[covered].sum() > 0.92


def test_all_hits_are_worth_the_people_not_the_photos():
    found = rate(Sample(np.ones(2000, bool), np.arange(2000) // 100)).interval()
    assert found == pytest.approx((1, *proportion_confint(20, 20, method="beta")))


def test_one_person_says_nothing_of_a_group():
    assert rate(Sample(np.arange(500) < 450, np.zeros(500, int))).interval() == pytest.approx((0.9, 0, 1))


def test_many_people_match_the_cluster_robust_error():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(3000), random.integers(1, 20, 3000))
    hits = random.random(len(people)) < random.beta(4, 1, 3000)[people]
    expected = OLS(hits * 1.0, np.ones(len(hits))).fit(cov_type="cluster", cov_kwds={"groups": people}).conf_int()[0]
    assert rate(Sample(hits, people)).interval()[1:] == pytest.approx(expected, abs=3e-4)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=1, max_size=60), st.integers(2, 50))
def test_repeating_rows_and_renumbering_people_change_nothing(rows, times):
    hits, people = (np.array(column) for column in zip(*rows, strict=True))
    value, low, high = rate(Sample(hits, people)).interval()
    assert 0 <= low <= value <= high <= 1
    assert low < high
    assert rate(Sample(np.tile(hits, times), 10**9 - np.tile(people, times))).interval() == pytest.approx(
        (value, low, high)
    )


def test_no_rows_give_no_interval():
    assert np.isnan(rate(Sample(np.array([], bool), np.array([], int))).interval()).all()


def test_standardized_rate_is_the_mean_recall_of_the_classes_present():
    classes = np.repeat([0, 2], [900, 100])
    hits = np.r_[np.arange(900) < 810, np.arange(100) < 50]
    value, low, high = standardized_rate(Sample(hits, np.arange(1000)), classes, np.ones(3)).interval()
    assert value == pytest.approx(0.7)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.09 / 900 + 0.25 / 100) / 2, rel=0.1)


def test_mean_of_symmetric_values_is_students_interval():
    values = np.random.default_rng(0).normal(size=15)
    values = np.r_[3 + values, 3 - values]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean(Sample(np.r_[values, np.nan], np.arange(31))).interval()[1:] == pytest.approx(tuple(expected))
    assert mean(Sample(values, np.zeros(30, int))).interval()[1:] == (-np.inf, np.inf)


def test_a_long_tail_stretches_the_interval_on_its_side():
    values = np.random.default_rng(0).lognormal(size=30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    _, low, high = mean(Sample(values, np.arange(30))).interval()
    assert low == pytest.approx(expected.low)
    assert high > expected.high
