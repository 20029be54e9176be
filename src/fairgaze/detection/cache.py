"""Measurements kept between runs, by the file's content and the method's fingerprint. Also how a run resumes."""

import hashlib
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import diskcache
from platformdirs import user_cache_path
from pydantic_core import from_json, to_json

from fairgaze.core.faces import Faces
from fairgaze.detection.rows import Part
from fairgaze.detection.work import Task, content_digest
from fairgaze.io.tables.text import printable

MAX_BYTES = 2_000_000_000
SAVE_SECONDS = 0.25
FOLDER_NAME = "measurements"
_CHECKSUM_BYTES = 16


def cache_folder() -> Path | None:
    chosen = os.environ.get("FAIRGAZE_CACHE", "")
    if chosen.lower() in ("off", "0", "false", "no", "none"):
        return None
    return Path(chosen).expanduser() if chosen else user_cache_path("fairgaze", appauthor=False)


class _BytesOnly(diskcache.Disk):
    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        """Never unpickles or opens a file, whatever a damaged entry says of itself."""
        return value


class Cache:
    """One method's share of the cache. If the cache cannot be used, it says so once and the run goes on without."""

    def __init__(self, fingerprint: str | None) -> None:
        self._method = (fingerprint or "")[:24]
        self._store: diskcache.Cache | None = None
        self._unsaved: dict[str, bytes] = {}
        self._saved = time.monotonic()
        if fingerprint and (folder := cache_folder()):
            self._path = folder / FOLDER_NAME
            with self._optional():
                self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._store = diskcache.Cache(
                    self._path,
                    timeout=10,
                    disk=_BytesOnly,
                    size_limit=MAX_BYTES,
                    cull_limit=0,
                    disk_min_file_size=MAX_BYTES,
                    sqlite_mmap_size=0,
                    sqlite_cache_size=500,
                    sqlite_synchronous=0,
                    sqlite_journal_mode="truncate",  # the write-ahead log does not work on network drives
                )

    @property
    def in_use(self) -> bool:
        return self._store is not None

    def get(self, task: Task) -> list[Part] | None:
        """All parts of a file, or None if any is missing or damaged."""
        if (store := self._store) is None or task.size <= 0:
            return None
        parts: list[Part] = []
        with self._optional():
            # Most new files differ in size from all known ones, which spares reading them here.
            if self._size_key(task) not in store or not (digest := content_digest(task.path)):
                return None
            while not parts or parts[-1].progress < 1:
                entry = store.get(key := self._key(digest, len(parts)))
                if not isinstance(entry, bytes) or entry != _sealed(key, entry[_CHECKSUM_BYTES:]):
                    return None
                progress, fields = from_json(entry[_CHECKSUM_BYTES:])
                parts.append(Part(Faces(**fields), progress))
            return parts
        return None

    def put(self, task: Task, index: int, part: Part) -> None:
        if self._store is None or part.digest is None:
            return
        fields = {name: values.tolist() for name, values in vars(part.faces).items()}
        key = self._key(part.digest, index)
        self._unsaved |= {key: _sealed(key, to_json([part.progress, fields])), self._size_key(task): b""}
        if task.is_video or time.monotonic() - self._saved > SAVE_SECONDS:
            self._save()

    def close(self) -> None:
        self._save()
        if self._store is not None:
            self._store.close()

    def _key(self, digest: bytes, index: int) -> str:
        return f"{self._method} {digest.hex()} {index}"

    def _size_key(self, task: Task) -> str:
        return f"{self._method} {task.size}"

    def _save(self) -> None:
        unsaved, self._unsaved, self._saved = self._unsaved, {}, time.monotonic()
        if (store := self._store) is not None and unsaved:
            with self._optional():
                with store.transact():
                    for key, entry in unsaved.items():
                        store.set(key, entry)
                store.cull()

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            logging.getLogger("fairgaze").warning(printable(f"going on without the cache {self._path}: {error}"))
            if self._store is not None:
                self._store.close()
            self._store = None
            if type(error) is sqlite3.DatabaseError:  # damaged, not merely busy or read-only: the next run starts anew
                shutil.rmtree(self._path, ignore_errors=True)


def _sealed(key: str, content: bytes) -> bytes:
    """The checksum covers the key too: a damaged index can lead to another file's intact entry."""
    return hashlib.sha256(key.encode() + content).digest()[:_CHECKSUM_BYTES] + content
