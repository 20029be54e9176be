"""The interface of a detection method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings

if TYPE_CHECKING:
    from fairgaze.io.pictures import PictureSource


class Method(ABC):
    """Measures every face in a picture. One instance may be called from many threads at once."""

    defaults: ClassVar[Settings]
    takes_grey: ClassVar[bool] = False
    """Whether a picture may also be (height, width) grey levels, which files give sooner.

    Those are not always contiguous, and a video's may be `StudioLuma`.
    """
    batch_size: ClassVar[int] = 1
    """How many small pictures are best given to `measure_sources` at once."""

    @abstractmethod
    def measure(self, picture: np.ndarray) -> Faces:
        """The faces in an upright, contiguous (height, width, 3) RGB uint8.

        `position` is required. Pupils are given even under a lid: deciding blanks them.
        """

    def measure_sources(self, sources: Iterable["PictureSource"]) -> Iterator[Faces]:
        """Read pictures and measure them; a method that gains from batches, or from fewer pixels, overrides this."""
        from fairgaze.io.pictures import read_picture  # an audit of predictions needs no picture library

        return (self.measure(read_picture(source, grey_will_do=self.takes_grey)) for source in sources)

    def follow(self, picture: np.ndarray, previous: Faces) -> Faces:
        """Measure the faces of a video's previous frame again; a method that can skip the search overrides this."""
        return self.measure(picture)
