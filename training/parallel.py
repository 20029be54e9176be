import multiprocessing
from collections.abc import Callable
from typing import Any

import cv2
import torch

_make: Callable[[int], Any]


def _call(seed: int) -> Any:
    return _make(seed)


def make_many(make: Callable[[int], Any], count: int) -> list:
    """`make(0)` to `make(count - 1)` on all threads. Forked workers inherit the pictures, too many to send."""
    global _make
    _make = make
    cv2.setNumThreads(0)
    with multiprocessing.get_context("fork").Pool(torch.get_num_threads()) as pool:
        return pool.map(_call, range(count), 100)
