"""`fairgaze.detect` and `fairgaze.detect_frames`."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fairgaze.core import faces as core
from fairgaze.core.errors import InputError
from fairgaze.core.settings import Settings
from fairgaze.decide.events import Event, EventFinder
from fairgaze.detection.following import looks_at
from fairgaze.detection.people import decided_frames, numbered_frames, until_fault
from fairgaze.detection.result import Faces
from fairgaze.detection.rows import decided_blocks, decided_picture, joined, picture_rows, unreadable_row
from fairgaze.io.files import find_files, is_video
from fairgaze.io.pictures import PictureSource, read_picture
from fairgaze.io.unreadable import UnreadableError
from fairgaze.methods.method import Method
from fairgaze.methods.registry import MethodSpec, load_method
from fairgaze.methods.settings import SettingsSource, resolve_settings


def detect(
    source: PictureSource | Iterable[PictureSource],
    *,
    method: MethodSpec = "default",
    settings: SettingsSource = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Faces:
    """Find every face, with its pupils, eye state and gaze. Safe to call from many threads; models load once.

    Args:
        source: An RGB array, a PIL image, the path of a picture, a video or a folder, or a list of such paths or
            of pictures in memory.
        method: A method's name, or your own function of an RGB array.
        settings: Thresholds, as `Settings`, a file's path or a set's name; by default the method's own.
        workers: How many processes measure files; by default one for each core, if the job is large enough.
        cluster: The address of a Dask scheduler whose workers measure the files instead.
        progress: Show a progress bar, if standard error is a terminal.

    Raises:
        InputError: If a path does not exist, or `source` is a single picture that cannot be read. Among several
            files, or in a video, what cannot be read gets an `unreadable` row instead.
    """
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if cluster or os.path.isdir(path) or is_video(path):
            return _detect_files([path], method, settings, workers, cluster, progress)
        return _detect_picture(path, method, settings)
    if isinstance(source, np.ndarray | bytes) or not isinstance(source, Iterable):
        return _detect_picture(source, method, settings)
    return _detect_many(iter(source), method, settings, workers, cluster, progress)


class Frame(NamedTuple):
    """A frame of a video: its number from 0, its time in seconds, its upright RGB picture and its faces."""

    number: int
    time: float
    picture: np.ndarray
    faces: Faces

    @property
    def started(self) -> list[Event]:
        """The events that have just proved to be under way. Their `end` is NaN."""
        return [event for event in self.faces._live_events or () if event.end != event.end]

    @property
    def events(self) -> list[Event]:
        """The events that have just ended. Over a whole video these are the rows of `faces.events()`."""
        return [event for event in self.faces._live_events or () if event.end == event.end]


def detect_frames(
    source: str | os.PathLike[str] | int | Iterable[PictureSource],
    *,
    method: MethodSpec = "default",
    settings: SettingsSource = None,
    fps: float = 30,
) -> Generator[Frame, None, None]:
    """Yield each frame with its faces, whose numbers stay with them. Memory does not grow with the video's length.

    A frame comes out once the next is in, and up to 2.5 s later while a new face is being confirmed.

    Args:
        source: A video's path, a camera's number (0 is the first), or your own pictures in order.
        method: A method's name, or your own function of an RGB array.
        settings: Thresholds, as `Settings`, a file's path or a set's name; by default the method's own.
        fps: The frame rate of your own pictures. Files and cameras have their own times.

    Raises:
        InputError: If the source cannot be opened; for a damaged or cut-short file, after its last readable frame.
    """
    from fairgaze.io.video import VideoFrame, read_camera, read_video

    loaded, resolved = _prepare(method, settings)
    labels: dict[str, Any] = {}
    if isinstance(source, int):
        frames = read_camera(source)
    elif isinstance(source, str | os.PathLike):
        labels["image"] = [os.fspath(source)]
        frames = read_video(os.fspath(source), luma=loaded.takes_grey)
    elif isinstance(source, np.ndarray) and source.ndim < 4 and source.shape[-1] <= 4:  # its rows would pass as frames
        raise InputError(f"expected a sequence of pictures, got one picture of shape {source.shape}; use detect")
    elif not 0 < fps < np.inf:
        raise InputError(f"fps must be above 0, got {fps}")
    else:
        # Copied, because a frame waits here while its source may fill the same array again.
        frames = (VideoFrame(number / fps, read_picture(each).copy()) for number, each in enumerate(source))
    finder, folder = EventFinder(resolved), os.getcwd() if labels else None
    faults: list[InputError] = []
    with closing(frames):
        numbered = numbered_frames(looks_at(loaded, until_fault(frames, InputError, faults)))
        for number, ((frame, _), table, is_last) in enumerate(decided_frames(numbered, resolved, **labels)):
            events = finder.add(table) + (finder.finish() if is_last else [])
            yield Frame(number, frame.time, frame.picture, Faces(table, folder, resolved, live_events=events))
    if faults:
        raise faults[0]


def _detect_picture(source: Any, method: MethodSpec, settings: SettingsSource) -> Faces:
    loaded, resolved = _prepare(method, settings)
    rows = picture_rows(next(loaded.measure_sources([source])))
    if isinstance(source, str):
        return Faces(decided_picture(rows, resolved, image=[source]), os.getcwd())
    return Faces(decided_picture(rows, resolved))


def _detect_many(sources: Iterator[Any], method: MethodSpec, settings: SettingsSource, *how: Any) -> Faces:
    """Paths are spread over workers. Pictures in memory are measured here, and named by position."""
    first = list(islice(sources, 1))
    are_paths = all(isinstance(source, str | os.PathLike) for source in first)
    sources = _of_one_kind(chain(first, sources), are_paths)
    if are_paths:
        return _detect_files(list(map(os.fspath, sources)), method, settings, *how)
    loaded, resolved = _prepare(method, settings)
    unreadable: dict[int, core.Faces] = {}

    def pictures() -> Iterator[np.ndarray]:
        for position, source in enumerate(sources):
            try:
                yield read_picture(source)
            except UnreadableError as error:
                unreadable[position] = unreadable_row(error.cause)

    parts = list(map(picture_rows, loaded.measure_sources(pictures())))
    for position, row in unreadable.items():
        parts.insert(position, row)
    return Faces(next(decided_blocks([joined(parts, image=list(map(str, range(len(parts)))))], resolved)))


def _of_one_kind(sources: Iterable[Any], are_paths: bool) -> Iterator[Any]:
    for source in sources:
        if isinstance(source, str | os.PathLike) != are_paths:
            raise InputError("give either paths or pictures in memory, not both in one list")
        yield source


def _detect_files(
    inputs: list[str],
    method: MethodSpec,
    settings: SettingsSource,
    workers: int | None,
    cluster: str | None,
    progress: bool,
) -> Faces:
    from fairgaze.detection.measuring import measure_files

    resolved = resolve_settings(method, settings)
    table = measure_files(find_files(inputs), method, [resolved], workers=workers, cluster=cluster, progress=progress)
    return Faces(next(decided_blocks([table], resolved)), os.getcwd(), resolved)


def _prepare(method: MethodSpec, settings: SettingsSource) -> tuple[Method, Settings]:
    if isinstance(method, str):  # a settings file, though, is read every time: it may have changed
        if settings is None:
            return _prepare_once(method, None, None)
        if isinstance(settings, Settings):
            return _prepare_once(method, settings, frozenset(settings.model_fields_set))
    return _prepare_once.__wrapped__(method, settings, None)


@lru_cache(maxsize=32)
def _prepare_once(method: MethodSpec, settings: SettingsSource, _fields_set: object) -> tuple[Method, Settings]:
    resolved = resolve_settings(method, settings)
    return load_method(method, [resolved]), resolved
