"""What a detector answers for each labelled face, and which of a table's own decisions stand."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fairgaze.core.faces import Faces, first_known, is_shut
from fairgaze.core.learned import DECISIONS
from fairgaze.core.schema import HIDDEN, NO_PUPIL, OPEN, UNKNOWN
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import choose_pupils, each_eye_states, eye_states
from fairgaze.decide.gaze import eye_contacts
from fairgaze.decide.learned import learned_answers
from fairgaze.decide.rule import decide
from fairgaze.decide.steady import decide_table
from fairgaze.scoring.stages import GAZE, STAGES

SomeSettings = TypeVar("SomeSettings", bound=Settings)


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
    return answer_anew(table, keeping_decisions(table, settings))


def keeping_decisions(table: Faces, settings: SomeSettings) -> SomeSettings:
    """The settings under which all of a table's own decisions stand. Its gazes say which eyes it takes to be open."""
    eyes, each_eye, gaze, away, contact = (
        bool(table.knows(name).any()) for name in ("eyes", "eye_states", "gaze", "looked_away", "eye_contact")
    )
    kept = {"keep_eyes": eyes or each_eye or gaze or away, "keep_gaze": gaze or away, "keep_eye_contact": contact}
    return settings.model_copy(update=kept)


def answer_anew(table: Faces, settings: Settings) -> Answers:
    """A table as the settings decide it: from its measurements, except for the decisions that they keep."""
    measured = without_decisions(table, settings)
    return _answers(measured, decide_anew(measured, table, settings), settings)


def decide_anew(measured: Faces, table: Faces, settings: Settings) -> Faces:
    """`measured` is `without_decisions(table, settings)`."""
    # A table names a direction only for eyes that it takes to be open, and declines to answer by leaving one out.
    if settings.keep_eyes:
        directed = table.knows("gaze") | table.knows("looked_away")
        implied = (
            directed & (table.eyes == UNKNOWN) & (eye_states(choose_pupils(measured, settings), settings) != UNKNOWN)
        )
        measured = measured.replace(eyes=np.where(implied, OPEN, table.eyes))
    decided = (decide if settings.keep_eyes else decide_table)(measured, settings)  # its own flips are its own
    kept = _kept(settings)
    own = {name: getattr(table, name) for name in kept if kept[name] and table.knows(name).any()}
    return decided.blanked(is_shut(decided.eyes), *kept).replace(**own)


def without_decisions(table: Faces, settings: Settings) -> Faces:
    """Blank a table's own decisions wherever it has the measurements to decide them anew, unless they are kept."""
    if not settings.keep_eyes:
        table = table.blanked(table.knows("eye_closed_scores"), "eye_states")
    bare = choose_pupils(table.without(*DECISIONS), settings)
    if not settings.keep_eyes and table.holds("eyes"):
        # No other threshold can tell that eyes are hidden, and none speaks for a learned rule that lacks an input.
        stays_hidden = (table.eyes == HIDDEN) & ~table.knows("hidden_score")
        by_rule = learned_answers(bare, settings, "eyes", np.full(len(bare), UNKNOWN))
        ours = by_rule if settings.learned_rule("eyes") else eye_states(bare, settings)
        table = table.blanked((ours != UNKNOWN) & ~stays_hidden, "eyes")
    kept = _kept(settings)
    if anew := [name for name in kept if not kept[name] and table.holds(name)]:
        shut = is_shut(eye_states(bare.replace(eyes=table.eyes), settings))
        if_open = decide(bare.replace(eyes=np.where(shut, OPEN, table.eyes)), settings)
        for name in anew:
            table = table.blanked(if_open.knows("gaze" if name == "looked_away" else name), name)
    return table


def _kept(settings: Settings) -> dict[str, bool]:
    return {"gaze": settings.keep_gaze, "looked_away": settings.keep_gaze, "eye_contact": settings.keep_eye_contact}


def _answers(measured: Faces, decided: Faces, settings: Settings) -> Answers:
    given = choose_pupils(measured, settings.model_copy(update={"least_eye_distance": 0.0}))
    given = given.replace(eyes=eye_states(measured, settings), gaze=decided.gaze)
    contact = first_known(decided.eye_contact, eye_contacts(given, settings))
    given = given.replace(eye_states=each_eye_states(measured, settings), eye_contact=contact)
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
