import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fairgaze
from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex
from fairgaze.decide.rule import decide
from fairgaze.io.luma import StudioLuma, full_range
from fairgaze.io.pictures import as_grey, read_picture, upright
from fairgaze.methods.default.crops import EYE_WINDOW, cut
from fairgaze.methods.default.method import WEIGHTS, Default
from fairgaze.methods.default.pyramid import halve, pyramid
from fairgaze.methods.default.scan import lay_out
from fairgaze.probes.portraits import built_in_sources
from fairgaze.probes.render import Looks, render
from fairgaze.probes.render.covers import COVERS


@pytest.fixture(scope="module")
def method():
    return Default()


@pytest.fixture(scope="module")
def portrait(shared):
    return read_picture(shared / "data/london/images/001.jpg")


def pupils(faces):
    return as_complex(faces.pupils)


def probe_picture(**looks):
    source = built_in_sources()[0]
    return render(read_picture(source.path), source.outlines, Looks(**looks), np.random.default_rng(0)).picture


def test_the_weights_are_small_and_name_no_folder():
    files = [path.read_bytes() for path in WEIGHTS.glob("*.onnx")]
    assert len(files) == 3
    assert sum(map(len, files)) < 4_000_000
    assert not any(b"site-packages" in file for file in files)


@given(st.floats(40, 500), st.floats(-0.7, 0.7), st.booleans())
def test_a_crop_puts_a_planted_spot_where_it_belongs_at_any_level(size, roll, flip):
    at, across = 300.3 + 280.6j, size * np.exp(1j * roll)
    rows, columns = np.mgrid[:601, :603]
    grey = 255 * np.exp(-(np.abs(columns + 1j * rows - (at + across * (0.125 + 0.0625j))) ** 2) / (0.06 * size) ** 2)
    crop = np.empty((EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
    cut(pyramid(grey.round().astype(np.uint8)), EYE_WINDOW, at, across, crop, flip)
    moments = cv2.moments(crop)
    spot = complex(moments["m10"], moments["m01"]) / moments["m00"] - EYE_WINDOW.anchor
    assert spot == pytest.approx(complex(-8 if flip else 8, 4), abs=0.1)


@given(st.integers(1, 900), st.integers(1, 900))
def test_the_levels_of_the_mosaic_fit_and_do_not_overlap(height, width):
    shapes = tuple(level.shape for level in pyramid(np.zeros((height, width), np.uint8)))
    mosaic = lay_out(shapes, 1)
    covered = np.zeros(mosaic.shape, int)
    for place in mosaic.places:
        covered[place] += 1
    assert covered.max() == 1
    assert covered.sum() == sum(rows * columns for rows, columns in shapes)


@pytest.mark.parametrize(("scale", "degrees"), [(0.3, 0), (0.55, 0), (1, 30), (1, -30), (1, 60), (1, 135), (4, 0)])
def test_pupils_move_with_the_picture(method, portrait, scale, degrees):
    (expected,) = pupils(method.measure(portrait))
    resized = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    expected = (expected + 0.5 + 0.5j) * scale - (0.5 + 0.5j)
    middle = expected.mean()
    rolled = cv2.warpAffine(
        resized, cv2.getRotationMatrix2D((middle.real, middle.imag), degrees, 1), resized.shape[1::-1]
    )
    expected = middle + (expected - middle) * np.exp(-1j * np.radians(degrees))
    (found,) = pupils(method.measure(rolled))
    assert np.abs(found - expected).max() < 0.04 * abs(expected[1] - expected[0])


def test_a_mirrored_picture_gives_exactly_the_mirrored_face(method, portrait):
    plain, mirrored = method.measure(portrait), method.measure(portrait[:, ::-1].copy())
    last = portrait.shape[1] - 1
    assert pupils(mirrored) == pytest.approx(last - pupils(plain)[:, ::-1].conj())
    assert mirrored.column("offset_right") == pytest.approx(-plain.column("offset_right"))
    assert mirrored.column("box_x") == pytest.approx(last - plain.column("box_x") - plain.column("box_width"))
    assert mirrored.column("left_pupil_confidence") == pytest.approx(plain.column("right_pupil_confidence"))


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_photo_on_its_side_gives_the_turned_face_and_angles(method, quarters):
    picture = probe_picture(yaw=25)
    upright, turned = method.measure(picture), method.measure(np.rot90(picture, quarters).copy())
    middle, turn = (len(picture) - 1) * (0.5 + 0.5j), 1j**quarters
    assert as_complex(turned.pupils) == pytest.approx(middle + (as_complex(upright.pupils) - middle) / turn, abs=2)
    assert np.exp(1j * np.radians(turned.head_roll - upright.head_roll)) == pytest.approx([turn], abs=0.05)
    assert as_complex(turned.gaze_yaw_pitch) == pytest.approx(as_complex(upright.gaze_yaw_pitch) * turn, abs=4)
    assert turned.offset == pytest.approx(upright.offset, abs=0.03)
    assert (turned.box_xywh[0, 2] > turned.box_xywh[0, 3]) == (quarters != 2)
    assert method.follow(np.rot90(picture, quarters).copy(), turned).pupils == pytest.approx(turned.pupils, abs=2)


def test_a_face_on_its_side_is_found_beside_an_upright_one(method):
    faces = method.measure(np.hstack([probe_picture(), np.rot90(probe_picture())]))
    assert sorted(faces.head_roll) == pytest.approx([0, 90], abs=5)


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (20, 0), (-20, 16), (0, 16), (0, -16), (20, -16)])
def test_drawn_gazes_are_measured_in_degrees_and_named_alike(method, yaw, pitch):
    face = decide(method.measure(probe_picture(yaw=yaw, pitch=pitch)), method.defaults)
    assert face.gaze_yaw_pitch[0] == pytest.approx([yaw, pitch], abs=6)
    assert face.column("gaze")[0] == Looks(yaw=yaw, pitch=pitch).gaze
    assert face.column("eye_contact")[0] == ("no" if yaw or pitch else "yes")


@pytest.mark.parametrize("state", ["closed", "hidden"])
def test_one_shut_or_covered_eye_gets_no_pupil_and_the_other_keeps_its_own(method, state):
    picture = probe_picture(wink="right" if state == "closed" else None)
    if state == "hidden":
        cv2.circle(picture, built_in_sources()[0].outlines[1].mean(axis=0).astype(int), 34, (20, 20, 20), cv2.FILLED)
    face = decide(method.measure(picture), method.defaults)
    assert [face.column(name)[0] for name in ("left_eye_state", "right_eye_state", "eyes")] == ["open", state, "open"]
    assert np.isfinite(face.pupils[0, :, 0]).tolist() == [True, False]


def test_eyes_too_small_to_judge_get_no_state(method):
    face = decide(method.measure(probe_picture(eye_distance=14.5)), method.defaults)
    assert [face.column(name)[0] for name in ("status", "eyes", "gaze", "eye_contact")] == [
        "no_pupil",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize("condition", [*COVERS, "eyes alone"])
def test_faces_keep_their_pupils_when_only_the_eyes_show_well(method, condition):
    hits = []
    for source in built_in_sources()[::3]:
        looks = Looks(cover=condition if condition in COVERS else None)
        drawn = render(read_picture(source.path), source.outlines, looks, np.random.default_rng(0))
        picture, corner = drawn.picture, np.zeros(2, int)
        if condition == "eyes alone":
            corner = drawn.pupils.mean(axis=0).astype(int) - (100, 42)
            picture = picture[corner[1] :, corner[0] :][:90, :200].copy()
        faces = decide(method.measure(picture), method.defaults)
        hits.append(len(faces) == 1 and np.abs(faces.pupils[0] + corner - drawn.pupils).max() < 5)
    assert np.mean(hits) > 0.9


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize(("scale", "full_reads"), [(1.6, 0), (0.2, 1)])
def test_a_large_jpeg_gives_its_arrays_faces_and_is_read_whole_only_for_small_ones(
    method, portrait, tmp_path, monkeypatch, orientation, scale, full_reads
):
    face, picture = cv2.resize(portrait, None, fx=scale, fy=scale), np.full((1800, 2400, 3), 120, np.uint8)
    picture[301:, 703:][: face.shape[0], : face.shape[1]] = face
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = upright(picture, {6: 8}.get(orientation, orientation))
    Image.fromarray(stored).save(tmp_path / "large.jpg", quality=95, exif=exif)
    reads = []
    monkeypatch.setattr(
        "fairgaze.methods.default.picture.read_picture",
        lambda *path, **how: reads.append(path) or read_picture(*path, **how),
    )
    from_file, from_array = (
        next(method.measure_sources([tmp_path / "large.jpg"])),
        method.measure(read_picture(tmp_path / "large.jpg")),
    )
    expected = (method.measure(portrait).pupils + 0.5) * scale - 0.5 + (703, 301)
    assert from_array.pupils == pytest.approx(expected, abs=1 + scale)
    assert from_file.pupils == pytest.approx(from_array.pupils, abs=0.3 + 0.3 * scale)
    assert len(reads) == full_reads


@pytest.mark.parametrize("corner", [(0, 0), (37, 411), (530, 203), (-1, -1)])
def test_a_face_too_small_for_the_coarse_scan_is_found_anywhere(method, corner):
    face, picture = probe_picture(eye_distance=18), np.full((720, 960, 3), 150, np.uint8)
    top, left = (at % (side - len(face) + 1) for at, side in zip(corner, picture.shape, strict=False))
    picture[top:, left:][: len(face), : len(face)] = face
    assert method.measure(picture).pupils == pytest.approx(method.measure(face).pupils + np.array([left, top]), abs=1)


@given(st.integers(6, 40), st.integers(6, 40), st.integers(0, 3), st.booleans())
def test_halving_a_turned_view_is_halving_its_copy(height, width, quarters, mirror):
    view = np.rot90(np.random.default_rng(0).integers(0, 256, (height, width), np.uint8), quarters)[
        :, :: 1 - 2 * mirror
    ]
    assert np.array_equal(halve(view), halve(view.copy()))


def test_a_batch_gives_each_picture_exactly_what_it_gets_alone(method, shared):
    pictures = [read_picture(path)[::2, ::2] for path in sorted((shared / "data/london/images").iterdir())[:36]]
    pictures[3], pictures[4], pictures[-1] = pictures[3] * 0, np.hstack(pictures[4:7]), pictures[-1] * 0
    together = list(method.measure_sources(pictures))
    assert [len(faces) for faces in together] == [1, 1, 1, 0, 3, *[1] * 30, 0]
    assert all(faces.equals(method.measure(picture)) for faces, picture in zip(together, pictures, strict=True))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_damaged_photo_in_a_batch_costs_no_other_its_face(tmp_path, workers):
    for number in range(20):
        Image.fromarray(probe_picture(eye_distance=40 + number)).save(tmp_path / f"{number:02}.jpg")
    whole = fairgaze.detect(tmp_path, workers=1).to_pandas()
    (damaged := tmp_path / "05.jpg").write_bytes(damaged.read_bytes()[:900])
    table = fairgaze.detect(tmp_path, workers=workers).to_pandas()
    assert table["status"].tolist() == ["ok"] * 5 + ["unreadable"] + ["ok"] * 14
    assert table["left_pupil_x"].drop(5).equals(whole["left_pupil_x"].drop(5))


@pytest.mark.parametrize("eye_distance", [24, 150])
def test_a_videos_own_grey_levels_give_what_the_stretched_ones_do(method, eye_distance):
    luma = (16 + as_grey(probe_picture(eye_distance=eye_distance)) * 0.3).astype(np.uint8).view(StudioLuma)
    own, stretched = method.measure(luma), method.measure(full_range(luma))
    assert own.pupils == pytest.approx(stretched.pupils, abs=0.4)
    crops = np.empty((2, EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
    for crop, grey in zip(crops, (luma, full_range(luma)), strict=True):
        cut(pyramid(grey), EYE_WINDOW, pupils(own)[0, 0], eye_distance, crop, flip=False)
    assert crops[0] == pytest.approx(crops[1].astype(int), abs=2)


def test_small_faces_behind_a_large_one_are_found(method, portrait):
    small, picture = probe_picture(eye_distance=20), np.full((len(portrait), 1300, 3), 150, np.uint8)
    picture[:, : portrait.shape[1]] = portrait
    for top in (30, 250, 470):
        picture[top:, 900:][: len(small), : len(small)] = small
    assert len(method.measure(picture)) == 4


def test_seventy_faces_are_each_found_once(method, portrait):
    head = cv2.resize(portrait[110:580, 130:540], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    faces = method.measure(np.tile(head, (7, 10, 1)))
    cells = faces.column("face_y") // head.shape[0] * 10 + faces.column("face_x") // head.shape[1]
    assert sorted(cells) == list(range(70))


@pytest.mark.parametrize("shift", [2, 20])
def test_following_tracks_a_small_or_a_large_move(method, portrait, shift):
    before = method.measure(portrait)
    after = method.follow(np.roll(portrait, shift, axis=1), before)
    assert pupils(after) == pytest.approx(pupils(before) + shift, abs=1.5)
    assert after.column("box_x") == pytest.approx(
        before.column("box_x") + shift, abs=0.05 * before.column("box_width")[0]
    )


def test_following_lets_go_of_a_face_that_left(method, portrait):
    assert len(method.follow(np.roll(portrait, 300, axis=0), method.measure(portrait))) == 0


def test_real_pupils_are_found_and_look_ahead(shared):
    labels = pd.read_csv(shared / "data/london/labels.csv")
    faces = fairgaze.detect([shared / "data/london" / image for image in labels["image"]], workers=1).to_pandas()
    assert len(faces) <= 1.02 * len(labels)  # at most 2 false faces in 100 photos
    assert faces["left_pupil_x"].count() == faces["right_pupil_x"].count() == len(labels)
    faces = faces.loc[faces.groupby("image", sort=False)["score"].idxmax()]
    truth = pupils(Faces.from_columns(labels))
    errors = np.abs(pupils(Faces.from_columns(faces)) - truth).max(1) / np.abs(truth[:, 1] - truth[:, 0])
    assert np.mean(errors < 0.05) > 0.98
    assert np.mean(faces["gaze"] == "center") > 0.95
    assert np.mean(faces["eye_contact"] == "yes") > 0.85
