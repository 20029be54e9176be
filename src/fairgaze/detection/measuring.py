"""Files in, face table out: a block at a time for `detect`, or as one DataFrame for the jobs that score it."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairgaze.core.frames import as_frame
from fairgaze.core.schema import Columns
from fairgaze.core.settings import Settings
from fairgaze.detection.measured import Measured, as_table, decide_rows
from fairgaze.detection.progress import with_progress_bar
from fairgaze.detection.running import measure_in_order
from fairgaze.methods.registry import MethodSpec

if TYPE_CHECKING:
    import pandas as pd

BLOCK_ROWS = 4096


def measure_blocks(
    paths: Sequence[str],
    method: MethodSpec,
    settings: Sequence[Settings],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    drawings: Mapping[str, Path] | None = None,
) -> Generator[Columns, None, None]:
    """The undecided face table in blocks of a few thousand rows. The progress bar shows only in a terminal."""
    with closing(
        measure_in_order(paths, method, settings, workers=workers, cluster=cluster, drawings=drawings)
    ) as parts:
        yield from _in_blocks(with_progress_bar(parts, len(paths)) if progress and sys.stderr.isatty() else parts)


def _in_blocks(parts: Iterable[tuple[str, Measured]]) -> Iterator[Columns]:
    block, rows = [], 0
    for path, part in parts:
        block.append((path, part))
        rows += part.rows
        if rows >= BLOCK_ROWS:
            yield as_table(block)
            block, rows = [], 0
    if block:
        yield as_table(block)


def concatenated(blocks: Iterable[Columns]) -> Columns:
    """Blocks as one table, with NaN where a block lacks a column."""
    tables = list(blocks) or [as_table([])]
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: np.concatenate(
            [table[name] if name in table else np.full(len(table["face"]), np.nan) for table in tables]
        )
        for name in names
    }


def measure_files(
    paths: Iterable[str | os.PathLike[str]],
    method: MethodSpec,
    settings: Sequence[Settings],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> "pd.DataFrame":
    """Undecided measurements, at least a row for each path, in order; `status` is ok, no_face or unreadable."""
    names = [os.fspath(path) for path in paths]
    return as_frame(
        concatenated(measure_blocks(names, method, settings, workers=workers, cluster=cluster, progress=progress))
    )


def decide_table(measurements: "pd.DataFrame", settings: Settings) -> "pd.DataFrame":
    """The decisions about each found face. Rows without a face keep their place and status."""
    return as_frame(decide_rows({str(name): column.to_numpy() for name, column in measurements.items()}, settings))
