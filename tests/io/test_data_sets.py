"""Small folders laid out as each set's makers describe it, with made-up numbers."""

import numpy as np
import pytest

from fairgaze import InputError
from fairgaze.core.schema import EYE_CENTERS, PUPILS
from fairgaze.io.face_tables import read_labels

LANDMARK_NAMES = "lefteye_x lefteye_y righteye_x righteye_y nose_x nose_y"
CELEBA = {
    "Anno/list_landmarks_align_celeba.txt": f"2\n{LANDMARK_NAMES}\n"
    "000001.jpg 60  100  100  102   80  140\n000002.jpg 61  101  101  103   81  141\n",
    "Anno/list_landmarks_celeba.txt": f"2\n{LANDMARK_NAMES}\n"
    "000001.jpg 260 300 400 302 330 400\n000002.jpg 261 301 401 303 331 401\n",
    "Anno/list_attr_celeba.txt": "2\r\n5_o_Clock_Shadow Eyeglasses Male \r\n"
    "000002.jpg  1 -1  1\r\n000001.jpg -1  1 -1\r\n",
    "Anno/identity_CelebA.txt": "000001.jpg 2880\n000002.jpg 17\n",
    "Eval/list_eval_partition.txt": "000001.jpg 0\n000002.jpg 2\n",
    **{f"Img/{form}/00000{n}.jpg": "" for form in ("img_align_celeba", "img_celeba.7z/img_celeba") for n in (1, 2)},
    "Img/img_align_celeba_png/000002.png": "",
}


@pytest.fixture
def unpack(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path.resolve()

    return write


def test_celeba_is_aligned_unless_another_form_is_pointed_at(unpack):
    root = unpack(CELEBA)
    table = read_labels(root)
    columns = ["image", *EYE_CENTERS, "subject", "gender", "glasses", "5_o_clock_shadow", "partition"]
    assert table.rows[columns].to_numpy().tolist() == [
        ["Img/img_align_celeba/000001.jpg", 60, 100, 100, 102, "2880", "female", "yes", "no", "train"],
        ["Img/img_align_celeba/000002.jpg", 61, 101, 101, 103, "17", "male", "no", "yes", "test"],
    ]
    assert "left_pupil_x" not in table.rows
    assert table.notes == ("These labels are eye centres, not pupils.",)

    for pointer in ("Img/img_celeba.7z/img_celeba", "Anno/list_landmarks_celeba.txt"):
        wild = read_labels(root / pointer)
        assert wild.rows["left_eye_x"].tolist() == [260, 261]
        assert wild.paths[0] == f"{root}/Img/img_celeba.7z/img_celeba/000001.jpg"

    lossless = read_labels(root / "Img/img_align_celeba_png")
    assert lossless.rows[["image", "gender"]].to_numpy().tolist() == [["Img/img_align_celeba_png/000002.png", "male"]]
    assert "1 of the 2 labelled faces" in lossless.notes[-1]


def test_kaggles_celeba_has_csv_files_and_no_identities(unpack):
    table = read_labels(
        unpack(
            {
                "list_landmarks_align_celeba.csv": f"image_id,{LANDMARK_NAMES.replace(' ', ',')}\n"
                "000001.jpg,60,100,100,102,80,140\n",
                "list_attr_celeba.csv": "image_id,Eyeglasses,Male\n000001.jpg,-1,1\n",
                "list_eval_partition.csv": "image_id,partition\n000001.jpg,1\n",
                "img_align_celeba/img_align_celeba/000001.jpg": "",
            }
        )
    )
    assert table.rows[["image", "right_eye_y", "gender", "partition"]].to_numpy().tolist() == [
        ["img_align_celeba/img_align_celeba/000001.jpg", 102, "male", "validation"]
    ]
    assert "photos count as independent" in table.notes[1]


def test_images_of_groups(unpack):
    root = unpack(
        {
            "Fam2a/PersonData.txt": "1_a_2_3@N07.jpg\r\n10\t20\t30\t21\t28\t1\r\n50\t20\t70\t19\t75\t2\r\nno.jpg\r\n",
            "Wed3a/PersonData.txt": "4_b_5_6@N00.jpg\n11\t22\t33\t23\t1\t2\n",
            "Fam2a/1_a_2_3@N07.jpg": "",
            "Wed3a/4_b_5_6@N00.jpg": "",
        }
    )
    assert read_labels(root).rows[["image", *EYE_CENTERS, "gender", "age", "collection"]].to_numpy().tolist() == [
        ["Fam2a/1_a_2_3@N07.jpg", 10, 20, 30, 21, "female", "20-36", "Fam2a"],
        ["Fam2a/1_a_2_3@N07.jpg", 50, 20, 70, 19, "male", "66+", "Fam2a"],
        ["Wed3a/4_b_5_6@N00.jpg", 11, 22, 33, 23, "male", "0-2", "Wed3a"],
    ]
    for one in (root / "Wed3a", root / "Wed3a/PersonData.txt"):
        assert read_labels(one).paths.tolist() == [f"{root}/Wed3a/4_b_5_6@N00.jpg"]


def test_bioids_left_eye_is_the_viewers_right_and_attributes_can_be_added(unpack):
    root = unpack({f"BioID_000{n}.eye": f"#LX\tLY\tRX\tRY\n23{n}\t111\t161\t110\n" for n in (0, 1)})
    table = read_labels(root)
    assert table.rows.loc[1, ["image", *PUPILS]].tolist() == ["BioID_0001.pgm", 161, 110, 231, 111]
    assert table.notes

    unpack({"attributes.csv": "image;Subject;gender\nBioID_0001.pgm;p1;male\n"})
    table = read_labels(root)
    assert table.rows[["subject", "gender"]].fillna("?").to_numpy().tolist() == [["?", "?"], ["p1", "male"]]
    assert not table.notes


def muct_file(transform):
    points = np.full((76, 2), 300.0)
    points[[27, 29, 31, 32, 34, 36]] = [(200, 340), (230, 342), (214, 338), (330, 336), (300, 338), (316, 333)]
    turned = transform(points)
    turned[32] = 0
    lines = ["name,tag," + ",".join(f"x{n:02},y{n:02}" for n in range(76))]
    for name, values in (("i007qa-fn", transform(points)), ("i007qb-mg", turned), ("ir007qa-fn", points[::-1])):
        lines.append(f"{name},0000," + ",".join(map(str, values.ravel())))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("name", "transform"),
    [("muct76-opencv.csv", np.copy), ("muct76.csv", lambda points: (points - (240, 320)) * (1, -1))],
)
def test_muct_in_both_of_its_coordinate_systems(unpack, name, transform):
    root = unpack({f"muct-landmarks/{name}": muct_file(transform), "jpg/i007qa-fn.jpg": "", "jpg/i007qb-mg.jpg": ""})
    for source in (root, root / "muct-landmarks" / name):
        rows = read_labels(source).rows
        assert rows[["image", "subject", "camera", "gender", "glasses"]].to_numpy().tolist() == [
            ["jpg/i007qa-fn.jpg", "007", "a", "female", "no"],
            ["jpg/i007qb-mg.jpg", "007", "b", "male", "yes"],
        ]
        np.testing.assert_array_equal(rows[list(PUPILS)], [[214, 338, 316, 333]] * 2)
        np.testing.assert_array_equal(rows[list(EYE_CENTERS)], [[215, 341, 315, 337], [215, 341, np.nan, np.nan]])


def test_a_muct_name_that_ends_in_a_digit_has_no_glasses_label(unpack):
    rows = read_labels(unpack({"muct76-opencv.csv": muct_file(np.copy).replace("-mg", "-m2")})).rows
    assert rows["glasses"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/PersonData.txt": "a.jpg\n1 2 3\n"}, "PersonData.txt, line 2: expected 6 numbers"),
        ({"PersonData.txt": ""}, "no rows"),
        ({"BioID_0000.eye": "#LX LY RX RY\n"}, "BioID_0000.eye, line 2: expected 4 numbers"),
        ({"muct76.csv": "name,tag\ni000qa-fn,0000,1,2\n"}, "muct76.csv, line 2: expected 152 numbers"),
        ({"muct76.csv": "name,tag\n"}, "no rows"),
        (
            CELEBA | {"Anno/list_attr_celeba.txt": "2\nBald Male\n000001.jpg 1 1\n000002.jpg 1"},
            "000002.jpg is cut short",
        ),
        (CELEBA | {"Anno/identity_CelebA.txt": ""}, "identity_CelebA.txt: not a CelebA list"),
    ],
)
def test_a_damaged_file_is_named(unpack, files, message):
    with pytest.raises(InputError, match=message):
        read_labels(unpack(files))
