"""What a reader must know about the labels and the scoring before quoting an audit."""

import numpy as np

from fairgaze.auditing.scored import Scored
from fairgaze.core.faces import is_shut
from fairgaze.core.geometry import locate
from fairgaze.io.face_tables import FaceTable
from fairgaze.pages.words import count, listed
from fairgaze.scoring.answers import Answers
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import FACE, GAZE, LOOKED_AWAY, PUPIL, STAGES


def notes_on_labels(table: FaceTable) -> list[str]:
    truth, notes = table.faces, []
    if (under_lids := is_shut(truth.eyes) & (PUPIL.is_given(truth) | GAZE.is_given(truth))).any():
        notes.append(
            f"Closed or hidden eyes have a pupil or a gaze in {count(under_lids.sum(), 'label')} (first: "
            f"{table.place(under_lids.argmax())}). These are scored, and a detector that gives none there misses."
        )
    keys = table.rows[[name for name in ("image", "frame") if name in table.rows]]
    in_groups = np.flatnonzero(keys.duplicated(keep=False) & (table.moments is None))
    middles = locate(truth[in_groups]).point
    if len(unplaced := in_groups[np.isnan(middles)]):
        notes.append(
            f"Labels without a position in a picture that has several: {len(unplaced):,} (first: "
            f"{table.place(unplaced[0])}). They were matched by `face` number, else largest face first, which may "
            "mix people up; add face_x and face_y."
        )
    again = keys.iloc[in_groups].assign(x=middles.real, y=middles.imag).duplicated() & ~np.isnan(middles)
    if len(repeats := in_groups[again]):
        notes.append(
            f"Labels at the very place of an earlier one: {len(repeats):,} (first: {table.place(repeats[0])}). "
            "Each needs a detection of its own, or counts as missed."
        )
    return notes


def notes_on_scoring(scored: Scored, answers: Answers, rules: Protocol, *, stated: bool) -> list[str]:
    name, notes = scored.method, []
    labelled = {stage.name: stage.is_given(scored.labels) for stage in STAGES.values() if stage is not FACE}
    answered = {*answers.stages, *([GAZE.name] if LOOKED_AWAY.name in scored.outcomes else [])}
    if unanswered := [stage for stage, faces in labelled.items() if faces.any() and stage not in answered]:
        notes.append(f"{name} gives nothing to set against the labels for {listed(unanswered)}, so that is not scored.")
    if stated and list(scored.outcomes) == [FACE.name] and not unanswered and len(answers.stages) > 1:
        notes.append(f"No label says anything of the eyes, so {name} is audited only on finding faces.")
    left_out = {
        stage: (faces & np.isnan(scored.outcomes.get(stage, np.nan))).sum()
        for stage, faces in labelled.items()
        if stage in answers.stages
    }
    if any(left_out.values()):
        faces = listed(f"{count(number, 'face')} from {stage}" for stage, number in left_out.items() if number)
        notes.append(f"{name}: left out, {rules.left_out}: {faces}.")
    derived = [stage for stage in answers.derived if stage in scored.outcomes or scored.failed(stage).any()]
    if stated and derived:
        notes.append(f"{name}: {listed(derived)} decided by fairgaze from its geometry, with the report's settings.")
    return notes
