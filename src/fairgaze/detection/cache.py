"""Measurements kept between runs, by the file's content and the method's fingerprint. Also how a run resumes."""

import json
import logging
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from platformdirs import user_cache_path

from fairgaze.detection.measured import Measured
from fairgaze.detection.work import Task, content_digest
from fairgaze.io.tables.text import printable

MAX_BYTES = 2_000_000_000
STREAMED_BYTES = 1_000_000
SAVE_SECONDS = 0.25
FILE_NAME = "measurements-1.sqlite"

_SETUP = """
PRAGMA journal_mode = TRUNCATE;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files (method TEXT, size INTEGER, digest BLOB, parts BLOB, UNIQUE (method, size, digest));
"""


def cache_folder() -> Path | None:
    chosen = os.environ.get("FAIRGAZE_CACHE", "")
    if chosen.lower() in ("off", "0", "false", "no", "none"):
        return None
    return Path(chosen).expanduser() if chosen else user_cache_path("fairgaze", appauthor=False)


def pack(part: Measured) -> bytes:
    """A part as bytes with a checksum. Packed parts may be concatenated."""
    header = json.dumps([part.names, part.rows, part.progress]).encode()
    packed = zlib.compress(header + b"\n" + part.values.astype("<f8").tobytes(), 1)
    return len(packed).to_bytes(4) + packed


def unpack(data: bytes) -> list[Measured]:
    parts, start = [], 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4])
        header, _, values = zlib.decompress(data[start + 4 : end]).partition(b"\n")
        names, rows, progress = json.loads(header)
        parts.append(Measured(tuple(names), np.frombuffer(values, "<f8").reshape(-1, rows), None, progress))
        start = end
    return parts


class Cache:
    """One method's share of the cache. If the cache cannot be used, it says so once and the run goes on without."""

    def __init__(self, fingerprint: str | None) -> None:
        self._method = fingerprint
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[str | None, int, bytes, bytes]] = []
        self._saved = time.monotonic()
        if fingerprint and (folder := cache_folder()):
            self._path = folder / FILE_NAME
            with self._optional():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._path.exists():
                    self._path.touch(mode=0o600)
                self._database = sqlite3.connect(self._path, timeout=10, check_same_thread=False)
                self._database.executescript(_SETUP)

    @property
    def in_use(self) -> bool:
        return self._database is not None

    def get(self, task: Task) -> list[Measured] | None:
        if self._database is None or task.size <= 0:
            return None
        with self._optional():
            # Most new files differ in size from all known ones, which spares reading them here.
            query, key = "FROM files WHERE method = ? AND size = ?", (self._method, task.size)
            if self._database.execute(f"SELECT 1 {query} LIMIT 1", key).fetchall():
                digest = content_digest(task.path)
                for (data,) in self._database.execute(
                    f"SELECT parts {query} AND digest = ?", (*key, digest)
                ).fetchall():
                    with suppress(zlib.error):
                        return unpack(data)
        return None

    def put(self, task: Task, digest: bytes, packed: IO[bytes]) -> None:
        """`packed` stands at its end. A long video's is copied piece by piece, so that memory stays flat."""
        size = packed.tell()
        packed.seek(0)
        if size < STREAMED_BYTES:
            self._unsaved.append((self._method, task.size, digest, packed.read()))
        elif size < MAX_BYTES // 4 and (database := self._database) is not None:
            with self._optional(), database:
                key = (self._method, task.size, digest, size)
                row = database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, zeroblob(?))", key).lastrowid
                with database.blobopen("files", "parts", row or 0) as blob:
                    shutil.copyfileobj(packed, blob)
                _make_room(database)
        if task.is_video or time.monotonic() - self._saved > SAVE_SECONDS:
            self._save()

    def close(self) -> None:
        self._save()
        if self._database is not None:
            self._database.close()

    def _save(self) -> None:
        unsaved, self._unsaved, self._saved = self._unsaved, [], time.monotonic()
        if (database := self._database) is None or not unsaved:
            return
        with self._optional(), database:
            database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", unsaved)
            _make_room(database)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            logging.getLogger("fairgaze").warning(printable(f"going on without the cache {self._path}: {error}"))
            if self._database is not None:
                self._database.close()
            self._database = None
            if type(error) is sqlite3.DatabaseError:  # damaged, not merely busy or read-only: the next run starts anew
                with suppress(OSError):
                    self._path.unlink()


def _make_room(database: sqlite3.Connection) -> None:
    oldest_tenth = "SELECT rowid FROM files ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM files)"
    while _bytes_used(database) > MAX_BYTES:
        if not database.execute(f"DELETE FROM files WHERE rowid IN ({oldest_tenth})").rowcount:
            break


def _bytes_used(database: sqlite3.Connection) -> int:
    query = "SELECT (page_count - freelist_count) * page_size"
    return int(
        database.execute(f"{query} FROM pragma_page_count, pragma_freelist_count, pragma_page_size").fetchone()[0]
    )
