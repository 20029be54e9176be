import numpy as np
import pytest
from scipy import stats

from fairgaze import InputError
from fairgaze.stats.papers import (
    bootstrap_reduction_test,
    bootstrap_welch_test,
    bootstrap_z_test,
    pooled_z_test,
    welch_t,
)

GAZE, TUNED = ((25781, 28020), (34470, 39214)), ((26672, 28020), (36253, 39214))
CELEBA = ((25944, 28020), (35469, 39214))


@pytest.mark.parametrize(
    ("counts", "points", "z"),
    [
        (((254, 284), (280, 338)), 6.60, 2.35),
        (CELEBA, 2.14, 9.73),
        (GAZE, 4.11, 17.21),
        (((25691, 28020), (35731, 39214)), 0.57, 2.59),
        (((25425, 28020), (35171, 39214)), 1.05, 4.49),
        (TUNED, 2.74, 14.30),
    ],
)
def test_published_counts(counts, points, z):
    found = pooled_z_test(*counts)
    assert (100 * found.gap, found.statistic) == pytest.approx((points, z), abs=0.005)


def test_published_t_and_its_degrees_of_freedom():
    found = welch_t((92.60, 90.54), (0.05, 0.09), 1000)
    assert found.statistic == pytest.approx(632.724, abs=0.001)
    assert int(found.degrees_of_freedom) in (1561, 1562)


def test_welch_is_scipys():
    expected = stats.ttest_ind_from_stats(0.9, 0.03, 40, 0.89, 0.02, 40, equal_var=False)
    assert welch_t((0.9, 0.89), (0.03, 0.02), 40)[1:3] == pytest.approx(tuple(expected))


def test_binomial_draws_equal_resampling_the_rows():
    random = np.random.default_rng(1)
    rates = [random.choice(np.arange(n) < hits, (2000, 200)).mean(axis=1) for hits, n in ((254, 284), (280, 338))]
    found = bootstrap_welch_test((254, 284), (280, 338), sample_size=200, resamples=2000)
    assert found.statistic == pytest.approx(stats.ttest_ind(*rates, equal_var=False).statistic, rel=0.06)


def test_z_is_the_gap_over_its_spread_at_the_sample_size():
    def variance(counts):
        return sum(hits / n * (1 - hits / n) / n for hits, n in counts) * 67_234 / 50_000

    assert bootstrap_z_test(*GAZE).statistic == pytest.approx(0.0411 / variance(GAZE) ** 0.5, rel=0.06)
    reduction = bootstrap_reduction_test(GAZE, TUNED)
    assert reduction.gap == pytest.approx(0.0137, abs=1e-4)
    assert reduction.statistic == pytest.approx(0.0137 / (variance(GAZE) + variance(TUNED)) ** 0.5, rel=0.06)


@pytest.mark.parametrize("test", [bootstrap_welch_test, bootstrap_z_test])
def test_seeded_and_undefined_without_spread(test):
    assert test(*CELEBA, seed=3) == test(*CELEBA, seed=3) != test(*CELEBA, seed=4)
    assert np.isnan(test((5, 5), (7, 7)).p_value)
    with pytest.raises(InputError, match="resamples"):
        test(*CELEBA, resamples=1)
