import os
import stat

from fairgaze.core.errors import InputError


class UnreadableError(InputError):
    """A picture or video that cannot be read. In a run over many files it becomes a row, and the run goes on."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(name, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}"


def require_content(path: str) -> int:
    """The size in bytes of a file that is there, is not empty and is no folder or pipe."""
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        raise UnreadableError(path, cause_of(error)) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError(path, "not a regular file")
    if not status.st_size:
        raise UnreadableError(path, "the file is empty")
    return status.st_size


def cause_of(error: BaseException) -> str:
    """A library's message on one line, without the path, which differs from one machine to the next."""
    return " ".join((getattr(error, "strerror", None) or str(error) or type(error).__name__).split())
