"""A stratified random sample: the strata, how many faces each gives, which ones, and in what order.

Whatever decides the strata only changes how narrow the intervals are. Within a stratum every face has the same
chance, and the weights undo the differences between strata exactly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgaze.stats.groups import Groups

LEAST_DRAWN = 2  # from each stratum, so that it shows a variance
MOST_SPENT_ON_LEAST = 0.5  # of the budget; past it the strata are made coarser


class Drawn(NamedTuple):
    """The sampled faces, in the order to label them."""

    rows: np.ndarray  # positions in the pool
    weights: np.ndarray
    strata: np.ndarray  # positions in the plan's names


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything about a sample but the luck of the draw."""

    strata: np.ndarray  # each face's
    names: list[str]
    counts: np.ndarray  # how many faces each stratum gives
    cells: np.ndarray  # each face's combination of groups
    people: np.ndarray
    ranks: np.ndarray  # a last key to spread the draw along

    def draw(self, rng: np.random.Generator) -> Drawn:
        sizes = np.bincount(self.strata)
        # Lined up like this, faces that are alike stand together, and one is taken from each stretch of the line.
        shuffled_people = rng.permutation(self.people.max() + 1)[self.people]
        people = np.where(np.bincount(self.people)[self.people] > 1, shuffled_people, -1)
        line = np.lexsort((rng.random(len(people)), self.ranks, people, self.cells, self.strata))
        rows, turns = [], []
        for start, size, count in zip(np.cumsum(sizes) - sizes, sizes, self.counts, strict=True):
            edges = np.arange(count + 1) * size // count
            # Turning the line at random makes the chances equal though the stretches differ in length.
            rows.append(line[start + (rng.integers(edges[:-1], edges[1:]) + rng.integers(size)) % size])
            # Evenly spaced from a random start, so any first part of the order holds that part of every stratum.
            turns.append((rng.permutation(count) + rng.random()) / count)
        drawn = np.concatenate(rows)[np.argsort(np.concatenate(turns))]
        return Drawn(drawn, (sizes / self.counts)[self.strata[drawn]], self.strata[drawn])


def plan(
    budget: int, groupings: Sequence[Groups], kinds: Groups, spreads: np.ndarray, people: np.ndarray, ranks: np.ndarray
) -> Plan:
    """Neyman's allocation, for the least sum of the variances of all groups' rates.

    Args:
        budget: How many faces to draw; all, if there are no more.
        groupings: The attributes to compare.
        kinds: Each face's kind, by what the detectors make of it.
        spreads: For each kind, the standard deviation to expect of a hit.
        people: Integers from 0, equal for the faces of one person.
        ranks: A number for each face that goes with its chance of being a hit.
    """
    budget = min(budget, len(people))
    need = np.zeros(len(people))
    for rows in (rows for groups in groupings for rows in groups.rows if len(rows)):
        need[rows] += len(rows) ** -2.0
    crowding = _crowding(people)
    need = np.sqrt(need) / 2.0**crowding
    for parts in _from_fine_to_coarse(groupings, kinds, need, crowding):
        strata = _crossed(parts, len(people))
        sizes = np.bincount(strata)
        least = np.minimum(sizes, min(LEAST_DRAWN, budget))
        if least.sum() <= MOST_SPENT_ON_LEAST * budget:
            break
    claims = np.sqrt(np.bincount(strata, (need * spreads[kinds.codes]) ** 2) * sizes)
    examples = np.unique(strata, return_index=True)[1]
    words = ([part.names[part.codes[face]] for part in parts] for face in examples)
    names = [f"{number}: {' / '.join(filter(None, own)) or 'all'}" for number, own in enumerate(words, 1)]
    return Plan(
        strata, names, _apportioned(budget, claims, least, sizes), _crossed(groupings, len(people)), people, ranks
    )


def _crowding(people: np.ndarray) -> np.ndarray:
    """How many times to halve each face's chance: once for a person with four times the usual number of faces."""
    sizes = np.bincount(people)
    return np.log2(np.maximum(sizes / np.median(sizes[sizes > 0]), 1)).astype(int)[people] // 2


def _from_fine_to_coarse(
    groupings: Sequence[Groups], kinds: Groups, need: np.ndarray, crowding: np.ndarray
) -> Iterator[list[Groups]]:
    """Ways to cut the pool into strata. Bands of like need keep small groups their larger share in the coarser ones."""
    crowded = Groups("", ("", *["people with many faces"] * crowding.max()), crowding)
    yield [*groupings, crowded, kinds]
    levels = np.log2(need / need.min()).round().astype(int)
    bands = Groups("", tuple(f"drawn {2**level}×" for level in range(levels.max() + 1)), levels)
    for groups in sorted(groupings, key=lambda groups: -len(groups.names)):
        yield [groups, bands, kinds]
    yield from ([bands, kinds], [bands], [kinds], [])


def _crossed(parts: Sequence[Groups], faces: int) -> np.ndarray:
    codes = np.zeros(faces, np.intp)
    for part in parts:
        codes = pd.factorize(codes * len(part.names) + part.codes, sort=True)[0]
    return codes


def _apportioned(budget: int, claims: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole numbers between the limits that add up to the budget, as near in proportion to the claims as can be.

    Each further face goes where it lowers the variance most (Wright's exact allocation).

    >>> _apportioned(10, np.array([1.0, 1.0, 8.0]), np.array([2, 2, 2]), np.array([9, 9, 4]))
    array([3, 3, 4])
    """
    spare = np.minimum(most, budget) - least
    strata = np.repeat(np.arange(len(claims)), spare)
    held = least[strata] + np.arange(len(strata)) - (np.cumsum(spare) - spare)[strata]
    best = np.argsort(held * (held + 1) / claims[strata] ** 2, kind="stable")[: budget - least.sum()]
    return least + np.bincount(strata[best], minlength=len(claims))
