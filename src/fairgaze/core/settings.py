"""Every threshold that turns measurements into decisions."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from fairgaze.core.errors import InputError
from fairgaze.core.learned import FROM_LIST, Decision, Inputs, LearnedRule, is_measurement

PREDICTIONS = "predictions"  # the `method` of settings for another program's face table
ADAPTIVE_THRESHOLD = ("block_size", "threshold_constant")


class Settings(BaseModel):
    """Thresholds for one method. Distances are in eye widths, angles in degrees."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: str = Field(default="default", description="The method that these thresholds were chosen for")
    closed_aspect: float = Field(default=0.2, ge=0, le=1, description="Eyes are closed below this eye aspect ratio")
    closed_score: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Eyes are closed above this score; where a method gives one, it replaces the ratio",
    )
    hidden_score: float | None = Field(default=None, ge=0, le=1, description="Eyes are hidden above this score")
    pupil_confidence: float = Field(
        default=0.0, ge=0, le=1, description="A pupil with a lower confidence counts as unseen"
    )
    least_eye_distance: float = Field(
        default=0.0, ge=0, description="Eyes fewer pixels apart than this are too small to judge"
    )
    contact_angle: float = Field(
        default=10.0, ge=0, le=180, description="There is eye contact within this many degrees of the camera"
    )
    look_away_angle: float = Field(
        default=20.0,
        gt=0,
        le=180,
        description="In a video, looking this far from one's usual direction is looking away",
    )
    rest_up: float = Field(default=0.0, ge=-1, le=1, description="How far above the eye centre a resting pupil lies")
    rest_outward: float = Field(default=0.0, ge=-1, le=1, description="How far toward the temple a resting pupil lies")
    vertical_scale: float = Field(
        default=1.0, ge=0, description="The weight of the vertical offset against the horizontal"
    )
    center_distance: float = Field(
        default=0.01, ge=0, description="Gaze is center while the pupil is nearer than this to rest"
    )
    center_angle: float = Field(
        default=10.0, ge=0, le=180, description="The same in degrees, for a detector that gives only yaw and pitch"
    )
    sector_offset: float = Field(default=0.0, gt=-22.5, lt=22.5, description="Turns the sectors anticlockwise")
    diagonal_width: float = Field(
        default=45.0, ge=0, le=90, description="The width of each of the four diagonal sectors"
    )
    mirror_sectors: bool = Field(
        default=True, description="Turn the left sectors as the mirror image of the right ones"
    )
    remove_roll: bool = Field(default=True, description="Measure angles against the line through the eyes")
    block_size: int | None = Field(
        default=None, ge=3, le=2001, description="The adaptive threshold's block size b, in pixels; odd"
    )
    threshold_constant: float | None = Field(
        default=None, ge=-255, le=255, description="The adaptive threshold's constant c, in grey levels"
    )
    keep_eyes: bool = Field(default=False, description="A table's own eye states stand")
    keep_gaze: bool = Field(default=False, description="A table's own gazes stand")
    keep_eye_contact: bool = Field(default=False, description="A table's own eye contact stands")
    extra_columns: Inputs = Field(default=(), description="The detector's own further columns, for a learned rule")
    learned: Annotated[tuple[LearnedRule, ...], FROM_LIST] = Field(
        default=(), description="A learned rule: it decides in the thresholds' place wherever a face has its inputs"
    )

    @field_validator("learned")
    @classmethod
    def _readable(cls, rules: tuple[LearnedRule, ...], others: ValidationInfo) -> tuple[LearnedRule, ...]:
        if len({rule.decides for rule in rules}) < len(rules):
            raise ValueError("two rules decide the same thing")
        for name in (name for rule in rules for name in rule.inputs):
            if not is_measurement(name) and name not in others.data.get("extra_columns", ()):
                raise ValueError(f"the input {name!r} is neither a measurement nor among extra_columns")
        return rules

    @field_validator("block_size")
    @classmethod
    def _odd(cls, block_size: int | None) -> int | None:
        if block_size is not None and block_size % 2 == 0:
            raise ValueError("it should be odd")
        return block_size

    def learned_rule(self, decision: Decision) -> LearnedRule | None:
        for rule in self.learned:
            if rule.decides == decision:
                return rule
        return None

    def overlaid(self, given: Mapping[str, Any], source: str) -> Self:
        """These settings with some replaced; a wrong key or value is refused by name."""
        known = list(type(self).model_fields)
        for key in given:
            if key not in known:
                close = get_close_matches(key.lower(), known, 1)
                hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
                raise InputError(f"{source}: unknown key {key!r}; {hint}")
            if key in ADAPTIVE_THRESHOLD and (given[key] is None) != (getattr(self, key) is None):
                cause = "cannot be off for" if given[key] is None else "is not a setting of"
                raise InputError(f"{source}: {key} {cause} the method {self.method!r}")
        try:
            return self.model_validate(self.model_dump() | dict(given) | {"method": self.method}, strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").replace("Input", "it")
            name = ".".join(part for part in fault["loc"] if isinstance(part, str))
            value = "" if isinstance(fault["input"], dict | list | tuple) else f" = {fault['input']!r}"
            raise InputError(f"{source}: {name}{value} is refused: {cause}") from None


OTHER_DETECTORS = Settings(
    method=PREDICTIONS,
    closed_score=0.5,
    hidden_score=0.5,
    rest_up=0.07,
    rest_outward=0.04,
    center_distance=0.09,
)
"""The defaults for a user's method and for predictions, whose eye centre is taken to be midway between the corners."""
