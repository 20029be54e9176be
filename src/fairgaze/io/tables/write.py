"""Writing a table, whole or a block at a time, as CSV, TSV, JSON Lines or Parquet."""

import codecs
import csv
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pydantic_core import to_json

from fairgaze.core.errors import InputError
from fairgaze.io.output import result_file, writing
from fairgaze.io.tables.text import escape_cell, valid_text

if TYPE_CHECKING:
    import pandas as pd

Types = Mapping[str, type]
"""The columns in order, each `str`, `float`, `int` or `bool`."""
WriteBlock = Callable[[Mapping[str, list]], None]
"""Adds rows, given as a list for each column; None, or NaN for a float, is an empty cell."""

STANDARD_OUTPUT = Path("-")
_BLOCK_ROWS = 50_000
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# A spreadsheet may split cells at any of these, whichever the file uses; a parser may skip a cell's first spaces.
_NEEDS_QUOTES = re.compile("[,;\t\r]|(^|\0) ")


def write_table(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a DataFrame without its index, in the format that the suffix names."""
    frame, path = frame.infer_objects().rename(columns=str), Path(path)
    kinds = {"f": float, "i": int, "u": int, "b": bool}
    types = {str(name): kinds.get(dtype.kind, str) for name, dtype in frame.dtypes.items()}
    if len(frame) > _BLOCK_ROWS and (separator := _SEPARATORS.get(path.suffix.lower())):
        return _write_large_csv(frame, path, types, separator)
    with table_writer(path, types) as write:
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = frame.iloc[start : start + _BLOCK_ROWS]
            write({name: block[name].astype(object).where(block[name].notna(), None).tolist() for name in types})


def _write_large_csv(frame: "pd.DataFrame", path: Path, types: Types, separator: str) -> None:
    """Seven times as fast as the csv module. Arrow puts all text in quotes."""
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    def column(name: str) -> pa.Array:
        if types[name] is not str:
            return pa.array(frame[name], from_pandas=True)
        codes, values = frame[name].factorize()
        return pa.array(map(_cell, values.tolist()), pa.string()).take(pa.array(codes, mask=codes < 0))

    with result_file(path) as scratch, scratch.open("wb") as file:
        write_csv(pa.table({_cell(name): column(name) for name in types}), file, WriteOptions(delimiter=separator))


@contextmanager
def table_writer(path: Path, types: Types) -> Iterator[WriteBlock]:
    """Yield a function that adds rows. The file appears, whole, when the block ends; `-` is CSV on standard output."""
    if path == STANDARD_OUTPUT:
        with _delimited(sys.stdout.buffer, types, separator=",") as write:
            yield write
        return
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a table's name must end in one of {', '.join(_WRITERS)}")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file for the table")
    # Rows collect in a nameless file, of which even a killed run leaves nothing behind.
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    with writing(path), tempfile.TemporaryFile(dir=folder) as rows:
        with writer(rows, types) as write:
            yield write
        rows.seek(0)
        with result_file(path) as scratch, scratch.open("wb") as file:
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
def _delimited(file: IO[bytes], types: Types, *, separator: str) -> Iterator[WriteBlock]:
    writer = partial(csv.writer, codecs.getwriter("utf-8")(file), delimiter=separator, lineterminator="\n")
    plain, quoting = writer(), writer(quoting=csv.QUOTE_NONNUMERIC)

    def add(rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            text = "\0".join([cell for cell in row if type(cell) is str])
            (quoting if _NEEDS_QUOTES.search(text) else plain).writerow(row)
        file.flush()

    def cells(values: list, kind: type) -> list:
        return _mapped(_cell, values) if kind is str else [value if value == value else None for value in values]

    add([list(map(_cell, types))])
    yield lambda block: add(zip(*(cells(block[name], kind) for name, kind in types.items()), strict=True))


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
    **{suffix: partial(_delimited, separator=separator) for suffix, separator in _SEPARATORS.items()},
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}


def _cell(value: object) -> str:
    return escape_cell(_valid_text(value) or "")


def _valid_text(value: object) -> str | None:
    return None if value is None else valid_text(str(value))


def _with_valid_text(block: Mapping[str, list], types: Types) -> list[list]:
    return [_mapped(_valid_text, block[name]) if kind is str else block[name] for name, kind in types.items()]


def _mapped(convert: Callable[[Any], Any], values: list) -> list:
    converted = {value: convert(value) for value in set(values)}
    return list(map(converted.__getitem__, values))
