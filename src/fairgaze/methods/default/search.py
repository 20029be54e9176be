"""Which of the scan's proposals the check looks at, and which of those are distinct faces.

The strong ones come first. The faces among them then show which of the weak ones are worth a look: the people in one
picture are mostly of much the same size and the same way up, while most false proposals are small.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from fairgaze.methods.default.check import Candidate, Check
from fairgaze.methods.default.scan import Proposal, Scan

# Of the scan.
STRONG_LOGIT, CLEAR_LOGIT = 0.5, 1.5
SUSPECT_LOGIT, MAX_SUSPECTS = -1.6, 2  # while no face is found, so many are tried at every quarter turn
WEAK_PER_PICTURE, WEAK_PER_FACE = 20, 10
LEAST_SIZE_SHARE = 0.35  # of a weak proposal, against the smallest face found
ECHO_REACH = 1.3  # in face sizes

# Of the check. The first two are low, because the reader has the last word.
HOPELESS_LOGIT, MIN_LOGIT, SURE_LOGIT = -6.0, -4.0, 4.0
MAX_CORRECTION = 0.25  # of size and roll; a face that was seen further off than this is looked at again
MAX_OVERLAP, MAX_EYE_OVERLAP = 0.3, 0.1


class Search:
    """In one picture, which is scanned at once unless the places to look at are given."""

    def __init__(
        self, scan: Scan, check: Check, levels: list[np.ndarray], places: list[Proposal] | None = None
    ) -> None:
        self._scan, self._check, self._levels = scan, check, levels
        self._proposals, self._hints = scan.coarse(levels) if places is None else (places, [])
        self._seen: list[Candidate] = []
        self._sure: list[Proposal] = []  # likelier than any that the scan makes
        self._looked_at: set[Proposal] = set()
        self._weak_hints = self._weak_proposals = 0  # how many were followed up

    def faces(self) -> list[Candidate]:
        self._look(_leaders([each for each in self._proposals if each.logit > STRONG_LOGIT]))
        while proposals := self._next_proposals():
            self._look(proposals)
        self._look(self._other_turns())
        self._look(self._turned_over())
        return self._settled()

    def _look(self, proposals: list[Proposal]) -> None:
        if not proposals:
            return
        seen = self._check.look(self._levels, proposals)
        sure = [Proposal(math.inf, face.middle, face.across) for face in seen if face.logit > SURE_LOGIT]
        self._seen += seen
        self._sure += sure
        self._looked_at.update(proposals)
        self._proposals, self._hints = _uncovered(self._proposals, sure), _uncovered(self._hints, sure)

    def _next_proposals(self) -> list[Proposal]:
        if hints := self._promising(self._hints, self._weak_hints):
            self._weak_hints += sum(hint.logit <= STRONG_LOGIT for hint in hints)
            proposals, was_whole = self._scan.finer(self._levels, hints)
            self._hints = [] if was_whole else sorted(set(self._hints) - set(hints), key=_rank)
            self._proposals += _uncovered(proposals, self._sure)
        waiting = [each for each in self._proposals if each not in self._looked_at]
        proposals = _leaders(self._promising(waiting, self._weak_proposals))
        self._weak_proposals += sum(each.logit <= STRONG_LOGIT for each in proposals)
        return proposals

    def _promising(self, places: list[Proposal], weak_so_far: int) -> list[Proposal]:
        strong = [each for each in places if each.logit > STRONG_LOGIT]
        weak = [each for each in places if each.logit <= STRONG_LOGIT]
        if self._sure and weak:
            least_size = LEAST_SIZE_SHARE * min(abs(face.across) for face in self._sure)
            quarters = {0, *(_quarter(face.across) for face in self._sure)}
            weak = [each for each in weak if abs(each.across) > least_size and _quarter(each.across) in quarters]
        return strong + sorted(weak, key=_rank)[: WEAK_PER_PICTURE + WEAK_PER_FACE * len(self._sure) - weak_so_far]

    def _other_turns(self) -> list[Proposal]:
        """The scan is less sure of a face's quarter turn than of its place."""
        failed = _leaders(sorted((each for each in self._proposals if each.logit > SUSPECT_LOGIT), key=_rank))
        return [
            each.turned(turn)
            for rank, each in enumerate(failed)
            if each.logit > CLEAR_LOGIT or (rank < MAX_SUSPECTS and not self._sure)
            for turn in (1j, -1, -1j)
        ]

    def _turned_over(self) -> list[Proposal]:
        """Eyes alone, as in a veil, look much the same upside down. Only the reader can tell which way they lie."""
        turned = [face for face in self._seen if face.logit > 0 and _quarter(face.across)]
        return [Proposal(face.logit, face.middle, -face.across) for face in turned]

    def _settled(self) -> list[Candidate]:
        """A doubtful face, or one seen askew, gets a second look. Rivals for one place are left to the reader."""
        by_quarter: dict[int, list[Candidate]] = {}
        for face in self._seen:
            if face.logit > HOPELESS_LOGIT:
                by_quarter.setdefault(_quarter(face.across), []).append(face)
        settled, unsettled = list[Candidate](), list[Candidate]()
        for faces in by_quarter.values():
            for face in (faces[index] for index in _not_overlapped(faces, lambda face: face.box_xywh, MAX_OVERLAP)):
                (settled if face.logit > SURE_LOGIT and face.correction < MAX_CORRECTION else unsettled).append(face)
        again = self._check.look(self._levels, unsettled) if unsettled else []
        return settled + [face for face in again if face.logit > MIN_LOGIT]


def _rank(place: Proposal) -> tuple[float, float, float]:
    return -place.logit, place.middle.real, place.middle.imag


def _quarter(across: complex) -> int:
    return round(math.atan2(across.imag, across.real) / (math.pi / 2)) % 4


def _leaders(proposals: list[Proposal]) -> list[Proposal]:
    """A face raises weaker proposals on itself. They wait, and are looked at only if it is not confirmed."""
    return _uncovered(proposals, [each for each in proposals if each.logit > STRONG_LOGIT])


def _uncovered(places: list[Proposal], faces: list[Proposal]) -> list[Proposal]:
    """The places that are neither a likelier face over again nor a part of it.

    A clear place that is far smaller is kept, since the larger face may yet prove false.
    """
    if not places or not faces:
        return places
    by_x = sorted(places, key=lambda place: place.middle.real)
    xs, covered = [place.middle.real for place in by_x], set[Proposal]()
    for logit, middle, across in faces:
        size = abs(across)
        reach = ECHO_REACH * size
        for place in by_x[bisect(xs, middle.real - reach) : bisect(xs, middle.real + reach)]:
            least = LEAST_SIZE_SHARE * size if place.logit > CLEAR_LOGIT else 0
            if place.logit < logit and abs(place.middle - middle) < reach and least < abs(place.across) < 2 * size:
                covered.add(place)
    return [place for place in places if place not in covered]


def distinct(faces: list[Candidate]) -> list[int]:
    """Which faces no likelier one overlaps or shares an eye with."""
    apart = _not_overlapped(faces, lambda face: face.box_xywh, MAX_OVERLAP)
    rest = [faces[index] for index in apart]
    return [apart[index] for index in _not_overlapped(rest, lambda face: face.eye_box_xywh, MAX_EYE_OVERLAP)]


def _not_overlapped(faces: list[Candidate], box: Callable[[Candidate], Sequence[float]], most: float) -> list[int]:
    if len(faces) < 2:
        return list(range(len(faces)))
    least = min(face.logit for face in faces) - 1  # OpenCV wants scores above 0
    return list(cv2.dnn.NMSBoxes(list(map(box, faces)), [face.logit - least for face in faces], 0, most))
