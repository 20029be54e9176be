"""The methods by name, and the settings that go with each."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fairgaze.core.errors import InputError
from fairgaze.core.settings import OTHER_DETECTORS, PREDICTIONS, Settings
from fairgaze.methods.method import Method

MethodSpec = str | Callable[..., Any] | Method
"""A built-in method's name, `module:object`, `file.py:object`, a function of a picture, or a `Method`."""

METHODS = {
    "default": "fairgaze.methods.default.method:Default",
    "threshold": "fairgaze.methods.papers.threshold:Threshold",
    "retina": "fairgaze.methods.papers.retina:Retina",
    "mediapipe": "fairgaze.methods.mediapipe:MediaPipe",
}
NAMED_SETTINGS: dict[str, dict[str, Any]] = {
    "paper-untuned": {"method": "threshold", "block_size": 115},
    "paper-tuned": {"method": "retina", "center_distance": 0.03, "sector_offset": 1.0},
}
_MEASURING_CODE = ("methods", "io", "detection")
_LIBRARIES = ("av-", "dlib", "mediapipe-", "numpy-", "onnxruntime", "opencv_", "pi_heif-", "pillow-")
_loading = threading.RLock()


def method_name(spec: MethodSpec) -> str:
    """What tables, reports and settings files call the method."""
    if isinstance(spec, str):
        if ":" in spec:
            return spec
        if spec.lower() not in METHODS:
            raise InputError(f"unknown method {spec!r}; choose {', '.join(METHODS)}, or your own as module:object")
        return spec.lower()
    if not callable(spec) and not isinstance(spec, Method):
        raise InputError(f"a method is a name or a function of a picture, not {type(spec).__name__}")
    named: Any = spec if hasattr(spec, "__qualname__") else type(spec)
    address = f"{named.__module__}:{named.__qualname__}"
    return next((name for name, known in METHODS.items() if known == address), address)


def load_method(spec: MethodSpec, settings: Sequence[Settings] = ()) -> Method:
    """The method, ready to measure; the papers' methods measure a pupil for each (b, c) in `settings`."""
    name = method_name(spec)
    if isinstance(spec, Method):
        return spec
    with _loading:
        if name in METHODS:
            return _built_in(name, _thresholds(name, settings))
        from fairgaze.methods.custom import load_custom

        return load_custom(spec, name)


def method_fingerprint(spec: MethodSpec, settings: Sequence[Settings] = ()) -> str | None:
    """A text that changes whenever the measurements may; None for a user's method, which can depend on anything."""
    name = method_name(spec)
    if name not in METHODS or not isinstance(spec, str):
        return None
    parts = (name, _thresholds(name, settings), _installation(with_default=name == "default"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def resolve_settings(spec: MethodSpec | None, settings: Settings | str | Path | None = None) -> Settings:
    """The method's defaults, overlaid with what a `Settings`, a file or a named set gives.

    With `spec` None the faces are another program's predictions, which any method's settings may decide.
    """
    name = PREDICTIONS if spec is None else method_name(spec)
    source = "settings" if settings is None or isinstance(settings, Settings) else str(settings)
    if settings is None:
        given: dict[str, Any] = {}
    elif isinstance(settings, Settings):
        given = settings.model_dump(exclude_unset=True)
    elif not isinstance(settings, str | os.PathLike):
        raise InputError(f"settings are a fairgaze.Settings, a file's path or a name, not {type(settings).__name__}")
    elif isinstance(settings, str) and settings in NAMED_SETTINGS:
        given = NAMED_SETTINGS[settings]
    else:
        given = Settings.read_keys(settings)

    owner = given.get("method", name)
    if spec is None:
        return completed_settings({"method": name} | given, source)
    if owner != name:
        raise InputError(f"{source}: made for the method {owner!r}, not {name!r}; choose that method or other settings")
    return default_settings(spec).overlaid(given, source)


def completed_settings(given: dict[str, Any], source: str) -> Settings:
    """Settings from some keys; the rest are the defaults of the method that they name."""
    try:
        defaults = default_settings(given.get("method", "default"))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return defaults.overlaid(given, source)


def default_settings(spec: MethodSpec) -> Settings:
    """A method's own thresholds. A user's `module:object` is not imported: reading a settings file runs no code."""
    name = PREDICTIONS if spec == PREDICTIONS else method_name(spec)
    if name in METHODS:
        defaults = resolve_name(METHODS[name]).defaults
    else:
        defaults = getattr(spec, "defaults", OTHER_DETECTORS) if isinstance(spec, Method) else OTHER_DETECTORS
    return Settings(**defaults.model_dump() | {"method": name})


def _thresholds(name: str, settings: Sequence[Settings]) -> tuple[tuple[int, float], ...]:
    defaults = default_settings(name)
    if defaults.block_size is None or defaults.threshold_constant is None:
        return ()
    pairs = {
        (each.block_size, each.threshold_constant)
        for each in settings
        if each.block_size is not None and each.threshold_constant is not None
    }
    return tuple(sorted(pairs or {(defaults.block_size, defaults.threshold_constant)}))


@lru_cache(maxsize=16)
def _built_in(name: str, thresholds: tuple[tuple[int, float], ...]) -> Method:
    kind = resolve_name(METHODS[name])
    return kind(thresholds) if thresholds else kind()


@cache
def _installation(*, with_default: bool) -> str:
    """A digest of the measuring code, the shipped weights, the other models' checksums and the libraries' versions."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for path in sorted(path for folder in _MEASURING_CODE for path in (package / folder).rglob("*")):
        folders = path.relative_to(package).parts
        if path.is_file() and "__pycache__" not in folders and (with_default or "default" not in folders):
            digest.update(path.read_bytes())
    # The folders' names, `name-version.dist-info`, are much quicker to read than the metadata in them.
    installed = (path.name for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    digest.update(repr(sorted({name for name in installed if name.lower().startswith(_LIBRARIES)})).encode())
    return digest.hexdigest()
