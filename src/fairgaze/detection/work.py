"""Measuring one file: what this process, a worker process and a cluster's worker all do."""

import os
import pickle
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import xxhash

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.detection.drawing import draw_faces, write_picture
from fairgaze.detection.following import Look, looks_at
from fairgaze.detection.people import decided_frames, numbered_frames, until_fault
from fairgaze.detection.rows import Part, decided_picture, picture_rows, unreadable_row
from fairgaze.io.pictures import read_picture
from fairgaze.io.unreadable import UnreadableError
from fairgaze.methods.method import Method
from fairgaze.methods.registry import MethodSpec, load_method, method_fingerprint

if TYPE_CHECKING:
    from fairgaze.io.video import VideoFrame

PART_FRAMES = 256
SMALL_BYTES = 400_000

Numbered = tuple["VideoFrame", Faces]


@dataclass(frozen=True)
class Job:
    """How to measure. Drawings are decided with the first of `settings`."""

    spec: MethodSpec
    settings: tuple[Settings, ...]
    cached: bool = False

    @cached_property
    def method(self) -> Method:
        return load_method(self.spec, self.settings)

    @property
    def fingerprint(self) -> str | None:
        return method_fingerprint(self.spec, self.settings)


class Task(NamedTuple):
    path: str
    size: int  # -1 if there is no such file
    is_video: bool
    drawing: Path | None = None

    @property
    def is_small_picture(self) -> bool:
        return 0 < self.size <= SMALL_BYTES and not self.is_video and not self.drawing


class _Version(NamedTuple):
    """A file as it was before it was measured."""

    path: str
    state: tuple[int, int, int] | None
    digest: bytes | None

    @classmethod
    def of(cls, job: Job, task: Task) -> "_Version":
        return cls(
            task.path, file_state(task.path), content_digest(task.path) if job.cached and task.size > 0 else None
        )

    def cacheable(self, part: Part) -> Part:
        is_sound = self.digest and not part.faces.holds("error") and file_state(self.path) == self.state
        return part._replace(digest=self.digest) if is_sound else part


def measure_tasks(job: Job, tasks: list[Task]) -> list[list[Part]]:
    """Small pictures are measured together. If one fails, the rest are measured alone, which shows which and why."""
    small = {task: _Version.of(job, task) for task in tasks if task.is_small_picture and job.method.batch_size > 1}
    done = {}
    with suppress(UnreadableError, MemoryError, cv2.error):
        for task, faces in zip(small, job.method.measure_sources(task.path for task in small), strict=True):
            done[task] = [small[task].cacheable(Part(picture_rows(faces)))]
    return [done.get(task) or list(measure_file(job, task)) for task in tasks]


def measure_file(job: Job, task: Task, looks: Iterable[Look] | None = None) -> Generator[Part, None, None]:
    """One part for a picture and several for a video; an `unreadable` one last if the file fails.

    `looks` are a video's frames, if others measure them.
    """
    method, cacheable = job.method, _Version.of(job, task).cacheable
    try:
        if looks is not None:
            faults: list[UnreadableError] = []
            numbered = numbered_frames((look, look) for look in until_fault(looks, UnreadableError, faults))
            yield from map(cacheable, _in_parts(numbered, faults))
        elif task.is_video:
            from fairgaze.io.video import read_video

            with closing(read_video(task.path, luma=method.takes_grey, colour=bool(task.drawing))) as frames:
                yield from map(cacheable, measure_frames(job, frames, task.drawing))
        else:
            faces = picture_rows(next(method.measure_sources([task.path])))
            if task.drawing:
                picture = read_picture(task.path)
                write_picture(draw_faces(picture, decided_picture(faces, job.settings[0])), task.drawing)
            yield cacheable(Part(faces))
    except UnreadableError as error:
        yield Part(unreadable_row(error.cause))
    except Exception as error:
        if not isinstance(error, MemoryError) and getattr(error, "code", None) != cv2.Error.StsNoMem:
            error.add_note(f"while measuring {task.path}")
            raise
        yield Part(unreadable_row("too large for the free memory"))


def measure_frames(job: Job, frames: Iterable["VideoFrame"], drawing: Path | None) -> Iterator[Part]:
    faults: list[UnreadableError] = []
    numbered = numbered_frames(looks_at(job.method, until_fault(frames, UnreadableError, faults)))
    return _in_parts(_drawn(numbered, job.settings[0], drawing) if drawing else numbered, faults)


def _in_parts(numbered: Iterable[tuple["VideoFrame | Look", Faces]], faults: list[UnreadableError]) -> Iterator[Part]:
    """`faults` is filled by the time that the frames end."""
    waiting: list[Faces] = []
    for frame, faces in numbered:
        if len(waiting) == PART_FRAMES:
            yield Part(Faces.concatenate(waiting), min(frame.progress, 0.999))
            waiting = []
        waiting.append(faces)
    if waiting:
        yield Part(Faces.concatenate(waiting), 0.999 if faults else 1.0)
    for fault in faults:
        yield Part(unreadable_row(fault.cause))


def _drawn(numbered: Iterator[Numbered], settings: Settings, path: Path) -> Iterator[Numbered]:
    """Pass the frames on, and write their annotated copies to a video."""
    from fairgaze.io.video import video_writer

    with ExitStack() as stack:
        write = None
        for (frame, measured), decided, _ in decided_frames(numbered, settings):
            write = write or stack.enter_context(video_writer(path))
            write(frame.time, draw_faces(frame.picture, decided))
            yield frame, measured


def file_state(path: str) -> tuple[int, int, int] | None:
    """The size, and what else changes when a file is written or replaced."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_ctime_ns, status.st_mtime_ns


def file_size(path: str) -> int:
    return state[0] if (state := file_state(path)) else -1


def content_digest(path: str) -> bytes | None:
    digest = xxhash.xxh3_128()  # SHA-256 would take a tenth of the time of a phone photo
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(1 << 17):
                digest.update(block)
    except OSError:
        return None
    return digest.digest()


@lru_cache(maxsize=2)
def unpickled(pickled_job: bytes) -> Job:
    job: Job = pickle.loads(pickled_job)
    return job
