"""The interface of a detection method."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from fairgaze.core.schema import Columns
from fairgaze.core.settings import Settings


class Method(ABC):
    """Measures every face in a picture. One instance may be called from many threads at once."""

    defaults: ClassVar[Settings]

    @abstractmethod
    def measure(self, picture: np.ndarray) -> Columns:
        """Float columns of the face table, one row a face, for an upright, contiguous (height, width, 3) RGB uint8.

        `face_x` and `face_y` are required. Pupils are given even under a lid: deciding blanks them.
        """

    def follow(self, picture: np.ndarray, previous: Columns) -> Columns:
        """Measure the faces of a video's previous frame again; a method that can skip the search overrides this."""
        return self.measure(picture)
