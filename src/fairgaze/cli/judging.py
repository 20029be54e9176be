"""What `audit` and `compare` share: the options of the gate and the report, and how a run ends."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fairgaze.cli.options import GATE_FAILED

if TYPE_CHECKING:
    from fairgaze.auditing.judged import Judged

GATE, REPORT, PAPERS = "The gate", "The report", "The papers' protocol"


def option(name: str, metavar: str | None, text: str, panel: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel)


OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder for the report and the tables.")
]
ReferenceOption = Annotated[
    list[str] | None, option("--reference", "GROUP", "The group that gaps.csv compares with. [default: the largest]")
]
RequireOption = Annotated[
    bool,
    option("--require-equivalence", None, "Exit with 1 unless all groups are shown to be within the margin.", GATE),
]
GateStageOption = Annotated[
    list[str] | None,
    option("--gate-stage", "NAME", "Require that of this stage or mistake only. May be repeated.", GATE),
]
TitleOption = Annotated[str | None, option("--title", "TEXT", "What was audited, for the head of the report.", REPORT)]
LabelledByOption = Annotated[str | None, option("--labelled-by", "TEXT", "Who made the labels.", REPORT)]


class PanelledCommand(TyperCommand):
    """Typer's plain help ignores `rich_help_panel`, and its rich help is slow to start."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                panels.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in panels.items():
            with formatter.section(title):
                formatter.write_dl(records)


def finish(result: "Judged", report: Path | None) -> None:
    """Print page one, and exit with 1 if a gate failed."""
    from rich.console import Console

    from fairgaze.pages.terminal import plain

    console = Console()
    console.print(result)
    if report is not None:
        console.print(plain(f"Report: {report}"), soft_wrap=True)
    if not result.passed:
        raise typer.Exit(GATE_FAILED)
