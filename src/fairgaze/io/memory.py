import ctypes
import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # see `man mallopt`


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep one picture's buffers for the next. Asking the system each time adds a sixth to a run."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 30_000_000)
        mallopt(_M_TRIM_THRESHOLD, 60_000_000)
