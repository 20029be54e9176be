"""What a labeller is asked about a face, and which cells an answer fills."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, FiniteFloat, field_validator

from fairgaze.core.schema import GAZES, PUPILS, SIDES
from fairgaze.io.tables.spelling import BLANKS, choice
from fairgaze.scoring.sampled import CANT_TELL, LABEL_STATUS, LABELLER, NOT_A_FACE, SECOND_ANSWER, SECOND_LABELLER

Question = Literal["look", "contact", "pupils"]
LOOKS = (*GAZES, "closed", "hidden", NOT_A_FACE, CANT_TELL)
DISPUTED = "disputed"  # the answer contradicts a cell that the user had, which stays
Row = Mapping[str, str]
Point = tuple[FiniteFloat, FiniteFloat]


class Answer(BaseModel):
    """A field is None where the question was not put. A pupil that cannot be seen is None too."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    look: str | None = None
    contact: Literal["yes", "no", "cant_tell"] | None = None
    pupils: tuple[Point | None, Point | None] | None = None  # the viewer's left, then right

    @field_validator("look")
    @classmethod
    def _known(cls, look: str | None) -> str | None:
        if look not in (*LOOKS, "open", None):  # other tools may say no more than open
            raise ValueError(f"it should be one of {', '.join(LOOKS)}")
        return look


@dataclass(frozen=True)
class Asking:
    labeller: str
    contact: bool = False
    pupils: bool = False

    def questions(self, row: Row) -> list[Question]:
        """What the row still lacks. After `look`, the others are only for open eyes."""
        status, eyes = _value(row, LABEL_STATUS).split(), _eyes(row)
        if {NOT_A_FACE, CANT_TELL, DISPUTED}.intersection(status) or eyes in ("closed", "hidden"):
            return []
        wanted: dict[Question, bool] = {
            "look": not _value(row, "gaze"),
            "contact": self.contact and not _value(row, "eye_contact"),
            "pupils": self.pupils and not any(_value(row, name) for name in PUPILS),
        }
        return [name for name, is_wanted in wanted.items() if is_wanted and f"{CANT_TELL}_{name}" not in status]

    def can_repeat(self, row: Row) -> bool:
        """Whether another person answered this face, so that a second answer shows how well the two agree."""
        names = _value(row, LABELLER).split("; ")
        is_answered = not Asking("").questions(row) and CANT_TELL not in _value(row, LABEL_STATUS).split()
        return is_answered and names != [""] and self.labeller not in names and not _value(row, SECOND_LABELLER)

    def repeated(self, answer: Answer) -> dict[str, str]:
        return {SECOND_LABELLER: self.labeller, SECOND_ANSWER: answer.look or CANT_TELL}

    def filled(self, row: Row, answer: Answer) -> dict[str, str]:
        """The cells to write. No label that the row has is among them."""
        cells, status = _cells(answer)
        said = cells.get("eyes") or (answer.look == NOT_A_FACE and NOT_A_FACE)
        if said and _eyes(row) not in ("", said):
            cells, status = {}, [DISPUTED]
        names = dict.fromkeys(filter(None, [*_value(row, LABELLER).split("; "), self.labeller]))
        words = dict.fromkeys([*_value(row, LABEL_STATUS).split(), *status])
        cells = {name: value for name, value in cells.items() if not _value(row, name)}
        return cells | {LABELLER: "; ".join(names), LABEL_STATUS: " ".join(words)}


def _cells(answer: Answer) -> tuple[dict[str, str], list[str]]:
    if answer.look in (NOT_A_FACE, CANT_TELL):
        return {}, [answer.look]
    if answer.look in ("closed", "hidden"):
        return {"eyes": answer.look}, []
    cells, status = {"eyes": "open"}, []
    if answer.look in GAZES:
        cells["gaze"] = answer.look
    if answer.contact == CANT_TELL:
        status.append(f"{CANT_TELL}_contact")
    elif answer.contact:
        cells["eye_contact"] = answer.contact
    if answer.pupils == (None, None):
        status.append(f"{CANT_TELL}_pupils")
    for side, point in zip(SIDES, answer.pupils or (), strict=False):
        if point:
            cells |= {f"{side}_pupil_{axis}": f"{value:.2f}" for axis, value in zip("xy", point, strict=True)}
    return cells, status


def _value(row: Row, name: str) -> str:
    text = row.get(name, "").strip()
    return "" if name not in (LABELLER, SECOND_LABELLER) and text.casefold() in BLANKS else text


def _eyes(row: Row) -> str:
    """The state that the row states or implies; empty if it has none."""
    if stated := choice("eyes", row.get("eyes", "")):
        return stated
    each = {choice("eyes", row.get(f"{side}_eye_state", "")) for side in SIDES}
    if "open" in each or any(_value(row, name) for name in ("gaze", "eye_contact", *PUPILS)):
        return "open"
    return "" if None in each else "closed" if "closed" in each else "hidden"
