import math
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.schema import GAZES
from fairgaze.probes.portraits import built_in_sources, portrait
from fairgaze.probes.render import Glasses, Looks, random_looks, render
from fairgaze.probes.render.lighting import blur_and_noise

SKIN = (190, 140, 115)
EYE = np.array([0.5, 0.275 - 0.144j, -0.092 - 0.188j, -0.5, -0.169 + 0.07j, 0.193 + 0.099j])  # x outward, y down
BARE = Looks(highlights=(), lid_shadow=0, lashes=0, opening=1.7)


def outlines_at(middle=112 + 100j, distance=80, roll=0):
    eyes = np.array([-0.5 - 0.432 * EYE.conj(), 0.5 + 0.432 * EYE])
    points = middle + eyes * distance * np.exp(1j * math.radians(roll))
    return np.stack([points.real, points.imag], -1)


def cartoon(outlines, white=(230, 225, 220), iris=(20, 15, 15)):
    """Flat skin with two sharp eyes."""
    picture = np.full((224, 224, 3), SKIN, np.uint8)
    for eye in outlines:
        cv2.fillPoly(picture, [np.rint(eye).astype(np.int32)], white)
        cv2.circle(picture, np.rint(eye.mean(0)).astype(int).tolist(), round(math.dist(eye[0], eye[3]) / 9), iris, -1)
    return picture


def draw(picture, outlines, looks, seed=0):
    return render(picture, outlines, looks, np.random.default_rng(seed))


def centroid(weights, near, reach):
    y, x = np.indices(weights.shape)
    weights = weights * (np.hypot(x - near[0], y - near[1]) < reach)
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


@pytest.fixture(scope="module")
def face():
    return portrait(built_in_sources()[5])[:2]


@given(
    x=st.floats(108, 116),
    y=st.floats(96, 104),
    distance=st.floats(60, 110),
    roll=st.floats(-30, 30),
    yaw=st.floats(-25, 25),
    pitch=st.floats(-5, 15),
)
def test_the_drawn_pupil_is_within_a_tenth_of_a_pixel_of_its_label(x, y, distance, roll, yaw, pitch):
    outlines = outlines_at(complex(x, y), distance, roll)
    looks = replace(BARE, yaw=yaw, pitch=pitch, iris_color=(0.9, 0.9, 0.9), iris_radius=0.27, pupil_size=0.3)
    picture = cartoon(outlines, iris=(0, 0, 0))
    with_pupil, without = draw(picture, outlines, looks), draw(picture, outlines, replace(looks, pupil_size=-1))
    covered = 1 - (with_pupil.picture[..., 0] + 1.0) / (without.picture[..., 0] + 1.0)
    for pupil in with_pupil.pupils:
        assert math.dist(centroid(covered, pupil.round(), distance / 4), pupil) < 0.1


def test_labels_follow_a_shrunken_picture():
    outlines = outlines_at(111.3 + 99.6j, 100)
    picture, looks = cartoon(outlines), replace(BARE, iris_color=(0.9, 0.9, 0.9), pupil_size=0.4, eye_distance=37)
    small, without = draw(picture, outlines, looks), draw(picture, outlines, replace(looks, pupil_size=-1))
    assert small.picture.shape == (83, 83, 3)
    for pupil in small.pupils:
        darkened = without.picture[..., 0] - small.picture[..., 0].astype(float)
        assert math.dist(centroid(darkened, pupil.round(), 8), pupil) < 0.12


@pytest.mark.parametrize("looks", [replace(BARE, opening=0.7), replace(BARE, pitch=20), replace(BARE, pitch=-20)])
def test_the_outline_lies_on_the_drawn_lids(looks):
    outlines = outlines_at(distance=140)
    picture, looks = cartoon(outlines), replace(looks, iris_radius=1e-3)
    lit, unlit = draw(picture, outlines, looks), draw(picture, outlines, replace(looks, sclera=0.2))
    white = lit.picture[..., 2] - unlit.picture[..., 2].astype(np.float32)
    for eye in lit.outlines:
        for point, inward in zip(eye[[1, 2, 4, 5]], (1, 1, -1, -1), strict=True):
            outside, inside, deep = (
                cv2.getRectSubPix(white, (1, 1), point + np.array([0, inward * at]))[0, 0] for at in (-1, 1, 4)
            )
            assert outside < 0.3 * deep < 0.5 * deep < inside


@pytest.mark.parametrize("error", [(0, 0), (2, 0), (-2, 0), (0, 1.5), (0, -1.5), (1, 1)])
@pytest.mark.parametrize("opening", [0, 1])
def test_nothing_of_the_old_eye_is_left_when_the_outline_is_off(error, opening):
    """Two photos whose eyes are black and white in opposite stripes come out alike."""
    outlines = outlines_at()
    is_eye = (cartoon(outlines) != SKIN).any(-1, keepdims=True)
    stripes = np.arange(224)[:, None] // 5 % 2 * 255
    photos = [np.where(is_eye, each, SKIN).astype(np.uint8) for each in (stripes, 255 - stripes)]
    first, second = (draw(photo, outlines + error, Looks(opening=opening)).picture for photo in photos)
    assert cv2.absdiff(first, second).max() < 20


def test_flat_skin_gets_no_edge_around_the_eye():
    outlines = outlines_at()
    drawn = draw(cartoon(outlines), outlines, Looks(lashes=0))
    near_eye = np.zeros((224, 224), np.uint8)
    for eye in drawn.outlines:
        cv2.fillPoly(near_eye, [np.rint(eye).astype(np.int32)], 1)
    away = cv2.dilate(near_eye, np.ones((13, 13))) == 0
    assert np.abs(drawn.picture[away].astype(int) - SKIN).max() <= 2


@pytest.mark.parametrize("eighth", range(8))
def test_each_direction_moves_both_pupils_that_way_as_the_viewer_sees_it(face, eighth):
    heading = np.exp(1j * eighth * math.tau / 8)
    turned = draw(*face, Looks(yaw=20 * heading.real, pitch=20 * heading.imag))
    moved = (turned.pupils - draw(*face, Looks()).pupils) @ (1, -1j)
    assert turned.gaze == GAZES[1 + eighth]
    assert np.abs(np.degrees(np.angle(moved / heading))).max() < 8


def test_the_pupil_rests_above_and_outward_of_the_corners_midpoint():
    outlines = outlines_at()
    offsets = (draw(cartoon(outlines), outlines, Looks()).pupils - outlines[:, [0, 3]].mean(1)) / (0.432 * 80)
    assert offsets == pytest.approx(np.array([[-0.035, -0.062], [0.035, -0.062]]), abs=0.005)


def test_the_upper_lid_follows_the_gaze_further_than_the_lower(face):
    up, down = (draw(*face, Looks(pitch=pitch)).outlines[..., 1] for pitch in (15, -15))
    upper, lower = (down - up)[:, 1:3].mean(), (down - up)[:, 4:].mean()
    assert upper > 2 * lower > 0


def test_shut_lids_meet_below_the_corners(face):
    shut = draw(*face, Looks(opening=0))
    assert (shut.eyes, shut.gaze, shut.gap) == ("closed", None, 0)
    heights = shut.outlines[..., 1]
    assert (heights[:, [1, 2, 4, 5]].mean(1) > heights[:, [0, 3]].mean(1) + 1).all()


def test_sunglasses_hide_the_eyes_and_glare_does_not(face):
    def gaze_shows(glasses):
        left, right = (draw(*face, Looks(yaw=yaw, glasses=glasses)) for yaw in (-25, 25))
        return left.eyes, np.abs(left.picture.astype(int) - right.picture).max() > 20

    assert gaze_shows(Glasses(tint=0.98)) == ("hidden", False)
    assert gaze_shows(Glasses(glare=0.7, glare_at=(0, 0), glare_size=0.3)) == ("open", True)


def test_a_change_of_looks_changes_nothing_else(face):
    plain, blue = draw(*face, Looks()), draw(*face, Looks(iris_color=(0.4, 0.5, 0.65)))
    changed = np.argwhere((plain.picture != blue.picture).any(-1))[:, ::-1]
    assert len(changed) > 100
    assert np.linalg.norm(changed[:, None] - plain.pupils, axis=-1).min(1).max() < 17


def test_a_grey_print_stays_grey(face):
    grey = cv2.cvtColor(cv2.cvtColor(face[0], cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    looks = Looks(iris_color=(0.2, 0.4, 0.8), eyeshadow=1, glasses=Glasses(glare=0.5, rim_color=(1, 0, 0)))
    assert np.ptp(draw(grey, face[1], looks).picture, axis=-1).max() <= 1


def test_the_photos_blur_and_noise_are_measured():
    outlines = outlines_at()
    sharp = cartoon(outlines)
    blurs = [blur_and_noise(cv2.GaussianBlur(sharp, (0, 0), sigma), outlines, 35)[0] for sigma in (0.4, 1.0, 1.8)]
    assert blurs == pytest.approx([0.4, 1.0, 1.8], rel=0.3)
    noisy = (sharp + np.random.default_rng(0).normal(0, 4, (224, 224, 1))).astype(np.uint8)
    assert blur_and_noise(noisy, outlines, 35)[1] == pytest.approx(4, abs=1.5)
    assert blur_and_noise(sharp, outlines, 35)[1] < 0.5


def test_a_stop_less_halves_the_light(face):
    plain, dim = draw(*face, Looks()), draw(*face, Looks(exposure=-1))
    assert ((dim.picture / 255) ** 2.2).mean() / ((plain.picture / 255) ** 2.2).mean() == pytest.approx(0.5, abs=0.01)


@given(
    seed=st.integers(0, 10**6),
    x=st.floats(0, 223),
    y=st.floats(0, 223),
    distance=st.floats(6, 200),
    roll=st.floats(-180, 180),
    level=st.sampled_from([None, 0, 255]),
)
def test_any_face_anywhere_renders_and_leaves_the_photo_alone(seed, x, y, distance, roll, level):
    rng = np.random.default_rng(seed)
    outlines = outlines_at(complex(x, y), distance, roll) + rng.normal(0, 0.02 * distance, (2, 6, 2))
    picture = cartoon(outlines) if level is None else np.full((224, 224, 3), level, np.uint8)
    picture.flags.writeable = False
    drawn = render(picture, outlines, random_looks(rng, glasses=0.3, sunglasses=0.3), rng)
    assert (drawn.picture.shape, drawn.picture.dtype) == (picture.shape, np.uint8)
    assert np.isfinite(drawn.pupils).all()
    assert np.isfinite(drawn.outlines).all()


def test_random_looks_reach_every_direction_and_state():
    rng = np.random.default_rng(0)
    looks = [random_looks(rng) for _ in range(600)]
    assert {each.gaze for each in looks} == set(GAZES)
    assert 0.07 < np.mean([each.opening == 0 for each in looks]) < 0.2
    assert 0.04 < np.mean([bool(each.glasses and each.glasses.hides_eyes) for each in looks]) < 0.13


def test_the_renderer_needs_only_numpy_and_opencv():
    code = "import sys, fairgaze.probes.render; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "cv2" in loaded
    assert not loaded & {"pandas", "pydantic", "scipy", "PIL", "onnxruntime", "rich"}
