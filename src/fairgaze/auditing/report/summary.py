"""Page one in a terminal."""

from rich.console import Group, RenderableType

from fairgaze.auditing.report.front import Front
from fairgaze.pages.terminal import plain, table
from fairgaze.pages.words import count


def summary(front: Front) -> RenderableType:
    parts: list[RenderableType] = [plain(front.title, "bold")]
    parts += [plain(f"{name}: {text}", "dim") for name, text in front.facts]
    parts += ["", plain(front.headline, "bold red" if front.verdict == "gap" else "bold")]
    parts += [*map(plain, front.shown_details[0]), ""]
    for gate in front.gates:
        parts.append(plain(gate.outcome, "bold").append_text(plain(f" {gate.text}", "not bold")))
    if chart := front.chart:
        value = chart.wording.value
        rows = [
            (
                row["group"],
                count(row["people"]),
                value(row["value"]),
                f"{value(row['ci_low'])} to {value(row['ci_high'])}",
            )
            for row in chart.rows
        ]
        parts += [
            "",
            plain(chart.title, "bold"),
            table("", ("group", "people", "", "95% interval"), rows, numeric=(1, 2, 3)),
        ]
    if front.known:
        parts.append(plain(f"Known: {' '.join(front.known)}"))
    parts.append(plain(f"Next: {' '.join(front.next_steps)}"))
    shown, others = front.shown_notes
    parts += [plain(f"Note: {note}", "yellow") for note in shown]
    if others:
        parts.append(plain(f"{count(len(others), 'further note')}: see the report's appendix.", "yellow"))
    return Group(*parts)
