"""Simulated people with a known gap, and the ways in which an audit may come by their photos."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fairgaze.stats.differences import Difference, adjusted_gap, gap, paired_difference
from fairgaze.stats.rates import mean
from fairgaze.stats.sample import Sample


@dataclass(frozen=True)
class Scenario:
    """People whose own accuracies follow a beta distribution, with a log-normal number of photos."""

    people: int = 50
    accuracy: float = 0.9
    gap: float = 0.0
    likeness: float = 0.2  # the correlation between two photos of one person
    photos: float = math.exp(1.5)  # the median, before rounding up
    unevenness: float = 1.0  # the standard deviation of the log of the number of photos
    share: float = 0.5  # of people in the second group
    mixed: bool = False  # each cluster holds both groups, as a group photo does

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's chance of a hit, its cluster and whether it is in the second group."""
        sizes = np.ceil(random.lognormal(np.log(self.photos), self.unevenness, self.people)).astype(int)
        clusters = np.repeat(np.arange(self.people), sizes)
        second = random.random(len(clusters)) < self.share if self.mixed else clusters < self.share * self.people
        return self.accuracies(random, self.people)[clusters] * self.loss(second), clusters, second

    def accuracies(self, random: np.random.Generator, count: int) -> np.ndarray:
        weight = 1 / self.likeness - 1
        return random.beta(self.accuracy * weight, (1 - self.accuracy) * weight, count)

    def loss(self, second: np.ndarray) -> np.ndarray:
        return np.where(second, 1 - self.gap / self.accuracy, 1)


Design = Callable[[Scenario, np.random.Generator], Difference]


def happens(chance: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.random(len(chance)) < chance


def plain(scenario: Scenario, random: np.random.Generator) -> Difference:
    chance, clusters, second = scenario.draw(random)
    return gap(Sample(happens(chance, random), clusters), ~second, second)


def at_equal_mix(scenario: Scenario, random: np.random.Generator) -> Difference:
    """The second group has more of a hard class, which alone makes a raw gap of 12 points."""
    chance, clusters, second = scenario.draw(random)
    hard = happens(np.where(second, 0.5, 0.2), random)
    hits = happens(chance - 0.4 * hard * chance / np.where(second, 0.9 - scenario.gap, 0.9), random)
    return adjusted_gap(Sample(hits, clusters), ~second, second, hard.astype(int))


def paired(scenario: Scenario, random: np.random.Generator) -> Difference:
    """Two detectors on the same faces, which share half of their luck."""
    chance, clusters, _ = replace(scenario, gap=0).draw(random)
    luck = random.random((3, len(chance)))
    second = np.where(luck[2] < 0.5, luck[0], luck[1]) < chance * (1 - scenario.gap / scenario.accuracy)
    return paired_difference(Sample(luck[0] < chance, clusters), second)


def in_group_photos(scenario: Scenario, random: np.random.Generator) -> Difference:
    """30 photos, each mostly of one group. Half of a face's luck is the person's, and half the photo's."""
    chance, people, second = replace(scenario, gap=0).draw(random)
    photos = random.integers(15, size=len(people)) + 15 * (second ^ (random.random(len(people)) < 0.1))
    chance = (chance + scenario.accuracies(random, 30)[photos]) / 2 * scenario.loss(second)
    return gap(Sample(happens(chance, random), people, photos=photos), ~second, second)


def overlapping(scenario: Scenario, random: np.random.Generator) -> Difference:
    """A fifth of the people are in both groups, with an accuracy halfway between."""
    chance, people, second = replace(scenario, gap=0).draw(random)
    both = people % 5 == 0
    chance = chance * (1 - scenario.gap / scenario.accuracy * 1.5 * np.where(both, 0.5, second))
    return gap(Sample(happens(chance, random), people), ~second | both, second | both)


def mean_error(scenario: Scenario, random: np.random.Generator) -> Difference:
    """Log-normal errors with a mean of 0.5, so with a long tail; the first group's are larger by the gap."""
    _, people, second = scenario.draw(random)
    logs = random.normal(0, 0.4, scenario.people)[people] + random.normal(0, 0.6, len(people))
    sample = Sample(np.exp(logs - 0.26) * (0.5 + scenario.gap * ~second), people)
    return Difference(mean(sample[~second]), mean(sample[second]))


def stratified(
    pool: Sample, strata: np.ndarray, shares: np.ndarray, random: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """A fixed share of each stratum's rows, with weights, and which rows those are."""
    members = [np.flatnonzero(strata == stratum) for stratum in range(len(shares))]
    drawn = [
        random.permutation(own)[: max(round(share * len(own)), 2)] for own, share in zip(members, shares, strict=True)
    ]
    rows = np.concatenate(drawn)
    weights = np.bincount(strata)[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
    return Sample(pool.hits[rows], pool.clusters[rows], weights, strata=strata[rows]), rows


def sampled(doubted: float, others: float) -> Design:
    """These shares are labelled of the faces that a second detector doubts, and of the others.

    It doubts nine in ten of the misses and one in fifty of the hits.
    """

    def design(scenario: Scenario, random: np.random.Generator) -> Difference:
        chance, people, second = scenario.draw(random)
        hits = happens(chance, random)
        strata = 2 * second + happens(np.where(hits, 0.02, 0.9), random)
        sample, rows = stratified(Sample(hits, people), strata, np.tile([others, doubted], 2), random)
        return gap(sample, ~second[rows], second[rows])

    return design


def weighted_people(scenario: Scenario, random: np.random.Generator) -> Difference:
    """Each person stands for a log-normal number of others."""
    chance, people, second = scenario.draw(random)
    weights = random.lognormal(2, 0.8, scenario.people)[people]
    return gap(Sample(happens(chance, random), people, weights), ~second, second)


CASES: dict[str, tuple[Design, Scenario]] = {
    "accuracy 90%": (plain, Scenario()),
    "accuracy 70%": (plain, Scenario(accuracy=0.7)),
    "accuracy 98%": (plain, Scenario(accuracy=0.98)),
    "photos of one person very alike": (plain, Scenario(likeness=0.6)),
    "5 photos each": (plain, Scenario(unevenness=0)),
    "200 photos each": (plain, Scenario(photos=199.5, unevenness=0)),
    "1 to hundreds of photos each": (plain, Scenario(unevenness=1.6)),
    "a group of one in ten": (plain, Scenario(share=0.1)),
    "both groups in each photo": (plain, Scenario(mixed=True)),
    "30 group photos, each person in one": (in_group_photos, Scenario(photos=0.5, unevenness=0)),
    "30 group photos, each person in several": (in_group_photos, Scenario()),
    "some people in both groups": (overlapping, Scenario()),
    "at an equal mix of classes": (at_equal_mix, Scenario()),
    "two detectors, paired": (paired, Scenario()),
    "labelled: all doubted faces, a fifth of the rest": (sampled(1, 0.2), Scenario()),
    "labelled: 1 in 10 doubted faces, 1 in 80 others": (sampled(0.1, 0.0125), Scenario(photos=50)),
    "people with unequal weights": (weighted_people, Scenario()),
    "a mean with a long tail": (mean_error, Scenario()),
}
