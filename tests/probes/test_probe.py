import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairgaze
from fairgaze.cli import app
from fairgaze.core.errors import InputError
from fairgaze.core.schema import GAZES, PUPILS
from fairgaze.methods.default.method import Default
from fairgaze.probes import probe as probing
from fairgaze.probes import sets
from fairgaze.probes.factors import FACTORS, choose_factors, variants
from fairgaze.probes.portraits import BUILT_IN, built_in_sources, portrait
from fairgaze.probes.render import Glasses, Looks, render

FACES = ("female-black-30.jpg", "male-east-asian-20.jpg", "male-white-40.jpg")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in FACES:
        shutil.copy(BUILT_IN / name, tmp_path / "photos")
    return tmp_path / "photos"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def quick(photos, output, **options):
    return fairgaze.probe(photos, output=output, factors="lids", **options)


def test_each_picture_differs_from_the_plain_one_in_its_factor_alone():
    fields = {
        "lids": {"opening", "squint"},
        "iris": {"iris_color"},
        "makeup": {"eyeliner", "lower_liner", "mascara", "eyeshadow"},
        "glasses": {"glasses"},
        "wink": {"wink"},
        **{name: {"cover"} for name in ("mask", "veil", "backlight")},
        "exposure": {"exposure"},
        "resolution": {"eye_distance"},
    }
    (*_, plain), *others = variants(FACTORS, 1, np.random.default_rng(0))
    for factor, level, looks in others:
        changed = {name for name, value in vars(looks).items() if value != vars(plain)[name]}
        assert changed
        assert changed <= fields.get(factor, {"yaw", "pitch"})
        assert level.endswith(looks.gaze) if "gaze" in factor else looks.gaze == "center"


def test_the_built_in_faces_cover_every_group_and_are_small():
    sources = built_in_sources()
    groups = pd.DataFrame([source.columns for source in sources])
    assert groups[["gender", "race", "age"]].nunique().tolist() == [2, 7, 4]
    assert len(groups.drop_duplicates(["gender", "race", "age"])) == len(sources) == 56
    assert sum(path.stat().st_size for path in BUILT_IN.iterdir()) < 1_500_000


def test_a_default_set_is_labelled_and_audited_pair_by_pair(photos, tmp_path):
    made = fairgaze.probe(photos, output=tmp_path / "out")
    labels = pd.read_csv(made.path)
    assert sorted(labels["image"]) == sorted(f"images/{path.name}" for path in (tmp_path / "out/images").iterdir())
    assert labels["subject"].value_counts().to_dict() == {str(photos / name): 32 for name in FACES}
    assert set(labels["gaze"].dropna()) == set(GAZES)
    unseen = labels[labels["eyes"] != "open"]
    assert set(zip(unseen["level"], unseen["eyes"], strict=True)) == {("closed", "closed"), ("sunglasses", "hidden")}
    assert unseen[[*PUPILS, "gaze"]].isna().all(axis=None)
    assert labels.loc[labels["level"] == "16px", "eye_distance"].tolist() == pytest.approx([16] * 3, abs=0.2)

    answers = labels.drop(columns=["subject", "source", "factor", "level", "synthetic"])
    answers.loc[labels["level"] == "eyeliner", "left_pupil_x"] += 20
    answers.to_csv(tmp_path / "out/answers.csv", index=False)
    result = fairgaze.audit(made.path, by="factor", predictions=tmp_path / "out/answers.csv")
    costs = result.tables["factors"]
    assert costs.loc[costs["cost"] != 0, ["stage", "level", "cost"]].to_numpy().tolist() == [["pupil", "eyeliner", 1]]
    result.save(tmp_path / "audit")
    assert "home advantage" in (tmp_path / "audit/report.html").read_text(encoding="utf-8")


def test_a_wink_labels_one_pupil_and_a_cover_changes_the_face_but_not_its_labels(photos, tmp_path):
    made = fairgaze.probe(photos / FACES[2], output=tmp_path / "out", factors=["wink", "mask", "veil", "backlight"])
    labels = made.labels.set_index("level")
    wink, plain = labels.loc["left"], labels.loc["plain"]
    assert wink[["eyes", "left_eye_state", "right_eye_state"]].tolist() == ["open", "closed", "open"]
    assert np.isnan(wink["left_pupil_x"]) and wink["right_pupil_x"] == plain["right_pupil_x"]

    def brightness(level, below_eyes):
        grey = cv2.imread(str(tmp_path / "out" / labels.loc[level, "image"]), cv2.IMREAD_GRAYSCALE)
        return cv2.getRectSubPix(grey, (9, 9), (plain["face_x"], plain["face_y"] + below_eyes)).mean()

    for level in ("mask", "veil", "backlight"):
        assert labels.loc[level, list(PUPILS)].tolist() == plain[list(PUPILS)].tolist()
        assert abs(brightness(level, 110) - brightness("plain", 110)) > 30
    assert brightness("veil", 0) == pytest.approx(brightness("plain", 0), abs=2)


def test_the_angles_are_against_the_camera_and_take_in_the_heads_turn(photos, tmp_path, monkeypatch):
    def labels(head_yaw):
        face = portrait(built_in_sources()[0])._replace(head_yaw_pitch=np.array([head_yaw, 0.0]))
        monkeypatch.setattr(sets, "portrait", lambda _: face)
        return fairgaze.probe(photos / FACES[0], output=tmp_path / "out", factors="gaze").labels.set_index("level")

    straight, turned = labels(0), labels(24)
    assert straight.loc["top_left", ["gaze_yaw", "gaze_pitch"]].tolist() == pytest.approx([-25, 21], abs=0.2)
    assert straight.loc[["plain", "left"], "eye_contact"].tolist() == ["yes", "no"]
    assert turned.loc["plain", "gaze_yaw"] > 14
    assert turned.loc["plain", ["gaze", "eye_contact"]].tolist() == ["center", "no"]


def test_the_seed_alone_decides_the_files(photos, tmp_path):
    quick(photos, tmp_path / "a")
    quick(photos, tmp_path / "b", workers=2)
    quick(photos, tmp_path / "c", seed=1)
    quick(photos / FACES[2], tmp_path / "d")
    a, b, c, d = (contents(tmp_path / name) for name in "abcd")
    assert a == b
    assert a[Path("images/1-plain.jpg")] != c[Path("images/1-plain.jpg")]
    assert a[Path("images/3-plain.jpg")] == d[Path("images/1-plain.jpg")]


def test_unsuitable_photos_are_skipped_and_counted_aloud(photos, tmp_path):
    picture, outlines, _ = portrait(built_in_sources()[9])
    for name, looks in {
        "shut": Looks(opening=0),
        "sunglasses": Looks(glasses=Glasses(tint=1)),
        "tiny": Looks(eye_distance=28),
    }.items():
        cv2.imwrite(
            str(photos / f"{name}.png"), render(picture, outlines, looks, np.random.default_rng(0)).picture[..., ::-1]
        )
    cv2.imwrite(str(photos / "wall.png"), np.full((200, 200), 128, np.uint8))
    (photos / "broken.jpg").write_text("not a picture")

    run = CliRunner().invoke(app, ["probe", str(photos), "-o", str(tmp_path / "out"), "--factor", "Iris"])
    assert run.exit_code == 3
    assert "12 synthetic pictures of 3 portraits" in run.stdout
    assert "Skipped 5 photos" in run.stdout
    skipped = pd.read_csv(tmp_path / "out/skipped.csv")
    assert dict(zip(skipped["source"].map(lambda path: Path(path).stem), skipped["reason"], strict=True)) == {
        "broken": "unreadable",
        "shut": "eyes closed",
        "sunglasses": "eyes hidden",
        "tiny": "eyes under 36 px apart",
        "wall": "no face found",
    }


def test_a_turned_head_is_skipped(photos, tmp_path, monkeypatch):
    turned = built_in_sources()[0].outlines
    turned[0] = turned[0, 3] + (turned[0] - turned[0, 3]) * (0.6, 1)
    monkeypatch.setattr(Default, "outlines", lambda *_: turned[None])
    with pytest.raises(InputError, match=r"no photo is suitable.*head turned aside: 3"):
        quick(photos, tmp_path / "out")
    assert not contents(tmp_path / "out")


def test_a_tilted_head_is_kept(tmp_path):
    tilted = cv2.warpAffine(
        cv2.imread(str(BUILT_IN / FACES[0])), cv2.getRotationMatrix2D((192, 192), 25, 1), (384, 384)
    )
    cv2.imwrite(str(tmp_path / "tilted.png"), tilted)
    plain = quick(tmp_path / "tilted.png", tmp_path / "out").labels.iloc[0]
    assert plain["left_pupil_y"] - plain["right_pupil_y"] == pytest.approx(98 * np.sin(np.radians(25)), abs=3)


def test_a_large_photo_is_cut_to_the_head_with_its_labels(tmp_path):
    source = built_in_sources()[20]
    large = cv2.resize(cv2.imread(source.path), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(str(tmp_path / "large.jpg"), cv2.copyMakeBorder(large, 700, 300, 900, 200, cv2.BORDER_REPLICATE))
    plain = quick(tmp_path / "large.jpg", tmp_path / "out").labels.iloc[0]
    grey = cv2.imread(str(tmp_path / "out" / plain["image"]), cv2.IMREAD_GRAYSCALE)
    assert max(grey.shape) < 570
    assert plain["eye_distance"] == pytest.approx(128, abs=0.5)
    around = cv2.getRectSubPix(grey, (9, 9), (plain["left_pupil_x"], plain["left_pupil_y"]))
    assert np.median(around) < 0.4 * np.median(grey)


def test_a_table_gives_each_face_of_a_group_photo_its_own_attributes(photos, tmp_path):
    cv2.imwrite(str(tmp_path / "two.png"), np.hstack([cv2.imread(str(photos / name)) for name in FACES[::2]]))
    (tmp_path / "people.csv").write_text(
        "image,subject,face_x,face_y,skin,gaze\ntwo.png,007,576,168,light,left\ntwo.png,008,192,168,dark,left\n"
        f"photos/{FACES[0]},008,,,dark,\n"
    )
    plain = quick(tmp_path / "people.csv", tmp_path / "out").labels.query("factor == 'plain'")
    assert plain[["subject", "skin", "gaze"]].to_numpy().tolist() == [
        ["007", "light", "center"],
        ["008", "dark", "center"],
        ["008", "dark", "center"],
    ]
    assert plain["source"].is_unique
    noses = [
        cv2.imread(str(tmp_path / "out" / row.image))[round(row.face_y) + 30, round(row.face_x)].mean()
        for row in plain.itertuples()
    ]
    assert noses[0] > noses[1] + 10


def test_a_photo_given_twice_is_one_source(photos, tmp_path):
    assert len(quick([photos, photos / ".." / "photos" / FACES[0]], tmp_path / "out").labels) == 3 * 4


def test_a_second_run_replaces_the_first_and_does_not_probe_it(photos):
    fairgaze.probe(photos, output=photos / "out", factors="iris")
    (photos / "out/notes.txt").write_text("mine")
    made = quick(photos, photos / "out")
    assert len(made.labels) == 3 * 4
    assert {path.as_posix() for path in contents(photos / "out")} == {*made.labels["image"], "labels.csv", "notes.txt"}


@pytest.mark.parametrize("own", ["labels.csv", "skipped.csv", "images/me.jpg"])
def test_the_users_own_files_are_never_replaced(photos, tmp_path, own):
    (tmp_path / "out" / own).parent.mkdir(parents=True)
    (tmp_path / "out" / own).write_text("image,gender\nimages/me.jpg,female\n")
    before = contents(tmp_path / "out")
    quick(photos, tmp_path / "out")
    assert set(before.values()) < set(contents(tmp_path / "out").values())


@pytest.mark.parametrize("part", ["labels.csv", "images"])
def test_a_probe_set_is_not_replaced_by_probes_of_itself(photos, tmp_path, part):
    quick(photos, tmp_path / "out")
    with pytest.raises(InputError, match="this is an input"):
        quick(tmp_path / "out" / part, tmp_path / "out")


def test_an_interrupted_run_leaves_the_earlier_set_whole(photos, tmp_path, monkeypatch):
    quick(photos, tmp_path / "out")
    before = contents(tmp_path / "out")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(probing, "write_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        quick(photos, tmp_path / "out", seed=1)
    assert contents(tmp_path / "out") == before


def test_wrong_calls_name_their_cause(photos, tmp_path, monkeypatch):
    assert choose_factors(["Make-up", "far-gaze", "makeup"]) == ["makeup", "far_gaze"]
    with pytest.raises(InputError, match="unknown factor 'hats'; choose from gaze, lids"):
        fairgaze.probe(photos, output=tmp_path / "out", factors=["hats"])
    with pytest.raises(InputError, match="no such file"):
        quick(tmp_path / "missing", tmp_path / "out")
    with pytest.raises(InputError, match="cannot be written"):
        quick(photos, photos / FACES[0])
    monkeypatch.setattr(probing, "MAX_PHOTOS", 2)
    with pytest.raises(InputError, match="1 to 2 photos, not 3"):
        quick(photos, tmp_path / "out")


def test_a_file_name_need_not_be_utf_8(photos, tmp_path):
    (photos / FACES[0]).rename(photos / "caf\udce9.jpg")
    (photos / "empty\udce9.jpg").touch()
    made = quick(photos, tmp_path / "out")
    assert made.labels["subject"].nunique() == 3 and made.skipped["reason"].tolist() == ["unreadable"]
