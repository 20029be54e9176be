"""How much of a report fits on its first sheet, in lines of text, on letter paper and in a wide font."""

import math
from collections.abc import Sequence
from typing import NamedTuple

LINES, CHARACTERS_A_LINE = 44, 92
_TITLE, _HEADLINE, _ROW, _PARAGRAPH = 2.0, 1.4, 1.3, 0.3  # the first two in how much room a character takes
_FEWEST_GROUPS, _MOST_GROUPS, _MOST_LINES = 4, 10, 9


class Room(NamedTuple):
    """How many of each there is room for."""

    notes: int
    groups: int
    details: int


def room(
    title: str, headline: str, fixed: Sequence[str], notes: Sequence[str], groups: int, details: Sequence[str]
) -> Room:
    """What must be there comes first; then the notes, the chart's groups and further findings."""
    left = LINES - _lines(title, _TITLE) - _lines(headline, _HEADLINE) - sum(map(_lines, fixed))
    shown_groups = min(groups, _FEWEST_GROUPS)
    left -= shown_groups * _ROW + 3 * bool(notes)  # the notes' frame, and the line that counts the rest
    shown_notes = _fitting(notes, left)
    left -= sum(map(_lines, notes[:shown_notes]))
    more_groups = max(min(min(groups, _MOST_GROUPS) - shown_groups, int(left / _ROW)), 0)
    return Room(shown_notes, shown_groups + more_groups, _fitting(details, left - more_groups * _ROW))


def _lines(text: str, size: float = 1.0) -> float:
    return math.ceil(len(text) * size / CHARACTERS_A_LINE) * (1 + size) / 2 + _PARAGRAPH


def _fitting(texts: Sequence[str], lines: float) -> int:
    first = texts[:_MOST_LINES]
    return sum(sum(map(_lines, first[: at + 1])) <= min(lines, _MOST_LINES) for at in range(len(first)))
