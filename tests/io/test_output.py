import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fairgaze import InputError
from fairgaze.io.output import LEDGER, result_file, result_folder

FIRST = {"report.html": "1", "gaps.csv": "1", "details/a.csv": "1", "details/b.csv": "1"}
SECOND = {"report.html": "2", "gaps.csv": "2", "details/a.csv": "2"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(folder, files, job="audit", inputs=()):
    with result_folder(folder, job, inputs) as new:
        put(new, files)


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rerun_replaces_its_own_files_even_in_a_copy_of_the_folder(tmp_path, caplog):
    run(tmp_path / "a", FIRST)
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    run(tmp_path / "b", SECOND)
    assert content(tmp_path / "b") == SECOND and not caplog.text
    assert {path.name for path in (tmp_path / "b").iterdir()} == {"report.html", "gaps.csv", "details", LEDGER}


def test_the_users_files_and_changes_are_kept_and_named(tmp_path, caplog):
    put(tmp_path, {"report.html": "mine", "report.kept-1.html": "older", "details/notes.csv": "mine"})
    run(tmp_path, FIRST)
    put(tmp_path, {"gaps.csv": "x", "details/b.csv": "y"})
    run(tmp_path, SECOND)
    run(tmp_path, SECOND)
    assert content(tmp_path) == SECOND | {
        "report.kept-1.html": "older",
        "report.kept-2.html": "mine",
        "gaps.kept-1.csv": "x",
        "details/b.kept-1.csv": "y",
        "details/notes.csv": "mine",
    }
    assert len(caplog.records) == 3 and "gaps.csv as gaps.kept-1.csv" in caplog.text


def test_another_jobs_files_stay(tmp_path):
    run(tmp_path, FIRST)
    run(tmp_path, {"settings.toml": "1"}, "tune")
    assert content(tmp_path) == FIRST | {"settings.toml": "1"}


@pytest.mark.parametrize("ledger", ["", "[]", '{"gaps.csv": 1}', '{"../outside": ["", "audit"]}'])
def test_with_a_damaged_ledger_only_equal_files_are_replaced(tmp_path, ledger):
    put(tmp_path, {"out/gaps.csv": "1", "out/report.html": "2", f"out/{LEDGER}": ledger, "outside": "mine"})
    run(tmp_path / "out", SECOND)
    assert content(tmp_path / "out") == SECOND | {"gaps.kept-1.csv": "1"}
    assert (tmp_path / "outside").read_text() == "mine"


def test_a_link_and_what_it_points_at_are_kept(tmp_path):
    put(tmp_path, {"mine": "mine"})
    (tmp_path / "a.csv").symlink_to("mine")
    with result_file(tmp_path / "a.csv") as path:
        path.write_text("new")
    assert content(tmp_path) == {"mine": "mine", "a.kept-1.csv": "mine", "a.csv": "new"}


@pytest.mark.parametrize("name", ["gaps.csv", "details/b.csv"])
def test_an_input_is_neither_replaced_nor_removed(tmp_path, name):
    run(tmp_path, FIRST)
    with pytest.raises(InputError, match="this is an input"):
        run(tmp_path, SECOND, inputs=[tmp_path / name])
    assert content(tmp_path) == FIRST


def test_a_full_disk_changes_nothing_and_names_the_file(tmp_path):
    run(tmp_path, FIRST)
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(InputError) as raised, result_folder(folder, "audit") as new:
            put(new, SECOND)
            with result_file(new / "report.html"):
                raise OSError(errno.ENOSPC, "No space left")
        assert str(raised.value) == f"{folder / 'report.html'}: cannot be written: No space left"
    assert content(tmp_path) == FIRST and not (tmp_path / "new").exists()


@pytest.mark.parametrize("failing", range(9))
def test_ctrl_c_at_any_move_changes_nothing(tmp_path, monkeypatch, failing):
    run(tmp_path, FIRST)
    put(tmp_path, {"gaps.csv": "mine"})
    moves = iter(range(99))

    def move(source, target):
        os.rename(source, target)  # noqa: PTH104
        if next(moves) == failing:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, SECOND)
    assert content(tmp_path) == FIRST | {"gaps.csv": "mine"}
    run(tmp_path, SECOND)
    assert content(tmp_path) == SECOND | {"gaps.kept-1.csv": "mine"}


def test_the_next_run_removes_what_a_killed_one_left(tmp_path):
    script = """
import os, pathlib
from fairgaze.io.output import result_folder
with result_folder(pathlib.Path()) as new:
    (new / "face.jpg").write_text("face")
    os._exit(9)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert "face" in content(tmp_path).values()
    run(tmp_path, FIRST)
    assert content(tmp_path) == FIRST


def test_runs_side_by_side_leave_each_other_alone(tmp_path):
    with result_folder(tmp_path) as slow, ThreadPoolExecutor(8) as pool:
        put(slow, {"slow": "1"})
        for text in "12":
            list(pool.map(lambda name, text=text: run(tmp_path, {name: text}, job=""), "abcdefghijklmnop"))
    assert content(tmp_path) == dict.fromkeys("abcdefghijklmnop", "2") | {"slow": "1"}


def test_a_file_or_folder_in_the_way_is_refused(tmp_path):
    put(tmp_path, {"file": "mine", "out/gaps.csv/inner": "mine"})
    with pytest.raises(InputError, match="out: cannot be written: a file is where"):
        run(tmp_path / "file" / "out", FIRST)
    with pytest.raises(InputError, match=r"gaps\.csv: this is a folder"):
        run(tmp_path / "out", FIRST)
    assert content(tmp_path) == {"file": "mine", "out/gaps.csv/inner": "mine"}
