from collections import Counter

import pytest
from PIL import Image

from fairgaze import InputError
from fairgaze.io.files import DRAWINGS_MARK, count_further_pages, find_files, is_video
from tests import spots


def test_a_folder_as_people_have_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = ["B.JPG", "a b/deep/照片.heic", "a b/z.png", "no suffix", "picture.mp4"]
    for name in [*wanted, "._B.JPG", ".git/a.png", "__MACOSX/a.png", "@eaDir/a.png", "drawn/a.png"]:
        spots.save(tmp_path / name, spots.picture())
    for name in ("Thumbs.db", "notes.txt", "labels.csv", f"drawn/{DRAWINGS_MARK}"):
        (tmp_path / name).write_text("text")
    (tmp_path / "a b" / "up").symlink_to(tmp_path)
    assert find_files(["."], passed_over := Counter()) == wanted
    assert passed_over == {"hidden folder": 1, "--draw folder picture": 1, ".txt file": 1, ".csv file": 1}
    assert find_files(["notes.txt", "./B.JPG", "B.JPG", "drawn/"]) == ["notes.txt", "B.JPG", "drawn/a.png"]
    assert find_files(["B.JPG", tmp_path / "B.JPG"]) == ["B.JPG"]
    assert not is_video("picture.mp4") and not is_video("notes.txt")


def test_a_video_is_known_without_its_suffix(tmp_path):
    spots.film(tmp_path / "a.mp4", [spots.picture()])
    path = str((tmp_path / "a.mp4").rename(tmp_path / "upload.bin"))
    assert find_files([tmp_path]) == [path] and is_video(path)


def test_further_pages_are_counted(tmp_path):
    first, *others = (Image.new("L", (8, 8), grey) for grey in (0, 99, 200))
    for suffix in ("tif", "gif", "png", "webp"):
        first.save(tmp_path / f"three.{suffix}", save_all=True, append_images=others)
        first.save(tmp_path / f"one.{suffix}")
    (tmp_path / "broken.gif").write_text("GIF89a")
    assert count_further_pages(find_files([tmp_path])) == 8


def test_nothing_to_find_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no pictures or videos"):
        find_files([tmp_path])
    with pytest.raises(InputError, match="typo: there is no such"):
        find_files([tmp_path / "typo"])
