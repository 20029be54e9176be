"""Whether a video file ends before its container says it should. FFmpeg mostly just stops there."""

import os
import struct
from collections.abc import Callable
from typing import IO

_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_MXF_PARTITION = bytes.fromhex("060e2b34020501010d01020101")
_HEAD, _TAIL = 1 << 16, 1 << 17  # bytes; an Ogg page is shorter than the tail


def is_cut_short(path: str, container: str) -> bool:
    """`container` is FFmpeg's name for the format. False if it does not tell, as in a recording that states no size."""
    with open(path, "rb") as file:
        check = _CHECKS.get(container.split(",")[0])
        return bool(check and check(file, os.fstat(file.fileno()).st_size))


def _mp4(file: IO[bytes], size: int) -> bool:
    at = 0
    while len(head := _read(file, at, 16)) >= 8:
        length, kind = struct.unpack_from(">I4s", head)
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8:  # to the end of the file
            return False
        if (at := at + length) > size:
            return kind in (b"mdat", b"moov", b"moof")  # anything else may be a camera's own trailer
    return False


def _avi(file: IO[bytes], size: int) -> bool:
    at = 0
    while (head := _read(file, at, 8)).startswith(b"RIFF"):  # a large file has several parts
        if (length := int.from_bytes(head[4:], "little")) == 0xFFFFFFFF:  # written to a pipe
            return False
        at += 8 + length
    return at > size + 8  # some writers count the header too


def _matroska(file: IO[bytes], size: int) -> bool:
    """An element is an id and a length, whose leading zeros count their bytes. A browser's recording leaves the outer
    lengths unknown, and then the inner ones tell."""
    at = 0
    while (head := _read(file, at, 12)) and head[0] >= 0x10:
        start = 9 - head[0].bit_length()
        width = 9 - int.from_bytes(head[start : start + 1]).bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[start : start + width]) & unknown
        at += start + width + (0 if length == unknown else length)
        if head.startswith(_MATROSKA_SEGMENT) and length not in (0, unknown):
            break
    return at > size


def _asf(file: IO[bytes], size: int) -> bool:
    _, found, properties = _read(file, 0, _HEAD).partition(_ASF_PROPERTIES)
    if not found or len(properties) < 76:
        return False
    stated, flags = struct.unpack_from("<24xQ40xI", properties)
    return not flags & 1 and stated > size  # 1: a broadcast, whose size means nothing


def _flv(file: IO[bytes], size: int) -> bool:
    """Each tag is followed by its length."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return length > size - 4 or int.from_bytes(_read(file, size - 4 - length, 4)[1:]) + 11 != length


def _transport_stream(file: IO[bytes], size: int) -> bool:
    """The last packets start with G: 188 bytes from the end, or 204 where they carry error correction."""
    return not any(_read(file, max(0, size - back), 1) == b"G" for back in (188, 204))


def _ogg(file: IO[bytes], size: int) -> bool:
    page = _read(file, max(0, size - _TAIL), _TAIL).rpartition(b"OggS\0")[2]
    if len(page) < 22:
        return True
    lengths = page[22 : 22 + page[21]]
    return not page[0] & 4 or len(page) < 22 + page[21] + sum(lengths)  # 4: the stream's last page


def _mxf(file: IO[bytes], size: int) -> bool:
    """The header's partition pack holds the place of the footer, or 0."""
    pack = _read(file, 0, _HEAD).partition(_MXF_PARTITION)[2][3:]
    skip = 1 + (pack[0] - 0x80 if pack and pack[0] > 0x80 else 0)
    return int.from_bytes(pack[skip + 24 : skip + 32]) >= size


def _read(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


_CHECKS: dict[str, Callable[[IO[bytes], int], bool]] = {
    "mov": _mp4,
    "avi": _avi,
    "matroska": _matroska,
    "asf": _asf,
    "flv": _flv,
    "mpegts": _transport_stream,
    "ogg": _ogg,
    "mxf": _mxf,
}
