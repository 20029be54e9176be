import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from fairgaze import InputError
from fairgaze.cli import app
from tests.planted import PUPIL_X, perfect, portraits

CALL = ["audit", "labels.csv", "--by", "group"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = portraits(400)
    labels.to_csv("labels.csv", index=False)
    (found := perfect(labels)).to_csv("fair.csv", index=False)
    found.loc[400:479, PUPIL_X] += 10
    found.to_csv("unfair.csv", index=False)


def run(*arguments):
    return CliRunner().invoke(app, [*CALL, *arguments], catch_exceptions=False)


def test_it_writes_the_files_and_a_gap_alone_is_no_failure():
    result = run("--predictions", "fair.csv", "--predictions", "unfair.csv", "-o", "out")
    assert result.exit_code == 0
    assert "80.0% against 100.0%" in " ".join(result.output.split())
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        "report.html",
        "faces.csv",
        "groups.csv",
        "gaps.csv",
        "spread.csv",
        "details",
    }
    gaps = pd.read_csv("out/gaps.csv").query("verdict == 'gap'")
    assert gaps[["method", "stage"]].to_numpy().tolist() == [["unfair", "pupil"]]
    assert len(pd.read_csv("out/faces.csv")) == 1600


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["fair.csv"], 0),
        (["unfair.csv"], 1),
        (["fair.csv", "--margin", "0.005"], 1),
        (["unfair.csv", "--margin", "0.3"], 0),
        (["unfair.csv", "--gate-stage", "gaze"], 0),
    ],
)
def test_the_gate(arguments, status):
    result = run("--require-equivalence", "-o", "out", "--predictions", *arguments)
    assert result.exit_code == status
    assert ["gate passed", "gate failed"][status] in result.output
    assert Path("out/report.html").exists()


def test_unreadable_pictures_give_3_unless_the_gate_fails(shared):
    images = [shared / "data/london/images/001.jpg", "fair.csv"]
    pd.DataFrame({"image": images, "group": ["a", "b"]}).to_csv("labels.csv", index=False)
    assert run("-j", "1", "-o", "out").exit_code == 3
    assert pd.read_csv("out/groups.csv")["correct"].tolist() == [1, 0]
    assert run("-j", "1", "--require-equivalence").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"), [(["-o", "fair.csv/out"], "this is a file"), (["--gate-stage", "iris"], "the stages are")]
)
def test_a_wrong_call_is_refused_before_measuring(arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments)


def test_an_audit_of_predictions_loads_no_picture_or_plotting_library():
    command = [sys.executable, "-X", "importtime", "-m", "fairgaze", *CALL, "--predictions", "fair.csv", "-o", "out"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"cv2", "onnxruntime", "av", "scipy.stats"}
