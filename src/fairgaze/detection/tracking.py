"""Faces through a video: a full scan now and then, cheap following between, and a track that stays with each face."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import EYE_DISTANCE_IN_BOX_WIDTHS, as_complex, eye_distances, first_positive
from fairgaze.decide.events import NUMBER_KEPT_SECONDS
from fairgaze.detection.cuts import JumpFinder, Sighting, is_same_head, is_same_scene, thumbnail
from fairgaze.methods.method import Method

SCAN_SECONDS = 0.45
"""The longest time between full scans, and so the longest that a new face waits."""
SEARCH_SECONDS = 0.5
"""After a face is lost, every frame is scanned for this long."""
MAX_MOVE = 2.5
"""How far a face may be from where it was, or was heading, in eye distances: about a face's width."""


class Tracked(NamedTuple):
    faces: Faces
    tracks: list[int]  # one for each face
    after_cut: bool


@dataclass
class _Track:
    last: Sighting
    seen: float
    velocity: complex = 0
    interrupted: bool = False  # the picture has jumped since

    def distance(self, here: Sighting, time: float) -> float:
        """How badly a face fits this track, in eye distances; infinite if it is too far away."""
        expected = self.last.position + self.velocity * min(time - self.seen, SEARCH_SECONDS)
        off, moved = abs(here.position - expected), abs(here.position - self.last.position)
        if min(off, moved) > MAX_MOVE * max(here.eye_distance, self.last.eye_distance):
            return math.inf
        return off / self.last.eye_distance + abs(math.log(here.eye_distance / self.last.eye_distance))

    def continues(self, here: Sighting, *, was_unseen: bool) -> bool:
        """After a jump, the head must be as it was. One that was covered may have moved, so its scene will do."""
        return not self.interrupted or is_same_head(self.last, here) or (was_unseen and is_same_scene(self.last, here))

    def move(self, here: Sighting, time: float) -> None:
        elapsed = time - self.seen
        if elapsed > 0:  # averaged over about a tenth of a second, whatever the frame rate
            self.velocity += ((here.position - self.last.position) / elapsed - self.velocity) * min(1, elapsed / 0.1)
        self.last, self.seen, self.interrupted = here, time, False


class Tracker:
    """Measures one video's frames in order. Faces are told apart by place and motion, and by cuts in the picture."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._can_follow = type(method).follow is not Method.follow
        self._jumps = JumpFinder()
        self._tracks: dict[int, _Track] = {}
        self._next_track = 0
        self._previous, self._previous_time = Faces(), 0.0
        self._scanned = self._lost = -math.inf

    def measure(self, picture: np.ndarray, time: float) -> Tracked:
        small = thumbnail(picture)
        if self._jumps.jumped(small, time - self._previous_time):
            self._scanned = -math.inf
            for track in self._tracks.values():
                track.interrupted = True
        faces = self._find(picture, time)
        if len(faces) < len(self._previous):
            self._lost = time
        sightings = [Sighting(small, picture.shape, *place) for place in _places(faces, picture)]
        tracks, after_cut = self._assign(sightings, time)
        self._previous, self._previous_time = faces, time
        return Tracked(faces, tracks, after_cut)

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
        if followed is None:
            if len(scanned) >= expected and not _missing_from(scanned, self._previous, picture).any():
                return scanned
            followed = self._method.follow(picture, self._previous)
        # A scan can miss a face that is still there to follow.
        return Faces.concatenate([scanned, followed[_missing_from(scanned, followed, picture)]])

    def _assign(self, sightings: list[Sighting], time: float) -> tuple[list[int], bool]:
        """Each face's track, and whether a new shot has begun."""
        oldest = min(time - NUMBER_KEPT_SECONDS, self._previous_time)  # a long gap between two frames loses nobody
        self._tracks = {number: track for number, track in self._tracks.items() if track.seen >= oldest}
        # A face that was just seen goes before one that is only remembered.
        fits = sorted(
            (track.distance(here, time) + min(time - track.seen, 1), at, number)
            for at, here in enumerate(sightings)
            for number, track in self._tracks.items()
        )
        chosen: dict[int, int] = {}
        replaced = False
        for distance, at, number in fits:
            if distance < math.inf and at not in chosen and number not in chosen.values():
                track = self._tracks[number]
                if track.continues(sightings[at], was_unseen=track.seen < self._previous_time):
                    chosen[at] = number
                    track.move(sightings[at], time)
                else:
                    replaced = True

        latest = max(self._tracks.values(), key=lambda track: track.seen) if sightings and self._tracks else None
        after_cut = (
            latest is not None and latest.interrupted and (replaced or not is_same_scene(latest.last, sightings[0]))
        )
        if after_cut:
            self._tracks.clear()
        for at in sorted(set(range(len(sightings))) - set(chosen), key=lambda at: sightings[at].position.real):
            chosen[at] = self._next_track
            self._tracks[self._next_track] = _Track(sightings[at], time)
            self._next_track += 1
        return [chosen[at] for at in range(len(sightings))], after_cut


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
    # A method that only classifies gives no position: its face is the whole picture.
    middle = complex(picture.shape[1], picture.shape[0]) / 2
    positions = [here if here == here else middle for here in as_complex(faces.position).tolist()]
    return list(zip(positions, map(float, sizes), strict=True))
