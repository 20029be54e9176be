"""Writing results. The one rule: a file that fairgaze did not write, or that was changed since, is never lost.

Results are written in a scratch folder and moved into place when they are complete. A hidden ledger beside them holds
their checksums, so that the next run can tell its own files from the user's, which it keeps under another name.
"""

import hashlib
import itertools
import json
import logging
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairgaze.core.errors import InputError
from fairgaze.io.scratch import SCRATCH_PREFIX, locked, make_folder, scratch_folder
from fairgaze.io.tables.text import printable

LEDGER = ".fairgaze-written.json"
MAX_NAMED_KEPT = 10

Ledger = dict[str, tuple[str, str]]
"""For each file's path within the folder: its SHA-256, and the job whose result it is part of."""


@contextmanager
def result_folder(folder: Path, job: str = "", inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder to write in. If the block succeeds all its files move to `folder`; otherwise none does.

    What an earlier run of the same `job` wrote there and this one did not is removed. No input is ever touched.
    """
    if _is_scratch(folder):  # part of a larger result
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
        return
    with writing(folder), scratch_folder(folder) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        with locked(folder):
            _put_in_place(scratch, folder, job, inputs)


@contextmanager
def result_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. The file moves to `path` if the block succeeds."""
    with writing(path), result_folder(path.parent) as new:
        yield new / path.name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Like `result_file`, but it replaces whatever is there. For the program's own files, such as checkpoints."""
    scratch = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an InputError that names the user's path."""
    try:
        yield
    except BrokenPipeError:  # standard output's
        raise
    except OSError as error:
        at = next((at for at, part in enumerate(path.parts) if part.startswith(SCRATCH_PREFIX)), len(path.parts))
        final = Path(*path.parts[:at], *path.parts[at + 2 :])
        raise InputError(f"{final}: cannot be written: {error.strerror or error}") from error


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if an output is one of the inputs, under any name."""
    existing = {_identity(path): path for path in outputs if path.exists()}
    if existing:
        for path in inputs:
            if path.exists() and _identity(path) in existing:
                raise InputError(f"{existing[_identity(path)]}: this is an input; choose another place for the output")


def _put_in_place(scratch: Path, folder: Path, job: str, inputs: Iterable[Path]) -> None:
    new, ledger = scratch / "new", _read_ledger(folder)
    written = {path.relative_to(new).as_posix(): (_checksum(path), job) for path in new.rglob("*") if path.is_file()}
    outdated = {name for name, (_, its_job) in ledger.items() if job and its_job == job} - written.keys()
    # A report or a table of labels leaves before what it describes, and arrives after it.
    names = sorted([*written, *outdated], key=lambda name: (name.count("/"), not name.endswith(".html"), name))
    refuse_overwriting((folder / name for name in names), inputs)

    leaving, kept = [], []
    for number, name in enumerate(names):
        path = folder / name
        if path.is_dir() and name in written:
            raise InputError(f"{path}: this is a folder, and a file is to be written there")
        if not (path.exists() or path.is_symlink()):
            continue
        ours = [entries[name][0] for entries in (ledger, written) if name in entries]
        if path.is_symlink() or not path.is_file() or _checksum(path) not in ours:
            kept.append((path, _free_name(path, taken=new / name)))
        elif len(names) > 1 or outdated:  # a lone file is replaced in one step
            leaving.append((path, scratch / str(number)))

    staying = {name: entry for name, entry in ledger.items() if name not in outdated and (folder / name).exists()}
    (scratch / LEDGER).write_text(json.dumps(staying | written, sort_keys=True), encoding="ascii")
    if (folder / LEDGER).exists():
        leaving.append((folder / LEDGER, scratch / "old ledger"))
    arriving = [(new / name, folder / name) for name in reversed(names) if name in written]
    # Old files leave before new ones arrive, so that not even a kill mixes two runs.
    _move_all([*kept, *leaving, (scratch / LEDGER, folder / LEDGER), *arriving])
    _say_kept(kept)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after an error or Ctrl-C, none."""
    begun = []
    try:
        for source, target in moves:
            make_folder(target.parent)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                with suppress(OSError):
                    target.replace(source)
        raise


def _read_ledger(folder: Path) -> Ledger:
    """Without a readable ledger, every file counts as the user's."""
    try:
        entries = json.loads((folder / LEDGER).read_bytes()).items()
        return {name: (checksum, job) for name, (checksum, job) in entries if _is_within(Path(name))}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _free_name(path: Path, taken: Path) -> Path:
    """Such as faces.kept-1.csv: a name that is in use neither beside `path` nor beside `taken`."""
    names = (f"{path.stem}.kept-{number}{path.suffix}" for number in itertools.count(1))
    return path.with_name(next(name for name in names if not any(p.with_name(name).exists() for p in (path, taken))))


def _say_kept(kept: list[tuple[Path, Path]]) -> None:
    log = logging.getLogger("fairgaze")
    for path, copy in kept[:MAX_NAMED_KEPT]:
        log.warning(printable(f"Kept {path} as {copy.name}: fairgaze did not write it, or it was changed since."))
    if len(kept) > MAX_NAMED_KEPT:
        log.warning(f"Kept {len(kept) - MAX_NAMED_KEPT:,} more files in the same way.")


def _is_scratch(path: Path) -> bool:
    return any(part.startswith(SCRATCH_PREFIX) for part in path.parts)


def _is_within(name: Path) -> bool:
    return bool(name.parts) and not name.anchor and ".." not in name.parts


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
