"""Faces through a video: a full scan now and then, cheap following between, and a number that stays with each face."""

import math
from dataclasses import dataclass

import numpy as np

from fairgaze.core.schema import Columns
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
        self._previous: Columns = {"face_x": np.empty(0)}
        self._previous_time = 0.0
        self._scanned = self._lost = -math.inf

    def measure(self, picture: np.ndarray, time: float) -> Columns:
        """The frame's faces with their numbers in `face`, in order of number."""
        faces = self._find(picture, time)
        if len(faces["face_x"]) < len(self._previous["face_x"]):
            self._lost = time
        numbers = self._numbers(faces, picture, time)
        self._previous, self._previous_time = faces, time
        faces = {**faces, "face": np.array(numbers, np.int64)}
        if numbers != sorted(numbers):
            order = np.argsort(numbers)
            faces = {name: values[order] for name, values in faces.items()}
        return faces

    def _find(self, picture: np.ndarray, time: float) -> Columns:
        expected = len(self._previous["face_x"])
        if not (self._can_follow and expected):
            self._scanned = time
            return self._method.measure(picture)
        next_time = 2 * time - self._previous_time
        followed = None
        if next_time - self._scanned <= SCAN_SECONDS and time - self._lost > SEARCH_SECONDS:
            followed = self._method.follow(picture, self._previous)
            if len(followed["face_x"]) >= expected:
                return followed
        self._scanned = time
        scanned = self._method.measure(picture)
        if followed is None and len(scanned["face_x"]) >= expected and self._all_stayed(scanned, picture):
            return scanned
        # A scan can miss a face that is still there to follow.
        followed = followed or self._method.follow(picture, self._previous)
        missed = _missing_from(scanned, followed, picture)
        if not len(scanned["face_x"]):
            return followed
        if not missed.any():
            return scanned
        unknown = np.full(len(missed), np.nan)
        return {name: np.append(values, followed.get(name, unknown)[missed]) for name, values in scanned.items()}

    def _all_stayed(self, scanned: Columns, picture: np.ndarray) -> bool:
        return not _missing_from(scanned, self._previous, picture).any()

    def _numbers(self, faces: Columns, picture: np.ndarray, time: float) -> list[int]:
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


def _missing_from(scanned: Columns, faces: Columns, picture: np.ndarray) -> np.ndarray:
    """Which of `faces` have no scanned face within an eye distance."""
    found = [position for position, _ in _places(scanned, picture)]
    return np.array(
        [all(abs(here - there) > apart for there in found) for here, apart in _places(faces, picture)], bool
    )


def _places(faces: Columns, picture: np.ndarray) -> list[tuple[complex, float]]:
    """Each face's position and rough eye distance, from whatever the method measures."""

    def eye_distance(at: int) -> float:
        for part in ("eye", "pupil"):
            names = (f"left_{part}_x", f"left_{part}_y", f"right_{part}_x", f"right_{part}_y")
            if all(name in faces for name in names):
                left_x, left_y, right_x, right_y = (faces[name].item(at) for name in names)
                if (apart := math.hypot(right_x - left_x, right_y - left_y)) > 0:
                    return apart
        return min(picture.shape[:2]) / 10

    positions = map(complex, faces["face_x"].tolist(), faces["face_y"].tolist())
    widths = faces["box_width"].tolist() if "box_width" in faces else [0] * len(faces["face_x"])
    # The box comes first: it keeps its size when the head turns.
    return [(here, 0.42 * widths[at] if widths[at] > 0 else eye_distance(at)) for at, here in enumerate(positions)]
