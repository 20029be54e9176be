import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sampling import our_samples, outcomes, random_samples, summarised
from benchmarks.simulated_pool import simulated_pool
from fairgaze.labelling.design import plan
from fairgaze.labelling.sample import prepare
from fairgaze.stats.groups import Groups


def groups(codes):
    return Groups("", tuple(map(str, range(max(codes) + 1))), np.asarray(codes))


def planned(budget, faces, seed=0):
    rng = np.random.default_rng(seed)
    groupings = [groups(rng.integers(count, size=faces)) for count in (2, 7)]
    people = (rng.random(faces) ** 4 * faces).astype(int)
    kinds = groups(rng.choice(3, faces, p=[0.8, 0.15, 0.05]))
    return plan(budget, groupings, kinds, np.array([0.2, 0.3, 0.5]), people, rng.random(faces))


@given(st.integers(1, 400), st.integers(1, 300), st.integers(0, 99))
def test_any_budget_is_spent_exactly_and_the_weights_add_up_to_each_stratum(budget, faces, seed):
    made = planned(budget, faces, seed)
    drawn = made.draw(np.random.default_rng(seed))
    assert len(set(drawn.rows)) == len(drawn.rows) == min(budget, faces)
    assert np.bincount(drawn.strata, drawn.weights) == pytest.approx(np.bincount(made.strata))
    assert drawn.weights.min() >= 1


@pytest.mark.parametrize("stop", [40, 10])
def test_every_face_has_the_chance_that_its_weight_claims_wherever_the_labelling_stops(stop):
    made, draws = planned(40, 150), 3000
    stood_for = np.zeros(150)
    for seed in range(draws):
        drawn = made.draw(np.random.default_rng(seed))
        stood_for[drawn.rows[:stop]] += drawn.weights[:stop] * 40 / stop / draws
    chances = (made.counts / np.bincount(made.strata))[made.strata] * stop / 40
    assert (np.abs(stood_for - 1) < 4.5 * np.sqrt(1 / chances / draws)).all()


def test_a_small_group_gets_as_many_as_a_large_one():
    sizes = groups([0] * 9500 + [1] * 500)
    drawn = plan(200, [sizes], groups([0] * 10_000), np.ones(1), np.arange(10_000), np.zeros(10_000))
    assert drawn.counts.tolist() == [100, 100]


def test_the_draw_reaches_every_person_and_one_long_recording_does_not_take_it_all():
    people = np.repeat(np.arange(41), [16_000] + [100] * 40)
    one = groups([0] * len(people))
    rows = plan(200, [one], one, np.ones(1), people, np.zeros(len(people))).draw(np.random.default_rng(0)).rows
    each = np.bincount(people[rows])
    assert each[0] < 80  # a random sample gives that person 160
    assert each[1:].min() >= 2 and each[1:].max() <= 5


@pytest.mark.parametrize(("second", "stop"), [("useless", None), ("wrong for one group", None), ("good", 25)])
def test_the_audit_is_unbiased_and_its_intervals_hold(second, stop):
    source, predictions, truth = simulated_pool(4000, second)
    sampler, draws = prepare(source, "group", 200, predictions), 100
    found = summarised(
        our_samples(sampler, draws, stop), outcomes(truth, predictions)["eyes"], sampler.pool.groupings[0]
    )
    assert (np.abs(found.bias) < 3.5 * np.sqrt(found.squared_error / draws)).all()
    assert found.coverage.mean() >= 0.93 and found.gap_coverage >= 0.9


def test_a_good_second_opinion_beats_twice_as_many_random_labels():
    source, predictions, truth = simulated_pool(8000)
    sampler, outcome = prepare(source, "group", 400, predictions), outcomes(truth, predictions)["eyes"]
    ours = summarised(our_samples(sampler, 20, None), outcome, sampler.pool.groupings[0])
    random = summarised(random_samples(sampler, 20, 800), outcome, sampler.pool.groupings[0])
    assert ours.width.mean() < random.width.mean()
    forecast = 2 * sampler.forecast(sampler.draw(0))["half_width"].to_numpy()
    assert forecast[1:].mean() == pytest.approx(ours.width[1:].mean(), rel=0.2)
