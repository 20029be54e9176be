"""A detector's answer for each labelled moment of a video: whether it has that event, or flags that quiet second."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import first_positive, locate
from fairgaze.core.schema import CLOSED, NO, NO_FACE, OK, OPEN, YES
from fairgaze.core.settings import Settings
from fairgaze.decide.events import EventFinder, in_order
from fairgaze.io.video_labels import LID_KINDS, QUIET

SLACK = 0.2
"""Seconds by which a labelled and a detected event may miss each other: people mark times roughly."""
_SHORTEST_BLINK_INTERVAL = 0.3  # seconds


@dataclass(frozen=True)
class Watch:
    """One labelled person in one video: their moments, and the detector's row for each frame that shows them."""

    moments: pd.DataFrame  # indexed by row of the labels
    rows: np.ndarray


def watches(
    moments: pd.DataFrame, labels: Faces, videos: np.ndarray, rows: Faces, row_videos: np.ndarray
) -> list[Watch]:
    """A label's `face` number says whom it means; without one, the largest face of each frame."""
    sizes = np.nan_to_num(first_positive(rows.box_xywh[:, 3], locate(rows).size))
    seen = pd.DataFrame({"video": row_videos, "time": rows.time, "size": -sizes, "face": rows.number})
    seen = seen[rows.found & rows.knows("time")].sort_values(["time", "size"], kind="stable")
    by_video = dict(iter(seen.groupby("video")))
    found = []
    for (video, face), own in moments.groupby([videos, np.nan_to_num(labels.number, nan=-1)]):
        shown = by_video.get(video, seen[:0])
        shown = shown if face == -1 else shown[shown["face"] == face]
        found.append(Watch(own, shown.drop_duplicates("time").index.to_numpy()))
    return found


def answer_moments(watched: list[Watch], decided: Faces, settings: Settings) -> Faces:
    """From a detector's decided rows. A moment in which the person was never seen is a lost face."""
    count = sum(len(watch.moments) for watch in watched)
    seen, flagged = np.zeros(count, bool), {name: np.zeros(count, bool) for name in ("lids", "left", "right", "away")}
    families = {"lids": LID_KINDS, "left": ("wink_left",), "right": ("wink_right",), "away": ("look_away",)}
    for watch in watched:
        own = decided[watch.rows].without("image", "shot_number").replace(number=np.zeros(len(watch.rows)))
        finder = EventFinder(settings)
        events = in_order(finder.add(own) + finder.finish())
        first, last = _frames_within(watch.moments, own.time)
        seen[watch.moments.index] = last > first
        for name, kinds in families.items():
            spans = [(event.start, event.end) for event in events if event.kind in kinds]
            flagged[name][list(_flagged(watch.moments, kinds, spans))] = True
    answers = {}
    if any(map(decided.holds, ("eye_aspect", "closed_score"))) or (decided.eyes == CLOSED).any():
        answers["eyes"] = np.where(flagged["lids"], CLOSED, OPEN)
    if decided.knows("eye_states").any():
        answers["eye_states"] = np.where(np.column_stack([flagged["left"], flagged["right"]]), CLOSED, OPEN)
    if decided.knows("gaze").any():
        answers["looked_away"] = np.where(flagged["away"], YES, NO)
    return Faces(count, **answers).blanked(~seen).replace(status=np.where(seen, OK, NO_FACE))


def telling_rows(watched: list[Watch], measured: Faces) -> np.ndarray:
    """For each moment the row in which the eyes are most nearly shut, or -1: what a threshold has to get right.

    A quiet second leaves out the frames near a labelled event. Counted blinks are taken to be a video's deepest dips.
    """
    closedness = np.nan_to_num(np.where(measured.knows("closed_score"), measured.closed_score, 1 - measured.eye_aspect))
    chosen = np.full(sum(len(watch.moments) for watch in watched), -1)
    for watch in watched:
        moments, times, depth = watch.moments, measured.time[watch.rows], closedness[watch.rows]
        if moments["start"].isna().any():
            dips = _deepest_dips(times, depth, len(moments))
            chosen[moments.index[: len(dips)]] = watch.rows[dips]
            continue
        is_quiet, calm = (moments["kind"] == QUIET).to_numpy(), depth.copy()
        for first, last in zip(*_frames_within(moments[~is_quiet], times), strict=True):
            calm[first:last] = -1
        for row, quiet, first, last in zip(moments.index, is_quiet, *_frames_within(moments, times), strict=True):
            if last > first:
                chosen[row] = watch.rows[first + (calm if quiet else depth)[first:last].argmax()]
    return chosen


def _frames_within(moments: pd.DataFrame, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each moment's first frame and the one after its last; all frames for a moment without a time."""
    slack = SLACK * (moments["kind"] != QUIET)
    starts, ends = (moments["start"] - slack).fillna(-np.inf), (moments["end"] + slack).fillna(np.inf)
    return np.searchsorted(times, starts), np.searchsorted(times, ends)


def _flagged(moments: pd.DataFrame, kinds: tuple[str, ...], spans: list[tuple[float, float]]) -> Iterator[int]:
    """The rows of the labelled events that were found, and of the quiet seconds that hold a false one."""
    events, quiet = moments[moments["kind"].isin(kinds)], moments[moments["kind"] == QUIET]
    if moments["start"].isna().any():  # counted: the found ones fill the blinks first
        yield from [*events.index, *quiet.index][: len(spans)]
        return
    starts, ends = np.array(spans).reshape(-1, 2).T
    is_false = np.ones(len(spans), bool)
    for row, start, end in events.sort_values("start")[["start", "end"]].itertuples():
        overlaps = np.where(is_false, np.minimum(ends, end + SLACK) - np.maximum(starts, start - SLACK), -1)
        if end - start > 1:  # a long event may be found in pieces, which must cover half of it
            is_false &= overlaps < 0
            if overlaps.clip(min=0).sum() >= (end - start) / 2:
                yield row
        elif overlaps.max(initial=-1) >= 0:
            is_false[overlaps.argmax()] = False
            yield row
    for start, end in zip(starts[is_false], ends[is_false], strict=True):
        # A brief event flags one second, and a long one each second that it covers.
        yield from quiet.index[(quiet["end"] > start) & (quiet["start"] <= max(start, end - 0.5))]


def _deepest_dips(times: np.ndarray, depth: np.ndarray, count: int) -> list[int]:
    """The frames of up to `count` separate dips of the lids, deepest first."""
    dips: list[int] = []
    taken = np.zeros(len(times), bool)
    for frame in np.argsort(-depth, kind="stable").tolist():
        if len(dips) == count:
            break
        if not taken[frame]:
            dips.append(frame)
            near = times[frame] + np.array([-1, 1]) * _SHORTEST_BLINK_INTERVAL
            taken[slice(*np.searchsorted(times, near))] = True
    return dips
