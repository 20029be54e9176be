"""Settings as users give and store them: a file, a named set or some keys, completed with a method's defaults."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from fairgaze.core import settings as core
from fairgaze.core.errors import InputError
from fairgaze.core.settings import ADAPTIVE_THRESHOLD, PREDICTIONS
from fairgaze.io.output import result_file
from fairgaze.methods.registry import MethodSpec, method_defaults, method_name

# A file that has none of these keys is written as version 1. With one, an older fairgaze refuses it by its version.
VERSION_2_KEYS = ("keep_eyes", "keep_gaze", "keep_eye_contact", "extra_columns", "learned")
VERSIONS = (1, 2)
OFF = "off"  # TOML has no null
NAMED_SETTINGS: dict[str, dict[str, Any]] = {
    "paper-untuned": {"method": "threshold", "block_size": 115},
    "paper-tuned": {"method": "retina", "center_distance": 0.03, "sector_offset": 1.0},
}


class Settings(core.Settings):
    """Thresholds for one method. Distances are in eye widths, angles in degrees.

    This public front adds loading and saving to the core's thresholds, since both need the methods' defaults.
    """

    @classmethod
    def load(cls, path: str | Path) -> "Settings":
        """Read a settings file; the keys that it leaves out take its method's defaults."""
        return _completed(_read_keys(path), str(path))

    def save(self, path: str | Path) -> None:
        """Write every threshold, so that the file means the same when a later release changes the defaults."""
        with result_file(Path(path)) as scratch:
            scratch.write_text(self.to_toml(), encoding="utf-8")

    def to_toml(self) -> str:
        """The text that `save` writes."""
        whole = default_settings(self.method).model_dump() | self.model_dump(exclude_unset=True)
        version = 2 if any(whole[key] for key in VERSION_2_KEYS) else 1
        lines = ["# fairgaze settings. Distances are in eye widths, angles in degrees.", f"version = {version}"]
        rules = whole.pop("learned")
        for key, value in whole.items():
            if value or key not in (*ADAPTIVE_THRESHOLD, *VERSION_2_KEYS) or type(value) is float:
                lines += ["", f"# {Settings.model_fields[key].description}", _assignment(key, value)]
        for rule in rules:
            weights = rule.pop("weights")
            lines += ["", f"# {Settings.model_fields['learned'].description}", "[[learned]]"]
            lines += [_assignment(key, value) for key, value in rule.items()]
            lines += ["weights = [", *(f"    {json.dumps(row)}," for row in weights), "]"]
        return "\n".join(lines) + "\n"


def _assignment(key: str, value: Any) -> str:
    return f"{key} = {json.dumps(OFF if value is None else value, ensure_ascii=False)}"


SettingsSource = core.Settings | str | Path | None


def resolve_settings(spec: MethodSpec | None, settings: SettingsSource = None) -> Settings:
    """The method's defaults, overlaid with what a `Settings`, a file or a named set gives.

    With `spec` None the faces are another program's predictions, which any method's settings may decide.
    """
    name = PREDICTIONS if spec is None else method_name(spec)
    source = "settings" if settings is None or isinstance(settings, core.Settings) else str(settings)
    if settings is None:
        given: dict[str, Any] = {}
    elif isinstance(settings, core.Settings):
        given = settings.model_dump(exclude_unset=True)
    elif not isinstance(settings, str | os.PathLike):
        raise InputError(f"settings are a fairgaze.Settings, a file's path or a name, not {type(settings).__name__}")
    elif isinstance(settings, str) and settings in NAMED_SETTINGS:
        given = NAMED_SETTINGS[settings]
    else:
        given = _read_keys(settings)

    owner = given.get("method", name)
    if spec is None:
        return _completed({"method": name} | given, source)
    if owner != name:
        raise InputError(f"{source}: made for the method {owner!r}, not {name!r}; choose that method or other settings")
    return default_settings(spec).overlaid(given, source)


def default_settings(spec: MethodSpec) -> Settings:
    name = PREDICTIONS if spec == PREDICTIONS else method_name(spec)
    return Settings.model_validate(method_defaults(spec).model_dump() | {"method": name})


def _completed(given: dict[str, Any], source: str) -> Settings:
    """Settings from some keys; the rest are the defaults of the method that they name."""
    try:
        defaults = default_settings(given.get("method", "default"))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return defaults.overlaid(given, source)


def _read_keys(path: str | Path) -> dict[str, Any]:
    """Only what a settings file itself says."""
    try:
        given = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: the settings file cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not a settings file in TOML and UTF-8: {error}") from error
    if not given:
        raise InputError(f"{path}: the settings file is empty")
    version = given.pop("version", 1)
    if type(version) is not int or version not in VERSIONS:
        raise InputError(f"{path}: version = {version!r}, but this fairgaze reads versions 1 and 2")
    if not isinstance(given.get("method", ""), str):
        raise InputError(f"{path}: method = {given['method']!r} is refused: it should be a name in quotes")
    return {key: None if value == OFF else value for key, value in given.items()}
