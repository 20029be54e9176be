"""The options and exit statuses that commands share."""

from pathlib import Path
from typing import Annotated

import typer

GATE_FAILED, WRONG_INPUT, SOME_UNREADABLE = 1, 2, 3

METHOD_HELP = "default, threshold, retina, mediapipe, or your own function as module:name."

MethodOption = Annotated[str, typer.Option("--method", metavar="NAME", help=METHOD_HELP)]
SettingsOption = Annotated[
    str | None,
    typer.Option("--settings", metavar="FILE", help="Thresholds: a settings.toml from `tune`, or a named set."),
]
ByOption = Annotated[
    list[str], typer.Option("--by", metavar="COLUMN", help="The labels' column to group by. May be repeated.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="NAME=THEIRS", help="Which of your columns is which: subject=Student. May be repeated."
    ),
]
PeopleOption = Annotated[
    Path | None, typer.Option("--people", metavar="FILE", help="A roster with each person's id and groups.")
]
OutputFolderOption = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="Seeds everything that is random.")]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", "-j", min=1, metavar="N", help="Processes that measure. [default: one for each core]"),
]
ClusterOption = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Measure on the Dask cluster with this scheduler.")
]
