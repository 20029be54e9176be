"""Any table with a row for each exam, clip or face, and its columns of yes and no or of numbers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.people import PeopleSource, join_people
from fairgaze.io.tables.checks import check_weights
from fairgaze.io.tables.cleaning import as_text, numbers_in
from fairgaze.io.tables.headers import ColumnOption, parse_renames, read_under_header, require_used, with_our_names
from fairgaze.io.tables.spelling import BLANKS, NO_WORDS, YES_WORDS, column_name, squeezed
from fairgaze.io.tables.table import FaceTable

_OURS = ("subject", "image", "frame", "sample_weight", "sample_stratum")
_EACH_ROW = ("subject", "row")


def read_results(
    source: str | os.PathLike[str] | pd.DataFrame,
    answers: Sequence[str],
    column: ColumnOption,
    people: PeopleSource | None,
) -> FaceTable:
    """The table with its roster, and our names for who is who and the weights. `answers` stay as they are."""
    renames = parse_renames(column)
    if isinstance(source, pd.DataFrame):
        table = FaceTable(source.reset_index(drop=True), "the table", Path.cwd(), source.index.to_numpy(), unit="row")
    elif isinstance(source, str | os.PathLike):
        table = _without_blank_rows(
            read_under_header(Path(source), answers[:1], (), f"there is no column {answers[0]!r}")
        )
    else:
        raise InputError(f"the table must be a path or a DataFrame, not {type(source).__name__}")
    if table.rows.empty:
        raise InputError(f"{table.name}: the table has no rows")
    if _EACH_ROW in renames and "row" not in map(squeezed, map(str, table.rows)):
        table = replace(table, rows=table.rows.assign(row=np.arange(len(table.rows))))
    table = with_our_names(table, renames, ("subject", "image"))
    ours = {header: name for header in table.rows if (name := column_name(header)) in _OURS and name not in table.rows}
    table = replace(table, rows=table.rows.rename(columns=ours))
    if people is not None:
        kept = {squeezed(name) for name in answers}
        table = join_people(table, people, [*_OURS, *(str(own) for own in table.rows if squeezed(str(own)) in kept)])
    require_used(table)
    if "sample_weight" in table.rows:
        table = replace(table, rows=table.rows.assign(sample_weight=numbers(table, "sample_weight")))
    check_weights(table)
    return table


def yes_or_no(table: FaceTable, name: str, yes: Sequence[str], no: Sequence[str]) -> np.ndarray:
    """1 or 0 for each row; `yes` and `no` are further words for them. No row may be empty."""
    codes, values = pd.factorize(table.rows[name], use_na_sentinel=False)
    words = np.array([_word(value) for value in values])
    is_yes = np.isin(words, [*YES_WORDS, *yes])
    if (unknown := ~(is_yes | np.isin(words, [*NO_WORDS, *no]))[codes]).any():
        row = int(unknown.argmax())
        found = f"is '{table.rows[name].iloc[row]}'" if words[codes[row]] else "is empty"
        raise table.fault(
            row,
            f"{name} {found}, which is neither {yes[0]} (true, 1, yes) nor {no[0]} (false, 0, no); "
            f"{unknown.sum():,} of {len(codes):,} rows need mending or dropping",
        )
    return is_yes[codes] * 1.0


def holds_amounts(table: FaceTable, name: str) -> bool:
    """Whether it holds more than two different numbers."""
    words = [_word(value).replace(",", ".") for value in table.rows[name].unique()[:1000]]
    return bool(np.isfinite(np.unique(pd.to_numeric(words, errors="coerce").astype(float))).sum() > 2)


def numbers(table: FaceTable, name: str) -> np.ndarray:
    """NaN where a cell is empty."""
    cells = table.rows[name]
    cells = cells.astype(float) if cells.dtype.kind in "iuf" else as_text(cells)
    return numbers_in(replace(table, rows=cells.to_frame(name)), name).to_numpy(float)


def _word(cell: object) -> str:
    word = "" if pd.isna([cell])[0] else str(cell).strip().lower().removesuffix(".0").replace("_", " ")
    return "" if word in BLANKS else word


def _without_blank_rows(table: FaceTable) -> FaceTable:
    rows = pd.DataFrame(
        {at: cells.str.strip() if cells.dtype == "str" else cells for at, (_, cells) in enumerate(table.rows.items())}
    )
    is_filled = (rows.notna() & (rows != "")).any(axis=1).to_numpy()
    table = replace(table, rows=rows.set_axis([str(header).strip() for header in table.rows], axis=1))
    return table if is_filled.all() else table.take(is_filled)
