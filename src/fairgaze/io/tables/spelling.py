"""The face table's names and values, however they are spelled."""

import re
import unicodedata

from fairgaze.core.schema import FIELDS, GAZES

TEXT_COLUMNS = ("image", "subject", "error", "sample_stratum")
CHOICES = {column: field.words for field in FIELDS.values() if field.words for column in field.columns}
NUMBER_COLUMNS = (
    *(column for field in FIELDS.values() if field.kind is not str for column in field.columns),
    "sample_weight",
)
FACE_TABLE_NAMES = (*TEXT_COLUMNS, *CHOICES, *NUMBER_COLUMNS)
YES_WORDS, NO_WORDS = frozenset({"yes", "y", "true", "t", "1"}), frozenset({"no", "n", "false", "f", "0"})
AWAY_WORDS = {
    **dict.fromkeys(("away", "lookedaway", "lookingaway", "lookaway", "offscreen"), "yes"),
    **dict.fromkeys(("notaway", "notlookingaway", "onscreen", "screen"), "no"),
}
FILE_SUFFIX = r"\.(jpe?g|png|bmp|tiff?|webp|gif|hei[cf]|avif|p[gpn]m|mp4|m4v|mov|avi|mkv|webm|wmv|mpe?g|csv|json|txt)"
BLANKS = ("", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—")
"""Ways to leave a number or a choice out. In an attribute these are groups like any other."""


def squeezed(text: str) -> str:
    """Lower case, without what may stand between words."""
    return re.sub(r"[\s_.\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", text).casefold())


def _gaze_spellings() -> dict[str, str]:
    words = {"top": ("top", "up", "upper"), "bottom": ("bottom", "down", "lower")}
    spellings = dict.fromkeys(("centre", "middle", "straight", "forward", "ahead"), "center")
    for gaze in GAZES:
        first, _, side = gaze.partition("_")
        spellings[first[0] + side[:1]] = gaze  # the second paper's letters
        for word in words.get(first, ()):
            spellings[word + side] = spellings[side + word] = gaze
    return spellings


_COLUMNS = {squeezed(name): name for name in FACE_TABLE_NAMES}
_SPELLINGS = {column: {squeezed(value): value for value in values} for column, values in CHOICES.items()}
_SPELLINGS["gaze"] |= _gaze_spellings()
_SPELLINGS["eyes"] |= {"opened": "open", "shut": "closed", "blink": "closed"}
_SPELLINGS["eyes"] |= dict.fromkeys(("covered", "occluded", "sunglasses"), "hidden")
_SPELLINGS["left_eye_state"] = _SPELLINGS["right_eye_state"] = _SPELLINGS["eyes"]
_SPELLINGS["eye_contact"] |= dict.fromkeys(YES_WORDS, "yes") | dict.fromkeys(NO_WORDS, "no")
_SPELLINGS["looked_away"] = _SPELLINGS["eye_contact"] | AWAY_WORDS


def column_name(header: object) -> str:
    """The face table's own name for a header; for an attribute, the header in lower case with single spaces."""
    text = unicodedata.normalize("NFC", "" if header is None else str(header))
    return _COLUMNS.get(squeezed(text)) or " ".join(text.lower().split())


def is_blank(text: str) -> bool:
    return text.strip().casefold() in BLANKS


def means(column: str, text: str) -> str | None:
    """The column's word that a text stands for, if any."""
    return _SPELLINGS[column].get(squeezed(text))


def choice(column: str, text: str) -> str | None:
    """The value of `status`, `eyes` or `gaze` that a text means; None for a blank. Raises ValueError otherwise."""
    if is_blank(text):
        return None
    if squeezed(text) not in _SPELLINGS[column]:
        raise ValueError(f"{column} is {text!r}, which is none of {', '.join(CHOICES[column])}")
    return _SPELLINGS[column][squeezed(text)]
