import pickle
from html import unescape

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from typer.testing import CliRunner

from fairgaze import InputError, compare
from fairgaze.cli import app
from tests.planted import one


def exams(false_flags, each=2000):
    """A tenth cheat, and four in five of those are flagged. `false_flags` is in percent, by group."""
    row, group = np.arange(each * len(false_flags)), np.repeat(list(false_flags), each)
    cheated = row // 100 % 10 == 0
    flagged = np.where(cheated, row % 5 > 0, row % 100 < pd.Series(group).map(false_flags))
    return pd.DataFrame({"Student ID": row, "g": group, "Flagged": flagged, "cheated": cheated})


def test_the_three_rates_are_fairlearns():
    table = exams({"a": 3, "b": 9, "c": 5}).assign(sample_weight=lambda rows: 1 + rows.index % 7)
    metrics = {"flagged": selection_rate, "false_flag": false_positive_rate, "missed_flag": false_negative_rate}
    weights = {name: {"sample_weight": table["sample_weight"]} for name in metrics}
    frame = MetricFrame(
        metrics=metrics,
        y_true=table["cheated"],
        y_pred=table["Flagged"],
        sensitive_features=table["g"],
        sample_params=weights,
    )
    result = compare(table, by="g", flag="flagged", truth="cheated")
    np.testing.assert_allclose(
        result.groups.pivot(index="group", columns="measure")["rate"][list(metrics)], frame.by_group
    )
    row = one(result.spread, measure="false_flag")
    assert (row["best"], row["worst"], result.verdict) == ("a", "b", "gap")
    assert (row["gap"], 1 / row["ratio"]) == pytest.approx(
        (frame.difference()["false_flag"], frame.ratio()["false_flag"])
    )
    assert "raises a false flag more often where g is b" in result.findings[0]


def test_a_flag_rate_is_no_accuracy_and_without_truth_no_error(tmp_path):
    result = pickle.loads(pickle.dumps(compare(exams({"a": 3, "b": 9}), by="g", flag="Flagged")))
    page = unescape(result.save(tmp_path).read_text(encoding="utf-8"))
    assert "need not be an error" in page
    assert not any("accura" in text.lower() for text in (page, repr(result), *result.groups))
    assert pd.read_csv(tmp_path / "spread.csv")["measure"].tolist() == ["flagged"]


@pytest.mark.parametrize(
    ("flags", "each", "rule"), [(9, 2000, "met"), (40, 2000, "broken"), (23, 1000, "inconclusive")]
)
def test_the_four_fifths_rule_is_about_passing(flags, each, rule):
    row = compare(exams({"a": 3, "b": flags}, each), by="g", flag="flagged").four_fifths.iloc[0]
    assert (row["rule"], row["ratio"]) == (rule, pytest.approx((0.92 - 0.009 * flags) / (0.92 - 0.027)))


def test_exams_without_ids_do_not_pass_until_the_user_says_so():
    table = exams({"a": 3, "b": 3}, 5000).drop(columns="Student ID")
    assert compare(table, by="g", flag="flagged").verdict == "inconclusive"
    assert compare(table, by="g", flag="flagged", column="subject=row").verdict == "equivalent"


def test_an_unreviewed_row_is_refused_as_it_would_bias_the_false_flags():
    table = exams({"a": 3, "b": 3})
    with pytest.raises(InputError, match="cheated is empty"):
        compare(table.assign(cheated=table["cheated"].where(table["Flagged"])), by="g", flag="flagged", truth="cheated")


def test_numbers_are_compared_by_their_mean_and_joined_by_the_videos_name():
    table = pd.DataFrame({"image": [f"clips/s{n}.mp4" for n in range(200)], "rate": 15.0 + np.arange(200) % 5})
    table.loc[100:, "rate"] += 1
    table.loc[195:, "rate"] = None
    options = {
        "by": "g",
        "outcome": "rate",
        "people": pd.DataFrame({"student": [f"S{n}" for n in range(200)], "g": np.repeat([*"ab"], 100)}),
    }
    result = compare(table, **options)
    assert (result.verdict, result.groups["mean"].tolist()) == ("gap", pytest.approx([17, 18]))
    assert "5 rows without rate" in result.notes[0]
    assert "accura" not in repr(result).lower()
    assert compare(table, margin=2, **options).verdict == "equivalent"
    with pytest.raises(InputError, match="--margin"):
        compare(table, require_equivalence=True, **options)


@pytest.mark.parametrize(("flags", "status"), [(3, 0), (9, 1)])
def test_the_command_reads_files_as_people_save_them(flags, status, tmp_path):
    table = exams({"a": 3, "b": flags}, 5000)
    table[["Student ID", "g"]].set_axis(["ID", "G"], axis=1).to_csv(tmp_path / "roster.csv", sep=";", index=False)
    words = table.drop(columns="g").assign(Flagged=np.where(table["Flagged"], "Flagged", "clear"), time="10:30")
    (tmp_path / "exams.csv").write_text(f"Spring exams\n\n{words.to_csv(index=False)},,,\n", encoding="utf-16")
    call = f"compare {tmp_path}/exams.csv --by g --flag flagged --truth cheated --people {tmp_path}/roster.csv"
    done = CliRunner().invoke(
        app, [*call.split(), "--require-equivalence", "-o", str(tmp_path / "out")], catch_exceptions=False
    )
    assert done.exit_code == status
    assert ["gate passed", "gate failed"][status] in done.output
    assert tmp_path.name not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
