"""The `fairgaze` command. A command only parses, calls and prints, and imports its job when it runs.

Exit status: 0 done; 1 a fairness gate failed; 2 wrong call or input; 3 done, but some files were unreadable; see
exits.py for the rest.
"""

import os
from typing import Annotated

import typer

from fairgaze import __version__
from fairgaze.cli.audit import audit
from fairgaze.cli.compare import compare
from fairgaze.cli.demo.command import demo
from fairgaze.cli.detect import detect
from fairgaze.cli.exits import run_and_exit
from fairgaze.cli.judging import PanelledCommand
from fairgaze.cli.label import label
from fairgaze.cli.probe import probe
from fairgaze.cli.sample import sample
from fairgaze.cli.tune import tune

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo)
app.command()(detect)
app.command(cls=PanelledCommand)(audit)
app.command(cls=PanelledCommand)(compare)
app.command()(tune)
app.command()(probe)
app.command()(sample)
app.command()(label)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairgaze {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find pupils, blinks and gaze; audit any such detector for bias; tune it to be accurate and fair."""


def main() -> None:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every installed package
    run_and_exit(lambda: app(prog_name="fairgaze"))
