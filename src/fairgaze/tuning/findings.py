"""What tuning found, in sentences."""

from typing import Any

from fairgaze.core.schema import GAZES
from fairgaze.pages.words import decimal, listed, p_value, percent, points, span
from fairgaze.scoring.stages import STAGES
from fairgaze.tuning.changes import FALSE_FLAGS
from fairgaze.tuning.evidence import Evidence
from fairgaze.tuning.figures import rows_of
from fairgaze.tuning.folds import FEWEST_PEOPLE
from fairgaze.tuning.objectives import BalancedLoss
from fairgaze.tuning.problem import ACCURACY

_NOTABLE_FALL = 0.1
_MOST_NAMED = 8


def title_of(measure: str, evidence: Evidence) -> str:
    if measure == ACCURACY:
        return "Accuracy among the faces found" if evidence.paper is None else "Accuracy without lost faces and blinks"
    if measure in STAGES:
        return f"{STAGES[measure].title} right, of all labelled faces"
    return "The false flags' gaps, added up" if measure == FALSE_FLAGS else measure.capitalize()


def findings(evidence: Evidence) -> list[str]:
    table, verb = evidence.verdict.held_out, "went" if evidence.adopted else "would go"
    overall = {row.measure: row for row in rows_of(table[table["kind"] == "overall"])}
    sentences = [_lead(evidence), f"{title_of(ACCURACY, evidence)} {verb} {_from_to(overall[ACCURACY])}."]
    for kind, title in (("false flag", "False flags"), ("miss", "Misses")):
        if names := [one.name for one in evidence.landscape.problem.measures if one.kind == kind]:
            moves = (f"“{own}” from {percent(overall[own].before)} to {percent(overall[own].after)}" for own in names)
            sentences.append(f"{title} {verb}: {listed(moves)}.")
    gaps = table[(table["kind"] == "gap") & table["measure"].isin([FALSE_FLAGS, ACCURACY])]
    sentences += [_gap_finding(row, verb) for row in rows_of(gaps)[::-1]]
    recall = evidence.recall[evidence.recall["people"] >= FEWEST_PEOPLE]
    if evidence.adopted and len(fallen := recall[recall["change"] < -_NOTABLE_FALL]):
        falls = (f"{row.group} from {percent(row.before)} to {percent(row.after)}" for row in rows_of(fallen))
        sentences.append(f"This has a price: recall fell for {listed(falls)}.")
    if evidence.adopted and evidence.verdict.broken:
        sentences.append(f"To hold the false flags to their limit, it had to {_some(evidence.verdict.broken)}.")
    if evidence.paper is not None:
        test = evidence.paper.test
        sentences.append(
            f"The paper's own test of the reduction in bias, on the faces tuned on, gives Z = "
            f"{decimal(test.statistic, 2)} (p: {p_value(test.p_value)}). Its bias has a sign, and its size follows "
            "from the number of faces resampled, not from the number of people seen."
        )
    return sentences


def _lead(evidence: Evidence) -> str:
    if evidence.holds_up:
        kind = "A learned rule holds" if evidence.best.learned else "The tuned thresholds hold"
        return f"{kind} up on people held out of the search."
    if evidence.paper is not None:
        if evidence.best == evidence.start:
            return "The paper's framework chose the thresholds that it started from."
        return "The paper's framework chose new thresholds, but held-out people show no gain beyond the noise."
    if not evidence.has_moved:
        why = "Nothing better was found that keeps the promise"
    elif evidence.verdict.broken:
        why = f"On held-out people, the best rule found would {_some(evidence.verdict.broken)}"
    else:
        why = "People held out of the search show no gain beyond the noise"
    return f"{why}, so the settings are kept as they were."


def _from_to(row: Any) -> str:
    change = f"{points(row.change, signed=True)} points, 95% interval {span(row.ci_low, row.ci_high)}"
    return f"from {percent(row.before)} to {percent(row.after)} ({change})"


def _gap_finding(row: Any, verb: str) -> str:
    if row.change != row.change:
        return f"A gap by {row.attribute} takes two groups of {FEWEST_PEOPLE} people with a class in common."
    judged = "it shrank" if row.ci_high < 0 else "it grew" if row.ci_low > 0 else "the change is within the noise"
    what = "in false flags, added over their kinds," if row.measure == FALSE_FLAGS else "in accuracy"
    return (
        f"The gap by {row.attribute} {what} {verb} from {points(row.before)} to {points(row.after)} points: {judged} "
        f"(95% interval of the change {span(row.ci_low, row.ci_high)})."
    )


def notes_on(evidence: Evidence) -> list[str]:
    table, notes = evidence.verdict.held_out, []
    own = table[table["measure"] == ACCURACY]
    if evidence.adopted and evidence.best.learned and evidence.thresholds_alone is not None:
        notes.append(
            f"Thresholds alone reached {percent(evidence.thresholds_alone)}. They still decide a face that lacks "
            "an input of the learned rule."
        )
    if not evidence.adopted and not evidence.verdict.broken and own["ci_low"].iloc[0] > 0:
        notes.append(
            "A search can find a gain by luck, so one must be well beyond the noise, and not at the worst group's cost."
        )
    if isinstance(aim := evidence.landscape.objective, BalancedLoss):
        notes += _notes_on_limits(evidence, aim)
    if small := own.loc[(own["kind"] == "group") & (own["people"] < FEWEST_PEOPLE), "group"].tolist():
        notes.append(f"Groups of fewer than {FEWEST_PEOPLE} people are left out of the gaps: {_some(small)}.")
    if evidence.adopted:
        notes += _notes_on_directions(evidence)
        if evidence.at_edge and not evidence.best.learned:
            notes.append(f"At the end of the range that can be searched: {listed(evidence.at_edge)}.")
    return notes


def _notes_on_limits(evidence: Evidence, aim: BalancedLoss) -> list[str]:
    table, notes = evidence.held_out, []
    gap = table.loc[(table["measure"] == ACCURACY) & (table["kind"] == "gap"), "after"].max()
    if aim.max_gap is not None and gap > aim.max_gap:
        notes.append(
            f"On held-out people the gap is {points(gap)} points, over the {points(aim.max_gap)} that were asked for."
        )
    flags = [one.name for one in evidence.landscape.problem.measures if one.kind == "false flag"]
    for row in rows_of(table[table["measure"].isin(flags) & (table["kind"] == "overall")]):
        if aim.max_false_flags is not None and row.after > aim.max_false_flags:
            limit = percent(aim.max_false_flags)
            notes.append(
                f"On held-out people “{row.measure}” is {percent(row.after)}, over the {limit} that were asked for."
            )
    return notes


def _notes_on_directions(evidence: Evidence) -> list[str]:
    rule, notes = evidence.best.learned_rule("gaze"), []
    if rule and (never := [gaze for gaze in GAZES if gaze not in rule.answers]):
        notes.append(f"The learned rule never answers {listed(never, 'or')}: no face is labelled so.")
    if len(evidence.recall) and (rule or "sector_offset" in evidence.thresholds) and not evidence.best.keep_gaze:
        counts = evidence.recall.set_index("group")["people"]
        if thin := [gaze for gaze in (rule.answers if rule else GAZES) if counts.get(gaze, 0) < FEWEST_PEOPLE]:
            notes.append(f"There are few or no labels for {listed(thin)}: check these before relying on them.")
    return notes


def _some(names: list[str]) -> str:
    return listed(names[:_MOST_NAMED] + [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED))
