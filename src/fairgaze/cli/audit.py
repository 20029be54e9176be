"""`fairgaze audit`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgaze.cli import judging
from fairgaze.cli.judging import GATE, PAPERS, REPORT, option
from fairgaze.cli.options import (
    METHOD_HELP,
    SOME_UNREADABLE,
    ByOption,
    ClusterOption,
    ColumnOption,
    PeopleOption,
    WorkersOption,
)


def audit(
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="A face table, or a known data set's folder.")],
    by: ByOption,
    output: judging.OutputOption = None,
    method: Annotated[list[str] | None, option("--method", "NAME", f"{METHOD_HELP} May be repeated.")] = None,
    predictions: Annotated[
        list[Path] | None, option("--predictions", "FILE", "Any program's face table. May be repeated.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        option("--settings", "FILE", "Thresholds from `tune`, a named set or `default`: once, or for each detector."),
    ] = None,
    people: PeopleOption = None,
    column: ColumnOption = None,
    reference: judging.ReferenceOption = None,
    adjust: Annotated[
        list[str] | None, option("--adjust", "COLUMN", "Also give the gaps at equal values of this, or of face_size.")
    ] = None,
    tolerance: Annotated[
        float | None, option("--tolerance", "X", "How far off a pupil may be, in eye distances. [default: 0.05]")
    ] = None,
    angle_tolerance: Annotated[
        float | None, option("--angle-tolerance", "DEGREES", "How far off yaw and pitch may be. [default: 10]")
    ] = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
    require_equivalence: judging.RequireOption = False,
    gate_stage: judging.GateStageOption = None,
    margin: Annotated[
        float, option("--margin", "RATE", "Gaps within this do not matter; 0.02 is 2 points.", GATE)
    ] = 0.02,
    baseline: Annotated[
        Path | None,
        option(
            "--baseline",
            "FILE",
            "The last release's predictions: exit with 1 if any group fares clearly worse now.",
            GATE,
        ),
    ] = None,
    title: judging.TitleOption = None,
    labelled_by: judging.LabelledByOption = None,
    gallery: Annotated[bool, option("--gallery", None, "Show the worst eyes.", REPORT)] = False,
    protocol: Annotated[str, option("--protocol", "NAME", "`paper` scores and tests as they did.", PAPERS)] = "default",
    sample_size: Annotated[
        int | None, option("--sample-size", "N", "Faces a resample in their tests. [default: their own]", PAPERS)
    ] = None,
    resamples: Annotated[
        int | None, option("--resamples", "N", "Resamples in their tests. [default: 1000]", PAPERS)
    ] = None,
    seed: Annotated[
        int, typer.Option("--seed", min=0, metavar="N", help="Seeds their tests.", rich_help_panel=PAPERS)
    ] = 0,
) -> None:
    """Measure whether a detector serves every group equally well, and which stage makes a gap."""
    options = {name: value for name, value in locals().items() if name != "output"}  # named as in Python
    from fairgaze.auditing import audit as auditing
    from fairgaze.auditing.judged import check_output
    from fairgaze.auditing.result import TABLE_FILES

    if output is not None:
        check_output(output, filter(None, [labels, *(predictions or ()), people, baseline]), TABLE_FILES)
    result = auditing.audit(**options, progress=True)
    judging.finish(result, None if output is None else result.save(output))
    if result.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
