"""What a detector answers for each labelled face, and which of a table's own decisions stand."""

from dataclasses import dataclass

import numpy as np

from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.schema import HIDDEN, NO_PUPIL, OPEN, UNKNOWN
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import choose_pupils, each_eye_states, eye_states
from fairgaze.decide.gaze import eye_contacts
from fairgaze.decide.rule import decide
from fairgaze.decide.steady import decide_table
from fairgaze.scoring.stages import GAZE, STAGES


@dataclass(frozen=True)
class Answers:
    faces: Faces  # decided, in the labels' order; a lost face has the status no_face
    stages: tuple[str, ...]  # those that the detector answers at all; the others can't be held against it
    derived: tuple[str, ...]  # the stages that were decided here, with the settings


def answer(measured: Faces, settings: Settings) -> Answers:
    """The decision rule's answers, as `detect` gives them."""
    return _answers(measured, decide_table(measured, settings), settings)


def answer_as_stated(table: Faces, settings: Settings) -> Answers:
    """A table's own decisions, completed by the rule where the table has none of that kind."""
    # A table names a direction only for eyes that it takes to be open, and declines to answer by leaving one out.
    directed = table.knows("gaze") | table.knows("looked_away")
    implied = directed & (table.eyes == UNKNOWN) & (eye_states(table, settings) != UNKNOWN)
    rule = decide if directed.any() or table.knows("eyes").any() else decide_table  # its own flips are its own
    decided = rule(table.replace(eyes=np.where(implied, OPEN, table.eyes)), settings)
    own = {name: getattr(table, name) for name in ("gaze", "eye_contact") if table.knows(name).any()}
    return _answers(table, decided.replace(**own), settings)


def without_decisions(table: Faces, settings: Settings) -> Faces:
    """Blank a table's own decisions wherever it has the measurements to decide them anew."""
    table = table.blanked(table.knows("eye_closed_scores"), "eye_states")
    table = table.blanked(table.knows("gaze_yaw_pitch"), "eye_contact")
    bare = choose_pupils(table.without("eyes", "gaze"), settings)
    stays_hidden = (table.eyes == HIDDEN) & ~table.knows("hidden_score")  # no other threshold can tell otherwise
    has_lids = (eye_states(bare, settings) != UNKNOWN) & ~stays_hidden
    has_direction = decide(bare.replace(eyes=np.full(len(bare), OPEN)), settings).knows("gaze")
    return table.blanked(has_lids, "eyes").blanked(has_direction, "gaze", "looked_away")


def _answers(measured: Faces, decided: Faces, settings: Settings) -> Answers:
    given = choose_pupils(measured, settings.model_copy(update={"least_eye_distance": 0.0}))
    given = given.replace(eyes=eye_states(measured, settings), gaze=decided.gaze)
    given = given.replace(eye_states=each_eye_states(measured, settings), eye_contact=eye_contacts(given, settings))
    # With no face, or no open eye, even a whole detector has nothing more to give.
    any_face, any_open = given.found.any(), (given.found & ~is_shut(given.eyes)).any()
    tried = {"pupil": measured.holds("pupils") and (measured.status == NO_PUPIL).any()}
    tried["gaze"] = measured.knows("offset").any()
    tried["looked_away"] = given.knows("gaze").any()
    stages = [
        name
        for name, stage in STAGES.items()
        if stage.is_given(given).any() or tried.get(name) or not (any_open if stage.needs_open_eyes else any_face)
    ]
    derived = [
        name for name in ("eyes", "gaze", "eye_contact") if given.knows(name).any() and not measured.knows(name).any()
    ]
    if measured.knows("looked_away").any() and not GAZE.is_given(measured).any():
        # Its answer is "away" or not. A direction from its geometry would be our rule's, and so would a gap in it.
        stages, derived = ([name for name in names if name != GAZE.name] for names in (stages, derived))
    return Answers(decided, tuple(stages), tuple(derived))
