"""Cuts in a video, from small grey copies of its frames. Only what stays in place is compared: nobody is recognised."""

from typing import NamedTuple

import cv2
import numpy as np

from fairgaze.io.luma import full_range
from fairgaze.io.pictures import as_grey

SIDE = 128  # of a thumbnail, whatever the picture's shape
LEAST_JUMP = 1.5  # mean change in grey levels; compression and noise stay below it
JUMP_RATIO = 2.5  # against the recent changes: motion builds up, and a cut does not
RECENT_FRAMES = 6  # enough to see past repeated frames
LONGEST_STEP = 0.15  # seconds; between frames further apart, a large change is news only once the usual one is known
MOST_NOISE = 10  # grey levels, in any one pixel of a still picture
BLOCKS = 6  # along each side of what is compared
LEAST_CONTRAST = 4.0  # grey levels; a plain block looks the same in any shot
MOST_CHANGE = 0.3  # of a block's contrast
LEAST_UNCHANGED = 0.35  # of the blocks; a hand may cover the rest
HEAD_SIDE = 3.6  # eye distances


class Sighting(NamedTuple):
    """A face's place in a frame, in the pixels of a picture of that `shape`, and the frame's thumbnail."""

    small: np.ndarray
    shape: tuple[int, ...]
    position: complex
    eye_distance: float


def thumbnail(picture: np.ndarray) -> np.ndarray:
    return as_grey(full_range(cv2.resize(picture, (SIDE, SIDE)), source=picture))


def in_blocks(square: np.ndarray, count: int) -> np.ndarray:
    """(block, pixel), with `count` blocks along each side."""
    side = len(square) // count
    return square.reshape(count, side, count, side).swapaxes(1, 2).reshape(count**2, -1)


def mean_change(before: np.ndarray, after: np.ndarray) -> float:
    return cv2.norm(before, after, cv2.NORM_L1) / before.size


def is_jump(change: float, earlier: tuple[float, ...], seconds: float) -> bool:
    """Whether a change over so many seconds is sudden. It may be a cut, a flash, lost frames or something passing."""
    recent = sorted(earlier)[:-1] or earlier  # the largest may have been a cut itself
    return change > max(LEAST_JUMP, JUMP_RATIO * max(recent, default=0)) and (bool(recent) or seconds < LONGEST_STEP)


def is_still(before: np.ndarray, after: np.ndarray) -> bool:
    return cv2.norm(before, after, cv2.NORM_INF) <= MOST_NOISE


def is_same_head(before: Sighting, after: Sighting) -> bool:
    """Whether the picture around a face is as it was, apart from a shift."""
    areas = (_head_area(each, before.eye_distance) for each in (before, after))
    return _unchanged_share(*areas) >= LEAST_UNCHANGED


def is_same_scene(before: np.ndarray, after: np.ndarray) -> bool:
    """Of two thumbnails."""
    return _unchanged_share(before, after) >= LEAST_UNCHANGED


def _head_area(face: Sighting, eye_distance: float) -> np.ndarray:
    across, down = SIDE / face.shape[1], SIDE / face.shape[0]
    size = [min(SIDE, max(4 * BLOCKS, round(HEAD_SIDE * eye_distance * scale))) for scale in (across, down)]
    middle = face.position.real * across, (face.position.imag + 0.3 * eye_distance) * down
    return cv2.getRectSubPix(face.small, size, middle)


def _unchanged_share(before: np.ndarray, after: np.ndarray) -> float:
    """The share of the blocks with any detail that two grey pictures have in common, whatever their exposure."""
    shrunk = (cv2.resize(each, (8 * BLOCKS,) * 2, interpolation=cv2.INTER_AREA) for each in (before, after))
    first, second = (in_blocks(cv2.GaussianBlur(each.astype(np.float32), (0, 0), 0.8), BLOCKS) for each in shrunk)
    second *= np.median((first.mean(axis=1) + 1) / (second.mean(axis=1) + 1))
    contrast = np.maximum(first.std(axis=1), second.std(axis=1))
    detailed = contrast > LEAST_CONTRAST
    unchanged = (first - second).std(axis=1) < MOST_CHANGE * contrast
    return float(unchanged[detailed].mean()) if detailed.any() else 1.0
