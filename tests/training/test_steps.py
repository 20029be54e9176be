"""Every training step runs on a few pictures. London stands in for all the sets; nothing made here is kept."""

import importlib
import shutil
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

from fairgaze.core.faces import Faces
from fairgaze.core.schema import GAZES
from fairgaze.decide.rule import decide
from fairgaze.io.pictures import read_picture
from fairgaze.methods.default.method import Default

torch = pytest.importorskip("torch")
pytest.importorskip("mediapipe")


class LevelHeads:
    """Stands in for Intel's models, which need OpenVINO."""

    def __init__(self, folder):
        self.rng = np.random.default_rng(0)

    def angles(self, levels, face, flip):
        return tuple(self.rng.normal(0, 2, (2, 2)) @ [1, 1j])


def run(step, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [step, *map(str, arguments)])
        patch.setattr("training.label_angles.Intel", LevelHeads)
        patch.setattr("training.head_shapes.MODES", 1)
        importlib.import_module(f"training.{step}").main()


def write_facekit(folder):
    """A dome with as many vertices and quads as ICT-FaceKit numbers, in place of its head."""
    from training.head_shapes import EYE_CORNERS

    side = 160
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-9, 9, side)] * 2))
    vertices = np.column_stack([x, y, 9 - (x * x + y * y) / 20])
    vertices[EYE_CORNERS.ravel()] = [(x, 0, 8.5) for x in (-4.4, -1.8, 1.8, 4.4)]
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    quads = np.random.default_rng(0).permutation(corners)[:, None] + [1, 2, side + 2, side + 1]
    text = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a}/1 {b}/1 {c}/1 {d}/1" for a, b, c, d in quads]
    folder.mkdir()
    for name in ("generic_neutral_mesh", "identity000"):
        (folder / f"{name}.obj").write_text("\n".join(text))


@pytest.fixture(scope="module")
def work(shared, tmp_path_factory):
    data, work = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("work")
    portraits = iter(sorted((shared / "data/london/images").glob("*.jpg")))
    # These numbers put some pictures of the sets among the held-out ones.
    sets = {"fairface": range(26, 42), "congress": range(26, 32), "open-images": (1, 2), "clothing": (1, 2, 3, 10)}
    for name, numbers in sets.items():
        (data / name / "images").mkdir(parents=True)
        for number in numbers:
            picture = cv2.imread(str(next(portraits)))
            part = {"fairface": picture[215:515, 188:488], "clothing": picture[:150]}.get(
                name, picture[100:600, 90:590]
            )
            cv2.imwrite(str(data / name / f"images/{number}.jpg"), cv2.resize(part, (224, 224)))
    people = pd.DataFrame({"file": [f"train/{number}.jpg" for number in range(26, 42)], "race": "White"})
    people.to_csv(data / "fairface/images/fairface_label_train.csv")
    models = ("--models", shared / "models")
    run("label_faces", data, work, *models)
    run("label_eyes", data, work, *models)
    run("pack", data, work)
    run("label_angles", data, work, *models)
    run("compose", work, "--altered", 30, "--composed", 4)
    run("mine", work, "--views", 128)
    write_facekit(data / "facekit")
    run("head_shapes", work, "--facekit", data / "facekit", "--count", 2)
    run("make_samples", work, "--posed", 20)
    return work


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("scan", ()),
        ("check", ()),
        ("head", ()),
        ("judge", ()),
        ("eyes", ("--rendered", 4, "--teacher-steps", 1, "--views", 2)),
    ],
)
def test_a_step_of_training_moves_the_shipped_weights_a_little(work, tmp_path, name, options):
    from safetensors.torch import load_file

    from training.loop import SHIPPED

    shutil.copytree(work, tmp_path, dirs_exist_ok=True)
    run(f"train_{name}", tmp_path, "--steps", 2, "--batch", 32, "--rate", 0.001, *options)
    before, after = (load_file(folder / f"{name}.safetensors") for folder in (SHIPPED, tmp_path))
    moves = torch.stack([(after[key] - before[key]).abs().max() for key in before if key.endswith("weight")])
    assert 0 < moves.max() < 0.05


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning:torch")  # PyTorch warns of its own code
def test_the_checkpoints_export_to_what_is_shipped(work, tmp_path, shared, capsys):
    run("export", work, "--out", tmp_path)
    picture = read_picture(shared / "data/london/images/001.jpg")
    shipped, exported = Default().measure(picture), Default(tmp_path).measure(picture)
    assert len(shipped) == 1
    assert exported.pupils == pytest.approx(shipped.pupils, abs=1)
    assert exported.gaze_yaw_pitch == pytest.approx(shipped.gaze_yaw_pitch, abs=2)
    assert exported.head_yaw_pitch == pytest.approx(shipped.head_yaw_pitch, abs=2)

    run("validate_finder", work, "--weights", tmp_path)
    run("validate_eyes", work, "--weights", tmp_path)
    printed = capsys.readouterr().out
    assert "veil" in printed and "head against the teachers" in printed


@pytest.mark.parametrize("eighth", range(8))
def test_the_smooth_rule_names_the_directions_as_the_decision_rule_does(eighth):
    from training.eye_labels import direction_logits

    offsets = np.outer([0.02, 0.15], [np.cos(eighth * np.pi / 4), np.sin(eighth * np.pi / 4)])
    smooth = direction_logits(torch.tensor(offsets).float(), Default.defaults.center_distance).argmax(1)
    assert [GAZES[code] for code in smooth] == decide(Faces(offset=offsets), Default.defaults).column("gaze").tolist()


@pytest.mark.parametrize(
    ("head", "chance_closed", "expected"),
    [
        ((0, 0), 0.5, ["closed"] * 2),
        ((0, -40), 0.5, ["hidden"] * 2),
        ((0, -40), 0.95, ["closed"] * 2),
        ((70, 0), 0.01, ["open", "hidden"]),
    ],
)
def test_the_heads_pose_hides_doubtful_lids_from_above_and_the_far_eye_in_profile(head, chance_closed, expected):
    from training.export import STATE_BIAS, shut_chances

    logits = torch.tensor([1 - chance_closed, chance_closed, 1e-6]).log() - torch.tensor(STATE_BIAS)
    closed, hidden = shut_chances(logits.expand(1, 2, 3), torch.ones(1, 2), torch.tensor([head]).float())
    faces = decide(Faces(eye_closed_scores=closed.numpy(), eye_hidden_scores=hidden.numpy()), Default.defaults)
    assert [faces.column(f"{side}_eye_state")[0] for side in ("left", "right")] == expected


@pytest.mark.parametrize(("gaps", "expected"), [((6, 1.5), "closed"), ((6, 5.5), "open")])
def test_a_doubtful_eye_beside_an_open_one_is_winking_only_if_its_lids_are_much_closer(gaps, expected):
    from training.export import shut_chances

    logits = torch.tensor([[[0.0, -9, -9], [0, -2, -9]]])
    closed, hidden = shut_chances(logits, torch.tensor([gaps]), torch.zeros(1, 2))
    faces = decide(Faces(eye_closed_scores=closed.numpy(), eye_hidden_scores=hidden.numpy()), Default.defaults)
    assert [faces.column(f"{side}_eye_state")[0] for side in ("left", "right")] == ["open", expected]


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ((5, 3), "center"),
        ((15, 0), "right"),
        ((0, 10), "top"),
        ((15, 10), "top_right"),
        ((-15, 10), "top_left"),
        ((-15, -10), "bottom_left"),
        ((15, -10), "bottom_right"),
        ((-35, 10), "left"),
        ((13, -30), "bottom"),
    ],
)
def test_a_turn_of_the_eyes_deserves_a_diagonal_only_if_both_its_parts_count(turn, expected):
    from training.naming import deserved_names

    chances = deserved_names(torch.tensor([turn]).float())
    assert GAZES[chances.argmax()] == expected
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("new_head", [0j, 25, -25, 20j, 30 - 20j])
def test_posing_moves_a_spot_by_its_depth_and_takes_the_gaze_along(new_head):
    from training.head_shapes import DEPTH_WINDOW
    from training.posing import POSED_WINDOW, carried_along, posed

    depth, grey = 0.3, np.zeros((200, 200), np.uint8)
    cv2.circle(grey, (100, 80), 3, 255, cv2.FILLED)
    plane = np.full((DEPTH_WINDOW.height, DEPTH_WINDOW.width), depth, np.float32)
    moments = cv2.moments(posed(grey, np.array([70 + 80j, 130 + 80j]), 0j, complex(new_head), plane))
    spot = complex(moments["m10"], moments["m01"]) / moments["m00"] - POSED_WINDOW.anchor
    yaw, pitch = np.radians([new_head.real, new_head.imag])
    expected = depth * POSED_WINDOW.face_size * complex(np.sin(yaw) * np.cos(pitch), -np.sin(pitch))
    assert spot == pytest.approx(expected, abs=0.3)
    assert carried_along(0j, 0j, complex(new_head)) == pytest.approx(new_head, abs=0.01)
    assert carried_along(0j, 15 + 0j, 0j) == pytest.approx(-15, abs=0.01)
