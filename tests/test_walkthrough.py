import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_step_of_the_walkthrough_runs_and_prints_what_the_page_says(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"FAIRGAZE": str(ROOT), "PATH": path}
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(encoding="utf-8"), re.DOTALL)
    assert {kind for kind, _ in blocks} == {"sh", "python", "text"}
    printed = ""
    for kind, text in blocks:
        if kind == "text":
            assert all(" ".join(part.split()) in printed for part in text.split("\n\n")), printed
            continue
        command = [{"sh": "bash", "python": sys.executable}[kind], "-c", text]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == ("# exits with 1" in text), done.stdout + done.stderr
        printed = " ".join(done.stdout.split())
    assert "Exam monitor 2.0" in (tmp_path / "after/report.html").read_text(encoding="utf-8")
