"""The methods by name, and what their measurements depend on."""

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
_LIBRARIES = ("av-", "dlib", "mediapipe-", "numpy-", "onnxruntime", "opencv_", "pillow-", "pillow_heif-", "simplejpeg-")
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
    extra_columns = settings[0].extra_columns if settings else ()
    if extra_columns and (name in METHODS or isinstance(spec, Method)):
        raise InputError(f"the method {name} gives no column {extra_columns[0]!r}")
    if isinstance(spec, Method):
        return spec
    with _loading:
        if name in METHODS:
            return _built_in(name, _thresholds(name, settings))
        from fairgaze.methods.custom import load_custom

        return load_custom(spec, name, extra_columns)


def method_fingerprint(spec: MethodSpec, settings: Sequence[Settings] = ()) -> str | None:
    """A text that changes whenever the measurements may; None for a user's method, which can depend on anything."""
    name = method_name(spec)
    if name not in METHODS or not isinstance(spec, str):
        return None
    parts = (name, _thresholds(name, settings), _installation())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def method_defaults(spec: MethodSpec) -> Settings:
    """A method's own thresholds. A user's `module:object` is not imported: reading a settings file runs no code."""
    if spec != PREDICTIONS and (name := method_name(spec)) in METHODS:
        return resolve_name(METHODS[name]).defaults
    return getattr(spec, "defaults", OTHER_DETECTORS) if isinstance(spec, Method) else OTHER_DETECTORS


def _thresholds(name: str, settings: Sequence[Settings]) -> tuple[tuple[int, float], ...]:
    defaults = method_defaults(name)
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
def _installation() -> str:
    """A digest of the libraries' versions and of the whole package, so that no measuring code can be overlooked."""
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            if not name.startswith("."):
                digest.update(Path(folder, name).read_bytes())
    # The folders' names, `name-version.dist-info`, are much quicker to read than the metadata in them.
    installed = (path.name for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    digest.update(repr(sorted({name for name in installed if name.lower().startswith(_LIBRARIES)})).encode())
    return digest.hexdigest()
