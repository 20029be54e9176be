"""The papers' methods and MediaPipe."""

import os
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from fairgaze import InputError
from fairgaze.core.geometry import from_outlines
from fairgaze.core.schema import PUPILS
from fairgaze.decide.rule import decide
from fairgaze.io.face_tables import read_labels
from fairgaze.io.pictures import read_picture
from fairgaze.methods.model_files import DLIB_LANDMARKS, RETINAFACE, model_path
from fairgaze.methods.papers.pupil_threshold import isolate_eye
from fairgaze.methods.papers.retinaface import RetinaFace
from fairgaze.methods.registry import load_method, method_fingerprint
from fairgaze.methods.settings import resolve_settings

OUTLINE = np.array([(-30, 0), (-12, -11), (12, -11), (30, 0), (12, 11), (-12, 11)], float)


@pytest.fixture(scope="module")
def london(shared):
    table = read_labels(shared / "data/london")
    pupils = table.rows[list(PUPILS)].to_numpy().reshape(-1, 2, 2)
    return [(read_picture(table.paths[at]), pupils[at]) for at in range(0, len(pupils), 9)]


@pytest.fixture(params=["threshold", "retina", "mediapipe"])
def method(request, shared):
    pytest.importorskip("mediapipe" if request.param == "mediapipe" else "dlib")
    if request.param != "mediapipe" and not DLIB_LANDMARKS.system_path.exists():
        pytest.skip("needs Debian's libdlib-data")
    return request.param


def pupils_found(method, picture):
    settings = resolve_settings(method).model_copy(update={"closed_aspect": 0})
    faces = decide(load_method(method).measure(picture), settings)
    return faces.pupils


def error(found, truth):
    return np.linalg.norm(found - truth, axis=-1).max(axis=-1) / np.linalg.norm(truth[0] - truth[1])


def resized(picture, points, scale):
    smaller = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return smaller, (points + 0.5) * scale - 0.5


@pytest.mark.parametrize("scale", [0.25, 1, 5])
@pytest.mark.parametrize("shift", [-11, 0, 7.5])
def test_a_planted_pupil_is_found_at_any_size(scale, shift):
    drawn = np.full((800, 1200), 150, np.uint8)
    cv2.fillPoly(drawn, [(np.add(OUTLINE, (60, 40)) * 10).astype(np.int32)], 230)
    cv2.circle(drawn, (int(600 + shift * 10), 400), 90, 30, -1)
    grey, points = resized(drawn, np.array([*np.add(OUTLINE, (60, 40)) * 10, (600 + shift * 10, 400)]), scale / 10)
    assert np.abs(isolate_eye(grey, points[:6]).pupil(45, 1.8) - points[6]).max() < 0.4 * scale


@pytest.mark.parametrize("outline", [OUTLINE + 40, OUTLINE - 500, OUTLINE * 0 + 40, OUTLINE * (1, 0) + 40])
def test_an_eye_with_nothing_dark_has_no_pupil(outline):
    assert np.isnan(isolate_eye(np.full((80, 80), 200, np.uint8), outline).pupil(45, 1.8)).all()


def test_eye_geometry():
    faces = from_outlines(np.array([[np.add(OUTLINE, (100, 50)), OUTLINE * 0.5 + (200, 60)]]))
    assert [faces.column(name)[0] for name in ("face_x", "face_y", "right_eye_x", "eye_width")] == [150, 55, 200, 45]
    assert faces.eye_aspect[0] == pytest.approx(22 / 60)


def test_pupils_in_real_portraits(method, london):
    errors = [error(*pupils_found(method, picture), truth) for picture, truth in london]
    assert np.mean(np.array(errors) < 0.05) > 0.9


def test_every_face_of_a_group(method, london):
    crops = [(picture[100:560, 170:510], truth - (170, 100)) for picture, truth in london[:3]]
    found = pupils_found(method, np.hstack([picture for picture, _ in crops]))
    assert len(found) == 3
    for at, (_, truth) in enumerate(crops):
        assert error(found, np.add(truth, (340 * at, 0))).min() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (40_000, 2)])
def test_an_odd_empty_picture_has_no_face(method, shape):
    assert len(pupils_found(method, np.zeros((*shape, 3), np.uint8))) == 0


def test_a_thumbnail(method, london):
    picture, truth = resized(*london[0], 0.12)
    assert error(*pupils_found(method, picture), truth) < 0.2


def test_retinaface_finds_each_face_of_a_large_picture_once(shared, london):
    canvas, truths = np.full((1300, 2100, 3), 220, np.uint8), []
    places = [
        (0, 0, 1.4),
        *((1000 + 130 * n, 90 * n, 0.16) for n in range(8)),
        *((330 * n, 960, 0.5) for n in range(3)),
    ]
    for (x, y, scale), portrait in zip(places, london, strict=True):
        picture, truth = resized(*portrait, scale)
        canvas[y : y + len(picture), x : x + len(picture)] = picture
        truths.append(np.add(truth, (x, y)))
    eyes = RetinaFace(model_path(RETINAFACE)).find(canvas, 0.6).points_xy[:, :2]
    assert len(eyes) == len(truths)
    assert max(error(eyes, truth).min() for truth in truths) < 0.25


@pytest.mark.parametrize("method", ["threshold", "retina"], indirect=True)
def test_many_thresholds_give_what_each_gives_alone(method, london):
    many = [resolve_settings(method).overlaid({"block_size": size}, "test") for size in (15, 45, 115)]
    together = load_method(method, many).measure(london[0][0])
    alone = [decide(load_method(method, [each]).measure(london[0][0]), each).pupils[0, 0, 0] for each in many]
    assert [decide(together, each).pupils[0, 0, 0] for each in many] == alone
    assert len(set(alone)) == 3


@pytest.mark.parametrize("method", ["mediapipe"], indirect=True)
def test_mediapipe_is_quiet_and_trusts_no_server_with_its_metrics(method, monkeypatch, capfd):
    from mediapipe.tasks.python.vision import FaceLandmarker

    bundles, create = [], FaceLandmarker.create_from_options

    def spy(options):
        bundles.append(options.base_options.to_ctypes().ca_bundle_path)
        return create(options)

    monkeypatch.setattr(FaceLandmarker, "create_from_options", spy)
    type(load_method(method))().measure(np.zeros((9, 9, 3), np.uint8))
    assert set(bundles) == {os.devnull.encode()}
    assert capfd.readouterr().err == ""


def test_a_fingerprint_follows_only_what_changes_the_measurements():
    def fingerprint(method, **changes):
        return method_fingerprint(method, [resolve_settings(method).overlaid(changes, "test")])

    assert fingerprint("retina") == fingerprint("retina", center_distance=0.2)
    assert len({fingerprint("retina"), fingerprint("retina", block_size=15), fingerprint("threshold")}) == 3


def test_an_unknown_method_lists_the_known_ones():
    with pytest.raises(InputError, match="unknown method 'dlib'; choose default, threshold, retina, mediapipe"):
        load_method("dlib")


@pytest.mark.parametrize("name", ["default", "retina"])
def test_an_eye_beyond_the_edge_has_no_pupil(name, london):
    if name == "retina" and not (find_spec("dlib") and DLIB_LANDMARKS.system_path.exists()):
        pytest.skip("needs dlib and Debian's libdlib-data")
    halves = [picture[:, round(truth[:, 0].mean()) - 15 :].copy() for picture, truth in london]
    xs = np.concatenate([pupils_found(name, half)[..., 0] for half in halves])
    assert not (xs < 0).any() and np.isnan(xs[:, 0]).sum() > 5 and (xs[:, 1] > 0).sum() > 5
