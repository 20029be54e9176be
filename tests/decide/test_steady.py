import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.decide.events import EventFinder, blinks_among, in_order
from fairgaze.decide.rule import decide
from fairgaze.decide.steady import decide_blocks, decide_table
from fairgaze.scoring.answers import without_decisions

SETTINGS = Settings(closed_score=0.5, hidden_score=0.5, center_distance=0.05)
# The offset, the scores for closed and hidden, and the eye aspect ratio. `n` is called closed with the lids still.
FRAMES = {
    "c": (0, 0, 0, 0.3),
    "r": (0.1, 0, 0, 0.3),
    "l": (-0.1, 0, 0, 0.3),
    "x": (0, 1, 0, 0.05),
    "n": (0, 1, 0, 0.29),
    "h": (0, 0, 1, 0.3),
}
LETTERS = {"center": "c", "right": "r", "left": "l", "closed": "x", "hidden": "h"}


def video(pattern, fps=30):
    offset, closed, hidden, aspect = np.array([FRAMES[letter] for letter in pattern]).T
    frames = np.arange(len(pattern))
    return Faces(
        frame=frames,
        time=frames / fps,
        number=frames * 0,
        pupils=np.ones((len(pattern), 2, 2)),
        offset=np.column_stack([offset, offset * 0]),
        closed_score=closed,
        hidden_score=hidden,
        eye_aspect=aspect,
    )


def letters(faces):
    return "".join(LETTERS[gaze or eyes] for gaze, eyes in zip(faces.column("gaze"), faces.column("eyes"), strict=True))


@pytest.mark.parametrize(
    ("pattern", "steady"),
    [
        ("ccrcc", "ccccc"),
        ("ccrrcc", "ccrrcc"),
        ("crcrcrr", "cccccrr"),
        ("ccrll", "ccrll"),
        ("rrnrr", "rrrrr"),
        ("cchcc", "ccccc"),
        ("ccxcc", "ccxcc"),  # the lids fell: a blink of one frame
        ("cxxcxxc", "cxxxxxc"),
    ],
)
def test_a_label_that_flips_for_one_frame_is_put_back(pattern, steady):
    measured = video(pattern)
    decided = decide_table(measured, SETTINGS)
    assert letters(decided) == steady
    assert decided.knows("pupils").tolist() == [letter not in "xh" for letter in steady]
    shown = decided.knows("offset")
    assert np.array_equal(decided.offset[shown], measured.offset[shown])
    assert np.array_equal(decided.closed_score, measured.closed_score)


def test_slow_video_photos_and_other_faces_are_left_alone():
    assert letters(decide_table(video("ccrcc", fps=5), SETTINGS)) == "ccrcc"
    assert letters(decide_table(video("ccrcc").without("frame", "time"), SETTINGS)) == "ccrcc"
    assert letters(decide_table(video("ccrcc").replace(number=[0, 0, 1, 0, 0]), SETTINGS)) == "ccrcc"


@given(st.text("ccrlxnh", min_size=1, max_size=40), st.integers(1, 7))
def test_blocks_of_any_size_give_the_same_labels(pattern, size):
    measured = video(pattern)
    blocks = decide_blocks((measured[at : at + size] for at in range(0, len(pattern), size)), SETTINGS)
    assert letters(Faces.concatenate(list(blocks))) == letters(decide_table(measured, SETTINGS))


@given(st.text("cccrlx", min_size=1, max_size=60), st.sampled_from([10, 15, 30, 60]))
def test_no_blink_is_lost_or_shifted(pattern, fps):
    def blinks(faces):
        finder = EventFinder(SETTINGS)
        return blinks_among(in_order(finder.add(faces) + finder.finish()))

    measured = video("cc" + pattern, fps)
    assert blinks(decide_table(measured, SETTINGS)) == blinks(decide(measured, SETTINGS))


@given(st.lists(st.tuples(st.sampled_from("crxnh"), st.sampled_from([0.01, 0.9])), min_size=3, max_size=8))
@example([("c", 0.9), ("h", 0.01), ("c", 0.9)])
def test_a_saved_table_is_decided_again_as_it_was(frames):
    pattern, confidences = zip(*frames, strict=True)
    faces, settings = video(pattern), SETTINGS.model_copy(update={"pupil_confidence": 0.05})
    measured = faces.replace(
        pupil_confidences=np.column_stack([confidences] * 2),
        eye_closed_scores=np.column_stack([faces.closed_score] * 2),
        eye_hidden_scores=np.column_stack([faces.hidden_score] * 2),
    )
    saved = decide_table(measured, settings)
    again = decide_table(without_decisions(saved, settings), settings)
    for column in ("status", "eyes", "gaze"):
        assert again.column(column).tolist() == saved.column(column).tolist()
