"""Recognising another detector's file, or a folder of them, and reading it as one face table."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.datasets.finding import TABLE_NAMES
from fairgaze.io.detectors import openface, py_feat
from fairgaze.io.detectors.pairing import pair_names
from fairgaze.io.detectors.services import Row, rekognition_rows, vision_rows
from fairgaze.io.tables.formats import read_text, read_utf8, reading
from fairgaze.io.tables.table import FaceTable
from fairgaze.io.tables.text import os_name, valid_text

_CSV_TOOLS = {"OpenFace": openface, "py-feat": py_feat}
_SERVICE = "Rekognition or Vision"
_SUFFIXES = (".csv", ".json", ".jsonl")
_PICTURE_KEYS = ("image", "input", "filename", "file", "path")
_HEAD_BYTES = 1_000_000
_SERVICE_KEYS = re.compile(rb'"(FaceDetails|face_?[aA]nnotations|responses|VideoMetadata)"\s*:')


def read_detector_output(path: Path, labelled_paths: Iterable[str]) -> FaceTable | None:
    """None unless the file, or a file in the folder, is the output of a detector that is known here."""
    with reading(path):
        if not path.is_dir():
            files, root = [path] * (path.suffix.lower() in _SUFFIXES), path.parent
        elif any((path / name).exists() for name in TABLE_NAMES):
            return None
        else:
            below = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
            files, root = [file for file in below if not file.name.startswith(".")], path
    kinds = {file: _kind(file) for file in files}
    known = set(filter(None, kinds.values()))
    if len(known) > 1:
        raise InputError(f"{path}: this folder holds the output of several detectors; give each a folder of its own")
    if not known:
        return None
    kind = known.pop()
    # Google's answer for a picture without a face is {}, which says nothing of its maker.
    own = [file for file in files if kinds[file] or (kind == _SERVICE and file.suffix.lower() != ".csv")]
    names = {file: valid_text(file.relative_to(root).with_suffix("").as_posix()) for file in own}
    rows = _service_rows(names, labelled_paths) if kind == _SERVICE else _csv_rows(names, labelled_paths, kind)
    if rows.empty:
        raise InputError(f"{path}: the detector's output has no rows")
    rows = rows.dropna(axis=1, how="all")
    return FaceTable(rows, str(path), root.absolute(), np.arange(1, len(rows) + 1), tuple(own), unit="record")


def _kind(file: Path) -> str | None:
    with reading(file), file.open("rb") as content:
        head = content.read(_HEAD_BYTES).replace(b"\0", b"")  # PowerShell's > writes UTF-16
    if file.suffix.lower() != ".csv":
        return _SERVICE if _SERVICE_KEYS.search(head) else None
    names = set(re.findall(r"\w+", head.partition(b"\n")[0].decode("ascii", "ignore")))
    if names & {"left_pupil_x", "face_x", "head_yaw", "eyes", "gaze"}:  # the user has made a face table of it
        return None
    return next((name for name, tool in _CSV_TOOLS.items() if tool.is_header(names)), None)


def _csv_rows(names: dict[Path, str], labelled_paths: Iterable[str], kind: str) -> pd.DataFrame:
    tool = _CSV_TOOLS[kind]
    tables = {name: _cells(file, tool.USED) for file, name in names.items()}
    # Paths that a file itself gives are paired later, like any face table's.
    pictures = pair_names((name for name, cells in tables.items() if "image" not in cells), labelled_paths)
    alike: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for name, cells in tables.items():
        if "image" not in cells:
            cells["image"] = pictures.get(name, f"{name}.csv")
        alike.setdefault(tuple(cells.columns), []).append(cells)
    batches = (pd.concat(parts, ignore_index=True) for parts in alike.values())
    return pd.concat([tool.face_rows(cells).assign(image=cells["image"]) for cells in batches], ignore_index=True)


def _cells(file: Path, used: re.Pattern[str]) -> pd.DataFrame:
    """The columns that are needed, of up to a thousand, as numbers; and `image`, if the file names its pictures."""
    data = read_utf8(file)
    header = data[: data.find(b"\n") + 1 or None]
    separator = max(b",;\t", key=header.count)
    if 0 < data[data.rfind(b"\n") + 1 :].count(separator) < header.count(separator):
        raise InputError(f"{file}: the file ends in mid-row; it may have been cut short")
    try:
        cells = pd.read_csv(
            io.BytesIO(data),
            sep=chr(separator),
            usecols=lambda name: bool(used.fullmatch(name.strip())) or name.strip().lower() in _PICTURE_KEYS,
            dtype=dict.fromkeys(_PICTURE_KEYS, "str"),
            decimal="," if chr(separator) == ";" and b"," in data else ".",
            skipinitialspace=True,
            index_col=False,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"{file}: damaged: {error}") from error
    cells = cells.rename(columns=lambda name: name.strip() if used.fullmatch(name.strip()) else name.strip().lower())
    named = [cells.pop(key) for key in _PICTURE_KEYS if key in cells]
    for name in cells.select_dtypes(exclude="number"):
        numbers = pd.to_numeric(cells[name], errors="coerce")
        if (wrong := numbers.isna() & cells[name].notna()).any():
            row = wrong.argmax()
            raise InputError(f"{file}, line {row + 2}: {name} is {cells[name].iloc[row]!r}, which is not a number")
        cells[name] = numbers
    numbers_only = pd.DataFrame(cells.to_numpy(float), columns=cells.columns)  # one block, which joins much faster
    return (numbers_only.assign(image=named[0]) if named else numbers_only).dropna(how="all")


def _service_rows(names: dict[Path, str], labelled_paths: Iterable[str]) -> pd.DataFrame:
    responses = []
    for file, own_name in names.items():
        text = read_text(file)
        documents = filter(str.strip, text.split("\n")) if file.suffix.lower() == ".jsonl" else [text]
        with _understood(file):
            found = [each for document in documents for each in _responses(json.loads(document), None)]
        if sum(name is None for name, _ in found) > 1:
            raise InputError(
                f"{file}: its responses don't say which pictures they are for; "
                'add an "image" to each, or save each in a file named after its picture'
            )
        responses += [(file, name.replace("\\", "/") if name else own_name, response) for name, response in found]
    pictures = pair_names((name for _, name, _ in responses), labelled_paths)
    rows: list[Row] = []
    for file, name, response in responses:
        image = pictures.get(name, name if "." in name else name + file.suffix)
        with _understood(file):
            rows += [row | {"image": image} for row in _response_rows(response, pictures.get(name), file)]
    return pd.DataFrame(rows)


@contextmanager
def _understood(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{file}: damaged, or not a response of {_SERVICE}: {type(error).__name__} {error}") from error


def _responses(document: Any, name: str | None) -> Iterator[tuple[str | None, Row]]:
    """Each response with its picture's name: it may be alone, in a list or a batch, or under that name as a key."""
    if isinstance(document, list):
        for each in document:
            yield from _responses(each, name)
        return
    plain = {_plain(key): value for key, value in document.items()}
    given = (*map(plain.get, _PICTURE_KEYS), (plain.get("context") or {}).get("uri"))
    name = next((each for each in given if isinstance(each, str) and each), name)
    if (inner := next((plain[key] for key in ("responses", "response") if key in plain), None)) is not None:
        yield from _responses(inner, name)
    elif document and all("." in key for key in document):
        for key, response in document.items():
            yield from _responses(response, key)
    else:
        yield name, _with_plain_keys(document)


def _response_rows(response: Row, picture: str | None, file: Path) -> list[Row]:
    if "videometadata" in response:
        raise InputError(f"{file}: Rekognition's video jobs skip frames and are not read; send frames to DetectFaces")
    if error := response.get("error"):
        return [{"status": "unreadable", "error": str(error.get("message") if isinstance(error, dict) else error)}]
    if "facedetails" not in response:
        if response and not any("annotation" in key or key in (*_PICTURE_KEYS, "context") for key in response):
            raise KeyError("FaceDetails or faceAnnotations")
        rows = vision_rows(response.get("faceannotations") or [])
    elif picture:
        rows = rekognition_rows(response["facedetails"], partial(_picture_size, picture, file))
    else:  # no label to hold its faces against, and no size to place them by
        rows = []
    return [row | {"status": "ok"} for row in rows] or [{"status": "no_face"}]


def _picture_size(picture: str, file: Path) -> tuple[int, int]:
    from fairgaze.io.pictures import picture_size

    try:
        return picture_size(os_name(picture))
    except InputError as error:
        raise InputError(f"{file}: Rekognition gives fractions of the picture, so it is needed: {error}") from error


def _plain(key: str) -> str:
    return key.lower().replace("_", "")


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _with_plain_keys(each) for key, each in value.items()}
    return list(map(_with_plain_keys, value)) if isinstance(value, list) else value
