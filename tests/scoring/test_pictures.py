import numpy as np
import pandas as pd
import pytest

from fairgaze.scoring.matching import UnmatchableError
from fairgaze.scoring.pictures import number_pictures, with_frames


def numbered(labels, predictions):
    return number_pictures(pd.Series(labels.split(), dtype="str"), pd.Series(predictions.split(), dtype="str"))


@pytest.mark.parametrize(
    ("labels", "predictions", "expected"),
    [
        ("/d/a/1.jpg /d/a/2.jpg", "/d/a/2.jpg /d/b/1.jpg", [1, -1]),
        ("/d/a/1.jpg /d/b/1.jpg", "/e/f/b/1.jpg /e/f/a/1.jpg", [1, 0]),
        ("/d/test/1.jpg", "/e/train/1.jpg /e/test/1.jpg", [-1, 0]),
        ("/d/1.jpg /d/x/1.jpg", "/e/x/1.jpg /e/1.jpg", [1, 0]),
        ("/d/men/1.jpg /d/women/2.jpg", "/e/2.jpg /e/1.jpg", [1, 0]),
        ("/d/a/1.jpg /d/b/2.jpg", "/e/a/1.jpg /e/a/2.jpg", [0, 1]),
        ("/d/images/A1.JPG", "/e/a1.png /e/a2.png", [0, -1]),
        ("/d/1.jpg", "/e/2.jpg", [-1]),
    ],
)
def test_paths_from_another_folder_find_their_pictures(labels, predictions, expected):
    assert numbered(labels, predictions).predictions.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        ("/d/a/1.jpg /d/a/2.jpg", "/e/a/1.jpg /e/b/1.jpg /e/b/2.jpg"),
        ("/d/a/1.jpg /d/b/1.jpg", "/e/1.jpg"),
        ("/d/1.jpg", "/e/a/1.jpg /e/b/1.jpg"),
        ("/d/a/1.jpg", "/e/a/1.jpg /f/a/1.jpg"),
    ],
)
def test_names_that_fit_several_pictures_are_refused(labels, predictions):
    with pytest.raises(UnmatchableError):
        numbered(labels, predictions)


def test_each_frame_is_a_picture_and_a_still_is_frame_zero():
    pictures = numbered("/v.mp4 /v.mp4 /s.jpg", "/v.mp4 /v.mp4 /v.mp4 /s.jpg /other.mp4")
    labels, predictions = with_frames(pictures, np.array([5, 9, np.nan]), np.array([9, 7, 5, 0, 9.0]))
    assert (labels.tolist(), predictions.tolist()) == ([0, 1, 2], [1, -1, 0, 2, -1])


@pytest.mark.parametrize(("ours", "theirs", "side"), [(np.nan, 3, "labels"), (3, np.nan, "predictions")])
def test_a_video_needs_frames_on_both_sides(ours, theirs, side):
    with pytest.raises(UnmatchableError, match=f"its {side} need a `frame`"):
        with_frames(numbered("/v.mp4", "/v.mp4"), np.array([ours], float), np.array([theirs], float))


@pytest.mark.parametrize("folder", ["/d", "/elsewhere"])
@pytest.mark.parametrize("odd", ["b/Zoe\u0308.jpg", "B/ZOË.JPG", "b/Zoë.png", "b/Zoë", "b/Zoë.jpg.json"])
def test_each_name_is_paired_however_it_is_spelled(odd, folder):
    found = numbered("/d/a/1.jpg /d/b/Zoë.jpg /d/b/1.jpg", f"{folder}/{odd} {folder}/b/1.jpg {folder}/a/1.jpg")
    assert found.predictions.tolist() == [1, 2, 0]


def test_a_part_that_was_measured_on_another_machine_is_paired_too():
    assert numbered("/d/a/1.jpg /d/b/2.jpg", "/d/a/1.jpg /mnt/2.jpg").predictions.tolist() == [0, 1]


def test_a_picture_that_has_its_own_row_takes_no_namesake():
    assert numbered("/d/1.jpg /d/2.jpg", "/d/1.png /d/1.jpg").predictions.tolist() == [-1, 0]
