"""`fairgaze audit`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgaze.cli.options import (
    GATE_FAILED,
    METHOD_HELP,
    SOME_UNREADABLE,
    ByOption,
    ClusterOption,
    SeedOption,
    WorkersOption,
)
from fairgaze.core.errors import InputError

_FAILURES_SHOWN = 20


def _option(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=text)


def audit(
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="A face table, or a known data set's folder.")],
    by: ByOption,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder for the report and the tables.")
    ] = None,
    method: Annotated[list[str] | None, _option("--method", "NAME", f"{METHOD_HELP} May be repeated.")] = None,
    predictions: Annotated[
        list[Path] | None, _option("--predictions", "FILE", "Any program's face table. May be repeated.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        _option("--settings", "FILE", "Thresholds from `tune`, a named set or `default`: once, or for each detector."),
    ] = None,
    reference: Annotated[
        list[str] | None, _option("--reference", "GROUP", "The group to compare with. [default: the largest]")
    ] = None,
    margin: Annotated[float, _option("--margin", "RATE", "Gaps within this are equivalent; 0.02 is 2 points.")] = 0.02,
    require_equivalence: Annotated[
        bool, typer.Option("--require-equivalence", help="Exit with 1 unless every gap is shown to be in the margin.")
    ] = False,
    gate_stage: Annotated[
        list[str] | None, _option("--gate-stage", "STAGE", "Require equivalence at this stage only. May be repeated.")
    ] = None,
    adjust: Annotated[
        list[str] | None, _option("--adjust", "COLUMN", "Also give the gaps at equal values of this, or of face_size.")
    ] = None,
    tolerance: Annotated[
        float | None, _option("--tolerance", "X", "How far off a pupil may be, in eye distances. [default: 0.05]")
    ] = None,
    angle_tolerance: Annotated[
        float | None, _option("--angle-tolerance", "DEGREES", "How far off yaw and pitch may be. [default: 10]")
    ] = None,
    gallery: Annotated[bool, typer.Option("--gallery", help="Show the worst eyes in the report.")] = False,
    protocol: Annotated[str, _option("--protocol", "NAME", "`paper` scores and tests as the papers did.")] = "default",
    sample_size: Annotated[
        int | None, _option("--sample-size", "N", "Faces a resample in the papers' tests. [default: their own]")
    ] = None,
    resamples: Annotated[
        int | None, _option("--resamples", "N", "Resamples in the papers' tests. [default: 1000]")
    ] = None,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Measure whether a detector serves every group equally well, and which stage makes a gap."""
    from rich.console import Console

    from fairgaze.auditing import audit as auditing
    from fairgaze.auditing.result import check_output
    from fairgaze.pages.terminal import plain
    from fairgaze.scoring.stages import STAGES

    if unknown := [stage for stage in gate_stage or () if stage not in STAGES]:
        raise InputError(f"unknown stage {unknown[0]!r}; the stages are {', '.join(STAGES)}")
    if output is not None:
        check_output(output, [labels, *(predictions or ())])
    result = auditing.audit(
        labels,
        by=by,
        method=method,
        predictions=predictions,
        settings=settings,
        reference=reference,
        margin=margin,
        adjust=adjust or (),
        tolerance=tolerance,
        angle_tolerance=angle_tolerance,
        protocol=protocol,
        sample_size=sample_size,
        resamples=resamples,
        seed=seed,
        gallery=gallery,
        workers=workers,
        cluster=cluster,
        progress=True,
    )
    report = None if output is None else result.save(output)

    console = Console()
    console.print(result)
    if report is not None:
        console.print(plain(f"Report: {report}"), soft_wrap=True)
    if require_equivalence or gate_stage:
        failures = result.gate_failures(gate_stage)
        console.print(plain(f"The equivalence gate {'failed:' if failures else 'passed.'}", "bold"))
        for failure in failures[:_FAILURES_SHOWN]:
            console.print(plain(f"  {failure}"), soft_wrap=True)
        if len(failures) > _FAILURES_SHOWN:
            console.print(f"  and {len(failures) - _FAILURES_SHOWN:,} more")
        if failures:
            raise typer.Exit(GATE_FAILED)
    if result.unreadable:
        raise typer.Exit(SOME_UNREADABLE)
