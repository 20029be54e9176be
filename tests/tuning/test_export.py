"""The exported function decides exactly as fairgaze does."""

import ast
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fairgaze
from benchmarks.simulated_gaze import simulate
from fairgaze.core.faces import Faces
from fairgaze.core.learned import DECISIONS, GEOMETRY
from fairgaze.core.schema import EYE_STATES, GAZES, YES_NO
from fairgaze.methods.settings import resolve_settings
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import looks_away
from fairgaze.tuning.gaze.detections import Detections
from fairgaze.tuning.gaze.export import export_rule
from tests.planted import random_rule

FACES = 300
SIDES = ("left", "right")
# Coarse steps, as in a saved table, put many faces exactly on a threshold.
KINDS = {
    "pupils": [
        {"left_pupil_x": np.arange(16, 24, 0.5), "left_pupil_y": np.arange(27, 33, 0.5)},
        {"right_pupil_x": np.arange(76, 84, 0.5), "right_pupil_y": np.arange(27, 33, 0.5)},
        {"left_eye_x": [20, 40], "left_eye_y": [30], "right_eye_x": [80], "right_eye_y": [30, 30, 28.5, 33]},
        {"eye_width": [20, 25, 25, 27.3, 0]},
    ],
    "offsets": [{name: np.arange(-20, 21) / 100} for name in ("offset_right", "offset_up")],
    "sideways": [{"offset_right": np.arange(-20, 21) / 100}],
    "degrees": [{name: np.arange(-20, 21)} for name in ("gaze_yaw", "gaze_pitch")],
    "d and θ": [{"gaze_distance": np.arange(20) / 100}, {"gaze_angle": np.arange(0, 360, 2.5)}],
    "aspect": [{"eye_aspect": np.arange(10, 40) / 100}],
    "scores": [{name: np.arange(14) / 20} for name in ("closed_score", "hidden_score")],
    "each eye": [{f"{side}_{name}_score": np.arange(16) / 20} for side in SIDES for name in ("closed", "hidden")],
    "confidences": [{f"{side}_pupil_confidence": np.arange(10) / 10} for side in SIDES],
    "box": [{"box_height": [100, 200]}],
    "own eyes": [{"eyes": ["open", *EYE_STATES]}],
    "own eye states": [{f"{side}_eye_state": ["open", *EYE_STATES]} for side in SIDES],
    "own gaze": [{"gaze": GAZES}],
    "own looked away": [{"looked_away": YES_NO}],
    "own contact": [{"eye_contact": YES_NO}],
}


def exported(source):
    names = {}
    exec(source, names)
    return names["decide"]


@settings(max_examples=100, phases=[Phase.generate])
@given(st.sets(st.sampled_from(list(KINDS)), min_size=1, max_size=7), st.integers(0, 10**6))
def test_any_settings_on_any_table(kinds, seed):
    random, table = np.random.default_rng(seed), pd.DataFrame(index=range(FACES))
    for columns in (columns for kind in sorted(kinds) for columns in KINDS[kind]):
        known = random.random(FACES) < 0.85
        for name, values in columns.items():
            table[name] = pd.Series(random.choice(values, FACES)).where(known)
    extra = random.normal(0, 0.1, (FACES, 1))
    inputs = [*GEOMETRY[: 6 if "pupils" in kinds else 2], "eye_aspect", "gaze_yaw", "my 'own\"\n"]
    choices = {
        "closed_score": [None, 0.5],
        "hidden_score": [None, 0.5],
        "pupil_confidence": [0.0, 0.3],
        "least_eye_distance": [0.0, 0.0, 50.0],
        "rest_up": [0.0, 0.04],
        "vertical_scale": [1.0, 0.5],
        "center_distance": [0.05, 0.1, 0.13],
        "sector_offset": [0.0, -5.0, 20.0],
        "diagonal_width": [45.0, 50.0, 10.0, 0.0],
    } | dict.fromkeys(("mirror_sectors", "remove_roll", "keep_eyes", "keep_gaze", "keep_eye_contact"), (False, True))
    keys = {name: values[random.integers(len(values))] for name, values in choices.items()}
    keys["learned"] = [
        random_rule(decides, random.choice(inputs, 2, replace=False).tolist(), random).model_dump()
        for decides in DECISIONS
        if random.random() < 0.3
    ]
    chosen = resolve_settings(None).overlaid(keys | {"extra_columns": inputs[-1:]}, "")
    faces = Faces.from_columns(table).replace(extra=extra)
    detections = Detections(faces, faces, Protocol(), is_table=True)

    decide, ours = exported(export_rule(detections, chosen)[0]), detections.decided(chosen)
    rows = table.assign(**{inputs[-1]: extra[:, 0]}).to_dict("records")
    ours = ours.replace(looked_away=looks_away(ours))
    answers = pd.DataFrame(map(decide, rows), dtype=object)
    assert {"eyes", "eye_contact"} < set(answers)
    for name in answers:
        assert answers[name].tolist() == ours.column(name).tolist(), name


@pytest.mark.parametrize("turn", [0, 0.1])
def test_the_saved_function_needs_nothing_and_agrees_with_an_audit(turn, tmp_path):
    labels, measured = simulate(1200, rest_up=0.15, turn=turn)
    measured.round(2).to_csv(tmp_path / "faces.csv", index=False)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    files = {"labels": tmp_path / "labels.csv", "predictions": tmp_path / "faces.csv", "by": "gender"}
    tuned = fairgaze.tune(**files, folds=2)
    tuned.save(tmp_path)
    assert tuned.holds_up
    assert bool(tuned.settings.learned) == bool(turn)

    source, vectors = (tmp_path / "rule.py").read_text(), json.loads((tmp_path / "rule_vectors.json").read_text())
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == ["import math", "from collections import defaultdict"]
    assert len(source.splitlines()) < (140 if turn else 80)
    assert {vector["decisions"]["gaze"] for vector in vectors} == {None, *GAZES}
    assert [exported(source)(vector["face"]) for vector in vectors] == [vector["decisions"] for vector in vectors]

    script = "import csv, json, runpy; decide = runpy.run_path('rule.py')['decide']"
    script += "; print(json.dumps([decide(row) for row in csv.DictReader(open('faces.csv'))]))"
    printed = subprocess.run([sys.executable, "-IS", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    audited = fairgaze.audit(**files, settings=tmp_path / "settings.toml").faces
    for name in ("eyes", "gaze"):
        assert [face[name] or "" for face in json.loads(printed.stdout)] == audited[f"detected_{name}"].fillna(
            ""
        ).tolist()
