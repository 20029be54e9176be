"""`fairgaze.probe`."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import track

from fairgaze.core.errors import InputError
from fairgaze.core.schema import BOX, EYE_CENTERS, FACE_TABLE, POSITION, PUPILS
from fairgaze.detection.workers import core_count, process_pool
from fairgaze.io.face_tables import read_labels
from fairgaze.io.files import find_files, is_video
from fairgaze.io.output import refuse_overwriting, result_folder
from fairgaze.io.tables.text import os_name, printable
from fairgaze.io.tables.write import write_table
from fairgaze.io.unreadable import UnreadableError
from fairgaze.probes import PROBE_COLUMNS
from fairgaze.probes.factors import choose_factors
from fairgaze.probes.portraits import Source, UnsuitableError, built_in_sources
from fairgaze.probes.sets import IMAGES, write_set

PathSource = str | os.PathLike[str]

LABELS, SKIPPED = "labels.csv", "skipped.csv"
MAX_PHOTOS = 10_000
UNREADABLE = "unreadable"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".parquet")
_PLACE = (*POSITION, *PUPILS, *EYE_CENTERS, *BOX, "eye_distance")
_PHOTOS_A_WORKER = 12  # fewer don't repay a process's start


@dataclass(frozen=True)
class Probes:
    """A probe set on disk. `path` is its labels.csv, for `audit` and `tune`."""

    path: Path
    labels: pd.DataFrame
    skipped: pd.DataFrame  # source, reason, error


@dataclass(frozen=True)
class _Skipped:
    source: object
    reason: str
    error: str | None = None


def probe(
    photos: PathSource | Iterable[PathSource] | None = None,
    *,
    output: PathSource,
    factors: str | Iterable[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Probes:
    """Redraw the eyes of portraits, as sets of labelled pictures that differ in one factor each.

    Args:
        photos: Pictures, folders, or face tables, whose subjects and attributes carry over; by default the built-in
            average faces. A photo gives its largest face, or the one that its row in a table points at.
        output: The folder for images/ and labels.csv. An earlier probe set there is replaced; nothing else is.
        factors: What to vary; by default all factors but slight_gaze and far_gaze.
        seed: The same photos and seed give the same files.
        workers: How many processes draw; by default one for each core, if the job is large enough.
        progress: Show a progress bar, if standard error is a terminal.

    Raises:
        InputError: If no photo is suitable, or an input would be replaced.
    """
    if seed < 0 or (workers is not None and workers < 1):
        raise InputError(f"the seed must be 0 or more and workers 1 or more, got {seed} and {workers}")
    return probe_sources(_sources(photos, Path(output)), Path(output), choose_factors(factors), seed, workers, progress)


def probe_sources(
    sources: Sequence[Source], output: Path, factors: list[str], seed: int, workers: int | None, progress: bool
) -> Probes:
    rows: list[dict] = []
    skipped: list[_Skipped] = []
    photos = [Path(source.path) for source in sources]
    with result_folder(output, "probe", photos) as scratch, ExitStack() as stack:
        (scratch / IMAGES).mkdir()
        draw = partial(_draw, factors=factors, seed=seed, folder=scratch)
        prefixes = [f"{number:0{len(str(len(sources)))}}" for number in range(1, len(sources) + 1)]
        workers = min(workers or min(core_count(), len(sources) // _PHOTOS_A_WORKER), len(sources))
        if workers > 1:
            pool = process_pool(workers)
            stack.callback(pool.shutdown, kill_workers=True)
        outcomes = (pool.map if workers > 1 else map)(draw, sources, prefixes)
        console = Console(stderr=True)
        hidden = not (progress and console.is_terminal)
        for outcome in track(outcomes, "Drawing", len(sources), console=console, transient=True, disable=hidden):
            if isinstance(outcome, _Skipped):
                skipped.append(outcome)
            else:
                rows += outcome

        left_out = pd.DataFrame(skipped, columns=["source", "reason", "error"], dtype="str")
        if not rows:
            raise InputError(f"no photo is suitable for probes ({count_reasons(left_out)})")
        labels = pd.DataFrame(rows)
        labels = labels[list(dict.fromkeys(["image", *PROBE_COLUMNS, *labels]))]
        write_table(labels, scratch / LABELS)
        if skipped:
            write_table(left_out, scratch / SKIPPED)
    return Probes(output / LABELS, labels, left_out)


def count_reasons(skipped: pd.DataFrame) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in skipped["reason"].value_counts().items())


def _draw(source: Source, prefix: str, *, factors: list[str], seed: int, folder: Path) -> list[dict] | _Skipped:
    try:
        if is_video(source.path):
            raise UnsuitableError("a video")
        return write_set(source, factors, seed, folder, prefix)
    except UnsuitableError as error:
        return _Skipped(source.columns["source"], str(error))
    except UnreadableError as error:
        return _Skipped(source.columns["source"], UNREADABLE, error.cause)


def _sources(photos: PathSource | Iterable[PathSource] | None, output: Path) -> list[Source]:
    if photos is None:
        return built_in_sources()
    sources: list[Source] = []
    own_images = (output / IMAGES).resolve()
    for given in [photos] if isinstance(photos, str | os.PathLike) else photos:
        if Path(given).suffix.lower() in _TABLE_SUFFIXES:
            sources += _table_sources(given, output)
        else:
            paths = find_files([given])
            # An output folder among the photos holds the last run's probes, which are not photos.
            paths = [path for path in paths if Path(path).parent.resolve() != own_images] or paths
            sources += [Source(path, dict.fromkeys(("subject", "source"), printable(path))) for path in paths]
    # A face given twice would count as two people.
    sources = list({(Path(one.path).resolve(), str(one.place or {})): one for one in sources}.values())
    if not 0 < len(sources) <= MAX_PHOTOS:
        raise InputError(f"probe takes 1 to {MAX_PHOTOS:,} photos, not {len(sources):,}; a few hundred are plenty")
    return sources


def _table_sources(path: PathSource, output: Path) -> list[Source]:
    table = read_labels(Path(path))
    refuse_overwriting((output / LABELS, output / SKIPPED), table.sources)
    rows = table.rows
    photos = rows["image"].map(lambda image: os.path.normpath(Path(path).parent / image))
    # Of a group photo, each face is a source of its own.
    names = photos.mask(
        photos.duplicated(keep=False), photos + "#" + (photos.groupby(photos).cumcount() + 1).astype(str)
    )
    attributes = rows.drop(columns=[*FACE_TABLE, *_PLACE, *PROBE_COLUMNS], errors="ignore")
    attributes = attributes.assign(
        subject=rows["subject"].fillna(photos) if "subject" in rows else photos, source=names
    )
    places = rows.reindex(columns=list(_PLACE)).to_dict("records")
    return [
        Source(os_name(photo), columns, {name: value for name, value in place.items() if not pd.isna(value)})
        for photo, columns, place in zip(table.paths, attributes.to_dict("records"), places, strict=True)
    ]
