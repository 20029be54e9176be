"""The user's own detector: a function from an RGB array to faces in the face table's columns."""

import math
import pkgutil
import runpy
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces, is_shut
from fairgaze.core.geometry import as_xy, locate
from fairgaze.core.schema import ABOUT_THE_ROW, EYE_CENTERS, FIELDS, POSITION, PUPILS, SEEN_IN_OPEN_EYES
from fairgaze.core.settings import OTHER_DETECTORS
from fairgaze.io.tables.spelling import CHOICES, NUMBER_COLUMNS, choice, column_name
from fairgaze.methods.method import Method

_OURS_TO_FILL = tuple(FIELDS[name].columns[0] for name in ABOUT_THE_ROW)
_KEYS = tuple(name for name in (*NUMBER_COLUMNS, *CHOICES) if name not in _OURS_TO_FILL)
_calling = threading.RLock()  # few detectors are safe to share among threads, and some share a model with another

Row = dict[str, Any]


class Custom(Method):
    defaults = OTHER_DETECTORS

    def __init__(self, function: Callable[[np.ndarray], Any], name: str, extra_columns: tuple[str, ...] = ()) -> None:
        self._function, self._name, self._extra_columns = function, name, extra_columns

    def measure(self, picture: np.ndarray) -> Faces:
        try:
            with _calling:
                found = self._function(picture.copy())  # it may draw on it
                found = list(found) if hasattr(found, "__next__") else found
        except MemoryError:
            raise
        except Exception as error:
            raise _failure(self._name, error) from error
        try:
            records = [record for record in _records(found) if not _is_faceless(record)]
            rows = [_conventional(_face(record, self._extra_columns)) for record in records]
            extra = [_extra(record, name) for record in records for name in self._extra_columns]
        except ValueError as error:
            raise InputError(f"the method {self._name} returned {error}") from None
        names = dict.fromkeys([*POSITION, *(name for row in rows for name in row)])
        faces = Faces.from_columns({name: np.array([row.get(name) for row in rows], object) for name in names})
        if extra:
            faces = faces.replace(extra=np.reshape(extra, (len(rows), -1)))
        places = locate(faces)
        faces = faces.replace(position=as_xy(np.where(places.shift == 0, places.point, complex(np.nan, np.nan))))
        faces = faces.blanked(is_shut(faces.eye_states), "pupils")
        return faces.blanked(is_shut(faces.eyes), *SEEN_IN_OPEN_EYES)


def load_custom(spec: Any, name: str, extra_columns: tuple[str, ...] = ()) -> Method:
    method = _imported(spec, Path.cwd()) if isinstance(spec, str) else _as_method(spec, name)
    return Custom(method._function, name, extra_columns) if isinstance(method, Custom) else method


@cache
def _imported(address: str, working_folder: Path) -> Method:
    module, _, attribute = address.rpartition(":")
    is_file = module.endswith(".py")
    if is_file and not Path(module).is_file():
        raise InputError(f"the method {address}: there is no file {module}")
    # Python puts a script's folder on the path, but not that of a command such as fairgaze.
    if (folder := str((working_folder / module).parent if is_file else working_folder)) not in sys.path:
        sys.path.append(folder)
    try:
        names = runpy.run_path(module) if is_file else {attribute: pkgutil.resolve_name(address)}
    except Exception as error:
        raise _failure(address, error) from error
    if attribute not in names:
        raise InputError(f"the method {address}: {module} defines no {attribute!r}")
    return _as_method(names[attribute], address)


def _as_method(target: Any, name: str) -> Method:
    try:
        target = target() if isinstance(target, type) else target
    except Exception as error:
        raise _failure(name, error) from error
    if isinstance(target, Method):
        return target
    if not callable(target):
        raise InputError(f"the method {name} is a {type(target).__name__}, not a function of a picture")
    return Custom(target, name)


def _failure(name: str, error: Exception) -> InputError:
    """One line that points into the user's code, in place of a traceback through ours."""
    plumbing = (__file__, pkgutil.__file__, str(Path(pkgutil.__file__).with_name("importlib")), "<frozen")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(plumbing)]
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    return InputError(f"the method {name} failed{place}: {type(error).__name__}: {error}")


def _records(found: Any) -> list[Mapping[Any, Any]]:
    """A mapping a face, from None, one face, a list of faces, a mapping of columns or a DataFrame."""
    if found is None:
        return []
    if hasattr(found, "to_dict") and hasattr(found, "columns"):
        return found.to_dict("records")
    if isinstance(found, Mapping):
        if not any(np.ndim(values) for values in found.values()):
            return [found] if found else []
        if len({np.shape(values) for values in found.values()}) > 1:
            raise ValueError("columns of different lengths")
        return [dict(zip(found, values, strict=True)) for values in zip(*found.values(), strict=True)]
    records = list(found) if isinstance(found, Iterable) else [found]
    for record in records:
        if not isinstance(record, Mapping):
            raise ValueError(
                f"a {type(record).__name__} for a face; expected a dict such as {{'left_pupil_x': 212.5, ...}}"
            )
    return records


def _is_faceless(record: Mapping[Any, Any]) -> bool:
    return str(record.get("status")) in ("no_face", "unreadable")


def _extra(record: Mapping[Any, Any], name: str) -> float:
    for key, value in record.items():
        if column_name(key) == name:
            return math.nan if value is None else _number(name, value)
    raise ValueError(f"a face without {name!r}, which the settings read; give None where it is unknown")


def _face(record: Mapping[Any, Any], extra_columns: tuple[str, ...]) -> Row:
    face: Row = {}
    for key, value in record.items():
        name = key if key in _KEYS else column_name(key)
        if name in _OURS_TO_FILL or name in extra_columns or value is None:
            continue
        if name not in _KEYS:
            raise ValueError(f"the unknown key {key!r}; the keys are {', '.join(_KEYS)}")
        face[name] = _word(name, value) if name in CHOICES else _number(name, value)
    return face


def _word(name: str, value: Any) -> str | None:
    try:
        return choice(name, str(value))
    except ValueError as error:
        raise ValueError(f"a face whose {error}") from None


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.inf
    if math.isinf(number):
        raise ValueError(f"{name} = {value!r}, which is not a number")
    return number


def _conventional(face: Row) -> Row:
    """The face in the table's conventions: pixels, and the viewer's left and right."""

    def known(*names: str) -> bool:
        return not any(math.isnan(face.get(name, math.nan)) for name in names)

    for x, y in (PUPILS[:2], PUPILS[2:]):
        if face.get(x) == face.get(y) == 0:  # the papers' mark for a blink
            face[x] = face[y] = math.nan
    sizes = [abs(face[name]) for name in (*POSITION, *PUPILS, *EYE_CENTERS, "box_width") if known(name)]
    if 0 < max(sizes, default=0) < 1.5:
        raise ValueError("coordinates from 0 to 1; multiply x by the picture's width and y by its height")
    pair = next((names for names in (EYE_CENTERS, PUPILS) if known(*names)), None)
    if pair and face[pair[0]] > face[pair[2]]:  # named from the person's side, as many detectors do
        other = {"left": "right", "right": "left"}
        parts = {name: name.partition("_") for name in face}
        face = {other.get(side, side) + mark + rest: face[name] for name, (side, mark, rest) in parts.items()}
    return face
