"""Dissolves and fades between shots, from a video's thumbnails.

Halfway through one, a block of the picture is the mean of what it was and what it will be, though those two are
unlike. Motion gives no such mean, and a change of light leaves a block like itself.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from fairgaze.detection.cuts import HEAD_SIDE, LEAST_CONTRAST, Sighting, in_blocks

STEP_SECONDS = 0.1  # between the frames that are compared
SPANS = (2, 4, 8, 16)  # in steps
BLOCKS = 8  # along each side
MOST_CORRELATION = 0.7  # of a block before and after
MOST_RESIDUAL = 0.2  # of the change, that the blend leaves unexplained
LEAST_SHARE, LEAST_BLOCKS = 0.15, 3  # of the blocks with any detail; the others may be moving
LEAST_PACE = 0.3  # of its mean pace so far; a dissolve that is slower has ended
MOST_LIKENESS = 0.7  # of the pictures before and after
FADING, FADED = 0.9, 0.25  # of the contrast before; a picture with less is on its way through black


class Dissolve(NamedTuple):
    start: float
    before: np.ndarray  # the thumbnail at the start
    blended: np.ndarray  # (row, column): which blocks were seen to dissolve

    def covers(self, face: Sighting) -> bool:
        """Whether blocks dissolved at the head or on both its sides, unlike for a speaker beside slides."""
        rows, columns = (np.argwhere(self.blended) + 0.5).T * np.array(face.shape[:2])[:, None] / BLOCKS
        reach = max(HEAD_SIDE / 2 * face.eye_distance, max(face.shape[:2]) / BLOCKS)
        beside = (columns - face.position.real)[abs(rows - face.position.imag) < reach]
        return bool((beside < reach).any() and (beside > -reach).any())


class _Sample(NamedTuple):
    time: float
    small: np.ndarray
    blocks: np.ndarray  # (block, pixel), each less its mean
    energy: np.ndarray  # (block,): the sum of its squares


class DissolveFinder:
    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque(maxlen=max(SPANS) + 1)
        self._start: _Sample | None = None  # of the dissolve that is under way
        self._blended = np.zeros(BLOCKS**2, bool)

    def ended(self, small: np.ndarray, time: float) -> Dissolve | None:
        """Takes each frame's thumbnail, and gives a dissolve once, just after its end."""
        samples = self._samples
        if samples and time - samples[-1].time < STEP_SECONDS - 1e-3:
            return None
        blocks = in_blocks(small, BLOCKS).astype(np.float32)
        blocks -= blocks.mean(axis=1, keepdims=True)
        samples.append(now := _Sample(time, small, blocks, np.vecdot(blocks, blocks)))
        for span in (span for span in SPANS if span < len(samples)):
            if (blended := _blended(samples[-1 - span], samples[-1 - span // 2], now)) is not None:
                self._start = self._start or samples[-1 - span]
                self._blended |= blended
        if _is_faded(samples[0], now) and any(_is_fading(samples[0], each) for each in samples):
            self._start, self._blended[:] = self._start or samples[0], True
        if (start := self._start) is None or self._goes_on(start, samples[-2], now):
            return None
        dissolve = Dissolve(start.time, start.small, self._blended.reshape(BLOCKS, BLOCKS))
        self._start, self._blended = None, np.zeros_like(self._blended)
        samples.clear()
        return None if _likeness(start.small, small) > MOST_LIKENESS else dissolve

    def _goes_on(self, start: _Sample, last: _Sample, now: _Sample) -> bool:
        step = (now.blocks - last.blocks)[self._blended]
        whole = (now.blocks - start.blocks)[self._blended] - step / 2  # to mid-step, or motion would count
        shares = np.vecdot(step, whole) / (np.vecdot(whole, whole) + 1)
        is_moving = np.median(shares) > LEAST_PACE * (now.time - last.time) / (now.time - start.time)
        return bool(is_moving or _is_faded(start, now))


def _is_faded(before: _Sample, after: _Sample) -> bool:
    return bool(after.energy.sum() < FADED**2 * before.energy.sum())


def _is_fading(before: _Sample, after: _Sample) -> bool:
    """Part of the way there. A picture that goes blank at once has jumped, which is judged as a cut is."""
    return bool(after.energy.sum() < FADING**2 * before.energy.sum()) and not _is_faded(before, after)


def _likeness(before: np.ndarray, after: np.ndarray) -> float:
    """The correlation of two thumbnails, without the shading that a lamp changes and the detail that focus does."""
    logs = (np.log(small + np.float32(8)) for small in (before, after))
    first, second = (cv2.GaussianBlur(log, (0, 0), 1.5) - cv2.GaussianBlur(log, (0, 0), 4) for log in logs)
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0])


def _blended(before: _Sample, middle: _Sample, after: _Sample) -> np.ndarray | None:
    """(block,): those that dissolve, if they are enough."""
    detailed = np.maximum(before.energy, after.energy) > LEAST_CONTRAST**2 * before.blocks.shape[1]
    least = max(LEAST_BLOCKS, LEAST_SHARE * np.count_nonzero(detailed))
    alike = np.vecdot(before.blocks, after.blocks)
    changed = detailed & (alike <= MOST_CORRELATION * np.sqrt(before.energy * after.energy))
    if np.count_nonzero(changed) < least:
        return None
    whole, part = after.blocks - before.blocks, middle.blocks - before.blocks
    change = np.vecdot(whole, whole) + 1
    share = np.vecdot(part, whole) / change
    residual = np.vecdot(part, part) / change - share**2
    blended = changed & (abs(share - 0.5) < 0.25) & (residual < MOST_RESIDUAL**2)
    return blended if np.count_nonzero(blended) >= least else None
