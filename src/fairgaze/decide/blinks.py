"""Blinks, from each face's `eyes` and `eye_aspect` over time."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fairgaze.core.faces import Faces
from fairgaze.core.schema import CLOSED, OPEN

SHORTEST_BLINK = 0.015
"""Seconds. One frame counts at up to 60 frames a second; anything briefer is noise."""
LONGEST_BLINK = 1.0
"""Seconds. Eyes that stay shut longer are resting or dozing."""
SHORTEST_OPENING = 0.08
"""Seconds. Lids cannot open and shut again faster, so a briefer opening is a flicker within one blink."""
LONGEST_UNSEEN = 0.5
"""Seconds. What the eyes did during a longer gap in the frames is unknown."""
LEAST_EYE_WIDTH = 8.0
"""Pixels. Smaller eyes flicker between open and closed while they keep still."""
LOWERED = 2 / 3
"""Of a person's own recent eye aspect ratio. Noise does not take still eyes below this."""
LONGEST_PARTIAL_BLINK = 0.25
"""Seconds. Lids that stay lowered longer without closing belong to a glance down or a smile."""
RECENT = 0.2
"""Seconds over which a person's eye aspect ratio is averaged."""


class Blink(NamedTuple):
    image: str
    face: int
    start: float
    """The time of the first frame with closed eyes or, in a partial blink, lowered lids."""
    end: float
    """The time of the first frame after that, or of the last such frame if none follows."""


Span = tuple[float, float]


@dataclass
class _Lids:
    """One face's lids since it was last seen anew with open eyes."""

    seen: float
    width: float
    opening: float  # NaN for a method that gives no eye aspect ratio
    lowered_at: float | None = None
    shut_at: float | None = None
    opened_at: float | None = None
    fell: bool = False  # during the closure: narrow eyes can flicker between open and closed with the lids still

    def see(self, time: float, width: float, aspect: float, *, closed: bool) -> Iterator[Span]:
        """The blinks that this frame completes."""
        if self.opened_at is not None and time - self.opened_at >= SHORTEST_OPENING:
            yield from self.closure()
            self.shut_at = self.opened_at = None
            self.fell = False
        lowered = aspect < LOWERED * self.opening
        if closed:
            self.shut_at, self.opened_at = time if self.shut_at is None else self.shut_at, None
            self.lowered_at = -math.inf  # the lids' way back up is no blink of its own
            self.fell |= lowered or math.isnan(aspect + self.opening)
        else:
            if self.shut_at is not None and self.opened_at is None:
                self.opened_at = time
            yield from self._see_open(time, aspect, lowered=lowered)
        self.seen, self.width = time, 0.9 * self.width + 0.1 * width

    def _see_open(self, time: float, aspect: float, *, lowered: bool) -> Iterator[Span]:
        if lowered and self.lowered_at is None:
            self.lowered_at = time
        is_brief = self.lowered_at is not None and time - self.lowered_at <= LONGEST_PARTIAL_BLINK
        if not lowered:
            if self.lowered_at is not None and is_brief and time - self.lowered_at >= SHORTEST_BLINK:
                yield self.lowered_at, time
            self.lowered_at = None
            self.opening += (aspect - self.opening) * min(1, (time - self.seen) / RECENT)
        elif not is_brief and self.shut_at is None:
            self.lowered_at, self.opening = None, aspect  # this is where the lids now rest

    def closure(self) -> Iterator[Span]:
        """The closure under way, if it is a blink."""
        if self.shut_at is not None and self.fell:
            end = self.seen if self.opened_at is None else self.opened_at
            if SHORTEST_BLINK <= end - self.shut_at <= LONGEST_BLINK:
                yield self.shut_at, end


class BlinkFinder:
    """Takes a face table a block at a time, so that a video of any length needs little memory."""

    def __init__(self) -> None:
        self._image = ""
        self._faces: dict[int, _Lids] = {}
        self._blinks: list[Blink] = []
        self._order: dict[str, int] = {}
        self._too_small = 0
        self._without_lids = self._saw_closed = False

    def add(self, faces: Faces) -> None:
        """Take the next rows, in order of video and time."""
        faces = faces[faces.found & faces.knows("time")]
        if len(faces) and not any(map(faces.holds, ("eye_aspect", "closed_score"))):
            self._without_lids = True
        self._saw_closed |= bool((faces.eyes == CLOSED).any())
        fields = (faces.image, faces.time, faces.number, faces.eyes, faces.eye_width, faces.eye_aspect)
        for image, time, face, eyes, width, aspect in zip(*(values.tolist() for values in fields), strict=True):
            if eyes in (OPEN, CLOSED):
                if image != self._image:
                    self._end_video()
                    self._image = image
                    self._order.setdefault(image, len(self._order))
                self._see(int(face), time, width, aspect, closed=eyes == CLOSED)

    def finish(self) -> list[Blink]:
        """All blinks, by video and start."""
        self._end_video()
        if self._without_lids and not self._saw_closed:
            logging.getLogger("fairgaze").warning("blinks cannot be counted: the method does not say when eyes close")
        if self._too_small:
            message = "possible blinks not counted, because the eyes are under %g pixels wide: %d"
            logging.getLogger("fairgaze").warning(message, LEAST_EYE_WIDTH, self._too_small)
        return sorted(self._blinks, key=lambda blink: (self._order[blink.image], blink.start, blink.face))

    def _see(self, face: int, time: float, width: float, aspect: float, *, closed: bool) -> None:
        if face in self._faces and time - self._faces[face].seen > LONGEST_UNSEEN:
            self._count(face, self._faces[face].closure())
            del self._faces[face]
        if face in self._faces:
            self._count(face, self._faces[face].see(time, width, aspect, closed=closed))
        elif not closed:  # a blink counts where it starts, so a video cut in two has no more blinks than the whole
            self._faces[face] = _Lids(time, width, aspect)

    def _count(self, face: int, spans: Iterator[Span]) -> None:
        for start, end in spans:
            if self._faces[face].width < LEAST_EYE_WIDTH:
                self._too_small += 1
            else:
                self._blinks.append(Blink(self._image, face, start, end))

    def _end_video(self) -> None:
        for face, lids in self._faces.items():
            self._count(face, lids.closure())
        self._faces = {}
