"""Each detector's output for one planted face: it is turned 20° right and 10° up, and leans 5° anticlockwise."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairgaze
from fairgaze import InputError
from fairgaze.core.schema import EYE_CENTERS, PUPILS
from fairgaze.io.face_tables import read_predictions

HEAD = {"head_yaw": 20, "head_pitch": 10, "head_roll": 5}
EYES = dict(zip(EYE_CENTERS, (100, 80, 160, 75), strict=True)) | {"eye_width": 24, "eye_aspect": 1 / 3}
IRISES = dict(zip(PUPILS, (103, 79, 163, 74), strict=True))
GAZE = {"x": 0.3, "y": 0, "z": -1}
CENTERS, PUPIL_POINTS = (100 + 80j, 160 + 75j), (103 + 79j, 163 + 74j)
OUTLINE = (-12, -4 - 4j, 4 - 4j, 12, 4 + 4j, -4 + 4j)


def numbered(prefix, points, first=0):
    return {
        f"{prefix}{axis}_{at}": getattr(point, part)
        for axis, part in (("x", "real"), ("y", "imag"))
        for at, point in enumerate(points, first)
    }


LANDMARKS = numbered("", [0j] * 36 + [center + step for center in CENTERS for step in OUTLINE] + [0j] * 20)


def assert_row(row, expected):
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=0.01)


def openface(path, *changes, still=False):
    irises = [pupil + 5 * np.exp(1j * np.pi / 4 * at) * (at < 8) for pupil in PUPIL_POINTS for at in range(28)]
    row = {"face": 0} if still else {"frame": 1, "face_id": 0, "timestamp": 0, "success": 1}
    row |= {"confidence": 0.98, **{f"gaze_{eye}_{k}": v for eye in "01" for k, v in GAZE.items()}}
    row |= numbered("eye_lmk_", irises) | {"pose_Tx": 0, "pose_Ty": 0, "pose_Tz": 500}
    row |= dict(zip(("pose_Ry", "pose_Rx", "pose_Rz"), -np.radians([20, 10, 5]), strict=True))
    row |= LANDMARKS | {"AU45_r": 0.5, "AU45_c": 0}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(pd.DataFrame([row | each for each in changes or [{}]]).to_csv(index=False).replace(",", ", "))
    return path


def test_openface(tmp_path):
    off_axis = {"frame": 2, "pose_Tx": -150, "pose_Ty": 100}  # it looks across to the camera, and over it
    path = openface(tmp_path / "clip.csv", {}, off_axis, {"frame": 3, "AU45_c": 1}, {"frame": 4, "success": 0})
    path.write_text(path.read_text() + ",,,,\n\n")
    table = read_predictions(path, ["/videos/other.mp4", "/videos/clip.mp4"])
    assert_row(table.rows.iloc[0], HEAD | EYES | IRISES | {"gaze_yaw": 16.7, "gaze_pitch": 0})
    assert_row(table.rows.iloc[1], {"gaze_yaw": 0, "gaze_pitch": -11.31})
    assert table.rows[["frame", "status", "eyes"]].astype(object).fillna("").to_numpy().tolist() == [
        [0, "ok", "open"],
        [1, "ok", "open"],
        [2, "ok", "closed"],
        [3, "no_face", ""],
    ]
    assert table.rows["face_x"].isna().tolist() == [False] * 3 + [True] and set(table.paths) == {"/videos/clip.mp4"}


def test_a_folder_of_results_is_audited_by_the_pictures_names(tmp_path):
    for name in ("ann/1", "bob/1", "bob/v1.2", "eve/1"):
        openface(tmp_path / "processed" / f"{name}.csv", still=True)
    images = ["photos/ann/1.jpg", "photos/bob/1.jpg", "photos/ann/v1.2.jpg", "photos/bob/v1.2.PNG"]
    labels = pd.DataFrame({"image": images, "group": list("abab"), "subject": range(4)} | IRISES)
    result = fairgaze.audit(labels, by="group", predictions=tmp_path / "processed")
    assert result.groups.query("stage == 'pupil'").set_index("group")["correct"].to_dict() == {"a": 1, "b": 2}
    with pytest.raises(InputError, match="may belong with ann/1 or with bob/1"):
        read_predictions(tmp_path / "processed", ["/photos/1.jpg"])
    with pytest.raises(InputError, match=r"1 may belong with /a/1\.jpg or with /b/1\.jpg"):
        read_predictions(tmp_path / "processed/ann", ["/a/1.jpg", "/b/1.jpg"])


@pytest.mark.parametrize(
    "version",
    [
        {"Yaw": -20, "Pitch": 10, "Roll": -5},
        {"Yaw": np.radians(-5), "Pitch": np.radians(-10), "Roll": np.radians(-20), "FrameWidth": 640},
        {"Yaw": np.radians(-20), "Pitch": np.radians(10), "Roll": np.radians(5), "FrameWidth": 640, "gaze_yaw": 0.1},
    ],
    ids=["0.6", "0.7", "2.0"],
)
def test_py_feat(tmp_path, version):
    face = {"FaceRectX": 60, "FaceRectY": 20, "FaceRectWidth": 140, "FaceRectHeight": 170, "AU43": 0.9}
    face |= LANDMARKS | version
    rows = [face | {"input": "a.jpg", "frame": 3}, face | {"input": "b.MP4", "frame": 7}, {"input": "c.jpg"}]
    pd.DataFrame(rows).to_csv(tmp_path / "fex.csv")
    rows = read_predictions(tmp_path / "fex.csv").rows
    assert_row(rows.iloc[0], HEAD | EYES | {"box_width": 140} | ({"gaze_yaw": 5.73} if "gaze_yaw" in version else {}))
    assert rows[["image", "frame", "status", "eyes"]].astype(object).fillna(-1).to_numpy().tolist() == [
        ["a.jpg", -1, "ok", "closed"],
        ["b.MP4", 7, "ok", "closed"],
        ["c.jpg", -1, "no_face", -1],
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_py_feats_landmarks_settle_the_sign_of_its_pitch(tmp_path, sign):
    up = np.linspace(-0.3, 0.3, 30)
    face = LANDMARKS | {"FaceRectX": 60, "FaceRectY": 9, "FaceRectWidth": 99, "x_0": 70, "x_16": 190, "gaze_yaw": 0}
    cells = face | {"input": "a.mp4", "frame": range(30), "y_30": 30 - 60 * up, "Pitch": sign * up}
    pd.DataFrame(cells).to_csv(tmp_path / "fex.csv")
    assert read_predictions(tmp_path / "fex.csv").rows["head_pitch"].tolist() == pytest.approx(np.degrees(up))


def eye_points(names):
    """`names` are the middle, the pupil, the corners and the lids."""
    for side, center, pupil in zip(("left", "right"), CENTERS, PUPIL_POINTS, strict=True):
        points = (pupil, pupil, center - 12, center + 12, center - 4j, center + 4j)
        for name, point in zip(names, points, strict=True):
            yield name.format(side=side, Side=side.title(), SIDE=side.upper()), point


def rekognition(**extra):
    names = ["eye{Side}", "{side}Pupil", *(f"{{side}}Eye{part}" for part in ("Left", "Right", "Up", "Down"))]
    face = {
        "BoundingBox": {"Left": 0.1, "Top": 0.1, "Width": 0.5, "Height": 0.8},
        "Landmarks": [{"Type": k, "X": (p.real + 0.5) / 400, "Y": (p.imag + 0.5) / 200} for k, p in eye_points(names)],
        "Pose": {"Yaw": 20, "Pitch": 10, "Roll": -5},
        "Gender": {"Value": "Female"},
        "EyesOpen": {"Value": True, "Confidence": 90},
    }
    return {"FaceDetails": [face | extra]}


def vision():
    parts = ("", "_PUPIL", "_LEFT_CORNER", "_RIGHT_CORNER", "_TOP_BOUNDARY", "_BOTTOM_BOUNDARY")
    points = eye_points(["{SIDE}_EYE" + part for part in parts])
    face = {
        "fdBoundingPoly": {"vertices": [{}, {"x": 200}, {"x": 200, "y": 160}, {"y": 160}]},
        "landmarks": [{"type": name, "position": {"x": point.real, "y": point.imag}} for name, point in points],
    }
    return {"faceAnnotations": [face | {"panAngle": 20, "tiltAngle": 10, "rollAngle": -5}]}


def test_rekognition_is_scaled_by_the_upright_picture(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (200, 400)).save(picture := tmp_path / "a.jpg", exif=turned)

    def read(**extra):
        (tmp_path / "a.json").write_text(json.dumps(rekognition(**extra)), encoding="utf-16")
        return read_predictions(tmp_path / "a.json", [str(picture)]).rows.iloc[0]

    assert_row(read(), HEAD | EYES | IRISES | {"box_x": 39.5, "box_height": 160, "closed_score": 0.1})
    assert read()["eyes"] == "open" and "gender" not in read()
    assert read(EyesOpen={"Value": False})["eyes"] == "closed" and read(Sunglasses={"Value": True})["eyes"] == "hidden"
    assert_row(read(EyeDirection={"Yaw": -30, "Pitch": 4}), {"gaze_yaw": -30, "gaze_pitch": 4})
    picture.unlink()
    with pytest.raises(InputError, match=r"fractions of the picture.*a\.jpg"):
        read()


NUMBERED_VISION = json.loads(json.dumps(vision()).replace('"LEFT_EYE_PUPIL"', "29").replace('"type"', '"type_"'))
FAILED = {"error": {"code": 3, "message": "Bad image data."}}
LAYOUTS = {
    "a folder": {"out/a.json": {"responses": [vision()]}, "out/b.jpg.json": {}, "out/c.json": FAILED},
    "by name": {"out.json": {"a.jpg": NUMBERED_VISION, "b.jpg": {"responses": [{}]}, "c.jpg": FAILED}},
    "a list": {"out.json": [{"image": "a.jpg"} | vision(), {"file": "b", "response": {}}, {"path": "c"} | FAILED]},
    "a batch": {
        "out.json": {
            "responses": [
                response | {"context": {"uri": f"gs://bucket/{name}.jpg"}}
                for name, response in zip("abc", (vision(), {}, FAILED), strict=True)
            ]
        }
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_vision(tmp_path, files):
    (tmp_path / "out").mkdir()
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    paths = [f"/photos/{name}.jpg" for name in "abc"]
    table = read_predictions(tmp_path / ("out.json" if "out.json" in files else "out"), paths)
    assert_row(table.rows.iloc[0], HEAD | EYES | IRISES | {"box_x": 0, "box_width": 200})
    assert table.paths.tolist() == paths and table.rows["status"].tolist() == ["ok", "no_face", "unreadable"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"responses": [vision(), vision()]}), "don't say which pictures"),
        (json.dumps(vision())[:-9], "damaged"),
        ('{"faceAnnotations": [3]}', "damaged"),
        ('{"VideoMetadata": {}, "Faces": []}', "video jobs"),
    ],
)
def test_a_fault_in_a_response_is_named(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_predictions(tmp_path / "a.json")


def test_a_fault_in_a_csv_is_named(tmp_path):
    with pytest.raises(InputError, match="line 3: AU45_c is 'x'"):
        read_predictions(openface(tmp_path / "a.csv", {}, {"AU45_c": "x"}))
    path = openface(tmp_path / "a.csv", {}, {})
    path.write_text(path.read_text()[:-99])
    with pytest.raises(InputError, match="cut short"):
        read_predictions(path)
