"""Finding the pictures and videos among files and folders."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairgaze.core.errors import InputError

PICTURE_SUFFIXES = frozenset(
    {"avif", "bmp", "gif", "heic", "heif", "hif", "jfif", "jp2", "jpe", "jpeg", "jpg", "mpo"}
    | {"pbm", "pgm", "png", "pnm", "ppm", "tif", "tiff", "webp"}
)
VIDEO_SUFFIXES = frozenset(
    {"3gp", "avi", "flv", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "ogv", "ts", "webm", "wmv"}
)
DRAWINGS_MARK = ".fairgaze-drawings"
"""A file that marks a folder of annotated copies, which are not photos to measure."""

# TIFF's signature is left out: cameras' raw files have it too.
_PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftyp(avi[fs]|he[iv].|m[is]f1)", re.DOTALL
)
_VIDEO_START = re.compile(rb"....ftyp(isom|mp4[12]|qt  |3gp.)|RIFF....AVI |\x1a\x45\xdf\xa3", re.DOTALL)
_PAGED_SUFFIXES = ("avif", "gif", "heic", "heif", "hif", "png", "tif", "tiff", "webp", "")
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def find_files(inputs: Iterable[str | os.PathLike[str]], passed_over: Counter[str] | None = None) -> list[str]:
    """Each named file, and the pictures and videos under each named folder in order of name; every path once.

    What else the folders hold is counted in `passed_over`, under a noun for its kind.
    """
    passed_over = Counter() if passed_over is None else passed_over
    found: list[str] = []
    for given in (os.fspath(each) for each in inputs):
        if not given or not os.path.lexists(given):
            raise InputError(f"{given}: there is no such file or folder")
        if not os.path.isdir(given):
            found.append(str(Path(given)))
        elif inside := list(_walk(str(Path(given)), (), passed_over)):
            found += inside
        else:
            raise InputError(f"{given}: there are no pictures or videos in this folder")
    here, first_names = os.getcwd(), dict[str, str]()
    for path in found:
        first_names.setdefault(os.path.join(here, path), path)
    return list(first_names.values())


def count_further_pages(paths: Iterable[str]) -> int:
    """The pages and animation frames after each picture's first, which are not measured."""
    from fairgaze.io.pictures import further_pages

    return sum(further_pages(path) for path in paths if _suffix(path) in _PAGED_SUFFIXES)


def holds_media(folder: Path) -> bool:
    return folder.is_dir() and any(_walk(str(folder), (), Counter()))


def is_video(path: str) -> bool:
    """Whether to read a file as a video. The content decides, unless the name is a picture's."""
    if (suffix := _suffix(path)) in PICTURE_SUFFIXES:
        return False
    head = _head(path)
    return not _PICTURE_START.match(head) and (suffix in VIDEO_SUFFIXES or bool(_VIDEO_START.match(head)))


def _walk(folder: str, above: tuple[str, ...], passed_over: Counter[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:  # a link back up
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry.name, entry.is_dir()) for entry in listing)
    except OSError as error:
        raise InputError(f"{folder}: this folder cannot be listed: {error.strerror}") from error
    for name, is_folder in entries:
        path = name if folder == "." else os.path.join(folder, name)
        if name.startswith(("._", ".fairgaze")) or name in (_SYSTEM_FOLDERS if is_folder else _SYSTEM_FILES):
            continue
        if name.startswith("."):
            passed_over["hidden folder" if is_folder else "hidden file"] += 1
        elif is_folder and os.path.exists(os.path.join(path, DRAWINGS_MARK)):
            passed_over.update(["--draw folder picture" for _ in _walk(path, (*above, real), passed_over)])
        elif is_folder:
            yield from _walk(path, (*above, real), passed_over)
        elif _suffix(name) in PICTURE_SUFFIXES or is_video(path) or _PICTURE_START.match(_head(path)):
            yield path
        else:
            kind = _suffix(name)
            passed_over[f".{kind} file" if kind[:1].isalpha() and len(kind) < 8 else "other file"] += 1


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _head(path: str) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with open(path, "rb") as file:
        return file.read(12)
