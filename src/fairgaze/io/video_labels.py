"""Labels of whole videos, as events with a start and an end or as a count of blinks, turned into moments to score.

A moment is a labelled event, or a second outside all of them. So an event can be missed, and a quiet second can be
falsely flagged, and both are rows that an audit counts like faces.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.files import VIDEO_SUFFIXES
from fairgaze.io.tables.spelling import squeezed
from fairgaze.io.tables.table import FaceTable
from fairgaze.io.tables.text import os_name

QUIET = "quiet"
LID_KINDS = ("blink", "partial_blink", "closure")
# What each kind says of its moment. A quiet second says the opposite, for each column that the labels use.
LABELS = {
    **{kind: {"eyes": "closed"} for kind in LID_KINDS},
    "wink_left": {"left_eye_state": "closed", "right_eye_state": "open"},
    "wink_right": {"left_eye_state": "open", "right_eye_state": "closed"},
    "look_away": {"looked_away": "yes"},
    "absent": {},
}
_QUIET_LABELS = {"eyes": "open", "left_eye_state": "open", "right_eye_state": "open", "looked_away": "no"}
_KINDS = {squeezed(kind): kind for kind in LABELS} | dict.fromkeys(("closed", "eyesclosed", "microsleep"), "closure")
_KINDS |= dict.fromkeys(("away", "lookaway", "lookingaway", "lookedaway"), "look_away")
_HEADERS = {
    "start": ("start", "starttime", "begin", "begintime", "onset", "starts", "startseconds"),
    "end": ("end", "endtime", "stop", "offset", "ends", "endseconds"),
    "kind": ("kind", "event", "type", "label", "behavior", "behaviour"),
    "blinks": ("blinks", "blinkcount", "nblinks", "numberofblinks"),
    "video_seconds": ("videoseconds", "videolength", "videoduration", "cliplength"),
}
MAX_SECONDS = 1_000_000  # of one video
_NOTE = (
    "These labels are {}, so each “face” here is a moment: a labelled event, or a second outside all of them. "
    "An event counts as found if the detector has one of its kind {}."
)


def as_moments(table: FaceTable) -> FaceTable:
    """The moments of a table of events or counts, with their `kind`, `start` and `end`. Any other table as it is."""
    names = {
        header: name for name, known in _HEADERS.items() for header in table.rows.columns if squeezed(header) in known
    }
    is_events, is_counts = {"start", "end"} <= set(names.values()), "blinks" in names.values()
    if not (is_events or is_counts) or "frame" in table.rows:
        return table
    if not table.rows["image"].str.rpartition(".")[2].str.lower().isin(VIDEO_SUFFIXES).all():
        return table
    if len(set(names.values())) < len(names):
        raise InputError(f"{table.name}: of the columns {', '.join(names)}, two mean the same; rename one")
    table = replace(table, rows=table.rows.rename(columns=names))
    people = pd.DataFrame({"path": table.paths, "face": table.faces.number}).groupby(["path", "face"], dropna=False)
    marked = _events(table) if is_events else _counts(table)
    each = [_moments_of(table, marked, np.asarray(rows)) for rows in people.indices.values()]
    moments = pd.concat(each, ignore_index=True)
    if moments.empty:
        raise InputError(f"{table.name}: there is no moment to score")

    source, kinds = moments.pop("row").to_numpy(int), moments["kind"]
    rows = table.rows.drop(columns=[*_HEADERS, *_QUIET_LABELS], errors="ignore").iloc[source].reset_index(drop=True)
    for column in dict.fromkeys(column for kind in marked["kind"].dropna().unique() for column in LABELS[kind]) or [
        "eyes"
    ]:
        says = {kind: own.get(column) for kind, own in LABELS.items()} | {QUIET: _QUIET_LABELS[column]}
        rows[column] = kinds.map(says).astype("str")
    note = _NOTE.format(*(("events", "at that time") if is_events else ("counts", "in that video, up to the count")))
    return replace(table, rows=rows, lines=table.lines[source], notes=(*table.notes, note), moments=moments)


def _events(table: FaceTable) -> pd.DataFrame:
    """Without a `kind`, every event is a blink. A row without times says that its video has no event."""
    start, end = _seconds(table, "start"), _seconds(table, "end")
    if (wrong := (start.isna() != end.isna()) | (end < start)).any():
        raise table.fault(wrong.argmax(), "an event needs both a start and an end, the start first")
    words = table.rows.get("kind", pd.Series("blink", table.rows.index))
    kinds = words.fillna("").map(lambda word: _KINDS.get(squeezed(word))).where(start.notna())
    if (unknown := kinds.isna() & start.notna()).any():
        raise table.fault(unknown.argmax(), f"kind is {words[unknown].iloc[0]!r}, which is none of {', '.join(LABELS)}")
    return pd.DataFrame({"kind": kinds, "start": start, "end": end})


def _counts(table: FaceTable) -> pd.DataFrame:
    """A row for each blink, at an unknown time."""
    counts = pd.to_numeric(table.rows["blinks"], errors="coerce")
    if (wrong := ~counts.between(0, MAX_SECONDS) | (counts % 1 != 0)).any():
        raise table.fault(wrong.argmax(), f"blinks is {table.rows['blinks'][wrong].iloc[0]!r}, which is not a count")
    if (again := pd.DataFrame({"path": table.paths, "face": table.faces.number}).duplicated()).any():
        raise table.fault(again.argmax(), "this video has a count already; give each video, or each `face` of it, one")
    rows = counts.index.repeat(counts.to_numpy(int))
    return pd.DataFrame({"kind": "blink", "start": np.nan, "end": np.nan}, rows)


def _moments_of(table: FaceTable, marked: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """One person's moments in one video, each with the `row` that its attributes come from."""
    events = marked[marked.index.isin(rows)].dropna(subset="kind").rename_axis("row").reset_index()
    length = _length(table, int(rows[0]))
    if (late := events["start"] > length + 1).any():
        cause = (
            f"the video lasts {length:.1f} s, so this event is past its end; give times in seconds, not frames or ms"
        )
        raise table.fault(events["row"][late].iloc[0], cause)
    starts = np.arange(max(1, round(length)), dtype=float)
    ends = np.append(starts[1:], max(length, starts[-1]) + 1e-3)
    covered = np.zeros(len(starts), bool)
    for start, end in events[["start", "end"]].dropna().to_numpy():
        covered[math.ceil(start - 0.25) : math.floor(end + 0.25)] = True
    quiet = pd.DataFrame({"row": rows[0], "kind": QUIET, "start": starts, "end": ends})[~covered]
    if events["start"].isna().any():  # counted
        quiet = quiet.assign(start=np.nan, end=np.nan)
    return pd.concat([events[events["kind"] != "absent"], quiet], ignore_index=True)


def _length(table: FaceTable, row: int) -> float:
    if "video_seconds" in table.rows:
        length = _seconds(replace(table, rows=table.rows.iloc[[row]], lines=table.lines[[row]]), "video_seconds").iloc[
            0
        ]
    else:
        from fairgaze.io.video import video_length

        try:
            length = video_length(os_name(table.paths.iloc[row]))
        except InputError as error:
            raise table.fault(row, f"{error}; without the video, give its length in a column video_seconds") from None
    if not 0 < length <= MAX_SECONDS:
        raise table.fault(row, f"a video's length must be above 0 and at most {MAX_SECONDS:,} seconds, not {length:g}")
    return float(length)


def _seconds(table: FaceTable, name: str) -> pd.Series:
    """From seconds, or from a clock's m:ss.s or h:mm:ss.s."""
    cells = table.rows[name].astype("str").str.replace(",", ".")
    parts = cells.str.extract(r"^(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)$").astype(float)
    if (wrong := (parts[2].isna() & cells.notna()).to_numpy()).any():
        raise table.fault(wrong.argmax(), f"{name} is {cells[wrong].iloc[0]!r}, which is neither seconds nor m:ss")
    return parts[0].fillna(0) * 3600 + parts[1].fillna(0) * 60 + parts[2]
