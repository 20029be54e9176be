"""`fairgaze compare`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgaze.cli import judging
from fairgaze.cli.judging import GATE, PAPERS, option
from fairgaze.cli.options import ColumnOption, PeopleOption


def compare(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Any table with a row for each exam, clip or face.")],
    by: Annotated[list[str], option("--by", "COLUMN", "The column to group by. May be repeated.")],
    output: judging.OutputOption = None,
    flag: Annotated[str | None, option("--flag", "COLUMN", "Whether the row was flagged: yes or no.")] = None,
    truth: Annotated[str | None, option("--truth", "COLUMN", "Whether it should have been.")] = None,
    outcome: Annotated[
        str | None, option("--outcome", "COLUMN", "Instead of a flag: whether the row is right, or any number.")
    ] = None,
    people: PeopleOption = None,
    column: ColumnOption = None,
    reference: judging.ReferenceOption = None,
    adjust: Annotated[str | None, option("--adjust", "COLUMN", "Give gaps.csv at equal values of this.")] = None,
    require_equivalence: judging.RequireOption = False,
    gate_stage: judging.GateStageOption = None,
    margin: Annotated[
        float | None,
        option(
            "--margin",
            "X",
            "Gaps within this do not matter: a rate [default: 0.02], or in the number's own unit.",
            GATE,
        ),
    ] = None,
    title: judging.TitleOption = None,
    labelled_by: judging.LabelledByOption = None,
    paper_tests: Annotated[bool, option("--paper-tests", None, "Add their two tests to gaps.csv.", PAPERS)] = False,
    seed: Annotated[
        int, typer.Option("--seed", min=0, metavar="N", help="Seeds their tests.", rich_help_panel=PAPERS)
    ] = 0,
) -> None:
    """Measure who gets flagged, falsely flagged or served wrongly, from a table of results. No pictures are needed."""
    options = {name: value for name, value in locals().items() if name != "output"}  # named as in Python
    from fairgaze.auditing import compare as comparing

    result = comparing.compare(**options)
    judging.finish(result, None if output is None else result.save(output))
