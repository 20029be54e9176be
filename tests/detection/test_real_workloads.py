"""What detect, audit and tune must get right together."""

import pandas as pd
import pytest

import fairgaze
from fairgaze.methods.default.method import Default


@pytest.fixture
def labels(shared):
    folder = shared / "data/london"
    table = pd.read_csv(folder / "labels.csv")
    return table.assign(image=[str(folder / image) for image in table["image"]])


def test_a_missing_group_value_and_a_group_that_resamples_leave_out(labels):
    labels.loc[:4, "gender"], labels.loc[5:6, "gender"] = None, "rare"
    result = fairgaze.audit(labels, by="gender")
    groups, gaps = (table[table["stage"] == "pupil"].set_index("group") for table in (result.groups, result.gaps))
    assert groups["n"][["(missing)", "rare"]].tolist() == [5, 2] and groups["n"].sum() == len(labels)
    assert gaps[["gap", "ci_low", "ci_high", "p_value"]].notna().all(axis=None)
    assert gaps["verdict"]["rare"] == "inconclusive"


def test_a_second_audit_and_a_tune_measure_nothing(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRGAZE_CACHE", str(tmp_path))
    folder = shared / "data/fairface-gaze"
    labels = pd.read_csv(folder / "labels.csv")[:250]
    labels["image"] = [str(folder / image) for image in labels["image"]]
    first = fairgaze.audit(labels, by="gender", workers=1)
    monkeypatch.setattr(Default, "measure", lambda *_: pytest.fail("measured again"))
    pd.testing.assert_frame_equal(fairgaze.audit(labels, by="gender", workers=1).groups, first.groups)
    assert fairgaze.tune(labels, by="gender", workers=1).settings.method == "default"
