import re
import socket

import pandas as pd
import pytest
from typer.testing import CliRunner

from fairgaze import Settings
from fairgaze.cli import app
from fairgaze.cli.demo.run import PHOTO
from fairgaze.pages.words import percent
from fairgaze.probes import probe as probing
from fairgaze.probes.portraits import built_in_sources


def test_the_demo_runs_every_job_offline_and_its_page_shows_their_results(tmp_path, monkeypatch):
    every_third = probing.built_in_sources()[::3]
    monkeypatch.setattr(probing, "built_in_sources", lambda: every_third)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo went online"))
    monkeypatch.delenv("FAIRGAZE_MODELS")
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(app, ["demo"], catch_exceptions=False)
    assert run.exit_code == 0

    folder = tmp_path / "fairgaze-demo"
    page = (folder / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'href="(.*?)"', page)
    assert len(links) == 4
    assert all((folder / link).is_file() for link in links)
    for report in ("report.html", "audit/report.html", "tune/report.html"):
        assert "home advantage" in (folder / report).read_text(encoding="utf-8")

    (outlines,) = (one.outlines for one in built_in_sources() if one.path == str(PHOTO))
    (face,) = pd.read_csv(folder / "detect/faces.csv").itertuples()
    assert (face.left_pupil_x, face.right_pupil_x) == pytest.approx(outlines[:, [0, 3], 0].mean(axis=1), abs=4)
    gazes = pd.read_csv(folder / "audit/faces.csv").groupby("method")["gaze_ok"].mean()
    assert gazes["default"] > gazes["textbook"]
    assert f"it reads {percent(gazes['textbook'])}" in page
    assert Settings.load(folder / "tune/settings.toml").closed_aspect < 0.25
