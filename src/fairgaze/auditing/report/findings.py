"""What an audit found, in plain sentences that claim no more than the verdicts do."""

import math
from collections import Counter
from dataclasses import dataclass

from fairgaze.auditing.report.rows import Row, Rows
from fairgaze.auditing.tables.adjusting import TRUE_GAZE
from fairgaze.auditing.tables.analysis import Analysis
from fairgaze.pages.words import count, decimal, listed, percent, points, span
from fairgaze.scoring.mistakes import MISTAKES
from fairgaze.scoring.stages import CAUSES, POINT_STAGES, STAGES
from fairgaze.stats.rates import ALPHA

_MOST_PAIRS = 6
_FEWEST_FACES = 10  # of a direction; with fewer, one face would swing the mean recall by points


@dataclass(frozen=True)
class Finding:
    verdict: str
    lead: str
    details: list[str]


@dataclass(frozen=True)
class Findings:
    by_method: list[Finding]
    others: list[str]

    @property
    def sentences(self) -> list[str]:
        return [*(text for finding in self.by_method for text in (finding.lead, *finding.details)), *self.others]


def overall_verdict(gaps: Rows) -> str:
    verdicts = set(gaps.column("verdict"))
    return "gap" if "gap" in verdicts else "equivalent" if verdicts == {"equivalent"} else "inconclusive"


def method_finding(analysis: Analysis, tables: dict[str, Rows], method: str) -> Finding:
    own = {name: rows.where(method=method) for name, rows in tables.items() if rows and "method" in rows[0]}
    gaps, final = own.get("gaps", Rows()), analysis.final_stages[method]
    verdict, margin = overall_verdict(gaps), f"{100 * analysis.margin:g}"
    details: list[str] = []
    if not gaps:
        lead = f"Nothing could be compared: {method} was scored on one group only."
    elif verdict == "gap":
        worst = max(
            gaps.where(verdict="gap"), key=lambda gap: (gap["stage"] == final, max(gap["ci_low"], -gap["ci_high"]))
        )
        lead, details = _gap(method, worst, own)
    elif verdict == "equivalent":
        lead = f"Equivalent: for every group and stage, {method}'s accuracy is within {margin} points of the reference."
    else:
        lead = (
            f"Not settled: these data neither prove a gap in {method}'s accuracy nor rule out one over {margin} points."
        )
        details = [_open_question(gaps.where(verdict="inconclusive"), final)]
    details += _unequal_mistakes(own.get("mistakes", Rows())) + _gaps_that_the_mix_hides(own)
    if len(gaps) > 1:
        tally = Counter(gaps.column("verdict"))
        parts = [count(tally["gap"], "gap"), *(f"{tally[name]:,} {name}" for name in ("equivalent", "inconclusive"))]
        caution = " Each stage and attribute is tested on its own, so a lone, marginal gap may be chance."
        marginal = tally["gap"] and all(_is_marginal(gap, gaps) for gap in gaps.where(verdict="gap"))
        details.append(f"Of {len(gaps):,} comparisons: {listed(parts)}.{caution if marginal else ''}")
    if gaps and (alone := [name for name in own["groups"].distinct("attribute") if not gaps.one(attribute=name)]):
        details.append(f"There is only one group by {listed(alone)}, so that was not compared.")
    return Finding(verdict, lead, [*details, _overall(own, final)])


def pair_findings(pairs: Rows) -> list[str]:
    """Each pair of methods, at the last stage that both answer."""
    overall = sorted(pairs.where(attribute=""), key=lambda pair: STAGES[pair["stage"]].finality)
    sentences = []
    for pair in list({(pair["first"], pair["second"]): pair for pair in overall}.values())[:_MOST_PAIRS]:
        sign = -1 if pair["difference"] < 0 else 1
        better, worse = (pair["first"], pair["second"])[::sign]
        deed, size = STAGES[pair["stage"]].deed, _size(pair, sign, "difference")
        sentences.append(
            {
                "gap": f"On the same faces, {better} {deed} more often than {worse}, by {size}.",
                "equivalent": f"On the same faces, {better} {deed} about as often as {worse}: a difference of {size}.",
                "inconclusive": f"Whether {better} {deed} more often than {worse} is not settled: it leads by {size}.",
            }[pair["verdict"]]
        )
    return sentences


def offset_note(method: str, stage: str, offset: complex, accuracy: float) -> str:
    ways = ((offset.real, "left of", "right of"), (offset.imag, "above", "below"))
    shifts = listed(f"{decimal(abs(pixels), 2)} px {sides[pixels > 0]}" for pixels, *sides in ways if pixels)
    points = "pupils" if stage == "pupil" else "eye centres"
    return (
        f"{method}: in every group its {points} share an offset, {shifts} the labels. Another pixel origin or "
        f"labelling convention would do that. Without it the {points} would be {percent(accuracy)} correct; "
        "the figures given are not corrected."
    )


def _gap(method: str, gap: Row, own: dict[str, Rows]) -> tuple[str, list[str]]:
    sign = 1 if gap["gap"] > 0 else -1
    worse, better = (gap["group"], gap["reference"])[::sign]
    key = {"stage": gap["stage"], "attribute": gap["attribute"]}
    rates = [percent(own["groups"].where(**key, group=name)[0]["accuracy"]) for name in (worse, better)]
    lead = (
        f"{method} {STAGES[gap['stage']].deed} less often where {gap['attribute']} is {worse} than where it is "
        f"{better}: {rates[0]} against {rates[1]}, a gap of {_size(gap, sign, first=True)}."
    )
    key["group"] = gap["group"]
    details = []
    if len(parts := own["breakdown"].where(**key)) > 1:
        main = max(parts, key=lambda part: sign * part["gap"])
        interval = sorted((sign * main["gap_low"], sign * main["gap_high"]))
        doubt = "" if interval[0] > 0 else " That part is uncertain on its own."
        details.append(
            f"The largest part of it, {points(sign * main['gap'])} points ({span(*interval)}), "
            f"comes from {_cause(main, own)}.{doubt}"
        )
        if clear := [
            f"{points(sign * part['gap'])} from {_cause(part, own)}"
            for part in parts
            if part is not main and min(sign * part["gap_low"], sign * part["gap_high"]) > 0
        ]:
            details.append(f"Other clear parts, in points: {'; '.join(clear)}.")
    for adjusted in own.get("adjusted", Rows()).where(**key):
        if math.isnan(adjusted["gap"]):
            details.append(f"The two share no value of {adjusted['adjusted_for']}, so its part can't be told apart.")
            continue
        if adjusted["verdict"] == "gap":
            outcome = "a gap remains" if sign * adjusted["gap"] > 0 else "it is reversed"
        elif adjusted["verdict"] == "equivalent":
            outcome = "the mix accounts for it"
        else:
            outcome = "these data can't tell whether it remains"
        if adjusted["adjusted_for"] == TRUE_GAZE and outcome != "a gap remains":
            lead += " This may come from where the groups look, not from the detector."
        details.append(f"{_at_equal(adjusted)} the gap is {_size(adjusted, sign)}: {outcome}.")
    return lead, details


def _cause(part: Row, own: dict[str, Rows]) -> str:
    """The decision is charged with whatever went wrong at a stage that could not be scored."""
    unscored = [stage.faults for name, stage in POINT_STAGES.items() if not own["totals"].one(stage=name)]
    if part["cause"] == "decision" and unscored:
        return f"the gaze decision or {listed(unscored, 'or')}, which were not scored"
    return CAUSES[part["cause"]].faults


def _unequal_mistakes(mistakes: Rows) -> list[str]:
    shown, sentences = mistakes.where(verdict="gap"), []
    for mistake in shown.distinct("mistake"):
        row = max(shown.where(mistake=mistake), key=lambda row: max(row["gap_low"], -row["gap_high"]))
        reference = mistakes.where(mistake=mistake, attribute=row["attribute"], group=row["reference"])[0]
        worse, better = (row, reference) if row["gap"] > 0 else (reference, row)
        sentences.append(
            f"It {MISTAKES[mistake].deed} more often where {row['attribute']} is {worse['group']} than where it is "
            f"{better['group']}: {percent(worse['rate'])} against {percent(better['rate'])}{_chance(row, mistakes)}."
        )
    return sentences


def _gaps_that_the_mix_hides(own: dict[str, Rows]) -> list[str]:
    plain = {(gap["stage"], gap["attribute"], gap["group"]) for gap in own.get("gaps", Rows()).where(verdict="gap")}
    shown = own.get("adjusted", Rows()).where(verdict="gap")
    hidden = [gap for gap in shown if (gap["stage"], gap["attribute"], gap["group"]) not in plain]
    if not hidden:
        return []
    gap = max(hidden, key=lambda gap: abs(gap["gap"]))
    sign = 1 if gap["gap"] > 0 else -1
    worse, better = (gap["group"], gap["reference"])[::sign]
    return [
        f"{_at_equal(gap)}, a gap appears that plain accuracy does not show: it {STAGES[gap['stage']].deed} less often "
        f"where {gap['attribute']} is {worse} than where it is {better}, by {_size(gap, sign)}"
        f"{_chance(gap, own['adjusted'])}."
    ]


def _is_marginal(gap: Row, tested: Rows) -> bool:
    """Holm's correction works within one family; this gap would not survive a correction for all of them."""
    families = {tuple(map(row.get, ("stage", "mistake", "adjusted_for", "attribute"))) for row in tested}
    return gap["p_value"] > ALPHA / len(families)


def _chance(gap: Row, tested: Rows) -> str:
    return ", which may be chance among so many tests" if _is_marginal(gap, tested) else ""


def _open_question(gaps: Rows, final: str) -> str:
    """The largest difference at the final stage, among those measured well enough to be worth quoting."""
    gaps = gaps.where(stage=final) or gaps
    narrowest = min(gap["ci_high"] - gap["ci_low"] for gap in gaps)
    gap = max((gap for gap in gaps if gap["ci_high"] - gap["ci_low"] <= 2 * narrowest), key=lambda gap: abs(gap["gap"]))
    sign = -1 if gap["gap"] < 0 else 1
    worse, better = (gap["group"], gap["reference"])[::sign]
    needed = gap["people_needed"]
    advice = "" if math.isnan(needed) else f" About {count(needed, 'more person', 'more people')} would settle that."
    chance = ", which may be chance" + (" among so many groups" if gap["ci_low"] > 0 or gap["ci_high"] < 0 else "")
    return (
        f"It {STAGES[gap['stage']].deed} {'less' if gap['gap'] else 'as'} often where {gap['attribute']} is {worse} "
        f"{'than' if gap['gap'] else 'as'} where it is {better}: a difference of {_size(gap, sign, first=True)}"
        f"{chance if gap['gap'] else ''}.{advice}"
    )


def _overall(own: dict[str, Rows], final: str) -> str:
    total = own["totals"].where(stage=final)[0]
    directions = own.get("gaze_recall", Rows()).where(attribute="")
    recalls = [row["recall"] for row in directions if row["n"] >= _FEWEST_FACES]
    balanced = ""
    if len(recalls) > 1:
        which = "" if len(recalls) == len(directions) else f" with {_FEWEST_FACES} faces or more"
        mean = percent(sum(recalls) / len(recalls))
        balanced = f"; {mean} if each of the {len(recalls)} true directions{which} counts alike"
    return (
        f"Overall it {STAGES[final].deed} for {percent(total['accuracy'])} of {count(total['n'], 'face')} "
        f"({span(total['ci_low'], total['ci_high'])}){balanced}."
    )


def _at_equal(adjusted: Row) -> str:
    name = adjusted["adjusted_for"]
    return "At an equal mix of true directions" if name == TRUE_GAZE else f"At equal {name}"


def _size(row: Row, sign: int, column: str = "gap", *, first: bool = False) -> str:
    interval = span(*sorted((sign * row["ci_low"], sign * row["ci_high"])))
    return f"{points(sign * row[column])} points ({'95% interval ' if first else ''}{interval})"
