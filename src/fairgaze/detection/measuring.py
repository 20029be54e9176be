"""Files in, undecided face table out: a block at a time, or whole."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.detection.rows import Part, joined
from fairgaze.detection.running import measure_in_order
from fairgaze.methods.registry import MethodSpec

BLOCK_ROWS = 4096


def measure_files(
    paths: Iterable[str | os.PathLike[str]], method: MethodSpec, settings: Sequence[Settings], **how: Any
) -> Faces:
    """At least a row for each path, in order. `how` is as for `measure_blocks`."""
    return Faces.concatenate(list(measure_blocks([os.fspath(path) for path in paths], method, settings, **how)))


def measure_blocks(
    paths: Sequence[str],
    method: MethodSpec,
    settings: Sequence[Settings],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    drawings: Mapping[str, Path] | None = None,
) -> Generator[Faces, None, None]:
    """Blocks of a few thousand rows. The progress bar shows only in a terminal."""
    parts = measure_in_order(paths, method, settings, workers=workers, cluster=cluster, drawings=drawings)
    with closing(parts):
        names, block, rows = [], [], 0
        for path, part in _with_progress_bar(parts, len(paths)) if progress and sys.stderr.isatty() else parts:
            names.append(path)
            block.append(part.faces)
            if (rows := rows + len(part.faces)) >= BLOCK_ROWS:
                yield joined(block, image=names)
                names, block, rows = [], [], 0
        if block:
            yield joined(block, image=names)


def _with_progress_bar(parts: Iterable[tuple[str, Part]], files: int) -> Iterator[tuple[str, Part]]:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn(f"{{task.fields[done]:,}} of {files:,} files"))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Measuring", total=files, done=0)
        done = 0
        for path, part in parts:
            completed = done + part.progress
            done = int(completed)
            bar.update(task, completed=completed, done=done)
            yield path, part
