"""What keeps good figures from being evidence: unnamed people, groups that were not compared, circular labels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fairgaze.auditing.gate import Evidence, Obstacle, records
from fairgaze.auditing.scored import Scored, error_name
from fairgaze.pages.words import count, listed, percent
from fairgaze.scoring.mistakes import MISTAKES
from fairgaze.scoring.stages import FACE, POINT_STAGES, STAGES
from fairgaze.stats.study import Assessment, Study

UNNAMED_SHARE = 0.1  # of a group; a few rows without an id hardly change an interval
LEAST_ACCURACY = 0.05
_SAME_POINT = 0.051  # pixels: what saving with one decimal changes
_ONLY_A_DETECTOR_GIVES = ("score", "closed_score", "hidden_score", "pupil_confidences", "gaze_distance")
_FEWEST_FACES = 10


def weigh(
    study: Study,
    detectors: Sequence[Scored],
    assessed: Assessment,
    labelled: Sequence[str],
    obstacles: Sequence[Obstacle],
) -> Evidence:
    """An audit's evidence: every stage, false flag and mean error is required, and what stands in the way."""
    missed_flags = [name for name, mistake in MISTAKES.items() if not mistake.is_false_flag]
    required = [name for name in assessed.groups["measure"].unique() if name not in missed_flags]
    # Predictions in which nothing but the faces was understood must not pass for finding faces alone.
    required = list(labelled) if required == [FACE.name] else required
    found, spread = [], assessed.spread
    for scored in detectors:
        if stages := circular_stages(study, scored):
            found.append(circular_labels(scored.method, stages))
            # Agreeing with itself shows no equivalence; and a gap may only show whose labels were corrected.
            void = spread["verdict"].isin(["equivalent", "gap"] if is_detectors_table(scored) else ["equivalent"])
            void &= (spread["method"] == scored.method) & spread["measure"].isin(found[-1].measures or ())
            spread = spread.assign(verdict=spread["verdict"].mask(void, "inconclusive"))
        found += meaningless_stages(study, scored, [stage for stage in STAGES if stage in (*labelled, *required)])
    found += [*obstacles, *uncompared_groups(study, assessed.groups, "face")]
    return Evidence(spread, assessed.groups, assessed.needed, tuple(required), found)


def has_unnamed_people(study: Study, is_named: np.ndarray) -> bool:
    everyone = np.ones(len(is_named), bool)
    return any((~is_named[rows]).mean() > UNNAMED_SHARE for _, rows in study.each_group(everyone))


def nobody_named(unit: str, column: str) -> Obstacle:
    return Obstacle(
        f"Nothing says who is who, and many {unit}s of a few people are far less evidence than they seem.",
        f"Name the column that says who is who with --column subject=THEIRS, or state that each {unit} is another "
        f"person with --column subject={column}.",
    )


def uncompared_groups(study: Study, values: pd.DataFrame, noun: str) -> Iterator[Obstacle]:
    """An attribute with one group, or a group without a row in a measure."""
    mend = "Add people of every group, with labels of every kind."
    present: dict[tuple[str, str, str], set[str]] = {}
    for row in records(values):
        present.setdefault((row["attribute"], row["method"], row["measure"]), set()).add(row["group"])
    for groups in study.groupings:
        if len(groups.names) < 2:
            yield Obstacle(f"There is only one group by {groups.attribute}, so nothing was compared.", mend)
            continue
        for (attribute, _, measure), names in present.items():
            if attribute == groups.attribute and (absent := sorted(set(groups.names) - names)):
                others = f", like {count(len(absent) - 1, 'other group')}," if len(absent) > 1 else ""
                text = f"By {groups.attribute}, {absent[0]}{others} has no {noun} to score for {measure}."
                yield Obstacle(text, mend, (measure,))


def meaningless_stages(study: Study, scored: Scored, stages: Sequence[str]) -> Iterator[Obstacle]:
    """Those of `stages` that it does not answer, or gets wrong for everyone alike."""
    if unanswered := [stage for stage in stages if stage not in scored.outcomes]:
        text = f"{scored.method} gives no answers to score for {listed(unanswered)}."
        mend = "Say which column holds each answer with --column NAME=THEIRS, or choose stages with --gate-stage."
        yield Obstacle(text, mend, tuple(unanswered))
    for stage, outcome in scored.outcomes.items():
        if (accuracy := study.sample.with_hits(outcome)[~np.isnan(outcome)].average()) < LEAST_ACCURACY:
            yield Obstacle(
                f"{scored.method} {STAGES[stage].deed} for only {percent(accuracy)} of faces, and failing everyone "
                "alike is no evidence of fairness.",
                "Check that the labels and the answers use the same units, sides and words.",
                (stage,),
            )


def circular_stages(study: Study, scored: Scored) -> list[str]:
    """The stages whose labels are this detector's own answers."""
    if not any(_are_copies(study, scored, stage) for stage in POINT_STAGES if stage in scored.outcomes):
        return []
    # Another stage's labels were looked at if some were corrected. A face that it missed has no row to correct.
    return [
        stage
        for stage, outcome in scored.outcomes.items()
        if stage in (FACE.name, *POINT_STAGES) or np.nanmin(outcome) == 1
    ]


def circular_labels(method: str, stages: Sequence[str]) -> Obstacle:
    mistakes = [name for name, mistake in MISTAKES.items() if set(mistake.stages) & set(stages)]
    return Obstacle(
        f"The labels for {listed(stages)} are {method}'s own answers, so they are no evidence for it.",
        "Label the faces without the detector's answers: `fairgaze sample` chooses which, `fairgaze label` asks.",
        (*stages, *mistakes, *map(error_name, stages)),
    )


def is_detectors_table(scored: Scored) -> bool:
    """Whether the labels hold measurements that no person makes."""
    return any(scored.labels.knows(name).any() for name in _ONLY_A_DETECTOR_GIVES)


def _are_copies(study: Study, scored: Scored, stage: str) -> bool:
    """Whether the labelled points equal the detector's more often than two honest measurements do, in any group."""
    points = getattr(scored.labels, STAGES[stage].field).reshape(len(scored.labels), -1)
    errors = POINT_STAGES[stage].pixel_errors(scored.labels, scored.answers)[0]
    is_copy = errors <= _SAME_POINT * np.sqrt(2)
    copies = np.nan_to_num(points[is_copy][:1000])
    if is_detectors_table(scored):
        most = 0.1
    elif len(np.unique(copies, axis=0)) < _FEWEST_FACES:  # aligned crops have their eyes at one known place
        return False
    else:
        most = 0.95 if (copies == copies.round()).all() else 0.5  # whole pixels often agree
    groups = study.each_group(~np.isnan(errors), everyone=True)
    return any(
        is_copy[rows].mean() > most for names, rows in groups if len(rows) >= _FEWEST_FACES or not names["group"]
    )
