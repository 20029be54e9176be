"""What tuning does differently under each protocol."""

from dataclasses import dataclass

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import GAZE, PUPIL
from fairgaze.stats.groups import Groups, choose_references
from fairgaze.stats.papers import SECOND_PAPERS_SAMPLE, Counts, PaperTest, bootstrap_reduction_test
from fairgaze.tuning.fitting import Fit
from fairgaze.tuning.gaze import joint_problem, paper_problem
from fairgaze.tuning.objectives import BalancedLoss, StageLoss

BALANCED, PLAIN = "balanced recall", "accuracy"


@dataclass(frozen=True)
class PaperTable:
    """The papers' result: (privileged, other) counts on the faces that were tuned on, and the test of the reduction."""

    privileged: str
    before: tuple[Counts, Counts]
    after: tuple[Counts, Counts]
    test: PaperTest


class DefaultTuning:
    measure, stages, problem = BALANCED, ("gaze", "pupil", "eyes"), staticmethod(joint_problem)
    start_of_predictions = None

    def __init__(self, protocol: Protocol, groupings: list[Groups], reference: str | None, aim: BalancedLoss) -> None:
        if reference is not None:
            raise InputError("only the paper protocol has a reference group; the default gap is best less worst")
        self.objective = aim

    def searches_block_size(self, labels: Faces) -> bool:
        return bool((GAZE.is_given(labels) | PUPIL.is_given(labels)).any())

    def paper_table(self, fit: Fit, before: np.ndarray, seed: int) -> None:
        return None


class PaperTuning:
    measure, stages, problem = PLAIN, (), staticmethod(paper_problem)
    # Predictions bring no thresholds, so they start from the paper's: the raw offset against 1%.
    start_of_predictions = Settings(
        rest_up=0.0, rest_outward=0.0, center_distance=0.01, mirror_sectors=False, remove_roll=False
    )

    def __init__(self, protocol: Protocol, groupings: list[Groups], reference: str | None, aim: BalancedLoss) -> None:
        if aim != BalancedLoss():
            raise InputError("the paper protocol has its own loss, and takes no weight, largest gap or worst group")
        groups, *others = groupings
        if others:
            raise InputError("the paper protocol compares two sides of one attribute; group by one column")
        largest = groups.names[np.bincount(groups.codes).argmax()]
        privileged = choose_references(groupings, reference)[0] or protocol.privileged(groups.names) or largest
        self.protocol, self.objective = protocol, StageLoss(privileged)

    def searches_block_size(self, labels: Faces) -> bool:
        return not GAZE.is_given(labels).any()

    def paper_table(self, fit: Fit, before: np.ndarray, seed: int) -> PaperTable:
        privileged = self.objective.is_privileged(fit.split)

        def by_side(hits: np.ndarray) -> tuple[Counts, Counts]:
            first, second = ((int(hits[rows].sum()), int(rows.sum())) for rows in (privileged, ~privileged))
            return first, second

        old, new = by_side(before), by_side(fit.landscape.cascade.hits(fit.best))
        size, resamples = self.protocol.sample_size or SECOND_PAPERS_SAMPLE, self.protocol.resamples
        test = bootstrap_reduction_test(old, new, sample_size=size, resamples=resamples, seed=seed)
        return PaperTable(self.objective.privileged, old, new, test)


Tuning = DefaultTuning | PaperTuning
TUNINGS: dict[str, type[Tuning]] = {"default": DefaultTuning, "paper": PaperTuning}
