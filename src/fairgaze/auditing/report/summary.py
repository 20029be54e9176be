"""An audit's summary in a terminal. templates/audit/notebook.html shows the same."""

from collections.abc import Iterator

from rich.console import Group, RenderableType

from fairgaze.auditing.report.content import Content
from fairgaze.auditing.report.rows import Rows
from fairgaze.pages.terminal import plain, table
from fairgaze.pages.words import count, percent, points, span

_VERDICT_STYLES = {"gap": "bold red", "equivalent": "blue", "inconclusive": ""}


def summary(content: Content) -> RenderableType:
    parts: list[RenderableType] = [plain(f"{content.labels_name}: {content.subtitle}", "dim"), ""]
    for finding in content.findings.by_method:
        parts += [plain(finding.lead, "bold"), plain(" ".join(finding.details)), ""]
    for sentence in content.findings.others:
        parts += [plain(sentence), ""]
    header = ("stage", "group", "faces", "accuracy", "gap, points (95%)", "verdict")
    for method in content.methods:
        for attribute in content.attributes:
            rows = content.tables["compared"].where(method=method, attribute=attribute)
            title = f"{method}, by {attribute}"
            if hidden := content.hidden_groups.get(attribute):
                title += f" ({count(hidden, 'more group')} in groups.csv)"
            parts.append(table(title, header, _lines(rows), numeric=(2, 3, 4)))
    parts += [plain(f"Note: {note}", "yellow") for note in content.all_notes]
    return Group(*parts)


def _lines(rows: Rows) -> Iterator[tuple[object, ...]]:
    for stage in rows.distinct("stage"):
        own = sorted(rows.where(stage=stage), key=lambda row: isinstance(row["verdict"], str))
        for row in own:
            gap: tuple[object, ...] = ("", plain("reference" if len(own) > 1 else "", "dim"))
            if isinstance(row["verdict"], str):
                size = f"{points(row['gap'], signed=True)} ({span(row['gap_low'], row['gap_high'])})"
                gap = (size, plain(row["verdict"], _VERDICT_STYLES[row["verdict"]]))
            yield stage if row is own[0] else "", row["group"], count(row["n"]), percent(row["accuracy"]), *gap
