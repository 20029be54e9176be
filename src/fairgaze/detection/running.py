"""Many files' measurements in the files' order: from the cache, from this process, or from workers."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairgaze.core.errors import InputError
from fairgaze.core.settings import Settings
from fairgaze.detection.cache import Cache
from fairgaze.detection.rows import Part, unreadable_row
from fairgaze.detection.work import Job, Task, file_size, measure_file, measure_tasks
from fairgaze.detection.workers import Processes, Workers, core_count
from fairgaze.io.files import is_video
from fairgaze.methods.method import Method
from fairgaze.methods.registry import MethodSpec, method_fingerprint

if TYPE_CHECKING:
    from fairgaze.detection.stretches import Stretch

CHUNK_FILES, CHUNK_BYTES = 32, 4_000_000
CHUNKS_AHEAD = 4  # for each worker
# Starting workers takes about half a second. A job is worth it if it has this many files or bytes, or proves slow.
MANY_FILES, MANY_BYTES, SLOW_SECONDS = 300, 30_000_000, 0.5
VIDEO_PACKING = 20  # a byte of video takes as long as so many of a photo
DIVIDING_COST = 1.5  # a divided video takes up to this much more of the cores' time, as they wait at its end
MAX_DEATHS_IN_A_ROW = 10


def measure_in_order(
    paths: Sequence[str],
    method: MethodSpec,
    settings: Sequence[Settings],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    drawings: Mapping[str, Path] | None = None,
) -> Generator[tuple[str, Part], None, None]:
    """Yield each path with each part of its measurements. Who measured a file changes nothing in them."""
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers must be a whole number from 1 up, got {workers!r}")
    with closing(Cache(method_fingerprint(method, settings))) as cache:
        job = Job(method, tuple(settings), cache.in_use)
        with closing(_Run(job, cache, paths, workers, cluster)) as run:
            yield from run.parts(drawings or {})


@dataclass
class _Chunk:
    tasks: list[Task]
    known: list[list[Part] | None]
    ticket: Any = None

    @property
    def new(self) -> list[Task]:
        return [task for task, parts in zip(self.tasks, self.known, strict=True) if parts is None]


class _Run:
    def __init__(self, job: Job, cache: Cache, paths: Sequence[str], workers: int | None, cluster: str | None) -> None:
        self._job, self._cache, self._paths, self._wanted = job, cache, paths, workers
        self._left, self._has_cluster = len(paths), bool(cluster)
        self._spent, self._measured, self._deaths = 0.0, 0, 0
        self._workers: Workers | None = None
        self._chunk, self._queue = _Chunk([], []), deque[_Chunk]()
        if cluster:
            from fairgaze.detection.cluster import Cluster

            self._workers = Cluster(job, cluster)
        elif workers is None and not isinstance(job.spec, str):
            self._wanted = 1  # an object may hold state, or a GPU, that must not be copied unasked

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def parts(self, drawings: Mapping[str, Path]) -> Iterator[tuple[str, Part]]:
        for path in self._paths:
            task = Task(path, file_size(path), is_video(path), drawings.get(path))
            known = None if task.drawing else self._cache.get(task)
            stretches = self._stretches_if_worth_it(task) if known is None and task.is_video else []
            if known is None and not stretches and not self._workers:
                self._start_workers_if_worth_it(task)
            self._left -= 1
            if stretches or not (known or self._workers or task.is_small_picture):
                yield from self._hand_over(keep=0)
                yield from self._measure_as_it_comes(task, stretches)
                continue
            self._chunk.tasks.append(task)
            self._chunk.known.append(known)
            if self._is_chunk_full():
                yield from self._hand_over(keep=CHUNKS_AHEAD * self._workers.count if self._workers else 0)
        yield from self._hand_over(keep=0)

    def _is_chunk_full(self) -> bool:
        tasks = self._chunk.tasks
        if not self._workers:  # a job that is all in the cache never loads the method
            return self._chunk.known[-1] is not None or len(tasks) >= self._job.method.batch_size
        # Chunks shrink toward the end, so that all workers finish together.
        files = min(CHUNK_FILES, self._left // (CHUNKS_AHEAD * self._workers.count))
        return tasks[-1].is_video or len(tasks) >= files or sum(task.size for task in tasks) > CHUNK_BYTES

    def _hand_over(self, *, keep: int) -> Iterator[tuple[str, Part]]:
        """Have the chunk measured, and wait until the workers have only so many left."""
        if self._chunk.tasks:
            self._submit(self._chunk)
            self._queue.append(self._chunk)
            self._chunk = _Chunk([], [])
        while len(self._queue) > keep:
            yield from self._finish(self._queue.popleft())

    def _stretches_if_worth_it(self, task: Task) -> list["Stretch"]:
        """Empty unless the video is so much of the job that it is best divided."""
        # A user's function may remember the frames before, and a drawing needs them all in one place.
        can_divide = (self._job.fingerprint or isinstance(self._job.spec, Method)) and not task.drawing
        if not can_divide or self._has_cluster or not (self._wanted or task.size * VIDEO_PACKING > MANY_BYTES):
            return []
        count, fewest = self._wanted or core_count(), DIVIDING_COST * self._total_bytes / max(task.size, 1)
        if count < max(fewest, 2):
            return []
        from fairgaze.detection.stretches import plan_stretches

        return stretches if len(stretches := plan_stretches(task.path, count)) >= fewest else []

    @cached_property
    def _total_bytes(self) -> int:
        return sum(max(file_size(path), 0) for path in self._paths)

    def _start_workers_if_worth_it(self, task: Task) -> None:
        if self._wanted == 1 or self._left < 2:
            return
        slow = self._spent > SLOW_SECONDS and self._spent / self._measured * self._left > 2 * SLOW_SECONDS
        heavy = task.size * self._left * (VIDEO_PACKING if task.is_video else 1) > MANY_BYTES
        if self._wanted or slow or heavy or self._left >= MANY_FILES:
            self._wanted = self._wanted or core_count()
            if self._wanted > 1:
                self._start_processes(self._left)

    def _start_processes(self, most: int) -> Processes:
        """Idle ones are kept if they are enough."""
        count = min(self._wanted or core_count(), most)
        if not isinstance(self._workers, Processes) or self._workers.count < count:
            self.close()
            if self._job.fingerprint:
                _ = self._job.method  # fetches a built-in method's model files once, not in every worker
            self._workers = Processes(self._job, count)
        return self._workers

    def _measure_as_it_comes(self, task: Task, stretches: list["Stretch"]) -> Iterator[tuple[str, Part]]:
        """Unlike a worker, hands on a long video's parts at once. Workers look at its stretches, if it has any."""
        looks = None
        if stretches:
            from fairgaze.detection.stretches import looks_in_stretches

            workers = self._start_processes(len(stretches) + self._left)
            looks = looks_in_stretches(self._job, task.path, stretches, workers)
        with self._timed(files=1), closing(measure_file(self._job, task, looks)) as parts:
            yield from ((task.path, part) for part in self._cached(task, parts))

    @contextmanager
    def _timed(self, files: int) -> Iterator[None]:
        _ = self._job.method  # loading it is no part of a file's time
        start = time.perf_counter()
        yield
        self._spent += time.perf_counter() - start
        self._measured += files

    def _submit(self, chunk: _Chunk) -> None:
        chunk.ticket = self._workers.submit(new) if self._workers and (new := chunk.new) else None

    def _finish(self, chunk: _Chunk) -> Iterator[tuple[str, Part]]:
        fresh = iter(self._outcomes(chunk) if chunk.new else [])
        for task, known in zip(chunk.tasks, chunk.known, strict=True):
            yield from ((task.path, part) for part in known or self._cached(task, next(fresh)))

    def _outcomes(self, chunk: _Chunk) -> list[list[Part]]:
        if not (workers := self._workers):
            with self._timed(len(chunk.new)):
                return measure_tasks(self._job, chunk.new)
        if (outcomes := workers.collect(chunk.ticket)) is None:
            # One file at a time, with nothing else running, shows whether a file is to blame.
            also_lost = [later for later in self._queue if later.ticket and workers.collect(later.ticket) is None]
            outcomes = [self._measure_alone(task, workers) for task in chunk.new]
            for later in also_lost:
                self._submit(later)
        return outcomes

    def _cached(self, task: Task, parts: Iterable[Part]) -> Iterator[Part]:
        for index, part in enumerate(parts):
            self._cache.put(task, index, part)
            yield part

    def _measure_alone(self, task: Task, workers: Workers) -> list[Part]:
        if outcomes := workers.collect(workers.submit([task])):
            self._deaths = 0
            return outcomes[0]
        self._deaths += 1
        if self._deaths >= MAX_DEATHS_IN_A_ROW:
            raise InputError(
                f"{task.path}: workers died on this file and the {self._deaths - 1} before; is memory short?"
            )
        return [Part(unreadable_row("the process that measured this file died (a crash, or too little memory)"))]
