import json

import numpy as np
import pytest

from fairgaze import InputError
from fairgaze.core.schema import EYE_CENTERS, PUPILS
from fairgaze.io.face_tables import read_labels


def export(path, names, *annotations, file_name="a.jpg", picture=None, **extra):
    document = {
        "images": [{"id": 1, "file_name": file_name, "width": 99, "height": 99, "license": 0}],
        "categories": [{"id": 0, "name": "box"}, {"id": 1, "name": "face", "keypoints": names}],
        "annotations": [{"id": n, "image_id": 1, "category_id": 1} | each for n, each in enumerate(annotations)],
    }
    for each in filter(None, (path, picture)):
        each.parent.mkdir(parents=True, exist_ok=True)
        each.touch()
    path.write_text(json.dumps(document | extra))
    return path


def test_cvat(tmp_path):
    picture = tmp_path / "images/default/a.jpg"
    attributes = {"Gender": "female", "gaze": "top left", "occluded": False, "track_id": 3, "keyframe": True}
    export(
        tmp_path / "annotations/person_keypoints_default.json",
        ["Left Pupil", "nose", "right-pupil"],
        {"keypoints": [10.5, 20, 2, 5, 5, 2, 30, 22, 2], "attributes": attributes, "bbox": [1, 2, 3, 4]},
        {"keypoints": [50, 20, 0, 5, 5, 2, 70, 22, 1], "attributes": {"gender": "male", "eyes": "closed"}},
        picture=picture,
        licenses=[{"name": "", "id": 0, "url": ""}],
    )
    table = read_labels(tmp_path)
    assert set(table.paths) == {str(picture.resolve())}
    np.testing.assert_array_equal(table.rows[list(PUPILS)], [[10, 19.5, 29.5, 21.5], [np.nan] * 4])
    assert table.rows[["face_x", "gender", "gaze", "subject"]].fillna("?").to_numpy().tolist() == [
        [19.75, "female", "top_left", "3"],
        [59.5, "male", "?", "?"],
    ]


@pytest.mark.parametrize("file_name", ["images/a.jpg", "images\\a.jpg", "../../label-studio/data/media/upload/1/a.jpg"])
def test_label_studio_measures_from_the_corner(tmp_path, file_name):
    export(
        tmp_path / "result.json",
        ["left_pupil", "right_pupil"],
        {"category_id": 0, "bbox": [0, 0, 50, 50]},
        {"keypoints": [11, 21, 2, 31, 23, 2]},
        file_name=file_name,
        picture=tmp_path / "images/a.jpg",
        info={"contributor": "Label Studio"},
    )
    (tmp_path / "attributes.csv").write_text("image,gender\na.jpg,female\n")
    table = read_labels(tmp_path)
    assert table.rows[[*PUPILS, "gender"]].to_numpy().tolist() == [[10.5, 20.5, 30.5, 22.5, "female"]]
    assert table.paths[0] == str(tmp_path.resolve() / "images/a.jpg")


def test_cocos_own_left_eye_is_the_persons(tmp_path):
    path = export(
        tmp_path / "people.json",
        ["left_eye", "right_eye", "left_shoulder"],
        {"keypoints": [30, 22, 2, 10, 20, 1, 40, 60, 2]},
        {"keypoints": [0, 0, 0, 0, 0, 0, 80, 60, 2]},
        {"keypoints": [30, 22, 2, 10, 20, 2, 0, 0, 0], "iscrowd": 1},
    )
    assert read_labels(path).rows[list(EYE_CENTERS)].to_numpy().tolist() == [[10, 20, 30, 22]]


@pytest.mark.parametrize(
    "back",
    [
        [50, 20, 1, 60, 20, 1, 40, 60, 2],
        [50, 20, 2, 60, 20, 2, 40, 60, 2],
        [50, 20, 0, 60, 20, 0, 40, 60, 2],
        [50, 20, 1, 60, 20, 1, 0, 0, 0],
    ],
    ids=["occluded", "left as visible", "outside", "no shoulder"],
)
def test_people_who_face_away_are_left_out_and_counted(tmp_path, back):
    front = [30, 22, 2, 10, 20, 2, 40, 60, 2]
    people = [{"keypoints": points} for points in (back, front, front, front)]
    table = read_labels(export(tmp_path / "a.json", ["left_eye", "right_eye", "left_shoulder"], *people))
    assert table.rows[list(EYE_CENTERS)].to_numpy().tolist() == [[10, 20, 30, 22]] * 3
    assert table.lines.tolist() == [2, 3, 4] and table.notes[0].startswith("1 of the 4 annotated people face away")


@pytest.mark.parametrize(
    ("names", "annotations", "message"),
    [
        (["1", "2"], [{"keypoints": [1, 2, 2] * 2}], "no annotation has keypoints named left_pupil.*are: 1, 2"),
        (["left_pupil"], [{"keypoints": [1, 2]}], "annotation 1: 2 keypoint values"),
        (["left_pupil"], [{"keypoints": [1, None, 2]}], "annotation 1: its keypoints are not all numbers"),
        (["left_pupil"], [{"keypoints": [9, 9, 2], "image_id": 5}], "annotation 1: its image_id"),
        (
            ["left_pupil", "right_pupil"],
            [{"keypoints": [x, 9, 2, 40 - x, 9, 2]} for x in (10, 10, 30)],
            "annotation 3: left and right seem to be swapped",
        ),
    ],
)
def test_a_fault_names_its_annotation(tmp_path, names, annotations, message):
    with pytest.raises(InputError, match=message):
        read_labels(export(tmp_path / "a.json", names, *annotations))
