"""Files that earlier releases stored open whole, and decide as they did."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import fairgaze
from fairgaze.decide.rule import decide
from fairgaze.io.face_tables import read_labels, read_predictions
from fairgaze.scoring.answers import without_decisions


@pytest.fixture
def released(shared):
    return shared / "released/5f1d868"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("read", [read_labels, read_predictions])
def test_a_face_table_opens_whole(released, suffix, read):
    stored = pd.read_parquet(released / "faces.parquet")
    table = read(released / f"faces.{suffix}")
    for name, cells in stored.items():
        read_back = table.rows.get(name, pd.Series(np.nan, stored.index))
        assert read_back.isna().tolist() == cells.isna().tolist()
        assert read_back.dropna().tolist() == cells.dropna().tolist()


@pytest.mark.parametrize("name", ["default.toml", "tuned-predictions.toml"])
def test_a_settings_file_opens_whole(released, name):
    stored = tomllib.loads((released / name).read_text(encoding="utf-8"))
    del stored["version"]
    assert fairgaze.Settings.load(released / name).model_dump().items() >= stored.items()


def test_stored_settings_decide_the_stored_measurements_as_they_did(released):
    faces, settings = read_predictions(released / "faces.csv").faces, fairgaze.Settings.load(released / "default.toml")
    bare = without_decisions(faces, settings).without("gaze_distance", "gaze_angle")
    again = decide(bare, settings)
    assert faces.knows("gaze").any() and not bare.knows("gaze").any()
    for name in ("status", "eyes", "gaze", "pupils", "gaze_distance", "gaze_angle"):
        np.testing.assert_allclose(getattr(again, name), getattr(faces, name))
