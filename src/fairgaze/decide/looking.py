"""Looking away from one's own usual direction, which is a screen or a road more often than the camera."""

import math
from collections.abc import Iterator

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.schema import CENTER, UNKNOWN
from fairgaze.decide.gaze import line_of_sight
from fairgaze.decide.lids import Span

SHORTEST_LOOK = 0.3
"""Seconds. A briefer swing is noise, or the eyes' own movement in a blink."""
BACK_WITHIN = 0.8
"""Of the angle that starts a look away. It ends only inside this, so that a look near the limit is one event."""
LEARNING_SECONDS = 1.0
"""A person is watched for this long before they have a usual direction."""
HALF_LIFE_SECONDS = 300.0
"""Of what was seen, so that the usual direction follows a change of seat."""
AWAY_WEIGHT = 0.25
"""Time spent looking away counts this much toward the usual direction."""
_UPDATE_SECONDS = 0.5
_EYEBALL_RADIUS = 0.39  # in eye widths
_NAMED_DEGREES = 30  # for a direction that has only a name
_BINS = 360  # of half a degree


def directions(faces: Faces) -> np.ndarray:
    """Complex degrees right and up: the line of sight, else the eyes' turn in the head. NaN where unknown."""
    sight = line_of_sight(faces)
    if faces.holds("gaze_yaw_pitch") and not np.isnan(sight[faces.gaze != UNKNOWN]).any():
        return sight
    turn = np.degrees(np.arcsin(np.minimum(faces.gaze_distance / _EYEBALL_RADIUS, 1)))
    measured = turn * np.exp(1j * np.radians(faces.gaze_angle))
    named = _NAMED_DEGREES * (faces.gaze != CENTER) * np.exp(0.25j * np.pi * (faces.gaze - 1))
    eyes = np.where(np.isnan(measured) & (faces.gaze != UNKNOWN), named, measured)
    return np.where(np.isnan(sight), eyes, sight)


class Usual:
    """The running median of a direction, on each axis. It looks only at the past, so live and saved video agree."""

    def __init__(self) -> None:
        self.direction = complex(math.nan, math.nan)
        self._seconds = np.zeros((2, _BINS))
        self._waiting: list[tuple[float, float, float]] = []
        self._waited = -LEARNING_SECONDS + _UPDATE_SECONDS

    def add(self, direction: complex, seconds: float, weight: float) -> None:
        self._waiting.append((direction.real, direction.imag, seconds * weight))
        self._waited += seconds
        if self._waited >= _UPDATE_SECONDS:
            *axes, weights = np.array(self._waiting).T
            self._seconds *= 0.5 ** (self._waited / HALF_LIFE_SECONDS)
            for counts, degrees in zip(self._seconds, axes, strict=True):
                counts += np.bincount((2 * degrees + _BINS / 2).clip(0, _BINS - 1).astype(int), weights, _BINS)
            below = self._seconds.cumsum(axis=1)
            self.direction = complex(*((below < below[:, -1:] / 2).sum(axis=1) + 0.5 - _BINS / 2) / 2)
            self._waiting, self._waited = [], 0.0


class Looking:
    """One person's looks away. Where their eyes cannot be made out, as in a far turn, the head tells."""

    def __init__(self, away_angle: float) -> None:
        self._away_angle = away_angle
        self._gaze, self._head = Usual(), Usual()
        self._start: float | None = None
        self._is_under_way = False
        self.seen = math.nan

    def see(self, time: float, seconds: float, gaze: complex, head: complex) -> Iterator[Span]:
        """`seconds` is how long the frame lasts. With neither direction known, nothing changes."""
        off = abs(gaze - self._gaze.direction if gaze == gaze else head - self._head.direction)
        is_away = off > self._away_angle * (1 if self._start is None else BACK_WITHIN)
        for usual, direction in ((self._gaze, gaze), (self._head, head)):
            if direction == direction:
                usual.add(direction, seconds, AWAY_WEIGHT if is_away else 1)
        if off != off:
            return
        self.seen = time
        if self._start is not None and not self._is_under_way and time - self._start >= SHORTEST_LOOK - 1e-6:
            self._is_under_way = True
            yield "look_away", self._start, math.nan
        if not is_away:
            yield from self.finish()
        elif self._start is None:
            self._start = time

    def finish(self) -> Iterator[Span]:
        if self._is_under_way and self._start is not None:
            yield "look_away", self._start, self.seen
        self._start, self._is_under_way = None, False
