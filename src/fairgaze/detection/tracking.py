"""Faces through a video: a full scan now and then, cheap following between, and a number that stays with each face."""

import math
from dataclasses import dataclass

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import EYE_DISTANCE_IN_BOX_WIDTHS, as_complex, eye_distances, first_positive
from fairgaze.methods.method import Method

SCAN_SECONDS = 0.45
"""The longest time between full scans, and so the longest that a new face waits."""
SEARCH_SECONDS = 0.5
"""After a face is lost, every frame is scanned for this long."""
MEMORY_SECONDS = 3.0
"""A face that comes back near its place within this time keeps its number."""
REACH = 2.5
"""How far a face may be from where it was, or was heading, in eye distances: about a face's width."""


@dataclass
class _Track:
    position: complex
    eye_distance: float
    seen: float
    velocity: complex = 0

    def distance(self, position: complex, eye_distance: float, time: float) -> float:
        """How badly a face fits this track, in eye distances; infinite if it is out of reach."""
        expected = self.position + self.velocity * min(time - self.seen, SEARCH_SECONDS)
        off, moved = abs(position - expected), abs(position - self.position)
        if min(off, moved) > REACH * max(eye_distance, self.eye_distance):
            return math.inf
        return off / self.eye_distance + abs(math.log(eye_distance / self.eye_distance))

    def move(self, position: complex, eye_distance: float, time: float) -> None:
        elapsed = time - self.seen
        if elapsed > 0:  # averaged over about a tenth of a second, whatever the frame rate
            self.velocity += ((position - self.position) / elapsed - self.velocity) * min(1, elapsed / 0.1)
        self.position, self.eye_distance, self.seen = position, eye_distance, time


class Tracker:
    """Measures one video's frames in order. Faces are told apart by place and motion alone, never by their looks."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._can_follow = type(method).follow is not Method.follow
        self._tracks: dict[int, _Track] = {}
        self._next_number = 0
        self._previous = Faces()
        self._previous_time = 0.0
        self._scanned = self._lost = -math.inf

    def measure(self, picture: np.ndarray, time: float) -> Faces:
        """The frame's faces with their `number`, in order of number."""
        faces = self._find(picture, time)
        if len(faces) < len(self._previous):
            self._lost = time
        numbers = self._numbers(faces, picture, time)
        self._previous, self._previous_time = faces, time
        faces = faces.replace(number=numbers)
        return faces if numbers == sorted(numbers) else faces[np.argsort(numbers)]

    def _find(self, picture: np.ndarray, time: float) -> Faces:
        expected = len(self._previous)
        if not (self._can_follow and expected):
            self._scanned = time
            return self._method.measure(picture)
        next_time = 2 * time - self._previous_time
        followed = None
        if next_time - self._scanned <= SCAN_SECONDS and time - self._lost > SEARCH_SECONDS:
            followed = self._method.follow(picture, self._previous)
            if len(followed) >= expected:
                return followed
        self._scanned = time
        scanned = self._method.measure(picture)
        if followed is None and len(scanned) >= expected and self._all_stayed(scanned, picture):
            return scanned
        # A scan can miss a face that is still there to follow.
        if followed is None:
            followed = self._method.follow(picture, self._previous)
        return Faces.concatenate([scanned, followed[_missing_from(scanned, followed, picture)]])

    def _all_stayed(self, scanned: Faces, picture: np.ndarray) -> bool:
        return not _missing_from(scanned, self._previous, picture).any()

    def _numbers(self, faces: Faces, picture: np.ndarray, time: float) -> list[int]:
        places = _places(faces, picture)
        oldest = min(time - MEMORY_SECONDS, self._previous_time)  # a long gap between two frames loses nobody
        self._tracks = {number: track for number, track in self._tracks.items() if track.seen >= oldest}
        # A face that was just seen goes before one that is only remembered.
        fits = sorted(
            (track.distance(*place, time) + min(time - track.seen, 1), at, number)
            for at, place in enumerate(places)
            for number, track in self._tracks.items()
        )
        numbers: dict[int, int] = {}
        for distance, at, number in fits:
            if distance < math.inf and at not in numbers and number not in numbers.values():
                numbers[at] = number
                self._tracks[number].move(*places[at], time)
        for at in sorted(set(range(len(places))) - set(numbers), key=lambda at: places[at][0].real):
            numbers[at] = self._next_number
            self._tracks[self._next_number] = _Track(*places[at], time)
            self._next_number += 1
        return [numbers[at] for at in range(len(places))]


def _missing_from(scanned: Faces, faces: Faces, picture: np.ndarray) -> np.ndarray:
    """Which of `faces` have no scanned face within an eye distance."""
    found = [position for position, _ in _places(scanned, picture)]
    return np.array(
        [all(abs(here - there) > apart for there in found) for here, apart in _places(faces, picture)], bool
    )


def _places(faces: Faces, picture: np.ndarray) -> list[tuple[complex, float]]:
    """Each face's position and rough eye distance, from whatever the method measures."""
    sizes = (faces.box_xywh[:, 2] * EYE_DISTANCE_IN_BOX_WIDTHS).tolist()  # a box keeps its size when the head turns
    if not all(size > 0 for size in sizes):
        sizes = first_positive(np.array(sizes), eye_distances(faces), np.full(len(faces), min(picture.shape[:2]) / 10))
    return list(zip(as_complex(faces.position).tolist(), map(float, sizes), strict=True))
