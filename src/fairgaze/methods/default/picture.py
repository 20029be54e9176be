"""A picture as the networks are shown it."""

from collections.abc import Callable

import cv2
import numpy as np

from fairgaze.io.pictures import LARGE_PIXELS, PictureSource, as_grey, read_grey, read_picture
from fairgaze.methods.default.pyramid import pyramid

_NOT_READ = np.empty((0, 0), np.uint8)


class Picture:
    """Its halvings. A large one, whatever it came from, lacks the first until `add_full_size`."""

    def __init__(self, grey: np.ndarray, read_full: Callable[[], np.ndarray] | None = None) -> None:
        """With `read_full`, `grey` is the picture at half size."""
        # The networks are not exactly symmetric. Always showing them the brighter half on the left makes a mirrored
        # picture give exactly the mirrored answer.
        rows, half = grey[len(grey) // 32 :: 1 + len(grey) // 16], grey.shape[1] // 2
        self.is_mirrored = half > 0 and cv2.sumElems(rows[:, :half])[0] < cv2.sumElems(rows[:, -half:])[0]
        self.height, self.width = (side * (2 if read_full else 1) for side in grey.shape)
        self.levels = pyramid(self._as_shown(grey))
        self._read_full = read_full or (lambda: grey)
        if read_full:
            self.levels.insert(0, _NOT_READ)
        elif grey.size >= LARGE_PIXELS and len(self.levels) > 1:
            self.levels[0] = _NOT_READ

    @classmethod
    def read(cls, source: PictureSource) -> "Picture":
        grey, is_halved = read_grey(source)
        return cls(grey, (lambda: as_grey(read_picture(source, grey_will_do=True))) if is_halved else None)

    @property
    def has_full_size(self) -> bool:
        return self.levels[0] is not _NOT_READ

    def add_full_size(self) -> None:
        self.levels[0] = self._as_shown(self._read_full())

    def _as_shown(self, grey: np.ndarray) -> np.ndarray:
        return grey[:, ::-1] if self.is_mirrored else grey
