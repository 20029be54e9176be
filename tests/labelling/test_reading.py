"""How an audit reads a sample that is only partly labelled."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

import fairgaze
from fairgaze.io.face_tables import read_labels
from fairgaze.scoring.sampled import answered


def sample(easy, hard):
    """Letters: o is labelled, - not yet, ? can't tell, x no face. An easy row stands for 20 faces, a hard one for 2."""
    marks = pd.Series([*easy, *hard])
    return pd.DataFrame(
        {
            "image": [f"{number}.jpg" for number in marks.index],
            "group": "all",
            "eyes": marks.map({"o": "open"}),
            "sample_weight": [20.0] * len(easy) + [2.0] * len(hard),
            "sample_stratum": ["easy"] * len(easy) + ["hard"] * len(hard),
            "labeller": marks.map(dict.fromkeys("o?x", "Ann")),
            "label_status": marks.map({"?": "cant_tell", "x": "not_a_face"}),
        }
    )


def weights(rows):
    return answered(read_labels(rows))[0].rows["sample_weight"].astype(float).tolist()


def test_rows_without_an_answer_leave_their_weight_to_their_stratum():
    assert weights(sample("oooo", "o?--")) == [20, 20, 20, 20, 8]
    assert weights(sample("oo--", "oooo")) == [40, 40, 2, 2, 2, 2]


def test_what_is_no_face_takes_its_weight_away():
    assert weights(sample("oooo", "ox--")) == [20, 20, 20, 20, 4]


def test_a_stratum_that_is_there_by_chance_counts_by_that_chance():
    assert weights(sample("o------", "o")) == [140, 8]
    assert weights(sample("oo-----", "-")) == [70, 70]


def test_strata_that_no_label_stands_for_get_a_note_or_a_refusal():
    assert "nothing stands for their 4 faces" in " ".join(answered(read_labels(sample("o" * 9, "??")))[1].notes)
    with pytest.raises(fairgaze.InputError, match="nothing stands for their 80 faces"):
        answered(read_labels(sample("----", "o" * 9)))


def test_the_audit_says_how_many_were_labelled_and_how(tmp_path):
    rows = sample("ooooooo---", "ooooo?x---")
    predictions = rows[["image"]].assign(eyes=np.where(rows["sample_stratum"] == "easy", "open", "closed"))
    result = fairgaze.audit(rows, by="group", predictions=predictions)
    assert result.groups.query("stage == 'eyes'")["accuracy"].item() == pytest.approx(200 / (200 + 20 * 5 / 6))
    page = " ".join(result.save(tmp_path).read_text(encoding="utf-8").split())
    assert "12 of 220 faces were labelled, by Ann: a stratified random sample" in page
    assert "6 had no answer, 1 could not be judged and 1 showed no face" in page


def test_a_table_that_is_no_sample_loses_only_what_is_no_face():
    table, _ = answered(read_labels(sample("o-", "?x").drop(columns=["sample_weight", "sample_stratum"])))
    assert table.rows["image"].tolist() == ["0.jpg", "1.jpg", "2.jpg"]


def test_the_agreement_is_cohens():
    first, second = ["left"] * 6 + ["center"] * 4, ["left"] * 5 + ["center"] * 3 + ["left"] * 2
    rows = sample("o" * 11, "").assign(gaze=[*first, "left"], second_answer=[*second, "cant_tell"])
    agreement = answered(read_labels(rows))[1].agreement
    assert (agreement.faces, agreement.agreed) == (10, 7)
    assert agreement.kappa == pytest.approx(cohens_kappa(pd.crosstab(first, second).to_numpy()).kappa)
