import gc
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairgaze
from fairgaze import InputError, Settings
from fairgaze.detection import work
from tests import spots

ONE = spots.picture((50, 50))
BLINKING = [ONE] * 5 + [spots.picture((50, 50, spots.CLOSED))] * 4 + [ONE] * 5 + [spots.picture()] * 2 + [ONE]


def test_every_kind_of_source_gives_the_same_face(tmp_path):
    path = spots.save(tmp_path / "a.png", ONE)
    for source in (ONE, Image.fromarray(ONE), path, Path(path), tmp_path, [path], tmp_path.glob("*.png"), [ONE]):
        faces = fairgaze.detect(source, method=spots.Spots())
        assert [(face.face, face.left_pupil_x, face.gaze) for face in faces] == [(0, 45, "center")]


def test_pictures_in_memory_are_named_by_position():
    table = fairgaze.detect([spots.picture(), ONE], method=spots.Spots()).to_pandas()
    assert table[["image", "status"]].to_numpy().tolist() == [["0", "no_face"], ["1", "ok"]]
    with pytest.raises(InputError, match="not both"):
        fairgaze.detect([ONE, "a.png"], method=spots.Spots())


def test_one_unreadable_picture_raises_but_among_many_it_is_a_row(tmp_path):
    (tmp_path / "a.jpg").touch()
    with pytest.raises(InputError, match=r"a\.jpg: the file is empty"):
        fairgaze.detect(tmp_path / "a.jpg", method=spots.Spots())
    assert fairgaze.detect(tmp_path, method=spots.Spots()).to_pandas()["status"].tolist() == ["unreadable"]


def test_changed_settings_take_effect(tmp_path):
    path = tmp_path / "settings.toml"
    for aspect, eyes in ((0.1, "open"), (0.9, "closed")):
        settings = Settings(method="tests.spots:Spots", closed_aspect=aspect)
        settings.save(path)
        assert [
            fairgaze.detect(ONE, method="tests.spots:Spots", settings=each)[0].eyes for each in (settings, path)
        ] == [eyes] * 2


def test_a_video_as_a_table_as_frames_and_as_blinks(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "PART_FRAMES", 7)
    path = spots.film(tmp_path / "a.mp4", BLINKING)
    faces = fairgaze.detect(path, method=spots.Spots())
    table = faces.to_pandas()
    assert table["frame"].tolist() == list(range(17)) and table["time"].tolist() == [n / 25 for n in range(17)]
    assert table["status"].tolist() == ["ok"] * 14 + ["no_face"] * 2 + ["ok"] and set(faces.face) == {0}
    assert faces.blinks().to_numpy().tolist() == [[path, 0, 0.2, 0.36]]
    frames = list(fairgaze.detect_frames(path, method=spots.Spots()))
    pd.testing.assert_frame_equal(pd.concat([frame.faces.to_pandas() for frame in frames], ignore_index=True), table)
    assert frames[3].picture.shape == ONE.shape and (frames[3].number, frames[3].time) == (3, 0.12)


def test_frames_of_ones_own_take_no_more_memory_as_they_go():
    sizes = []
    tracemalloc.start()
    try:
        small = spots.picture((20, 20), size=(40, 40))
        for frame in fairgaze.detect_frames([small] * 1200, method=spots.Spots(), fps=10):
            if frame.number in (200, 1199):
                gc.collect()  # empties Python's free lists, whose size depends on the tests that ran before
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # Bounded caches fill by about 35 kB in all; keeping each frame's result would take far more.
    assert frame.time == 119.9 and sizes[1] - sizes[0] < 100_000


def test_a_name_that_is_not_utf8_does_not_end_the_run(tmp_path):
    spots.save(tmp_path / "caf\udce9.png", ONE)
    faces = fairgaze.detect(tmp_path, method=spots.Spots())
    assert len(faces.to_pandas()) == 1 and np.array_equal(faces.face_x, [50])
    for suffix in ("csv", "jsonl", "parquet"):
        faces.save(tmp_path / f"faces.{suffix}")


def test_a_picture_needs_none_of_the_heavy_libraries(tmp_path):
    spots.save(tmp_path / "a.png", ONE)
    script = """
import sys, fairgaze, fairgaze.cli
assert "numpy" not in sys.modules
fairgaze.detect("a.png")
fairgaze.cli.app(["detect", "a.png", "-o", "a.csv"], standalone_mode=False)
print({"pandas", "pyarrow", "scipy", "av", "loky"} & set(sys.modules))"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.endswith("set()\n"), run.stderr


def test_one_picture_is_no_sequence_of_frames_and_a_dict_is_no_settings():
    assert len(list(fairgaze.detect_frames(np.stack([ONE, ONE]), method=spots.Spots()))) == 2
    with pytest.raises(InputError, match="got one picture"):
        next(fairgaze.detect_frames(ONE, method=spots.Spots()))
    with pytest.raises(InputError, match="not dict"):
        fairgaze.detect(ONE, settings={"closed_aspect": 0.1})


def test_a_method_that_cannot_see_blinks_says_so(tmp_path, caplog):
    path = spots.film(tmp_path / "a.mp4", BLINKING)
    assert len(fairgaze.detect(path, method=spots.Spots()).blinks()) == 1 and not caplog.text
    assert fairgaze.detect(path, method=lambda _: {"face_x": 50, "face_y": 50}).blinks().empty
    assert "blinks cannot be counted" in caplog.text
