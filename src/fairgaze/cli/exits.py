"""How a command ends. Scripts read exit status 1 as a failed gate, so nothing else may give it."""

import io
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from fairgaze.cli.options import WRONG_INPUT
from fairgaze.core.errors import InputError
from fairgaze.io.tables.text import printable

OUR_FAULT, INTERRUPTED, PIPE_CLOSED = 70, 130, 141
_TYPER = ("typer", "click")  # whose exceptions carry the status that a command chose

# How the libraries that don't raise MemoryError say it.
_NO_MEMORY = re.compile(r"bad.alloc|allocate|Insufficient memory|failed to map segment|can't start new thread")


def run_and_exit(command: Callable[[], object]) -> NoReturn:
    signals = []

    def interrupt(number: int, _: object) -> None:
        signals.append(number)  # as a library may turn the exception into one of its own
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):  # both unwind, so that nothing is left behind
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    _take_any_text()
    status = 0
    try:
        try:
            command()
        finally:
            sys.stdout.flush()
    except BaseException as error:  # noqa: BLE001
        status, message = (INTERRUPTED, "") if signals else _outcome(error)
        with suppress(OSError):
            sys.stderr.write(message)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _take_any_text() -> None:
    """A stream may be closed, or in a code page that lacks some letters, as a Windows pipe is."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: PTH123, SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)


def _outcome(error: BaseException) -> tuple[int, str]:
    """The exit status, and what to tell the user."""
    if isinstance(error, SystemExit) and error.__context__:  # Typer and Rich exit while handling the real cause
        error = error.__context__
    if isinstance(status := getattr(error, "exit_code", None), int) and type(error).__module__.startswith(_TYPER):
        return status, ""
    if isinstance(error, BrokenPipeError):
        return PIPE_CLOSED, ""
    if isinstance(error, InputError | OSError):
        return WRONG_INPUT, " ".join(["error:", *map(printable, str(error).split("\n"))]) + "\n"
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return WRONG_INPUT, "error: out of memory; close other programs, or use fewer workers (-j) or a smaller job\n"
    advice = "This is a fault in fairgaze, or in a method of your own if the lines above name it.\n"
    return OUR_FAULT, "".join(traceback.format_exception(error)) + advice
