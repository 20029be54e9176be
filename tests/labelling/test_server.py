import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairgaze
from fairgaze.io.video import video_writer
from fairgaze.labelling.answers import Asking
from fairgaze.labelling.opening import open_sheet
from fairgaze.labelling.progress import closing_words
from fairgaze.labelling.server import make_app
from fairgaze.labelling.session import Session
from fairgaze.labelling.sheet import alone_with
from fairgaze.labelling.views import Views

HOME = "http://127.0.0.1:8123"


class Page:
    """Speaks to the server as the page does, without a socket."""

    def __init__(self, source="faces.csv", labeller="Ann", overlap=0, **asked):
        self.sheet = open_sheet(source, Path("labels.csv"), workers=1)
        self.session = Session(self.sheet, Asking(labeller, **asked), overlap)
        self.views = Views(self.sheet.read(), self.session.rows)
        self.views.read_videos()
        self.client = make_app(
            self.session, self.views, "secret", 8123, lambda: closing_words(self.sheet)
        ).test_client()

    def get(self, path, **headers):
        return self.client.get(path, base_url=HOME, headers=headers)

    def post(self, action, tab="one", headers=None, **body):
        return self.client.post(f"/secret/{action}", base_url=HOME, json={"tab": tab, **body}, headers=headers)

    def turn(self):
        return self.post("state").json["turns"][0]

    def answer(self, look, turn=None, tab="one", headers=None, **more):
        turn = turn or self.turn()
        place = {"number": turn["number"], "revision": turn["revision"], "view": "head"}
        return self.post("answer", tab, headers, **place, answer={"look": look, **more})


def saved():
    return pd.read_csv("labels.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def page(unlabelled):
    return Page()


def test_only_the_token_the_host_and_the_origin_of_the_page_get_in(page):
    assert page.get("/secret/face/0/head").status_code == page.get("/secret/", Host="localhost:8123").status_code == 200
    refused = [page.get(path) for path in ("/", "/face/0/head", "/secre/", "/é/state", "/wrong/face/0/head")]
    refused += [page.get("/secret/", Host=host) for host in ("other.test:8123", "127.0.0.1:1", "127.0.0.1")]
    refused += [page.answer("left", headers={"Origin": origin}) for origin in ("http://other.test", "null", HOME + "0")]
    assert {response.status_code for response in refused} == {403}
    assert not saved()["gaze"].any()
    assert page.answer("left", headers={"Origin": HOME}).status_code == 200


def test_no_file_is_served_but_the_faces_to_label(unlabelled):
    Page().answer("left")
    page = Page()
    paths = ("face/7/head", "face/-1/head", "face/0/../../../faces.csv", "faces.csv", unlabelled["image"][0])
    paths += ("../server.py", "%2e%2e/server.py", "example/..%2fserver.py", "static/label.js")
    assert {page.get(f"/secret/{path}").status_code for path in paths} == {404}


def test_nothing_that_is_sent_names_a_file_a_group_or_a_detectors_answer(unlabelled):
    for image in unlabelled["image"]:
        with Image.open(image) as photo:
            photo.copy().save(image, comment=image)
    fairgaze.sample("faces.csv", by="gender", budget=8, workers=1).to_csv("sample.csv", index=False)
    page = Page("sample.csv")
    replies = [page.post("state"), page.answer("top"), page.post("undo")]
    replies += [page.get(f"/secret/face/{number}/{kind}") for number in range(8) for kind in ("head", "whole")]
    sent = b"".join(reply.data + str(reply.headers).encode() for reply in replies)
    assert not [word for word in (b"male", b"gender", b"photos/", b".jpg", b"unsure", b"center") if word in sent]
    assert set(replies[0].json) == {"turns", "done", "total", "can_undo", "labeller"}
    assert "default-src 'none'" in replies[0].headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "answer", [{"look": "=1+1"}, {"look": "left", "gender": "x"}, {"look": "left", "pupils": [[2, 0.5], None]}]
)
def test_an_answer_that_the_page_cannot_give_is_refused(page, answer):
    assert page.answer(**answer).status_code == 400
    assert not saved()["labeller"].any()


def test_two_tabs_cannot_overwrite_or_undo_each_other(page):
    turn = page.turn()
    page.answer("left", turn)
    assert "answered elsewhere" in page.answer("right", turn, tab="two").json["notice"]
    page.post("undo", tab="two")
    assert "".join(saved()["gaze"]) == "left"
    assert page.post("undo").json["turns"][0]["number"] == turn["number"]
    assert not saved()[["eyes", "gaze", "labeller"]].any(axis=None)


def test_a_second_command_cannot_write_the_same_file(tmp_path):
    with alone_with(tmp_path / "labels.csv"), pytest.raises(fairgaze.InputError, match="another `fairgaze label`"):
        alone_with(tmp_path / "labels.csv").__enter__()


def test_cells_that_the_user_had_stay_as_they_were(unlabelled):
    rows = unlabelled[["image"]].head(4).assign(subject=["007", "1.50", "NA", "x"], Eyes=["Shut", "OPEN", "OPEN", ""])
    rows = rows.assign(left_pupil_x=["", "0", "", ""], left_pupil_y=["", "0", "", ""])
    rows = rows.assign(**{"My Note": ["a;b", 'say "hi",\nplease', "Female", "female"], "Labeller": ""})
    rows.to_csv("faces.csv", index=False)
    before = Path("faces.csv").read_bytes()
    Page().answer("hidden")
    page = Page()
    while page.answer("hidden").json["turns"]:
        pass
    assert (
        saved().iloc[:, :6].to_numpy().tolist()
        == rows.iloc[:, :6].assign(Eyes=[*rows["Eyes"][:3], "hidden"]).to_numpy().tolist()
    )
    assert saved()["label_status"].tolist() == ["", "disputed", "disputed", ""]
    assert list(saved())[5] == "My Note" and Path("faces.csv").read_bytes() == before


def test_an_edit_of_the_file_during_the_run_is_kept(page):
    page.answer("left")
    saved().assign(note="mine").to_csv("labels.csv", index=False)
    page.answer("right")
    assert set(saved()["note"]) == {"mine"} and set(saved()["gaze"]) == {"", "left", "right"}


def test_an_answer_that_cannot_be_written_is_not_taken(page, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    turn = page.turn()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert page.answer("left").status_code == 507
    assert page.turn() == turn and not saved()["gaze"].any()
    page.answer("right")
    assert "".join(saved()["gaze"]) == "right"


def test_other_files_are_not_taken_for_begun_labels(page, unlabelled):
    unlabelled[["image"]].head(3).to_csv("few.csv", index=False)
    for source, output, message in (
        ("few.csv", "labels.csv", "of other faces"),
        ("faces.csv", "few.csv", "not from `fairgaze label`"),
        ("labels.csv", "labels.csv", "this is an input"),
        ("faces.csv", "labels.xlsx", "written as CSV"),
    ):
        with pytest.raises(fairgaze.InputError, match=message):
            open_sheet(source, Path(output))


def test_a_later_run_asks_only_what_is_missing(page):
    for look in ("left", "closed", "cant_tell", "not_a_face"):
        page.answer(look)
    page = Page(contact=True)
    assert [turn.questions for turn in page.session.coming(9)] == [["contact"]] + [["look", "contact"]] * 4
    page.answer(None, contact="cant_tell")
    assert len(Page(contact=True).session.rows) == 4


def test_a_second_labeller_repeats_some_faces_and_changes_no_answer(page):
    for look in ("left", "left", "closed", "top", "top"):
        page.answer(look)
    first = saved()
    page = Page(labeller="Bo", overlap=4)
    page.answer("left")
    page = Page(labeller="Bo", overlap=4)
    for look in ("right", "closed", "top"):
        page.answer(look)
    pd.testing.assert_frame_equal(saved()[list(first)], first)
    last = [page.answer("center").json for _ in range(3)][-1]
    assert "the same answer for 3 of 4 faces" in last["summary"] and "Ann" in last["summary"]
    assert last["command"] == "fairgaze audit labels.csv --by gender -o audit"


def test_photos_and_a_detectors_table_start_without_labels(unlabelled):
    fairgaze.detect("photos", workers=1).save("found.csv")
    for source in ("photos", "found.csv"):
        Path("labels.csv").unlink(missing_ok=True)
        Page(source).answer("closed")
        assert len(Page(source).session.rows) == 7
        assert "".join(saved().filter(regex="^(eyes|gaze|.*pupil_.)$").to_numpy().ravel()) == "closed"


def test_a_video_shows_the_rows_own_frame_and_a_lost_picture_is_said_to_be(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with video_writer(Path("a.mp4")) as write:
        for frame in range(12):
            write(frame / 10, np.full((64, 64, 3), 20 * frame, np.uint8))
    rows = pd.DataFrame({"image": ["a.mp4", "a.mp4", "a.mp4", "gone.jpg"], "frame": [9, 2, 50, None]})
    page = Page(rows.assign(sample_weight=1))
    replies = [page.get(f"/secret/face/{number}/head") for number in range(4)]
    assert [np.median(Image.open(io.BytesIO(one.data))) for one in replies[:2]] == pytest.approx([180, 40], abs=4)
    assert [reply.status_code for reply in replies[2:]] == [410, 410]


@pytest.mark.parametrize(("width", "roll"), [(120, 0), (120, 90), (1500, -30)])
def test_a_click_lands_on_the_pixel_that_it_shows(tmp_path, monkeypatch, width, roll):
    monkeypatch.chdir(tmp_path)
    x, y = 800 + width // 5, 700 - width // 10
    ys, xs = np.mgrid[:1400, :1600]
    Image.fromarray((255 * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / (width / 30) ** 2)).astype(np.uint8)).save("a.png")
    row = {"image": "a.png", "face_x": 800, "face_y": 700, "box_width": width, "box_height": width, "face_roll": roll}
    page = Page(pd.DataFrame([row]), pupils=True)
    shown = np.asarray(Image.open(io.BytesIO(page.get("/secret/face/0/head").data)).convert("L"))
    spot = (np.argwhere(shown > 128).mean(axis=0)[::-1] + 0.5) / len(shown)
    page.answer("center", pupils=[None, spot.tolist()])
    assert saved().filter(like="right_pupil").astype(float).iloc[0].tolist() == pytest.approx([x, y], abs=0.2)
    assert (spot[1] > 0.42) == (roll == 90)  # to the right of a head that is tilted anticlockwise lies its chin
