"""A learned rule as the settings hold it, and what it may read."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairgaze.core.schema import FIELD_OF_COLUMN, FIELDS

Decision = Literal["eyes", "gaze", "eye_contact"]
DECISIONS: tuple[Decision, ...] = ("eyes", "gaze", "eye_contact")
GEOMETRY = ("pupils_right", "pupils_up", "divergence", "height_difference", "eye_width_ratio", "eye_line_slope")
"""The inputs that are worked out from the eyes' points. Every other input is a column."""
MOST_INPUTS = 32

_GROUP_WORDS = re.compile(
    r"age[ds]?|caste|disab\w*|ethnic\w*|(fe)?males?|fitzpatrick|gender\w*|group|identity|ita|melanin|m[ae]n|monk|"
    r"nationality|races?|racial|religio\w*|sex|skin\w*|subject|wom[ae]n"
)


def names_a_group(column: str) -> bool:
    """
    >>> names_a_group("skin_tone"), names_a_group("p(female)"), names_a_group("image_width")
    (True, True, False)
    """
    return any(_GROUP_WORDS.fullmatch(word) for word in re.findall(r"[a-z]+", column.lower()))


def is_measurement(name: str) -> bool:
    """Whether every `Faces` can give this input."""
    return name in GEOMETRY or (name in FIELD_OF_COLUMN and FIELDS[FIELD_OF_COLUMN[name]].kind is float)


def _no_group(name: str) -> str:
    if names_a_group(name):
        raise ValueError("no rule may read a person's group")
    return name


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


FROM_LIST = BeforeValidator(_as_tuple)  # TOML gives lists, and settings must be hashable
Inputs = Annotated[tuple[Annotated[str, AfterValidator(_no_group)], ...], FROM_LIST, Field(max_length=MOST_INPUTS)]
Numbers = Annotated[tuple[Annotated[float, Field(ge=-1e15, le=1e15)], ...], FROM_LIST]


class LearnedRule(BaseModel):
    """Multinomial logistic regression on some measurements and their products. docs/settings.md has the formula."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    decides: Decision
    inputs: Inputs
    low: Numbers  # each input is clipped to low..high, which is then mapped to -1..1
    high: Numbers
    answers: Annotated[tuple[str, ...], FROM_LIST]
    weights: Annotated[tuple[Numbers, ...], FROM_LIST]  # (answer, term)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        count, words = len(self.inputs), FIELDS[self.decides].words
        terms = (count + 1) * (count + 2) // 2
        if not 0 < count == len(self.low) == len(self.high) or any(map(float.__ge__, self.low, self.high)):
            raise ValueError("each input needs a low and a greater high")
        if not self.answers or not set(self.answers) <= set(words):
            raise ValueError(f"the answers should be among {', '.join(words)}")
        if [len(row) for row in self.weights] != [terms] * len(self.answers):
            raise ValueError(f"each of the {len(self.answers)} answers needs {terms} weights")
        return self
