"""`fairgaze sample`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgaze.cli.options import (
    METHOD_HELP,
    ByOption,
    ClusterOption,
    ColumnOption,
    PeopleOption,
    SeedOption,
    SettingsOption,
    WorkersOption,
)

SourceArgument = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help="Photos, videos and folders, or one face table.")
]


def sample(
    source: SourceArgument,
    by: ByOption,
    budget: Annotated[int, typer.Option(min=1, metavar="N", help="How many faces to pick.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The face table to write.")],
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The face table of the detector to audit.")
    ] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help=f"The method to audit: {METHOD_HELP}")] = None,
    settings: SettingsOption = None,
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="Spend all on eyes, gaze, looked_away, eye_contact or pupil.")
    ] = None,
    people: PeopleOption = None,
    column: ColumnOption = None,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Pick the faces whose labels tell most about a detector. The audit of them stays unbiased."""
    from rich.console import Console

    from fairgaze.io.output import refuse_overwriting
    from fairgaze.labelling.commands import command
    from fairgaze.labelling.sample import prepare
    from fairgaze.pages.terminal import plain, table
    from fairgaze.pages.words import count, points

    refuse_overwriting([output], [*source, *filter(None, (predictions, people))])
    how = {"workers": workers, "cluster": cluster, "progress": True}
    given = source if len(source) > 1 else source[0]
    sampler = prepare(given, by, budget, predictions, method, settings, stage, people, column, **how)
    drawn = sampler.draw(seed)
    sampler.save(drawn, output)

    rows = [
        (attribute, group, *map(count, counts), f"±{points(ours)}", f"±{points(random)}")
        for attribute, group, *counts, ours, random in sampler.forecast(drawn).itertuples(index=False)
    ]
    title = f"{sampler.sorted.stage.title}: the 95% interval to expect, in points"
    console = Console(stderr=str(output) == "-")
    console.print(table(title, ("", "group", "faces", "people", "picked", "interval", "if random"), rows, range(2, 7)))
    asked = {"eye_contact": ["--eye-contact"], "pupil": ["--pupils"]}.get(sampler.sorted.stage.name, [])
    labels = output.with_name(f"{output.stem}-labelled.csv")
    for line in (
        "A gap between two groups is about 1.4 times as uncertain. Four times the labels at best halve an interval;",
        "with few people, only more people do.",
        f"Wrote {output}. Label it from the top; you can stop anywhere:",
        f"  {command('label', output, '-o', labels, *asked)}",
    ):
        console.print(plain(line), soft_wrap=True)
