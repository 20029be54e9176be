import pickle

import numpy as np
import pandas as pd
import pytest

import fairgaze
from fairgaze.core.schema import FACE_TABLE
from fairgaze.io.face_tables import read_labels, read_predictions
from tests import spots

GROUP = spots.picture((200, 20), (50, 90, spots.CLOSED), (120, 50))
NAMES = ["$x$.png", "'=2.png", "-a.png", "<b>.png", "=1+1.png", "[red].png", 'a, "b".png']


@pytest.fixture
def faces():
    return fairgaze.detect(GROUP, method=spots.Spots())


def test_columns_rows_slices_and_masks(faces):
    assert len(faces) == 3 and faces.face.tolist() == [0, 1, 2]
    assert faces.face_x.tolist() == faces["face_x"].tolist() == [face.face_x for face in faces] == [50, 120, 200]
    assert (faces[-1].gaze, faces[0]["gaze"], faces[np.int64(0)].eyes) == ("center", None, "closed")
    assert faces[1:].face.tolist() == faces[faces.eyes == "open"].face.tolist() == faces[[1, 2]].face.tolist() == [1, 2]
    assert np.isnan(faces.gaze_yaw).all() and np.isnan(faces[0].gaze_yaw)
    assert list(dict(faces[0])) == list(faces.to_pandas()) == list(FACE_TABLE)
    assert pickle.loads(pickle.dumps(faces))[1].face_x == 120


def test_wrong_names_and_positions(faces):
    with pytest.raises(KeyError, match="left_pupil_x"):
        faces["pupil"]
    with pytest.raises(IndexError, match="no face 3: 3 found"):
        faces[3]
    assert not hasattr(faces, "pupil") and not hasattr(faces[0], "pupil")


def test_no_face_is_empty_but_has_its_row():
    faces = fairgaze.detect(spots.picture(), method=spots.Spots())
    assert not faces and list(faces) == [] and len(faces.left_pupil_x) == len(faces[faces.gaze == "left"]) == 0
    assert faces.to_pandas()["status"].tolist() == ["no_face"] and faces.blinks().empty
    assert repr(faces) == "status\nno_face\n0 faces; no face in 1 picture"


def test_names_stay_text_in_a_terminal_and_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faces = fairgaze.detect([spots.save(tmp_path / name, GROUP) and name for name in NAMES[:6]], method=spots.Spots())
    assert all(name in repr(faces) for name in NAMES[:6])
    assert "&lt;b&gt;.png" in faces._repr_html_() and "<b>" not in faces._repr_html_()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_a_saved_table_reads_back_unchanged_as_predictions_and_as_labels(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(NAMES):
        spots.save(tmp_path / name, GROUP if number else spots.picture())
    faces = fairgaze.detect(".", method=spots.Spots())
    expected = faces.to_pandas()
    monkeypatch.chdir(tmp_path.parent)
    for path in (tmp_path / f"faces.{suffix}", tmp_path / "out" / f"faces.{suffix}"):
        faces.save(path)
        for table in (read_predictions(path), read_labels(path)):
            assert table.paths.tolist() == [str(tmp_path.resolve() / name) for name in expected["image"]]
            for name in ("left_pupil_x", "eye_aspect", "eyes", "gaze", "status"):
                pd.testing.assert_series_equal(table.rows[name], expected[name], check_dtype=False, check_exact=True)
