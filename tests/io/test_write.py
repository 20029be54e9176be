import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze import InputError
from fairgaze.io.output import LEDGER
from fairgaze.io.tables import write
from fairgaze.io.tables.text import escape_cell, printable, unescape_cell
from fairgaze.io.tables.write import relative_paths, table_writer, write_table

FRAME = pd.DataFrame(
    {
        "text": ['a,"b"\nc', None, "null NaN", "写真"],
        "float": [0.1 + 0.2, np.nan, -1e-300, np.inf],
        "int": pd.array([1, None, -3, 2**60], "Int64"),
        "bool": [True, False, True, True],
    }
)


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(write, "_BLOCK_ROWS", 1)


@pytest.mark.parametrize("suffix", ["csv", "TSV", "parquet"])
def test_pandas_reads_back_every_value(tmp_path, any_size, suffix):
    path = tmp_path / "new" / f"a.{suffix}"
    write_table(FRAME, path)
    if suffix == "parquet":
        read = pd.read_parquet(path, dtype_backend="numpy_nullable").astype(FRAME.dtypes)
    else:
        read = pd.read_csv(path, sep="," if suffix == "csv" else "\t", dtype={"int": "Int64"})
    pd.testing.assert_frame_equal(read, FRAME, rtol=1e-15, atol=0)
    assert {each.name for each in path.parent.iterdir()} == {path.name, LEDGER}


def test_json_lines_are_strict_json(tmp_path):
    write_table(FRAME[:2], tmp_path / "a.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_bytes().splitlines()]
    assert rows == [FRAME.iloc[0].to_dict(), {"text": None, "float": None, "int": None, "bool": False}]


def test_no_rows_leave_the_header(tmp_path):
    with table_writer(tmp_path / "a.csv", {"a": str, "b": float}) as add:
        add({"a": [], "b": []})
    assert (tmp_path / "a.csv").read_text() == "a,b\n"


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("text", ["a;=1", "a\t=1", "a,=1", "a\r=1"])
def test_no_spreadsheet_splits_a_cell(tmp_path, any_size, suffix, text):
    write_table(pd.DataFrame({"x": ["b", text]}), tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes().endswith(f'\n"{text}"\n'.encode())


def test_a_spreadsheet_runs_nothing(tmp_path, any_size):
    write_table(pd.DataFrame({"=x": ["=1+1", "@a", "-a", "+a", "-1", "'=1"], "n": -1.5}), tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=x", "'=1+1", "'@a", "'-a", "'+a", "-1", "''=1"]
    assert rows[1][1] == "-1.5"


@given(st.text("'=+-@\t\r1.a "))
def test_unescaping_is_exact(text):
    assert unescape_cell(escape_cell(text)) == text
    assert not escape_cell(text).startswith(("=", "@", "\t", "\r"))


def test_a_terminal_obeys_nothing():
    assert printable("\x1b[2J[red]é\n\udcff") == r"\x1b[2J[red]é\n\udcff"


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), table_writer(path, {"a": int}) as add:
        add({"a": [1]})
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_an_unknown_suffix_lists_the_known(tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.tsv, \.jsonl, \.parquet"):
        write_table(FRAME, tmp_path / "a.xls")


def test_paths_hold_from_a_linked_folder(tmp_path):
    (tmp_path / "disk" / "results").mkdir(parents=True)
    (tmp_path / "out").symlink_to(tmp_path / "disk" / "results")
    photo = tmp_path / "photos" / "a.jpg"
    assert relative_paths([photo], tmp_path / "faces.csv") == ["photos/a.jpg"]
    assert relative_paths([photo], tmp_path / "out" / "faces.csv") == ["../../photos/a.jpg"]
