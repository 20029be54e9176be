"""One labeller's run: which face comes next, and what an answer or an undo does to the file."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgaze.labelling.answers import LOOKS, Answer, Asking, Question
from fairgaze.labelling.sheet import Sheet
from fairgaze.scoring.sampled import SECOND_LABELLER
from fairgaze.stats.people import WEIGHT


class StaleError(Exception):
    """The face was answered, or changed, since the page was given it."""


class Turn(NamedTuple):
    """A face as the page knows it: by its number in this run, which says nothing about it."""

    number: int
    revision: int
    questions: list[Question]


@dataclass(frozen=True)
class _Change:
    number: int
    before: dict[str, str]
    after: dict[str, str]


class Session:
    def __init__(self, sheet: Sheet, asking: Asking, overlap: int) -> None:
        """The first `overlap` faces that another person answered are asked again, less those that were already."""
        self.sheet, self.asking = sheet, asking
        rows = sheet.rows
        # A sample has its order. Any other table may be sorted by group, which the labeller is not to notice.
        order = (
            list(range(len(rows))) if WEIGHT in rows[0] else np.random.default_rng(0).permutation(len(rows)).tolist()
        )
        overlap = max(overlap - sum(row.get(SECOND_LABELLER) == asking.labeller for row in rows), 0)
        repeats = [at for at in order if asking.can_repeat(rows[at])][:overlap]
        self.rows = repeats + [at for at in order if asking.questions(rows[at])]  # in the sheet, by turn
        self.total = len(rows) + len(repeats)
        self._repeats = len(repeats)
        self._waiting = dict.fromkeys(range(len(self.rows)), True)
        self._revisions = Counter[int]()
        self._undoable = defaultdict[str, list[_Change]](list)
        self.lock = threading.Lock()

    @property
    def done(self) -> int:
        return self.total - sum(self._waiting.values())

    def coming(self, count: int) -> list[Turn]:
        turns = []
        for number, is_waiting in self._waiting.items():
            if is_waiting and (questions := self._questions(number)):
                turns.append(Turn(number, self._revisions[number], questions))
                if len(turns) == count:
                    break
            else:
                self._waiting[number] = False
        return turns

    def can_undo(self, tab: str) -> bool:
        return bool(self._undoable.get(tab))

    def answer(self, tab: str, number: int, revision: int, answer: Answer) -> None:
        self.sheet.refresh()
        questions = self._questions(number) if self._waiting.get(number) else []
        if not questions or revision != self._revisions[number] or ("look" in questions) != (answer.look in LOOKS):
            raise StaleError
        row = self.sheet.rows[self.rows[number]]
        cells = self.asking.repeated(answer) if number < self._repeats else self.asking.filled(row, answer)
        self._write(number, cells, is_waiting=False)
        self._undoable[tab].append(_Change(number, {name: row.get(name, "") for name in cells}, cells))

    def undo(self, tab: str) -> None:
        """Take back that tab's last answer, and never another's."""
        self.sheet.refresh()
        if not self.can_undo(tab):
            return
        change = self._undoable[tab][-1]
        row = self.sheet.rows[self.rows[change.number]]
        if not all(_is_same(row.get(name, ""), value) for name, value in change.after.items()):
            self._undoable[tab].pop()
            raise StaleError
        self._write(change.number, change.before, is_waiting=True)
        self._undoable[tab].pop()

    def _questions(self, number: int) -> list[Question]:
        row = self.sheet.rows[self.rows[number]]
        if number < self._repeats:
            return ["look"] if self.asking.can_repeat(row) else []
        return self.asking.questions(row)

    def _write(self, number: int, cells: dict[str, str], *, is_waiting: bool) -> None:
        self.sheet.change({self.rows[number]: cells})
        self._waiting[number] = is_waiting
        self._revisions[number] += 1


def _is_same(cell: str, written: str) -> bool:
    """Reading the file again drops a number's last zeros."""
    return cell == written or ("." in written and cell == written.rstrip("0").rstrip("."))
