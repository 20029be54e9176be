"""Scratch folders beside the results. One that a killed run left behind is removed by the next run."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fairgaze.core.errors import InputError

if sys.platform != "win32":
    import fcntl

SCRATCH_PREFIX = ".fairgaze-unfinished-"
_IN_USE = "in use"  # a file that its run holds open and locked; the system lets go of it however the run ends


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`. It goes when the block ends, and so does a `parent` that was made in vain."""
    missing = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    with ExitStack() as stack:
        stack.callback(_remove_empty, missing)
        make_folder(parent)
        with locked(parent):
            for abandoned in filter(_is_abandoned, parent.glob(f"{SCRATCH_PREFIX}*")):
                shutil.rmtree(abandoned, ignore_errors=True)
            scratch = parent / Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent)).name
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            _lock(stack.enter_context((scratch / _IN_USE).open("wb")).fileno())
        yield scratch


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder}: cannot be written: a file is where a folder is needed") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other run is changing this folder, on systems that can lock one."""
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            _lock(descriptor)
        yield


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # some network drives have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _is_abandoned(scratch: Path) -> bool:
    try:
        if sys.platform == "win32":
            (scratch / _IN_USE).unlink(missing_ok=True)  # which Windows refuses while it is open
        else:
            with (scratch / _IN_USE).open("ab") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
