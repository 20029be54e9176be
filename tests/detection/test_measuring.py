import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from fairgaze import InputError
from fairgaze.decide.rule import decide
from fairgaze.detection import measuring, running, workers
from fairgaze.io.tables.frames import as_frame
from tests import spots
from tests.spots import measure_files

SETTINGS = [spots.Spots.defaults]


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "empty.jpg").touch()
    return [
        spots.save(tmp_path / "none.png", spots.picture()),
        str(tmp_path / "empty.jpg"),
        str(tmp_path / "missing.jpg"),
        spots.save(tmp_path / "two.png", spots.picture((200, 20), (50, 90, spots.CLOSED))),
        spots.film(tmp_path / "film.mp4", [spots.picture(), spots.picture((50, 50))], [0, 200]),
    ]


def test_every_file_gets_its_rows_and_deciding_keeps_them(mixed):
    measured = measure_files(mixed, spots.Spots(), SETTINGS)
    assert measured["image"].tolist() == [mixed[at] for at in (0, 1, 2, 3, 3, 4, 4)]
    assert measured["status"].fillna("").tolist() == ["no_face", "unreadable", "unreadable", "", "", "no_face", ""]
    assert measured["error"].dropna().tolist() == ["the file is empty", "No such file or directory"]
    assert measured["left_pupil_x"][3:5].tolist() == [45, 195]  # even under a lid

    decided = as_frame(decide(measuring.measure_files(mixed, spots.Spots(), SETTINGS), SETTINGS[0]))
    assert decided["status"].tolist() == measured["status"].fillna("ok").tolist()
    assert decided["eyes"].fillna("").tolist() == ["", "", "", "closed", "open", "", "open"]
    assert decided["left_pupil_x"].notna().tolist() == [False] * 4 + [True, False, True]
    assert decided["face"].dtype == "Int64"


@pytest.mark.parametrize("count", [0, 3])
def test_a_table_without_any_face_can_be_decided(mixed, count):
    decided = as_frame(decide(measuring.measure_files(mixed[:count], spots.Spots(), SETTINGS), SETTINGS[0]))
    assert len(decided) == count and decided["gaze"].isna().all()


def test_any_number_of_workers_gives_the_same_table(tmp_path, mixed, monkeypatch):
    paths = [*mixed, *spots.album(tmp_path, 70), *mixed]
    alone = measure_files(paths, "tests.spots:Spots", SETTINGS, workers=1)
    monkeypatch.setattr(measuring, "BLOCK_ROWS", 2)
    together = measure_files(paths, "tests.spots:Spots", SETTINGS, workers=3)
    pd.testing.assert_frame_equal(together, alone, check_exact=True, check_like=True)


def test_a_workers_death_costs_only_the_row_of_the_file_that_caused_it(tmp_path):
    paths = spots.album(tmp_path, 60)
    for at in (5, 30):
        spots.save(Path(paths[at]), spots.picture(size=(50, spots.POISON_WIDTH)))
    table = measure_files(paths, "tests.spots:Fragile", SETTINGS, workers=2)
    assert table["face_x"].dropna().tolist() == [20 + at for at in range(60) if at not in (5, 30)]
    assert table["error"][[5, 30]].str.contains("died").all()


def test_workers_that_always_die_end_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "MAX_DEATHS_IN_A_ROW", 2)
    paths = [spots.save(tmp_path / "a.png", spots.picture(size=(50, spots.POISON_WIDTH)))] * 3
    with pytest.raises(InputError, match="workers died"):
        measure_files(paths, "tests.spots:Fragile", SETTINGS, workers=2)


def test_only_a_large_job_with_a_named_method_starts_workers(tmp_path, monkeypatch):
    def refuse(_self, _job, count):
        raise RuntimeError(f"{count} workers")

    monkeypatch.setattr(workers.Processes, "__init__", refuse)
    monkeypatch.setattr("loky.cpu_count", lambda: 5)
    monkeypatch.setattr(running, "SLOW_SECONDS", 60)
    paths = spots.album(tmp_path, 10)
    assert len(measure_files(paths, "tests.spots:Spots", SETTINGS)) == 10
    assert len(measure_files(paths * 30, spots.Spots(), SETTINGS)) == 300
    with pytest.raises(RuntimeError, match="5 workers"):
        measure_files(paths * 30, "tests.spots:Spots", SETTINGS)
    monkeypatch.setattr(running, "SLOW_SECONDS", 0)
    with pytest.raises(RuntimeError, match="5 workers"):
        measure_files(paths, "tests.spots:Spots", SETTINGS)


def test_a_script_needs_no_main_guard_and_may_use_a_lambda(tmp_path):
    spots.album(tmp_path, 4)
    (tmp_path / "script.py").write_text(
        "import os, fairgaze\n"
        "faces = fairgaze.detect('.', method=lambda rgb: [{'face_x': os.getpid(), 'face_y': 1}], workers=2)\n"
        "print(len(faces), os.getpid() in faces.face_x)"
    )
    run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("4 False\n", "")


def test_a_method_that_cannot_travel_says_so(tmp_path):
    method = spots.Spots()
    method.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to other processes"):
        measure_files(spots.album(tmp_path, 2), method, SETTINGS, workers=2)


def test_a_methods_own_fault_is_not_called_an_unreadable_file(tmp_path):
    class Broken(spots.Spots):
        def measure(self, picture):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError, match=r"while measuring .*000\.png"):
        measure_files(spots.album(tmp_path, 1), Broken(), SETTINGS)
