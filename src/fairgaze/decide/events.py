"""A decided face table in, the events and the summary of its videos out."""

import logging
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex
from fairgaze.core.schema import CLOSED, OPEN
from fairgaze.core.settings import Settings
from fairgaze.decide.lids import Span
from fairgaze.decide.looking import directions
from fairgaze.decide.person import BLINKS, LEAST_EYE_WIDTH, Glimpse, Person, Summary

NUMBER_KEPT_SECONDS = 5.0
"""A face that is back near its place within this time, as after a look behind, keeps its number."""
_WINK_CONTRAST = 0.5  # between the eyes' scores for closed


class Event(NamedTuple):
    """Something that a person did in a video, from `start` to `end` in seconds."""

    image: str | None
    face: int | None  # None while the video has shown nobody yet
    kind: str
    start: float  # the time of its first frame
    end: float  # of the first frame after it, else of its last; NaN while it is under way


class Blink(NamedTuple):
    """An `Event` that is a blink, whole or partial."""

    image: str | None
    face: int | None
    start: float
    end: float


class EventFinder:
    """Takes rows in order of video and time, some whole frames at once, and keeps nothing for a frame that is past."""

    def __init__(self, settings: Settings) -> None:
        self.summaries: list[Summary] = []  # of the videos that have ended
        self._away_angle = settings.look_away_angle
        self._video: _Video | None = None
        self._sees_lids = False

    def add(self, faces: Faces) -> list[Event]:
        """The events that these frames end, and those that they show to be under way."""
        if not faces.holds("time"):
            return []
        self._sees_lids = self._sees_lids or bool(
            any(map(faces.holds, ("eye_aspect", "closed_score", "eye_closed_scores"))) or (faces.eyes == CLOSED).any()
        )
        seen = (faces.eyes, _clear_eye_states(faces), faces.eye_width, faces.eye_aspect, faces.eye_contact)
        aims = (directions(faces), as_complex(faces.head_yaw_pitch))
        frames = zip(faces.image.tolist(), faces.time.tolist(), faces.shot_number.tolist(), strict=True)
        glimpses = map(Glimpse._make, zip(*(values.tolist() for values in (*seen, *aims)), strict=True))
        rows = zip(frames, faces.number.tolist(), glimpses, strict=True)
        events = []
        for (image, time), own in groupby((row for row in rows if row[0][1] >= 0), lambda row: row[0][:2]):
            if self._video is None or self._video.image != image:
                events += self._end_video()
                self._video = _Video(image, time, self._away_angle)
            frame = list(own)
            people = {int(number): glimpse for _, number, glimpse in frame if number >= 0}
            events += self._video.see(time, frame[0][0][2], people)
        return events

    def finish(self) -> list[Event]:
        """The events that the last frame ends."""
        return self._end_video()

    def _end_video(self) -> list[Event]:
        if (video := self._video) is None:
            return []
        self._video, events = None, video.finish()
        people = sorted(video.people.items())
        image = video.image or ""
        self.summaries += [one.summary(image, number, sees_lids=self._sees_lids) for number, one in people]
        if not people:  # a video that shows nobody must not drop out of a comparison unnoticed
            self.summaries.append(Summary(image, None, seconds_absent=round(video.time - video.start, 6)))
        log, name = logging.getLogger("fairgaze"), repr(image) if image else "the video"
        if people and not self._sees_lids:
            log.warning("blinks cannot be counted in %s: the method never says that eyes are closed", name)
        if seconds := sum(one.seconds_too_small for _, one in people):
            message = "no blinks are counted in %.1f s of %s, where the eyes are under %g pixels wide"
            log.warning(message, seconds, name, LEAST_EYE_WIDTH)
        return events


def _clear_eye_states(faces: Faces) -> np.ndarray:
    """Two lowered lids often lie on either side of the threshold. That is no wink, so both count as open."""
    left, right = faces.eye_closed_scores.T
    is_doubtful = (np.abs(left - right) < _WINK_CONTRAST) & (faces.eyes == OPEN)
    return np.where(is_doubtful[:, None] & (faces.eye_states == CLOSED), OPEN, faces.eye_states)


def blinks_among(events: Iterable[Event]) -> list[Blink]:
    return [Blink(image, face, start, end) for image, face, kind, start, end in events if kind in BLINKS]


def in_order(events: Iterable[Event]) -> list[Event]:
    """The events that have ended, by video and start."""
    ended = [event for event in events if event.end == event.end]
    order = {image: at for at, image in enumerate(dict.fromkeys(event.image for event in ended))}
    return sorted(ended, key=lambda event: (order[event.image], event.start, event.face or 0, event.kind))


class _Video:
    def __init__(self, image: str | None, time: float, away_angle: float) -> None:
        self.image, self.start, self.time = image, time, time
        self.people: dict[int, Person] = {}
        self._watched: dict[int | None, Person] = {None: Person(time, away_angle)}  # None waits for the first face
        self._away_angle, self._shot = away_angle, 0.0
        self._first_frame: dict[int, Glimpse] | None = None

    def see(self, time: float, shot: float, glimpses: dict[int, Glimpse]) -> list[Event]:
        """A frame is taken to last as long as the one before it, so the first waits for the second."""
        if time == self.start:
            self._first_frame = glimpses
            return []
        seconds, events = time - self.time, []
        if self._first_frame is not None:
            events, self._first_frame = self._see(self.start, seconds, self._first_frame), None
        if shot > self._shot:
            events += self._stop_watching(list(self._watched), time)
            self._shot = shot
        return events + self._see(time, seconds, glimpses)

    def finish(self) -> list[Event]:
        events = [] if self._first_frame is None else self._see(self.start, 0.0, self._first_frame)
        return events + self._stop_watching(list(self._watched), self.time)

    def _see(self, time: float, seconds: float, glimpses: dict[int, Glimpse]) -> list[Event]:
        self.time, events = time, []
        if arrivals := [number for number in glimpses if number not in self._watched]:
            # A newcomer may be someone who has lost their number, whose absence would otherwise never end.
            gone = [
                number
                for number, one in self._watched.items()
                if number is None or (number not in glimpses and time - one.last_seen > NUMBER_KEPT_SECONDS)
            ]
            events += self._stop_watching(gone, time)
            for number in arrivals:
                self._watched[number] = self.people.setdefault(number, Person(time, self._away_angle))
        for face, person in self._watched.items():
            spans = person.see(time, seconds, glimpses[face]) if face in glimpses else person.miss(time)
            if spans:
                events += self._named(face, spans)
        return events

    def _stop_watching(self, numbers: list[int | None], time: float) -> list[Event]:
        return [event for number in numbers for event in self._named(number, self._watched.pop(number).finish(time))]

    def _named(self, number: int | None, spans: list[Span]) -> list[Event]:
        return [Event(self.image, number, *span) for span in spans]
