import pandas as pd
import pytest

from fairgaze import InputError
from fairgaze.io.face_tables import read_labels

IMAGES = ["x/1.jpg", "x/2.jpg", "y/3.jpg", "z/4.jpg"]
GROUPS = ["a", "b", "c"]


def joined(roster, column=None, **columns):
    return read_labels(pd.DataFrame({"image": IMAGES} | columns), people=roster, column=column)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("subject", "Student ID"),
        ("participant", "ID"),
        ("student_id", "Matrikel"),
        ("Kennung", "Nr"),
        ("Kennung", "kennung"),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_ids_are_joined_however_the_headers_are_spelled(ours, theirs, suffix, tmp_path):
    roster = pd.DataFrame({"Row": [1, 2, 3], theirs: ["S1", "s2 ", "S3"], "Skin Tone": GROUPS})[::-1]
    (roster.to_csv if suffix == ".csv" else roster.to_excel)(path := tmp_path / f"roster{suffix}", index=False)
    table = joined(path, **{ours: ["S1", "S1", "S2", "S3"]})
    assert table.rows["skin tone"].tolist() == ["a", "a", "b", "c"]
    assert table.rows["subject"].nunique() == 3
    assert (table.notes, table.sources) == ((), (path,))


def test_a_spreadsheet_may_have_dropped_the_leading_zeros():
    roster = pd.DataFrame({"No": [1, 7, 12], "student": [12.0, 1.0, 7.0], "g": GROUPS})
    assert joined(roster, subject=["001", "001", "007", "012"]).rows["g"].tolist() == ["b", "b", "c", "a"]


def test_numbers_that_merely_overlap_are_not_taken_for_ids():
    roster = pd.DataFrame({"Matrikel": [1, 2, 3], "g": GROUPS})
    with pytest.raises(InputError, match="--column subject=THEIRS"):
        joined(roster, exam=[1, 2, 3, 4], Kennung=[3, 3, 2, 1])
    table = joined(roster, "subject=Kennung", exam=[1, 2, 3, 4], Kennung=[3, 3, 2, 1])
    assert table.rows["g"].tolist() == ["c", "c", "b", "a"]


def test_missing_and_doubled_ids_are_reported_and_no_row_is_lost_or_repeated():
    roster = pd.DataFrame({"id": ["ann", "ann", "bob", "bob", "eve"], "g": ["a", "a", "a", "b", "c"]})
    table = joined(roster, subject=["ann", "bob", "cat", "eve"])
    assert table.rows["g"].fillna("").tolist() == ["a", "", "", "c"]
    missing, repeated, conflicting = table.notes
    assert "1 of 4 ids (cat)" in missing
    assert "counted once: ann." in repeated
    assert "different values: bob." in conflicting


def test_without_ids_the_pictures_or_their_folders_join():
    by_name = joined(pd.DataFrame({"File": ["1.JPG", "2", "3.png", "4.jpg"], "g": [*"abcd"], "person": [*"ppqq"]}))
    assert by_name.rows[["g", "subject"]].to_numpy().tolist() == [["a", "p"], ["b", "p"], ["c", "q"], ["d", "q"]]
    by_folder = joined(pd.DataFrame({"student": [*"xyz"], "g": GROUPS}))
    assert by_folder.rows[["g", "subject"]].to_numpy().tolist() == [["a", "x"], ["a", "x"], ["b", "y"], ["c", "z"]]
    assert "subject" not in joined(pd.DataFrame({"image": IMAGES, "g": [*"aabb"]})).rows


def test_a_roster_overrules_attributes_but_no_label():
    roster = pd.DataFrame({"subject": [*"pq"], "Eyes": ["brown", "blue"], "G": ["a", None]})
    table = joined(roster, subject=[*"ppqq"], eyes="open", g=["a", "b", "c", "c"])
    assert table.rows[["eyes", "roster eyes", "g"]].iloc[1:3].to_numpy().tolist() == [
        ["open", "brown", "a"],
        ["open", "blue", "c"],
    ]
    assert "differ on g in 1 rows" in table.notes[0]
