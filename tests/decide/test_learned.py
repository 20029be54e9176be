import subprocess
import sys

import numpy as np
import pytest

import fairgaze
from fairgaze.core.faces import Faces
from fairgaze.decide.rule import decide
from fairgaze.methods.settings import resolve_settings
from tests import spots
from tests.planted import random_rule

# Closed where lids * eye_aspect is negative, with both scaled to -1..1.
FILE = """version = 2
extra_columns = ["lids"]

[[learned]]
decides = "eyes"
inputs = ["lids", "eye_aspect"]
low = [0, 0]
high = [10, 1]
answers = ["open", "closed"]
weights = [[0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 0]]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "settings.toml").write_text(FILE)
    return tmp_path / "settings.toml"


@pytest.mark.parametrize(
    ("lids", "aspect", "eyes"), [(1, 0.1, "open"), (900, 0.3, "closed"), (None, 0.1, "closed"), (None, 0.3, "open")]
)
def test_detect_applies_it_and_leaves_a_face_without_its_inputs_to_the_thresholds(file, lids, aspect, eyes):
    (face,) = fairgaze.detect(spots.picture(), method=lambda _: {"Lids": lids, "eye_aspect": aspect}, settings=file)
    assert face.eyes == eyes


def test_a_method_without_the_column_is_refused(file):
    with pytest.raises(fairgaze.InputError, match="a face without 'lids'"):
        fairgaze.detect(spots.picture(), method=lambda _: {"eye_aspect": 0.3}, settings=file)
    with pytest.raises(fairgaze.InputError, match="default gives no column 'lids'"):
        fairgaze.detect(spots.picture(), settings=file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"lids"', '"skin_tone"', "no rule may read a person's group"),
        ('extra_columns = ["lids"]', "", "'lids' is neither a measurement nor among extra_columns"),
        ("[10, 1]", "[10, 0]", "a greater high"),
        ("0, 1, 0]", "1, 0]", "needs 6 weights"),
        ("0, 1, 0]", "0, nan, 0]", "learned.weights = nan"),
        ('"closed"]', '"left"]', "among open, closed, hidden"),
        ("low =", "lo =", "learned.low is refused"),
    ],
)
def test_a_wrong_rule_is_refused_by_name(file, old, new, message):
    file.write_text(FILE.replace(old, new))
    with pytest.raises(fairgaze.InputError, match=message):
        fairgaze.Settings.load(file)


def test_a_faces_answer_does_not_depend_on_the_other_rows():
    random = np.random.default_rng(0)
    faces = Faces(offset=random.uniform(-0.2, 0.2, (2500, 2)), eye_aspect=random.uniform(0.1, 0.4, 2500))
    rules = tuple(random_rule(name, ["pupils_right", "pupils_up", "eye_aspect"], random) for name in ("eyes", "gaze"))
    settings = resolve_settings(None).model_copy(update={"learned": rules})
    whole = decide(faces, settings)
    assert (whole.gaze != decide(faces, resolve_settings(None)).gaze).mean() > 0.3
    assert [decide(faces[[row]], settings).gaze[0] for row in range(0, 2500, 25)] == whole.gaze[::25].tolist()


def test_applying_it_imports_no_table_or_fitting_library(file):
    script = (
        "import sys, numpy, fairgaze; method = lambda _: {'lids': 900, 'eye_aspect': 0.3};"
        f"faces = fairgaze.detect(numpy.zeros((64, 64, 3), 'uint8'), method=method, settings={str(file)!r});"
        "print(faces[0].eyes, {'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "closed set()\n"
