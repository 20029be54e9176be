import os

import pytest

import fairgaze
from tests import spots

NAMES = [
    "a.png",
    " a.png",
    "a.png ",
    "a\\b.png",
    os.fsdecode(b"caf\xe9.png"),
    "image",
    "=1.png",
    'q",;.png',
    "l\nf.png",
]


@pytest.mark.parametrize("folder", ["plain", os.fsdecode(b"\xe9 \\x")])
@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "parquet", "frame"])
def test_any_file_name_survives_detect_then_audit(tmp_path, monkeypatch, folder, form):
    paths = [spots.save(tmp_path / folder / name, spots.picture((20 + 30 * at, 50))) for at, name in enumerate(NAMES)]
    monkeypatch.chdir(tmp_path / folder)
    labels = fairgaze.detect(paths, method=spots.Spots()).to_pandas()[["image", "face_x", "face_y"]]
    labels = labels.assign(group=["a", "b", "c"] * 3, subject=range(9))
    if form == "frame":
        predictions = fairgaze.detect(".", method=spots.Spots()).to_pandas()
    else:
        fairgaze.detect(".", method=spots.Spots()).save(predictions := f"faces.{form}")
    for detector in ({"method": spots.Spots()}, {"predictions": predictions}):
        result = fairgaze.audit(labels, by="group", **detector)
        assert result.totals.set_index("stage").loc["face", ["n", "correct"]].tolist() == [9, 9]
        assert result.save(tmp_path / "out").exists()
