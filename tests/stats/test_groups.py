import numpy as np
import pandas as pd
import pytest

from fairgaze import InputError
from fairgaze.stats.groups import choose_references, make_groupings, make_groups
from fairgaze.stats.people import cluster_codes


def labels(by, **columns):
    return list(make_groups(pd.DataFrame(columns), by).labels)


def test_spellings_merge_and_missing_is_a_group():
    found = labels("g", g=["Female", "female ", "Female", "NA", "None", None, " "])
    assert found == ["Female", "Female", "Female", "NA", "None", "(missing)", "(missing)"]


def test_intersections_and_columns_named_with_a_plus():
    assert labels("G + age:30", g=["a", "b", None], age=[29, 30, 31]) == [
        "a+under 30",
        "b+30 and over",
        "(missing)+30 and over",
    ]
    assert labels("a+b", **{"a+b": ["x", "y"]}) == ["x", "y"]


@pytest.mark.parametrize("kind", [float, "Int64", "str", "category"])
def test_many_numbers_are_cut_into_quarters(kind):
    groups = make_groups(pd.DataFrame({"age": pd.Series([*range(20, 60), None], dtype="Int64").astype(kind)}), "age")
    assert groups.names == ("under 29", "29 to under 39", "39 to under 49", "49 and over", "(missing)")


def test_few_numbers_and_each_keep_their_values_in_numeric_order():
    assert make_groups(pd.DataFrame({"n": [10.0, 2.0, 1.0]}), "n").names == ("1", "2", "10")
    assert len(make_groups(pd.DataFrame({"n": range(40)}), "n:each").names) == 40
    assert labels("subject", subject=["007", "7"]) == ["007", "7"]


def test_a_value_that_most_rows_share_still_gives_two_bands():
    assert make_groups(pd.DataFrame({"n": [0] * 100 + list(range(1, 20))}), "n").names == ("under 1", "1 and over")


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("sex", "the columns are g, n"),
        ("g:3", "'a' is not a number"),
        ("n:5,3", "rising"),
        ("n:each", "limit is 5,000"),
    ],
)
def test_wrong_attributes_are_named(by, message):
    with pytest.raises(InputError, match=message):
        make_groups(pd.DataFrame({"g": "a", "n": range(6000)}), by)


def test_people_are_subjects_else_photos_else_rows():
    table = pd.DataFrame({"subject": ["x", "x", None, "", None, None], "image": ["a", "b", "x", "x", None, None]})
    assert pd.factorize(cluster_codes(table))[0].tolist() == [0, 0, 1, 1, 2, 3]
    assert np.array_equal(cluster_codes(table[:4], sort=True), cluster_codes(table[:4][::-1], sort=True)[::-1])


def test_each_reference_finds_its_attribute():
    groupings = make_groupings(pd.DataFrame({"g": ["F", "M"], "n": [1, 2]}), ["g", "n", "G"])
    assert choose_references(groupings, ["m", 1]) == ["M", "1"]
    with pytest.raises(InputError, match="'x' is not a group: g has F, M"):
        choose_references(groupings, "x")
    with pytest.raises(InputError, match="two references"):
        choose_references(groupings, ["f", "m"])


def test_words_among_numbers_stand_beside_the_bands():
    table = pd.DataFrame({"age": [*map(str, range(20, 60)), "NA", "65+", "", None]})
    assert make_groups(table, "age").names[3:] == ("49 and over", "65+", "NA", "(missing)")
    assert labels("age:30", **table)[-5:] == ["30 and over", "NA", "65+", "(missing)", "(missing)"]


def members(groups):
    return {name: rows.tolist() for name, rows in zip(groups.names, groups.rows, strict=True)}


def test_someone_in_several_groups_counts_once_in_each():
    table = pd.DataFrame({"race": ["A", "b; a", "B;b;", None, "A;C", "B"], "sex": ["f", "m", "f", "m", "f;m", "f"]})
    race = make_groups(table, "race")
    assert members(race) == {"A": [0, 1, 4], "B": [1, 2, 5], "C": [4], "(missing)": [3]}
    assert members(race[np.array([4, 4, 2])]) == {"A": [0, 1], "B": [2], "C": [0, 1], "(missing)": []}
    both = members(make_groups(table, "race+sex"))
    assert both == {"A+f": [0, 4], "A+m": [1, 4], "B+f": [2, 5], "B+m": [1], "C+f": [4], "C+m": [4], "(missing)+m": [3]}
    assert "A;C" in make_groups(table, "race", overlap=False).names
