"""A face table as plain text, for a terminal."""

import math
from collections import Counter

from fairgaze.core.faces import Faces
from fairgaze.io.tables.frames import as_lists
from fairgaze.io.tables.text import printable
from fairgaze.pages.words import count

MAX_ROWS = 20


def listing(table: Faces, total_rows: int | None = None) -> list[str]:
    """The first rows' main columns, aligned. `total_rows` is for a table that is only the start of a longer one."""
    from rich.cells import cell_len

    rows = as_lists(table[:MAX_ROWS])
    shown = {
        "image": rows["image"],
        "time": [None if math.isnan(time) else f"{time:.3f}" for time in rows["time"]],
        **{name: rows[name] for name in ("face", "status", "eyes", "gaze")},
    }
    for side in ("left", "right"):
        points = zip(rows[f"{side}_pupil_x"], rows[f"{side}_pupil_y"], strict=True)
        shown[f"{side} pupil"] = [None if math.isnan(x) else f"{x:.1f}, {y:.1f}" for x, y in points]
    shown["error"] = rows["error"]
    columns = []
    for name, values in shown.items():
        if any(value is not None for value in values):
            cells = [name, *("" if value is None else printable(str(value)) for value in values)]
            width = max(map(cell_len, cells))
            columns.append([cell + " " * (width - cell_len(cell)) for cell in cells])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    more = (total_rows or len(table)) - len(rows["face"])
    return [*lines, f"... and {count(more, 'more row')}"] if more else lines


def totals(statuses: Counter[str]) -> str:
    """Such as `3 faces; no face in 1 picture`, where a video frame counts as a picture."""
    phrases = [count(statuses["ok"] + statuses["no_pupil"], "face")]
    if statuses["no_pupil"]:
        phrases.append(f"no pupil found in {statuses['no_pupil']:,} of them")
    if statuses["no_face"]:
        phrases.append(f"no face in {count(statuses['no_face'], 'picture')}")
    if statuses["unreadable"]:
        phrases.append(f"{count(statuses['unreadable'], 'file')} unreadable")
    return "; ".join(phrases)
