"""The rules of scoring, testing and tuning, as one object: ours, or the papers'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.geometry import first_positive


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The worse eye must be within `tolerance` eye distances, and no labelled face leaves a denominator."""

    name: ClassVar[str] = "default"
    unit: ClassVar[str] = "eye distances"  # of the tolerance
    left_out: ClassVar[str] = "labelled only in degrees, which it does not give"  # why a face may go unscored
    paper_tests: ClassVar[bool] = False  # run the papers' two bootstrap tests beside each verdict

    tolerance: float = 0.05
    angle_tolerance: float = 10.0
    prefer_angles: bool = False  # score yaw and pitch even where both sides also name a direction
    sample_size: int | None = None  # of the papers' tests; None is each paper's own
    resamples: int = 1000

    def __post_init__(self) -> None:
        if not 0 < self.tolerance <= 1:
            raise InputError(f"the tolerance must be above 0 and at most 1, such as 0.05; got {self.tolerance:g}")
        if not 0 < self.angle_tolerance <= 180:
            raise InputError(f"the angle tolerance must be above 0 and at most 180°; got {self.angle_tolerance:g}")

    def allowed_error(self, labels: Faces, answers: Faces, eye_distance: np.ndarray) -> np.ndarray:
        """How many pixels a pupil or an eye centre may be off."""
        return self.tolerance * eye_distance

    def kept(self, answers: Faces, *, shut_too: bool = False) -> np.ndarray:
        """Which faces stay in the denominators after the search for faces; `shut_too` is for the eye state's."""
        return np.ones(len(answers), bool)

    def privileged(self, groups: Sequence[str]) -> str | None:
        """The reference group where the user names none; None takes the largest."""
        return None

    def describe(self) -> str:
        return (
            f"A pupil or eye centre is right if the worse eye is within {self.tolerance:g} of the labelled eye "
            "distance. A face that is lost, or whose open eyes are called closed or hidden, is a miss in later stages."
        )


@dataclass(frozen=True, kw_only=True)
class PaperProtocol(Protocol):
    """τ = `tolerance` × face area, on the faces found and not blinking, with the papers' tests beside ours."""

    name: ClassVar[str] = "paper"
    unit: ClassVar[str] = "× the face's area"
    left_out: ClassVar[str] = "by the paper protocol, as lost or blinking"
    paper_tests: ClassVar[bool] = True

    tolerance: float = 0.0001

    def allowed_error(self, labels: Faces, answers: Faces, eye_distance: np.ndarray) -> np.ndarray:
        area = first_positive(*(side.box_xywh[:, 2] * side.box_xywh[:, 3] for side in (answers, labels)))
        if np.isnan(area[answers.found & ~np.isnan(eye_distance)]).any():
            raise InputError(
                "the paper protocol takes its tolerance from the face's area, so the predictions or the labels "
                "need box_width and box_height for every face"
            )
        return self.tolerance * area

    def kept(self, answers: Faces, *, shut_too: bool = False) -> np.ndarray:
        return answers.found & (shut_too | ~is_shut(answers.eyes))

    def privileged(self, groups: Sequence[str]) -> str | None:
        return next((group for group in groups if group.casefold() in ("male", "m", "man", "men")), None)

    def describe(self) -> str:
        return (
            f"A pupil or eye centre is right if the worse eye is within {self.tolerance:g} × the face's area, in "
            "pixels. As in the papers, faces that are lost or called closed or hidden are left out of later stages."
        )


def choose_protocol(
    protocol: str | Protocol = "default",
    tolerance: float | None = None,
    angle_tolerance: float | None = None,
    sample_size: int | None = None,
    resamples: int | None = None,
) -> Protocol:
    """The protocol of that name, with the tolerances and sizes that the user gave."""
    if isinstance(protocol, str):
        known = {kind.name: kind for kind in (Protocol, PaperProtocol)}
        if protocol not in known:
            raise InputError(f"unknown protocol {protocol!r}; the protocols are {' and '.join(known)}")
        protocol = known[protocol]()
    if tolerance is not None:
        protocol = replace(protocol, tolerance=tolerance)
    if angle_tolerance is not None:
        protocol = replace(protocol, angle_tolerance=angle_tolerance, prefer_angles=True)
    if sample_size is not None or resamples is not None:
        if not protocol.paper_tests:
            raise InputError("a sample size and resamples are for the papers' tests; choose the protocol `paper`")
        resamples = protocol.resamples if resamples is None else resamples
        protocol = replace(protocol, sample_size=sample_size, resamples=resamples)
    return protocol
