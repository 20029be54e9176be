import shlex
import shutil
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairgaze
from benchmarks.commands import FAIRGAZE
from benchmarks.labelling_page import chromium, labelling

KEYS = {"Numpad7": "top_left", "q": "top_left", "6": "right", "x": "bottom"}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with chromium() as started:
        yield started


def opened(browser, address, width=1280, height=800):
    page = browser.new_page(viewport={"width": width, "height": height})
    page.requests, page.faults = [], []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("pageerror", lambda error: page.faults.append(error))
    page.goto(address)
    expect(page.locator("#look")).to_be_visible()
    return page


def press(page, key, done):
    page.keyboard.press(key)
    expect(page.locator("#count")).to_contain_text(f"{done} of ")


def test_from_the_first_key_through_a_kill_to_the_audit(browser, unlabelled):
    unlabelled[["image", "eyes", "gaze"]].to_csv("mine.csv", index=False)
    drawn = fairgaze.sample("faces.csv", by="gender", budget=7, predictions="mine.csv", workers=1)
    drawn.to_csv("sample.csv", index=False)
    with labelling("sample.csv", "-o", "labels.csv") as (process, address):
        assert address.startswith("http://127.0.0.1:")
        page, other = opened(browser, address), opened(browser, address)
        for done, key in enumerate(KEYS, 1):
            press(page, key, done)
        press(other, "h", 4)
        expect(other.locator("#notice")).to_contain_text("answered elsewhere")
        press(page, "0", 5)
        press(page, "u", 4)
        process.kill()
        process.wait()
        page.keyboard.press("5")
        expect(page.locator("#notice")).to_contain_text("Not saved")
        assert all(url.startswith(address) for url in page.requests) and not page.faults
    assert pd.read_csv("labels.csv")["gaze"].fillna("").tolist() == [*KEYS.values(), "", "", ""]

    with labelling("sample.csv", "-o", "labels.csv") as (process, address):
        page = opened(browser, address)
        for done, key in enumerate("s0s", 5):
            press(page, key, done)
        expect(page.locator("#finished")).to_be_visible()
        command = page.locator("#command").inner_text()
        process.terminate()
        assert command in process.stdout.read() and process.wait() == 0
    assert command == "fairgaze audit labels.csv --by gender --predictions mine.csv -o audit"
    done = subprocess.run([*FAIRGAZE, *shlex.split(command)[1:]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "7 of 8 faces were labelled, by Ann" in " ".join(done.stdout.split())
    assert pd.read_csv("audit/groups.csv").query("stage == 'gaze'")[["n", "correct"]].sum().tolist() == [6, 2]


def test_the_mouse_alone_gives_eye_contact_and_pupils_at_a_tablets_width(browser, unlabelled):
    face = unlabelled.iloc[0]
    left, right = (complex(face[f"{side}_pupil_x"], face[f"{side}_pupil_y"]) for side in ("left", "right"))
    middle = (left + right) / 2
    row = {"image": face["image"], "face_x": middle.real, "face_y": middle.imag, "box_width": 200, "box_height": 200}
    pd.DataFrame([row]).to_csv("faces.csv", index=False)
    with labelling("faces.csv", "-o", "labels.csv", "--eye-contact", "--pupils") as (_, address):
        page = opened(browser, address, 768, 1024)
        for button in page.locator("#look button").all():
            expect(button).to_be_in_viewport(ratio=1)
            expect(button.locator("img")).to_have_js_property("naturalWidth", 180)
        page.get_by_role("button", name="Up left").click()
        page.get_by_role("button", name="Undo").click()
        page.get_by_role("button", name="Straight").click()
        page.get_by_role("button", name="Yes, at me").click()
        box = page.locator("#eyes").bounding_box()
        for pupil in (left, right):  # the enlargement is 170 of the photo's pixels wide, around the face's place
            at = (pupil - middle) * box["width"] / 170
            page.mouse.dblclick(box["x"] + box["width"] / 2 + at.real, box["y"] + box["height"] / 2 + at.imag)
        expect(page.locator("#finished")).to_be_visible()
    saved = pd.read_csv("labels.csv").iloc[0]
    assert saved[["eyes", "gaze", "eye_contact", "labeller"]].tolist() == ["open", "center", "yes", "Ann"]
    assert saved.filter(like="pupil").to_dict() == pytest.approx(face.filter(like="pupil").to_dict(), abs=0.4)
