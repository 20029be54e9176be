"""Writing a table, whole or a block at a time, as CSV, TSV, JSON Lines or Parquet."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pydantic_core import to_json

from fairgaze.core.errors import InputError
from fairgaze.io.output import atomic
from fairgaze.io.tables.text import escape_cell

if TYPE_CHECKING:
    import pandas as pd

Types = Mapping[str, type]
"""The columns in order, each `str`, `float`, `int` or `bool`."""
WriteBlock = Callable[[Mapping[str, list]], None]
"""Adds rows, given as a list for each column; None, or NaN for a float, is an empty cell."""

STANDARD_OUTPUT = Path("-")
_BLOCK_ROWS = 50_000
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')


def write_table(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a DataFrame without its index, in the format that the suffix names."""
    frame = frame.infer_objects().rename(columns=str)
    kinds = {"f": float, "i": int, "u": int, "b": bool}
    types = {str(name): kinds.get(dtype.kind, str) for name, dtype in frame.dtypes.items()}
    with table_writer(Path(path), types) as write:
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = frame.iloc[start : start + _BLOCK_ROWS]
            write({name: _values(block[name]) for name in types})


@contextmanager
def table_writer(path: Path, types: Types) -> Iterator[WriteBlock]:
    """Yield a function that adds rows. The file appears, whole, when the block ends; `-` is CSV on standard output."""
    if path == STANDARD_OUTPUT:
        with _delimited(sys.stdout.buffer, types, separator=b",") as write:
            yield write
        return
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a table's name must end in one of {', '.join(_WRITERS)}")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file for the table")
    # Rows collect in a nameless file, of which even a killed run leaves nothing behind.
    with atomic(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as rows:
        with writer(rows, types) as write:
            yield write
        rows.seek(0)
        with scratch.open("wb") as file:
            shutil.copyfileobj(rows, file)


def relative_paths(
    paths: Iterable[str | os.PathLike[str]], table: str | os.PathLike[str], start: str = ""
) -> list[str]:
    """Paths from the folder `start` as the file `table` holds them: relative to its folder, with forward slashes."""
    home = os.path.dirname(os.path.abspath(table))

    @cache
    def prefix(folder: str) -> str:
        folder = os.path.join(start, folder)
        real = os.path.realpath(folder)
        try:
            relative = os.path.relpath(folder or ".", home)
            if os.path.realpath(os.path.join(home, relative)) != real:  # `..` leads elsewhere from a linked folder
                relative = os.path.relpath(real, os.path.realpath(home))
        except ValueError:  # another Windows drive
            relative = real
        return "" if relative == "." else relative.replace(os.sep, "/") + "/"

    return [prefix(folder) + name for folder, name in (os.path.split(path) for path in paths)]


@contextmanager
def _delimited(file: IO[bytes], types: Types, *, separator: bytes) -> Iterator[WriteBlock]:
    def write(block: Mapping[str, list]) -> None:
        cells = [_mapped(_cell, block[name]) if kind is str else _numbers(block[name]) for name, kind in types.items()]
        file.write(b"\n".join([*map(separator.join, zip(*cells, strict=True)), b""]))
        file.flush()

    file.write(separator.join(map(_cell, types)) + b"\n")
    yield write


@contextmanager
def _json_lines(file: IO[bytes], types: Types) -> Iterator[WriteBlock]:
    def write(block: Mapping[str, list]) -> None:
        for row in zip(*_with_valid_text(block, types), strict=True):
            file.write(to_json(dict(zip(types, row, strict=True)), inf_nan_mode="null") + b"\n")

    yield write


@contextmanager
def _parquet(file: IO[bytes], types: Types) -> Iterator[WriteBlock]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    kinds = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
    schema = pa.schema({name: kinds[kind] for name, kind in types.items()})

    def write(block: Mapping[str, list]) -> None:
        columns = zip(_with_valid_text(block, types), schema.types, strict=True)
        writer.write(pa.table([pa.array(values, kind, from_pandas=True) for values, kind in columns], schema=schema))

    with ParquetWriter(file, schema) as writer:
        yield write


_WRITERS: dict[str, Callable[[IO[bytes], Types], AbstractContextManager[WriteBlock]]] = {
    ".csv": partial(_delimited, separator=b","),
    ".tsv": partial(_delimited, separator=b"\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}


def _values(column: "pd.Series") -> list:
    values = column.to_numpy(object, copy=True)
    values[column.isna().to_numpy()] = None
    return list(values.tolist())


def _numbers(values: list) -> list[bytes]:
    """The shortest text that reads back as each number. The JSON encoder is ten times as fast as `repr`."""
    return (
        to_json(values, inf_nan_mode="constants")[1:-1]
        .replace(b"null", b"")
        .replace(b"NaN", b"")
        .split(b",")[: len(values)]
    )


def _cell(value: object) -> bytes:
    text = escape_cell(_valid_text(value) or "")
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()


def _valid_text(value: object) -> str | None:
    """Text that can be UTF-8: a file's name may hold bytes that are not."""
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def _with_valid_text(block: Mapping[str, list], types: Types) -> list[list]:
    return [_mapped(_valid_text, block[name]) if kind is str else block[name] for name, kind in types.items()]


def _mapped(convert: Callable[[Any], Any], values: list) -> list:
    converted = {value: convert(value) for value in set(values)}
    return list(map(converted.__getitem__, values))
