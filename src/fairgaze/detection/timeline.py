"""The timeline page: each person's events and summary. It shows faces only when asked."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import locate
from fairgaze.core.schema import OPEN
from fairgaze.decide.events import Event
from fairgaze.decide.person import Summary
from fairgaze.io.unreadable import UnreadableError
from fairgaze.pages.charts import Axis
from fairgaze.pages.page import picture_uri, render

MOST_PEOPLE = 300  # on the page; the summary table has everyone
LANES = {
    "Blinks": ("blink", "partial_blink"),
    "Winks": ("wink_left", "wink_right"),
    "Eyes shut": ("closure",),
    "Looks away": ("look_away",),
    "Absent": ("absent",),
}
_PORTRAIT_PIXELS, _PORTRAIT_EYE_DISTANCES = 120, 3.6


class Portraits:
    """A picture of each person, from their first frame with open eyes, else their first."""

    def __init__(self) -> None:
        self._chosen: dict[tuple[str, int], Faces] = {}

    def add(self, table: Faces) -> None:
        for row in np.flatnonzero(table.found & table.knows("frame")).tolist():
            chosen = self._chosen.get(person := (table.image[row], int(table.number[row])))
            if chosen is None or chosen.eyes[0] != OPEN == table.eyes[row]:
                self._chosen[person] = table[[row]]

    def pictures(self, folder: str = "") -> dict[tuple[str, int], str]:
        """Each as the `src` of an <img>. The videos are read again, from `folder`, as far as is needed."""
        from fairgaze.io.video import read_video

        wanted: defaultdict[str, defaultdict[int, list[Faces]]] = defaultdict(lambda: defaultdict(list))
        for (image, _), face in list(self._chosen.items())[:MOST_PEOPLE]:
            wanted[image][int(face.frame[0])].append(face)
        pictures = {}
        for image, by_frame in wanted.items():
            with suppress(UnreadableError), closing(read_video(str(Path(folder, image)))) as frames:
                for number, frame in zip(range(max(by_frame) + 1), frames, strict=False):
                    for face in by_frame.get(number, ()):
                        pictures[image, int(face.number[0])] = picture_uri(_head(frame.picture, face))
        return pictures


def timeline_page(events: Sequence[Event], summaries: Sequence[Summary], portraits: dict[tuple[str, int], str]) -> str:
    by_person = defaultdict(list)
    for event in events:
        by_person[event.image or "", event.face].append(event)
    videos: dict[str, list[Summary]] = defaultdict(list)
    for summary in summaries[:MOST_PEOPLE]:
        videos[summary.image].append(summary)
    ends = {
        image: max(1e-3, *(one.last_seen for one in people), *(e.end for one in people for e in by_person[one[:2]]))
        for image, people in videos.items()
    }
    names = [Path(image).name for image in videos]
    return render(
        "detection/timeline.html",
        videos=videos,
        names=dict(zip(videos, names if len(set(names)) == len(names) else videos, strict=True)),
        axes={image: Axis.covering([0, end], ticks=10) for image, end in ends.items()},
        events=by_person,
        lanes=LANES,
        portraits=portraits,
        people=sum(summary.face is not None for summary in summaries),
        not_shown=max(len(summaries) - MOST_PEOPLE, 0),
    )


def _head(picture: np.ndarray, face: Faces) -> np.ndarray:
    place = locate(face)
    if not np.isnan(place.point[0] + place.size[0]):
        side = max(1, round(_PORTRAIT_EYE_DISTANCES * place.size[0]))
        picture = cv2.getRectSubPix(picture, (side, side), (place.point[0].real, place.point[0].imag + side / 12))
    return cv2.resize(picture, (_PORTRAIT_PIXELS, _PORTRAIT_PIXELS), interpolation=cv2.INTER_AREA)
