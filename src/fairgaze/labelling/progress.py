"""What to tell the user about a file of labels."""

from fairgaze.core.errors import InputError
from fairgaze.io.face_tables import read_labels
from fairgaze.labelling.commands import audit_command
from fairgaze.labelling.sheet import Sheet
from fairgaze.scoring.sampled import answered


def closing_words(sheet: Sheet) -> dict[str, str]:
    """How many faces were labelled and how, and the command that audits them; none if the audit would refuse."""
    try:
        _, labelling = answered(read_labels(sheet.path))
    except InputError as error:
        return {"summary": str(error), "command": ""}
    return {"summary": labelling.sentence if labelling else "", "command": audit_command(sheet.cells, sheet.path)}
