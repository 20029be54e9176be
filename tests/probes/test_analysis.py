import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar

from fairgaze.pages.page import render
from fairgaze.probes.analysis import factor_costs, probe_section
from fairgaze.scoring.stages import STAGES

LEVELS = {"eyeliner": "makeup", "mascara": "makeup", "blue": "iris"}


def scored(plain, method="mine", **levels):
    """Faces as an audit scores them, from each level's outcomes, one a source."""
    parts = [
        pd.DataFrame({"factor": LEVELS.get(level, level), "level": level, "pupil_ok": np.array(outcomes, float)})
        for level, outcomes in {"plain": plain, **levels}.items()
    ]
    faces = pd.concat(parts).rename_axis("source").reset_index().astype({"source": "str"})
    return faces.assign(subject=faces["source"], method=method, synthetic="yes")


def hits(count, missed=()):
    return [number not in missed for number in range(count)]


def test_a_planted_cost_is_found_and_a_harmless_level_is_not():
    faces = scored(hits(400, range(100)), eyeliner=hits(400, range(4, 140)), blue=hits(400, range(100)))
    costs = factor_costs(faces, 0.02).set_index("level")
    assert costs.loc["eyeliner", ["n", "plain_accuracy", "accuracy", "cost"]].tolist() == pytest.approx(
        [400, 0.75, 0.66, 0.09]
    )
    assert costs["verdict"].to_dict() == {"eyeliner": "gap", "blue": "equivalent"}
    # The usual interval for paired outcomes; comparing the two rates unpaired would give twice its width.
    reach = 1.96 * np.sqrt((44 / 400 - 0.09**2) / 400)
    assert costs.loc["eyeliner", ["ci_low", "ci_high"]].tolist() == pytest.approx(
        [0.09 - reach, 0.09 + reach], abs=0.007
    )


@pytest.mark.parametrize(("lost", "gained"), [(12, 2), (9, 5), (25, 10), (3, 0), (10, 0)])
def test_significance_agrees_with_mcnemars_test(lost, gained):
    faces = scored(hits(200, range(gained)), eyeliner=hits(200, range(100, 100 + lost)))
    exact = mcnemar([[0, lost], [gained, 0]]).pvalue
    assert (factor_costs(faces, 0.001)["p_value"].item() < 0.05) == (exact < 0.05)


def test_pairs_are_made_by_source_whatever_the_order_of_rows():
    faces = scored(hits(60, range(20)), eyeliner=hits(60, range(30)))
    pd.testing.assert_frame_equal(factor_costs(faces.sample(frac=1, random_state=0), 0.02), factor_costs(faces, 0.02))


def test_photos_of_one_person_are_not_independent():
    faces = scored(hits(200), eyeliner=hits(200, range(40)))
    few_people = faces.assign(subject=(faces["source"].astype(int) // 20).astype(str))
    many, few = (factor_costs(table, 0.02).iloc[0] for table in (faces, few_people))
    assert many["cost"] == few["cost"] == pytest.approx(0.2)
    assert few["ci_high"] - few["ci_low"] > 3 * (many["ci_high"] - many["ci_low"])


def test_only_whole_pairs_count():
    faces = scored([1, 1, np.nan, 0], eyeliner=[0, np.nan, 0, 0, 1], mascara=[np.nan] * 4)
    assert factor_costs(faces, 0.02)[["level", "n", "cost"]].to_numpy().tolist() == [["eyeliner", 2, 0.5]]


def test_each_method_is_paired_with_itself():
    faces = pd.concat([scored(hits(50), "a", eyeliner=hits(50)), scored(hits(50, range(10)), "b", eyeliner=hits(50))])
    assert factor_costs(faces, 0.02).set_index("method")["cost"].to_dict() == pytest.approx({"a": 0, "b": -0.2})


def test_the_finding_names_the_cost_and_the_note_says_that_probes_are_synthetic():
    section = probe_section(scored(hits(100), eyeliner=hits(100, range(30)), blue=hits(100)), margin=0.02)
    assert "eyeliner costs mine 30.0 points of pupil position (2" in section.findings[0].lower()
    assert "blue" not in section.findings[0]
    assert "synthetic" in section.notes[0]
    assert "home advantage" in section.notes[0]


def test_no_cost_is_not_claimed_from_few_faces():
    section = probe_section(scored(hits(10), eyeliner=hits(10)), margin=0.02)
    assert "may have gone unseen" in section.findings[0]


def test_probes_without_plain_pictures_keep_the_note_and_other_tables_get_no_section():
    faces = scored(hits(10), eyeliner=hits(10)).query("factor != 'plain'")
    section = probe_section(faces, margin=0.02)
    assert (len(section.findings), len(section.notes)) == (0, 1)
    assert "no plain pictures" in render(section.template, section=section, STAGES=STAGES)
    assert probe_section(faces.drop(columns="synthetic"), margin=0.02) is None


def test_users_text_stays_text():
    section = probe_section(scored(hits(30), "<b>m", **{"<script>{0}": hits(30, range(20))}), margin=0.02)
    html = render(section.template, section=section, STAGES=STAGES)
    assert "&lt;script&gt;{0}" in html
    assert "<script>" not in html
    assert "<b>m" not in html
