import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze import InputError, Settings
from fairgaze.methods.registry import METHODS
from fairgaze.methods.settings import resolve_settings


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "settings.toml").write_text(text, encoding="utf-8")
        return tmp_path / "settings.toml"

    return save


@given(
    st.sampled_from([*METHODS, "predictions", 'C:\\my "own"\\é.py:find']),
    st.floats(0, 1e3),
    st.none() | st.floats(0, 1),
    st.booleans(),
)
def test_a_file_gives_back_exactly_what_was_saved(tmp_path_factory, method, distance, score, mirror):
    path = tmp_path_factory.getbasetemp() / "settings.toml"
    given = {"center_distance": distance, "closed_score": score, "mirror_sectors": mirror}
    settings = resolve_settings(None, Settings(method=method, **given))
    settings.save(path)
    assert Settings.load(path) == settings
    assert settings.model_dump(include=set(given)) == given


def test_keys_left_out_take_the_methods_defaults(saved):
    expected = resolve_settings("retina").model_copy(update={"center_distance": 3.0})
    assert expected.block_size == 45
    assert Settings.load(saved('\ufeffmethod = "retina"\ncenter_distance = 3')) == expected
    assert resolve_settings("retina", saved("center_distance = 3")) == expected
    assert resolve_settings("retina", Settings(center_distance=3)) == expected


def test_the_papers_values():
    start = {"closed_aspect": 0.2, "rest_up": 0, "rest_outward": 0, "center_distance": 0.01, "sector_offset": 0}
    start |= {"mirror_sectors": False, "remove_roll": False, "block_size": 45, "threshold_constant": 1.8}
    for method, name, changes in (
        ("threshold", None, {}),
        ("threshold", "paper-untuned", {"block_size": 115}),
        ("retina", None, {}),
        ("retina", "paper-tuned", {"center_distance": 0.03, "sector_offset": 1}),
    ):
        assert resolve_settings(method, name).model_dump(include=set(start)) == start | changes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("centre_distance = 0.1", "unknown key 'centre_distance'; did you mean center_distance"),
        ("center_distance = -1", "center_distance = -1 is refused: it should be greater than or equal to 0"),
        ("center_distance = nan", "center_distance = nan is refused"),
        ('center_distance = "0,1"', "center_distance = '0,1' is refused"),
        ("center_distance = true", "center_distance = True is refused"),
        ("block_size = 44", "block_size = 44 is refused: it should be odd"),
        ('block_size = "off"', "block_size cannot be off"),
        ("version = 3", "version = 3, but this fairgaze reads versions 1 and 2"),
        ('method = "mediapipe"', "made for the method 'mediapipe', not 'retina'"),
        ("method = 3", "method = 3 is refused"),
        ("center_distance = 0,1", "not a settings file in TOML.*line 1"),
        ("", "is empty"),
    ],
)
def test_a_wrong_file_is_refused_by_name(saved, text, message):
    with pytest.raises(InputError, match=f"settings.toml: .*{message}"):
        resolve_settings("retina", saved(text))


def test_other_methods_settings_are_refused(saved):
    with pytest.raises(InputError, match="block_size is not a setting of the method 'mediapipe'"):
        resolve_settings("mediapipe", saved("block_size = 45"))
    with pytest.raises(InputError, match="paper-tuned: made for the method 'retina', not 'default'"):
        resolve_settings("default", "paper-tuned")
    with pytest.raises(InputError, match=r"settings\.toml: unknown method 'retna'; choose default"):
        Settings.load(saved('method = "retna"'))
    with pytest.raises(InputError, match="cannot be read: No such file"):
        resolve_settings("retina", "absent.toml")


def test_predictions_take_any_methods_settings(saved):
    assert resolve_settings(None, saved('method = "retina"')) == resolve_settings("retina")
    assert resolve_settings(None, "paper-tuned") == resolve_settings("retina", "paper-tuned")
