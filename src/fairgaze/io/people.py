"""A roster in a file of its own, joined to a table by the person's id or else by the picture's name."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.tables.cleaning import as_text, tidy_attribute
from fairgaze.io.tables.formats import NoHeaderError, read_cells
from fairgaze.io.tables.headers import read_under_header, usual_rank, with_our_names
from fairgaze.io.tables.spelling import FACE_TABLE_NAMES, FILE_SUFFIX, column_name, squeezed
from fairgaze.io.tables.table import FaceTable, Renames

PeopleSource = str | os.PathLike[str] | pd.DataFrame

_TRIED = 2000  # rows, to see which two columns hold the same ids
_NAMED = 5


class _Key(NamedTuple):
    header: str
    cells: pd.Series
    is_id: bool  # by its name


def join_people(table: FaceTable, people: PeopleSource, reserved: Collection[str] = FACE_TABLE_NAMES) -> FaceTable:
    """Add the roster's columns, which overrule the table's own but for `reserved` ones. Notes tell what did not fit."""
    roster = _read_roster(people, table.renames)
    ours, theirs = _choose_keys(table, roster)
    codes, ids = pd.factorize(ours.cells)
    their_codes, their_ids = pd.factorize(as_text(theirs.cells))
    found = np.append(_positions(as_text(pd.Series(ids)), pd.Series(their_ids)), -1)
    name, notes = Path(roster.name).name, []

    own = {squeezed(str(header)): header for header in table.rows}
    skipped = {theirs.header, "image", *(str(header) for header in roster.headers.values())} - {"subject"}
    columns, conflicts = {}, np.zeros(len(their_ids), bool)
    for header, cells in roster.rows.items():
        if header in skipped or (header == "subject" and "subject" in table.rows):
            continue
        values, is_doubtful = _one_for_each(
            as_text(cells) if header == "subject" else tidy_attribute(as_text(cells)), their_codes
        )
        conflicts |= is_doubtful
        joined = pd.Series(values.array.take(found[codes], allow_fill=True), table.rows.index)
        column = column_name(header)
        if column != "subject" and (column in reserved or own.get(squeezed(column)) in reserved):
            column = f"roster {column}"
        elif squeezed(column) in own:
            before = as_text(table.rows[column := str(own[squeezed(column)])])
            if differing := (joined.notna() & (before != "") & (before.str.lower() != joined.str.lower())).sum():
                notes.append(f"{name} and the table differ on {column} in {differing:,} rows; {name} is followed.")
            joined = joined.fillna(before.mask(before == ""))
        columns[column] = joined
    if "subject" not in table.rows and "subject" not in columns and usual_rank(theirs.header, "image") is None:
        columns["subject"] = pd.Series(their_ids.array.take(found[codes], allow_fill=True), table.rows.index)
    if "subject" in columns and ours.header != "image":  # someone who is not on the roster is still one person
        columns["subject"] = columns["subject"].fillna(as_text(ours.cells))

    if (absent := found[:-1] < 0).any():
        notes.append(
            f"Missing from {name}: {absent.sum():,} of {len(ids):,} ids ({_some(ids[absent])}). Their "
            f"{(found[codes] < 0).sum():,} rows form the group (missing)."
        )
    doubled = (np.bincount(their_codes) > 1) & (their_ids != "")
    if (repeated := doubled & ~conflicts).any():
        notes.append(f"Ids doubled in {name}, and counted once: {_some(their_ids[repeated])}.")
    if conflicts.any():
        notes.append(
            f"Ids doubled in {name} with different values: {_some(their_ids[conflicts])}. What "
            "differs counts as (missing); for someone in several groups, write A;B in one row."
        )
    key = roster.headers.get(theirs.header, theirs.header)
    return replace(
        table,
        rows=table.rows.assign(**columns),
        sources=(*table.sources, *roster.sources),
        notes=(*table.notes, *notes),
        renames_used=table.renames_used | roster.renames_used,
        roster=f"{name}, joined by its column {key}" if roster.sources else f"joined by its column {key}",
    )


def _read_roster(people: PeopleSource, renames: Renames) -> FaceTable:
    if isinstance(people, pd.DataFrame):
        rows = people.reset_index(drop=people.index.name is None)
        roster = FaceTable(rows, "the roster", Path.cwd(), np.arange(1, len(rows) + 1), unit="row")
    elif isinstance(people, str | os.PathLike):
        try:
            roster = read_under_header(Path(people), ("subject", "id", "image"), renames, "")
        except NoHeaderError:
            roster = read_cells(
                Path(people), lambda cells: sum(map(bool, cells)) > 1, "a roster needs an id and a group"
            )
    else:
        raise InputError(f"the roster must be a path or a DataFrame, not {type(people).__name__}")
    rows = roster.rows.rename(columns=str).drop(columns="", errors="ignore")
    if (twice := pd.Index(map(column_name, rows)).duplicated()).any():
        raise InputError(f"{roster.name}: two columns are named {rows.columns[twice][0]!r}; rename or delete one")
    if rows.empty:
        raise InputError(f"{roster.name}: the table has no rows")
    keys = tuple(pair for pair in renames if pair[0] in ("subject", "image"))
    roster = with_our_names(replace(roster, rows=rows), keys, ("subject", "image"))
    return replace(
        roster,
        rows=roster.rows.rename(
            columns={own: name for name, own in roster.headers.items() if column_name(own) == name}
        ),
    )


def _choose_keys(table: FaceTable, roster: FaceTable) -> tuple[_Key, _Key]:
    """The two columns that hold the same ids. Plain numbers may agree by chance, so their names must speak for them."""
    candidates = []
    for header, cells in roster.rows.items():
        is_id = usual_rank(header, "subject") is not None or squeezed(str(header)) == "id"
        if is_id or cells.nunique() >= 0.8 * cells.count():
            candidates.append((_Key(str(header), cells, is_id), _loose(as_text(cells))))
    fits = []
    for ours in _our_keys(table):
        tried = _loose(as_text(ours.cells.iloc[:: len(ours.cells) // _TRIED + 1])).drop_duplicates()
        tried = tried[tried != ""]
        for theirs, ids in candidates if len(tried) else ():
            share = ids[ids.isin(tried)].nunique() / len(tried)  # pandas is slow to take a long list
            by_name = (ours.is_id and theirs.is_id) or squeezed(ours.header) == squeezed(theirs.header)
            named_by_id = ours.header == "image" and theirs.is_id and "subject" not in table.rows and share > 0.9
            by_values = share > 0.5 and (ours.is_id or not tried.str.isdigit().all())
            if (by_name and share > 0) or named_by_id or by_values:
                fits.append(((by_name and share > 0.2, ours.is_id, share), ours, theirs))
    if not fits:
        raise InputError(
            f"{roster.name}: none of its columns ({', '.join(roster.rows.columns)}) holds the ids of {table.name}. "
            "Name the id's column in each file with --column subject=THEIRS"
        )
    return max(fits, key=lambda fit: fit[0])[1:]


def _our_keys(table: FaceTable) -> Iterator[_Key]:
    rows = table.rows
    for header, cells in rows.items():
        is_id = usual_rank(header, "subject") is not None
        if is_id or ("subject" not in rows and column_name(header) not in FACE_TABLE_NAMES):
            yield _Key(str(header), cells, is_id)
    if "image" in rows:
        images = as_text(rows["image"]).str.replace("\\", "/")
        yield _Key("image", images, False)
        if "subject" not in rows:
            yield _Key("image", images.str.replace(r"^(.*/)?([^/]*)/[^/]*$|^[^/]*$", r"\2", regex=True), False)


def _loose(ids: pd.Series) -> pd.Series:
    """Without what programs change: letter case, Unicode form, leading zeros, and a picture's folder and suffix."""
    ids = ids.str.normalize("NFC").str.lower().str.replace(rf"^(.*[/\\])?(.*){FILE_SUFFIX}$", r"\2", regex=True)
    return ids.str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _positions(ours: pd.Series, theirs: pd.Series) -> np.ndarray:
    """Where each of our ids stands among theirs, which are distinct; loosely where that is unambiguous; else -1."""
    found = pd.Index(theirs).get_indexer(pd.Index(ours))
    if (found < 0).any():
        loose = _loose(theirs).drop_duplicates(keep=False)
        near = np.append(loose.index, -1)[pd.Index(loose).get_indexer(pd.Index(_loose(ours[found < 0])))]
        found[found < 0] = np.where(np.isin(near, found), -1, near)  # beside a `7`, `007` is someone else
    return np.where(ours == "", -1, found)


def _one_for_each(values: pd.Series, codes: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Each id's value, missing where its rows disagree; and where that is."""
    by_id = values.mask(values == "").reset_index(drop=True).groupby(codes)
    is_doubtful = (by_id.nunique() > 1).to_numpy()
    return by_id.first().mask(is_doubtful), is_doubtful


def _some(ids: pd.Index) -> str:
    return ", ".join(re.sub(r"^.*[/\\]", "", str(one)) for one in ids[:_NAMED]) + (
        f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
    )
