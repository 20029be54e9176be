"""From cells as people write them to the face table's names, numbers and values."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.tables.file_names import HEADER_REPEATS, image_names
from fairgaze.io.tables.headers import read_under_header, with_away_apart, with_our_names
from fairgaze.io.tables.spelling import (
    BLANKS,
    CHOICES,
    NO_WORDS,
    NUMBER_COLUMNS,
    YES_WORDS,
    choice,
    column_name,
    squeezed,
)
from fairgaze.io.tables.table import FaceTable, Renames

_NEEDS_IMAGE = "a face table needs a column named image, or --column image=THEIRS"
_NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def read_face_table(path: Path, renames: Renames = ()) -> FaceTable:
    return clean(read_under_header(path, ["image"], renames, _NEEDS_IMAGE), renames)


def clean(table: FaceTable, renames: Renames = ()) -> FaceTable:
    rows = table.rows
    if "image" in map(column_name, rows.index.names) and "image" not in map(column_name, rows.columns):
        table = replace(table, rows=rows.reset_index())
    table = with_our_names(table, renames)
    table = _without_blank_rows(replace(table, rows=_named_columns(table)))
    table = replace(table, rows=with_away_apart(table.rows))
    _require_one_decimal_mark(table)
    return replace(table, rows=pd.DataFrame({name: _column(table, name) for name in table.rows.columns}, copy=False))


def extra_numbers(table: FaceTable, name: str) -> np.ndarray:
    """A cleaned table's column that is none of the face table's, as floats."""
    if name not in table.rows:
        raise InputError(f"{table.name}: there is no column {name!r} for the learned rule to read")
    cells = table.rows[[name]].astype("str").fillna("")
    return numbers_in(replace(table, rows=cells), name).to_numpy()


def _named_columns(table: FaceTable) -> pd.DataFrame:
    """Numbers that are stored as numbers stay so; every other cell becomes trimmed text, empty where missing."""
    rows = table.rows
    columns: dict[str, pd.Series] = {}
    for position, (header, cells) in enumerate(rows.reset_index(drop=True).items(), 1):
        name = column_name(header)
        if name in columns:
            raise InputError(f"{table.name}: two columns are named {name!r}; rename or delete one")
        if name == "image":
            columns[name] = image_names(cells, table.folder)
        elif name in NUMBER_COLUMNS and cells.dtype.kind in "iuf":
            columns[name] = cells.astype(float)
        elif (text := as_text(cells)).any() or name:
            columns[name or f"column {position}"] = text
    if "image" not in columns:
        raise InputError(f"{table.name}: {_NEEDS_IMAGE}; it has {', '.join(columns) or 'none'}")
    return pd.DataFrame(columns, copy=False)


def as_text(cells: pd.Series) -> pd.Series:
    """Trimmed, and empty where missing."""
    if cells.dtype.kind == "f":  # a column of whole numbers with a gap in it
        return cells.astype("str").fillna("").str.removesuffix(".0")
    return cells.astype("str").fillna("").str.strip()


def _without_blank_rows(table: FaceTable) -> FaceTable:
    """Also without the header's repeats, which joining files leaves."""
    images = table.rows["image"]
    unnamed = np.flatnonzero(images == "")
    cells = table.rows.iloc[unnamed]
    if (filled := (cells.notna() & (cells != "")).any(axis=1).to_numpy()).any():
        raise table.fault(unnamed[filled.argmax()], "the image cell is empty; every row names its picture")
    kept = ~images.isin(["", *HEADER_REPEATS, table.headers.get("image", "")]).to_numpy()
    if not kept.any():
        raise InputError(f"{table.name}: the table has no rows")
    return (
        table if kept.all() else replace(table, rows=table.rows[kept].reset_index(drop=True), lines=table.lines[kept])
    )


def _require_one_decimal_mark(table: FaceTable) -> None:
    """A comma is a decimal mark, unless it may be grouping thousands."""
    texts = [cells for name, cells in table.rows.items() if name in NUMBER_COLUMNS and cells.dtype == "str"]
    commas, points = ([cells[cells.str.contains(rf"\d{mark}\d")] for cells in texts] for mark in (",", r"\."))
    comma, point = (next((cells for cells in found if len(cells)), None) for found in (commas, points))
    if comma is None:
        return
    example = f"{comma.name} is {comma.iloc[0]!r}"
    if point is not None:
        other = f"{table.unit} {table.lines[point.index[0]]} has {point.iloc[0]!r}"
        raise table.fault(comma.index[0], f"{example}, but {other}; use one decimal mark, and none for thousands")
    if all(cells.str.fullmatch(_THOUSANDS).all() for cells in commas):
        raise table.fault(comma.index[0], f"{example}: a decimal comma, or thousands? Write a point, or no mark")


def _column(table: FaceTable, name: str) -> pd.Series:
    cells = table.rows[name]
    if name in NUMBER_COLUMNS:
        return numbers_in(table, name)
    if name in CHOICES:
        return _choices(table, name)
    if name == "image":
        return cells
    if name in ("subject", "error", "sample_stratum"):
        return cells.mask(cells == "")
    return tidy_attribute(cells)


def numbers_in(table: FaceTable, name: str) -> pd.Series:
    cells = numbers = table.rows[name]
    if cells.dtype == "str":
        text = cells.mask(cells.str.lower().isin(BLANKS), "nan").str.replace("−", "-")
        wrong = ~text.str.fullmatch(f"nan|{_NUMBER}")
        numbers = text.mask(wrong, "inf").str.replace(",", ".").astype("float64[pyarrow]").astype(float)
    if (wrong_rows := np.flatnonzero(np.isinf(numbers))).size:
        value = str(cells.iloc[wrong_rows[0]])
        advice = "correct it, or rename the column if it is an attribute"
        raise table.fault(wrong_rows[0], f"{name} is {value!r}, which is not a number; {advice}")
    return numbers


def _choices(table: FaceTable, name: str) -> pd.Series:
    codes, texts = pd.factorize(table.rows[name])
    values = []
    for code, text in enumerate(texts):
        try:
            values.append(choice(name, text))
        except ValueError as error:
            theirs = table.headers.get(name, name)
            cause = str(error) if column_name(theirs) == name else f"{theirs}, read as {error}"
            if name == "eyes" and squeezed(text) in YES_WORDS | NO_WORDS:
                cause += f'; say what yes means with --column "eyes_open={theirs}" or "eyes_closed={theirs}"'
            raise table.fault(np.argmax(codes == code), cause) from None
    return pd.Series(pd.array(values, "str").take(codes))


def tidy_attribute(cells: pd.Series) -> pd.Series:
    """Values that differ only in letter case or spaces take the commonest spelling among them."""
    codes, found = pd.factorize(cells)
    texts = pd.Series(found)
    if texts.str.fullmatch(f"|{_NUMBER}").all():
        texts = texts if texts.str.fullmatch(f"[^,]*|{_THOUSANDS}").all() else texts.str.replace(",", ".")
        if texts.str.fullmatch(r"[^.]*(\.0)?").all():  # whole numbers, some of them saved as decimals
            texts = texts.str.removesuffix(".0")
    else:
        texts = texts.str.replace("[\\s\u00a0]+", " ", regex=True).str.normalize("NFC")
        counts = pd.Series(np.bincount(codes)).groupby(texts).transform("sum")
        ranked = pd.DataFrame({"count": counts, "text": texts}).sort_values(["count", "text"], ascending=False)["text"]
        texts = ranked.groupby(ranked.str.lower()).transform("first").sort_index()
    return pd.Series(texts.mask(texts == "").array.take(codes))
