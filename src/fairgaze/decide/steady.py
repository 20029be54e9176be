"""The decision rule over time: in a video, a label that changes for one frame and back is noise."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.schema import CLOSED, OK, OPEN, SEEN_IN_OPEN_EYES, UNKNOWN
from fairgaze.core.settings import Settings
from fairgaze.decide.lids import LOWERED, SHORTEST_OPENING
from fairgaze.decide.rule import decide

LONGEST_FLIP = 0.125
"""Seconds. Below 8 frames a second, one frame can hold a real glance."""
_FORGETTING_SECONDS = 2.0  # of how wide a person's eyes were open


class _Row(NamedTuple):
    person: tuple[str | None, float]  # the video and the face's number
    frame: float
    time: float
    aspect: float
    lids: tuple[int, int, int]  # both eyes' state, the left's and the right's
    gaze: int
    contact: int


def decide_table(measured: Faces, settings: Settings) -> Faces:
    """`decide`, with steady labels wherever the rows are a video's."""
    return next(decide_blocks([measured], settings))


def decide_blocks(blocks: Iterable[Faces], settings: Settings) -> Iterator[Faces]:
    """`decide_table` for a table in blocks of whole frames. Each block comes back once the next has been seen."""
    before: dict[tuple, _Row] = {}
    held: tuple[Faces, Faces, dict[int, _Row]] | None = None
    for measured in blocks:
        decided = decide(measured, settings)
        rows = _video_rows(decided)
        if held:
            yield _steadied(*held, rows, before, settings)
        held = measured, decided, rows
    if held:
        yield _steadied(*held, {}, before, settings)


def _video_rows(faces: Faces) -> dict[int, _Row]:
    if not faces.holds("frame"):
        return {}
    fields = (faces.image, faces.number, faces.frame, faces.time, faces.eye_aspect, faces.eyes, faces.eye_states)
    columns = (values.tolist() for values in (*fields, faces.gaze, faces.eye_contact))
    return {
        at: _Row((image, number), frame, time, aspect, (eyes, *each_eye), gaze, contact)
        for at, (image, number, frame, time, aspect, eyes, each_eye, gaze, contact) in enumerate(
            zip(*columns, strict=True)
        )
        if number >= 0 and frame >= 0
    }


def _steadied(
    measured: Faces,
    decided: Faces,
    rows: dict[int, _Row],
    next_rows: dict[int, _Row],
    before: dict[tuple, _Row],
    settings: Settings,
) -> Faces:
    """`before` holds each person's last steady row, with their recent widest eye aspect ratio, and is kept up."""
    by_frame = {(row.person, row.frame): row for block in (rows, next_rows) for row in block.values()}
    changed = {}
    for at, row in rows.items():
        last, after = before.get(row.person), by_frame.get((row.person, row.frame + 1))
        if last and last.frame == row.frame - 1:
            is_brief = after is not None and after.time - row.time <= LONGEST_FLIP
            if after and is_brief and row[4:] != last[4:] and (steady := _without_flips(last, row, after)) != row:
                row = changed[at] = steady
            if not row.aspect >= (widest := last.aspect * math.exp((last.time - row.time) / _FORGETTING_SECONDS)):
                row = row._replace(aspect=widest) if widest == widest else row
        before[row.person] = row
    if rows:  # those who were not in the block's last frame have nothing to be steady with
        for person in [person for person, last in before.items() if last.frame != row.frame]:
            del before[person]
    return _with_labels(measured, decided, changed, settings) if changed else decided


def _without_flips(last: _Row, row: _Row, after: _Row) -> _Row:
    eyes = [each.lids[0] for each in (last, row, after)]
    if last.lids != row.lids and (last.lids == after.lids or eyes[0] == eyes[2] != eyes[1]):
        is_blink = eyes[:2] == [OPEN, CLOSED] and not row.aspect >= LOWERED * last.aspect
        parts_two_blinks = eyes[:2] == [CLOSED, OPEN] and after.time - row.time >= SHORTEST_OPENING
        if is_blink or parts_two_blinks:
            return row
        row = row._replace(lids=last.lids)
        if eyes[0] != eyes[1]:
            return row._replace(gaze=last.gaze, contact=last.contact)
    if row.lids[0] != OPEN or not eyes[0] == eyes[2] == OPEN:
        return row
    return row._replace(
        gaze=last.gaze if last.gaze == after.gaze else row.gaze,
        contact=last.contact if last.contact == after.contact else row.contact,
    )


def _with_labels(measured: Faces, decided: Faces, changed: dict[int, _Row], settings: Settings) -> Faces:
    """Decide again with these rows' states given, so that eyes which are open after all get their pupils back."""
    at, lids = list(changed), np.array([row.lids for row in changed.values()])

    def with_values(faces: Faces, **fields: object) -> Faces:
        arrays = {name: getattr(faces, name).copy() for name in fields}
        for name, values in fields.items():
            arrays[name][at] = values
        return faces.replace(**arrays)

    if (decided.eyes[at] != lids[:, 0]).any() or (decided.eye_states[at] != lids[:, 1:]).any():
        decided = decide(with_values(measured, eyes=lids[:, 0], eye_states=lids[:, 1:]), settings)
        decided = with_values(decided, eyes=lids[:, 0], eye_states=lids[:, 1:])
        is_changed = np.isin(np.arange(len(decided)), at)
        decided = decided.blanked(is_changed & (is_shut(decided.eyes) | (decided.eyes == UNKNOWN)), *SEEN_IN_OPEN_EYES)
        decided = decided.blanked(is_changed[:, None] & is_shut(decided.eye_states), "pupils", "pupil_confidences")
    gazes, contacts = zip(*((row.gaze, row.contact) for row in changed.values()), strict=True)
    status = np.where(np.array(gazes) == UNKNOWN, decided.status[at], OK)
    return with_values(decided, gaze=gazes, eye_contact=contacts, status=status)
