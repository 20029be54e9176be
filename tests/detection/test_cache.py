import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import fairgaze
from fairgaze.detection import cache, running, work
from tests import spots
from tests.spots import measure_files

DATABASE = f"{cache.FOLDER_NAME}/cache.db"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRGAZE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(running, "method_fingerprint", lambda *_: "first model")
    return tmp_path / "cache"


def run(paths, method=None, **options):
    """The table, and how many scans it took in this process."""
    method = method or spots.Spots()
    return measure_files(paths, method, [method.defaults], **options), method.scans


@pytest.mark.parametrize("workers", [1, 2])
def test_a_second_run_measures_nothing(tmp_path, folder, monkeypatch, workers):
    monkeypatch.setattr(work, "PART_FRAMES", 4)
    film = spots.film(tmp_path / "a.mp4", [spots.picture((50, 50))] * 10)
    paths = [*spots.album(tmp_path, 5), spots.save(tmp_path / "none.png", spots.picture()), film]
    first, _ = run(paths, workers=workers)
    second, scans = run(paths)
    assert scans == 0 and len(second) == 16
    pd.testing.assert_frame_equal(second, first, check_exact=True)
    assert (folder / cache.FOLDER_NAME).stat().st_mode & 0o777 == 0o700


def test_content_counts_and_not_the_name_size_or_date(tmp_path, folder):
    path = tmp_path / "a.ppm"

    def write(x):
        path.write_bytes(b"P6 320 120 255\n" + spots.picture((x, 50)).tobytes())
        os.utime(path, (1, 1))

    write(40)
    run([path])
    assert run([shutil.copy(path, tmp_path / "copy.ppm")])[1] == 0
    write(90)
    assert run([path])[0]["face_x"].tolist() == [90]


def test_another_model_measures_again(tmp_path, folder, monkeypatch):
    paths = spots.album(tmp_path, 3)
    run(paths)
    monkeypatch.setattr(running, "method_fingerprint", lambda *_: "second model")
    assert run(paths)[1] == 3


def test_a_file_that_changes_while_it_is_measured_is_not_kept(tmp_path, folder):
    (path,) = spots.album(tmp_path, 1)

    class Overtaken(spots.Spots):
        def measure(self, picture):
            spots.save(Path(path), spots.picture((90, 50)))
            os.utime(path, (1, 1))
            return super().measure(picture)

    run([path], Overtaken())
    assert run([path])[0]["face_x"].tolist() == [90]


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, folder):
    class Interrupted(spots.Spots):
        def measure(self, picture):
            if self.scans == 6:
                raise KeyboardInterrupt
            return super().measure(picture)

    paths = spots.album(tmp_path, 10)
    with pytest.raises(KeyboardInterrupt):
        run(paths, Interrupted())
    table, scans = run(paths)
    assert scans == 4 and table["face_x"].tolist() == list(range(20, 30))


def test_it_can_be_switched_off(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRGAZE_CACHE", "off")
    paths = spots.album(tmp_path / "photos", 2)
    assert [run(paths)[1], run(paths)[1]] == [2, 2] and [path.name for path in tmp_path.iterdir()] == ["photos"]


def test_an_unwritable_cache_fails_no_run(tmp_path, folder, caplog):
    folder.write_text("a file in the way")
    assert len(run(spots.album(tmp_path, 2))[0]) == 2
    assert "going on without the cache" in caplog.text


def test_a_damaged_cache_is_started_anew(tmp_path, folder):
    (folder / DATABASE).parent.mkdir(parents=True)
    (folder / DATABASE).write_bytes(b"rubbish" * 1000)
    paths = spots.album(tmp_path, 2)
    assert [run(paths)[1] for _ in range(3)] == [2, 2, 0]


def test_the_oldest_entries_make_room(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 80_000)
    monkeypatch.setattr(cache, "SAVE_SECONDS", 0)
    paths = spots.album(tmp_path, 200)
    run(paths)
    assert (folder / DATABASE).stat().st_size < 100_000
    assert [run(paths[-5:])[1], run(paths[:5])[1]] == [0, 5]


@pytest.mark.parametrize("damage", ["another file's entry", "a changed digit", "a pickle"])
def test_a_damaged_entry_is_measured_again(tmp_path, folder, damage):
    paths = spots.album(tmp_path, 2)
    run(paths)
    with closing(sqlite3.connect(folder / DATABASE)) as database, database:
        (row, first), (_, second) = database.execute("SELECT rowid, value FROM Cache WHERE length(value) > 0")
        entry = second if damage == "another file's entry" else first.replace(b"20.0", b"70.0")
        database.execute(
            "UPDATE Cache SET value = ?, mode = ? WHERE rowid = ?", (entry, 4 if damage == "a pickle" else 1, row)
        )
    table, scans = run(paths)
    assert scans == 1 and table["face_x"].tolist() == [20, 21]


@pytest.mark.parametrize("changed", ["methods/default/scan.py", "io/pictures.py", "a_new_package/helper.py"])
def test_a_change_to_any_code_misses_the_cache(tmp_path, changed):
    package = shutil.copytree(Path(fairgaze.__file__).parent, tmp_path / "fairgaze")
    script = "from fairgaze.methods.registry import method_fingerprint as f; print(f('default'))"

    def fingerprint():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    before = fingerprint()
    assert fingerprint() == before
    (package / changed).parent.mkdir(exist_ok=True)
    with (package / changed).open("a") as file:
        file.write("# changed\n")
    assert fingerprint() != before


@pytest.mark.parametrize("decoder", ["av", "pillow", "pillow_heif", "simplejpeg"])
def test_another_version_of_a_decoder_is_another_installation(decoder, tmp_path, monkeypatch):
    from fairgaze.methods.registry import _installation

    (tmp_path / f"{decoder}-999.0.dist-info").mkdir()
    before = _installation.__wrapped__()
    monkeypatch.syspath_prepend(tmp_path)
    assert _installation.__wrapped__() != before
