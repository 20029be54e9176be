"""What tuning found, in words and tables: the same summary for the terminal, a notebook and the top of the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import Console, Group, RenderableType

from fairgaze.core.settings import Settings
from fairgaze.pages import terminal
from fairgaze.pages.page import render
from fairgaze.pages.words import count, decimal, listed, p_value, percent, points, span
from fairgaze.tuning import figures as tuning_figures
from fairgaze.tuning.changes import FEWEST_PEOPLE
from fairgaze.tuning.evidence import Evidence
from fairgaze.tuning.objectives import BalancedLoss
from fairgaze.tuning.protocols import BALANCED, PLAIN
from fairgaze.tuning.thresholds import FEWEST_FACES

MEASURES = {
    BALANCED: "Balanced recall",
    PLAIN: "Accuracy without lost faces and blinks",
    "gaze": "Gaze accuracy",
    "pupil": "Pupil accuracy",
    "eyes": "Accuracy of the eye state",
}
_NOTABLE_FALL = 0.1
_MOST_ROWS = 30  # of one table in a summary


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Summary:
    title: str
    subtitle: str
    holds_up: bool
    findings: list[str]
    notes: list[str]
    tables: list[Table]
    facts: list[tuple[str, str]]


def summarize(evidence: Evidence, detector: str, labels: str, seed: int, notes: list[str]) -> Summary:
    split = evidence.fit.split
    attributes = listed(groups.attribute for groups in split.groupings)
    everyone = evidence.held_out.iloc[0]
    people = f"{count(everyone.n, 'face')} of {count(everyone.people, 'person', 'people')}"
    facts = [
        ("Labels", labels),
        ("Detector", detector),
        ("Aim", evidence.fit.landscape.objective.describe()),
        ("Held out", f"{split.fold_count} folds of whole people, seed {seed}"),
        ("Search", count(evidence.fit.landscape.size, "point")),
    ]
    tables = [_thresholds(evidence), *_paper_table(evidence), _held_out(evidence)]
    return Summary(
        f"Tuning {detector} by {attributes}",
        people,
        evidence.fit.holds_up,
        _findings(evidence),
        notes + _notes(evidence),
        tables,
        facts,
    )


def page(evidence: Evidence, summary: Summary) -> str:
    return render(
        "tuning/templates/report.html",
        summary=summary,
        evidence=evidence,
        measures=MEASURES,
        **tuning_figures.figures(evidence),
    )


def fragment(summary: Summary) -> str:
    return render("tuning/templates/summary.html", summary=summary, tables=summary.tables, alone=True)


def text(summary: Summary) -> str:
    parts: list[RenderableType] = [terminal.plain(f"{summary.title}: {summary.subtitle}"), ""]
    parts += map(terminal.plain, summary.findings)
    for table in summary.tables:
        parts += ["", terminal.table(table.title, table.header, table.rows, range(1, len(table.header)))]
    parts += [terminal.plain(f"Note: {note}") for note in summary.notes]
    return terminal.as_text(Group(*parts), min(Console().width, 120))


def _findings(evidence: Evidence) -> list[str]:
    table = evidence.held_out
    own = table[table["measure"] == table["measure"].iloc[0]]
    overall = next(own.itertuples())
    if evidence.fit.holds_up:
        lead = "The tuned thresholds hold up on people held out of the search."
    elif evidence.adopted:
        lead = "The paper's framework chose new thresholds, but held-out people show no gain beyond the noise."
        if evidence.best == evidence.initial:
            lead = "The paper's framework chose the thresholds that it started from."
    elif evidence.fit.best == evidence.problem.cascade.start:
        lead = "The search found no better thresholds, so the settings are kept as they were."
    else:
        lead = "The gain does not hold up on people held out of the search, so the settings are kept as they were."
    verb = "went" if evidence.adopted else "would go"
    findings = [lead, f"{MEASURES[str(overall.measure)]} {verb} {_from_to(overall)}."]
    stages = table[(table["kind"] == "overall") & (table["measure"] != overall.measure)]
    told = stages[(stages["ci_high"] < 0) | stages.index.isin(stages.index[:1])]  # the last stage, and any that fell
    findings += [f"{MEASURES[str(row.measure)]} {verb} {_from_to(row)}." for row in told.itertuples()]
    findings += [_gap_finding(row, verb) for row in own[own["kind"] == "gap"].itertuples()]
    fallen = evidence.recall[evidence.recall["n"] >= FEWEST_FACES]
    fallen = fallen[fallen["before"] - fallen["after"] > _NOTABLE_FALL]
    if evidence.adopted and len(fallen):
        falls = (f"{row['class']} from {percent(row.before)} to {percent(row.after)}" for _, row in fallen.iterrows())
        findings.append(f"This has a price: recall fell for {listed(falls)}.")
    if evidence.paper is not None:
        test = evidence.paper.test
        findings.append(
            f"The paper's own test of the reduction in bias, on the faces tuned on, gives Z = "
            f"{decimal(test.statistic, 2)} (p: {p_value(test.p_value)}). Its bias has a sign, and its size follows "
            "from the number of faces resampled, not from the number of people seen."
        )
    return findings


def _from_to(row: Any) -> str:
    change = f"{points(row.change, signed=True)} points, 95% interval {span(row.ci_low, row.ci_high)}"
    return f"from {percent(row.before)} to {percent(row.after)} ({change})"


def _gap_finding(row: Any, verb: str) -> str:
    if row.change != row.change:
        return f"A gap by {row.attribute} takes two groups of {FEWEST_PEOPLE} people with a class in common."
    judged = "it shrank" if row.ci_high < 0 else "it grew" if row.ci_low > 0 else "the change is within the noise"
    return (
        f"The gap between the best and the worst group by {row.attribute} {verb} from {points(row.before)} to "
        f"{points(row.after)} points: {judged} (95% interval of the change {span(row.ci_low, row.ci_high)})."
    )


def _notes(evidence: Evidence) -> list[str]:
    notes = list(evidence.problem.notes)
    aim, table = evidence.fit.landscape.objective, evidence.held_out
    own = table[table["measure"] == table["measure"].iloc[0]]
    if not evidence.adopted and own["ci_low"].iloc[0] > 0:
        notes.append(
            "A gain can be luck, so one must be 1.41 times its interval's half-width to hold up, and must "
            "not come at the worst group's cost."
        )
    if isinstance(aim, BalancedLoss) and aim.max_gap is not None:
        limit, gap = points(aim.max_gap), own.loc[own["kind"] == "gap", "after" if evidence.adopted else "before"].max()
        if evidence.scores[1].gap > aim.max_gap:
            notes.append(f"No thresholds bring the gap under {limit} points, short of making everyone worse.")
        elif gap > aim.max_gap:
            notes.append(f"On held-out people the gap is {points(gap)} points, over the {limit} that were asked for.")
    if small := own.loc[(own["kind"] == "group") & (own["people"] < FEWEST_PEOPLE), "group"].tolist():
        names = listed(small[:8] + ([f"{len(small) - 8} more"] if len(small) > 8 else []))
        notes.append(f"Groups of fewer than {FEWEST_PEOPLE} people are left out of the gap that is shown: {names}.")
    if evidence.adopted and evidence.thin_directions:
        notes.append(
            f"There are few or no labels for {listed(evidence.thin_directions)}: check these before relying on them."
        )
    if evidence.adopted and evidence.at_edge:
        notes.append(f"At the end of the range that can be searched: {listed(evidence.at_edge)}.")
    return notes


def _thresholds(evidence: Evidence) -> Table:
    old, new = evidence.initial.model_dump(), evidence.best.model_dump()
    names = [name for name in Settings.model_fields if name in evidence.fit.best or old[name] != new[name]]
    rows = [[name, tuning_figures.written(old[name]), tuning_figures.written(new[name])] for name in names]
    return Table("Thresholds", ["", "before", "after" if evidence.adopted else "best found (not used)"], rows)


def _paper_table(evidence: Evidence) -> Iterator[Table]:
    if evidence.paper is not None:
        rows = []
        for when, sides in (("Before", evidence.paper.before), ("After", evidence.paper.after)):
            counts = [*sides, (sides[0][0] + sides[1][0], sides[0][1] + sides[1][1])]
            bias = points(sides[0][0] / sides[0][1] - sides[1][0] / sides[1][1])
            rows += [
                [f"{when}: faces", *(count(n) for _, n in counts), ""],
                [f"{when}: correct", *(count(hits) for hits, _ in counts), ""],
                [f"{when}: incorrect", *(count(n - hits) for hits, n in counts), ""],
                [f"{when}: accuracy", *(percent(hits / n) for hits, n in counts), bias],
            ]
        yield Table(
            "The paper's table, on the faces tuned on", ["", evidence.paper.privileged, "others", "all", "bias"], rows
        )


def _held_out(evidence: Evidence) -> Table:
    own = evidence.held_out[evidence.held_out["measure"] == evidence.held_out["measure"].iloc[0]]
    shown = own if len(own) <= _MOST_ROWS else own[own["kind"] != "group"]
    rows = [
        [
            tuning_figures.row_name(row),
            *map(points if row.kind == "gap" else percent, (row.before, row.after)),
            points(row.change, True),
            span(row.ci_low, row.ci_high),
        ]
        for row in tuning_figures.rows_of(shown)
    ]
    title = f"{MEASURES[own['measure'].iloc[0]]}, held out"
    return Table(title, ["", "before", "after", "change", "95% interval"], rows)
