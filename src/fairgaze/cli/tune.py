"""`fairgaze tune`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgaze.cli.options import (
    METHOD_HELP,
    SOME_UNREADABLE,
    ByOption,
    ClusterOption,
    ColumnOption,
    OutputFolderOption,
    PeopleOption,
    SeedOption,
    SettingsOption,
    WorkersOption,
)
from fairgaze.io.output import refuse_overwriting
from fairgaze.io.tables.text import printable


def tune(
    labels: Annotated[
        Path, typer.Argument(metavar="LABELS", help="A face table with gaze, eyes, eye_contact or pupil labels.")
    ],
    by: ByOption,
    output: OutputFolderOption,
    method: Annotated[str | None, typer.Option(metavar="NAME", help=METHOD_HELP)] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another detector's face table, in place of a method.")
    ] = None,
    people: PeopleOption = None,
    column: ColumnOption = None,
    settings: SettingsOption = None,
    weight: Annotated[
        float | None, typer.Option(metavar="W", help="Points of accuracy that a point of gap is worth. [default: 1]")
    ] = None,
    max_gap: Annotated[
        float | None, typer.Option(metavar="RATE", help="Aim for the best accuracy under this gap; 0.02 is 2 points.")
    ] = None,
    worst_group: Annotated[
        bool, typer.Option("--worst-group", help="Aim for the worst group's best accuracy.")
    ] = False,
    max_false_flags: Annotated[
        float | None, typer.Option(metavar="RATE", help="Hold each false flag to this rate; 0.02 is 2%.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="COLUMN", help="A further numeric column for a learned rule. Can be repeated."),
    ] = None,
    thresholds_only: Annotated[bool, typer.Option("--thresholds-only", help="Learn no rule.")] = False,
    protocol: Annotated[str, typer.Option(metavar="NAME", help="default, or paper: its loss and grid.")] = "default",
    reference: Annotated[
        str | None, typer.Option(metavar="GROUP", help="The paper protocol's privileged group. [default: men]")
    ] = None,
    tolerance: Annotated[float | None, typer.Option(metavar="T", help="How far off a pupil may be.")] = None,
    sample_size: Annotated[
        int | None, typer.Option(metavar="N", help="Faces in each resample of the paper's test. [default: 50000]")
    ] = None,
    resamples: Annotated[
        int | None, typer.Option(metavar="N", help="Resamples in the paper's test. [default: 1000]")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Parts that the people are dealt into.")] = 5,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Tune the decision rule to be accurate and fair, and check it on held-out people."""
    from fairgaze.tuning import tune as tuning

    outputs = [output / name for name in tuning.OUTPUTS]
    refuse_overwriting(
        outputs, [Path(path) for path in (labels, predictions, people, settings) if path]
    )  # before measuring
    tuned = tuning.tune(
        labels,
        by=by,
        people=people,
        column=column,
        method=method,
        predictions=predictions,
        settings=settings,
        weight=weight,
        max_gap=max_gap,
        worst_group=worst_group,
        max_false_flags=max_false_flags,
        inputs=inputs or (),
        thresholds_only=thresholds_only,
        protocol=protocol,
        reference=reference,
        tolerance=tolerance,
        sample_size=sample_size,
        resamples=resamples,
        folds=folds,
        seed=seed,
        workers=workers,
        cluster=cluster,
        progress=True,
    )
    tuned.save(output)
    print(tuned)
    print(printable(f"Wrote {', '.join(tuning.OUTPUTS)} in {output}"))
    if tuned.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
