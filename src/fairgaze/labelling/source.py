"""The faces of a SOURCE, which is photos, videos or a table, as rows that wait for labels.

Rows pass between the steps as `cells`: a DataFrame with the user's own values, the face table's names for the columns
that it knows, and `image` relative to the working folder.
"""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.core.faces import Faces
from fairgaze.core.geometry import EYE_DISTANCE_IN_BOX_WIDTHS, EYE_LINE_IN_BOX_HEIGHTS, as_complex, as_xy, locate
from fairgaze.core.schema import BOX, FIELD_OF_COLUMN, POSITION, UNREADABLE
from fairgaze.decide.rule import decide
from fairgaze.io.datasets.finding import TABLE_NAMES
from fairgaze.io.face_tables import FaceTable, TableSource, read_labels, read_predictions
from fairgaze.io.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, find_files, holds_media, is_video
from fairgaze.io.tables.formats import read_cells
from fairgaze.io.tables.frames import as_frame
from fairgaze.io.tables.spelling import NUMBER_COLUMNS, column_name
from fairgaze.io.tables.text import printable
from fairgaze.io.tables.write import relative_paths
from fairgaze.methods.registry import MethodSpec
from fairgaze.methods.settings import Settings, default_settings
from fairgaze.pages.words import count
from fairgaze.scoring.sampled import LABEL_STATUS

Source = TableSource | Sequence[str | os.PathLike[str]]

ROLL, FOLDER = "face_roll", "folder"
PLACE = (*POSITION, *BOX, ROLL)
"""Where a face is. Of all that a detector says, only this goes into a table of labels."""
PICTURE = ("image", "frame", "time")
# No person writes these, so a table that has one holds a detector's answers and not labels.
_MEASUREMENTS = ["score", "eye_aspect", "closed_score", "hidden_score", "eye_closed_scores", "pupil_confidences"]
_MEASUREMENTS += ["offset", "gaze_distance"]
_PLAIN_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".pq", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Listing:
    cells: pd.DataFrame
    found: Faces | None  # a detector's answer for each row, if it is a detector that listed the faces
    inputs: tuple[Path, ...] = ()


def read_source(source: Source, columns: Any = None, **how: Any) -> Listing:
    """`how` is as for `measure_files`."""
    if files := media_in(source):
        listing = measured_listing(relative_paths(files, "table"), **how)
        folders = [Path(image).absolute().parent.name for image in listing.cells["image"]]
        return Listing(listing.cells.assign(**{FOLDER: folders}), listing.found)
    table = read_table(source, columns)
    cells = own_cells(table, source)
    if lists_videos(cells):
        listing = measured_listing(cells["image"].unique().tolist(), **how)
        return Listing(with_attributes(listing.cells, cells), listing.found, table.sources)
    if LABEL_STATUS in table.rows or not any(table.faces.knows(name).any() for name in _MEASUREMENTS):
        return Listing(cells, None, table.sources)
    return detectors_listing(cells, table.sources)


def read_table(source: Any, columns: Any = None) -> FaceTable:
    return read_labels(source)


def with_people(cells: pd.DataFrame, people: TableSource | None) -> pd.DataFrame:
    return cells


def media_in(source: Source) -> list[str]:
    """The pictures and videos that a source names; none if it is a table, or a folder with its labels.csv."""
    if isinstance(source, pd.DataFrame):
        return []
    if isinstance(source, list | tuple):
        return find_files(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"the source must be a path, a list of paths or a DataFrame, not {type(source).__name__}")
    path = Path(source)
    if path.is_dir():
        is_media = holds_media(path) and not any((path / name).is_file() for name in TABLE_NAMES)
    else:
        is_media = path.suffix[1:].lower() in PICTURE_SUFFIXES or is_video(str(path))
    return find_files([path]) if is_media else []


def lists_videos(cells: pd.DataFrame) -> bool:
    """Whether the rows are whole recordings, and not faces in them."""
    suffixes = cells["image"].str.replace(r"^.*\.", "", regex=True).str.lower()
    return "frame" not in cells and bool(suffixes.isin(VIDEO_SUFFIXES).any())


def measure(files: Sequence[str], method: MethodSpec, settings: Settings, **how: Any) -> pd.DataFrame:
    """The method's face table, as `detect` gives it."""
    from fairgaze.detection.measuring import measure_files  # a measured table needs no picture library

    return as_frame(decide(measure_files(files, method, [settings], **how), settings))


def measured_listing(files: Sequence[str], **how: Any) -> Listing:
    listing = detectors_listing(measure(files, "default", default_settings("default"), **how))
    return Listing(listing.cells.drop(columns="face").dropna(axis="columns", how="all"), listing.found)


def detectors_listing(cells: pd.DataFrame, inputs: tuple[Path, ...] = ()) -> Listing:
    """With the detector's answers emptied, or an audit would take them for labels."""
    found = read_predictions(cells).faces
    if (unread := found.status == UNREADABLE).any():
        first = cells.iloc[unread.argmax()]
        cause = f"The first is {first['image']}: {first.get('error', 'unreadable')}"
        if unread.all():
            raise InputError(f"no picture or video can be read. {cause}")
        warn(f"{count(unread.sum(), 'file')} could not be read to the end; what is lost cannot be labelled. {cause}")
    cells, found = cells[~unread].reset_index(drop=True), found[~unread]
    answers = [name for name in cells if name in FIELD_OF_COLUMN and name not in (*PICTURE, "face")]
    emptied = {
        name: pd.Series(np.nan, cells.index, "str" if cells[name].dtype.kind == "O" else float) for name in answers
    }
    where = places(found).dropna(axis="columns", how="all")
    return Listing(
        cells.assign(**emptied).assign(**{name: where[name] for name in PLACE if name in where}), found, inputs
    )


def places(faces: Faces) -> pd.DataFrame:
    """The PLACE columns, to a tenth of a pixel or a degree. A face with no box gets one that gives its size."""
    located = locate(faces)
    middle = located.point + located.shift * np.nan_to_num(located.size)
    side = located.size / EYE_DISTANCE_IN_BOX_WIDTHS
    corner = middle - side * (0.5 + 1j * EYE_LINE_IN_BOX_HEIGHTS)
    box = np.where(faces.knows("box_xywh")[:, None], faces.box_xywh, np.column_stack([as_xy(corner), side, side]))
    eyes, pupils = as_complex(faces.eye_centers), as_complex(faces.pupils)
    line = np.where(np.isnan(eyes).any(axis=1), pupils[:, 1] - pupils[:, 0], eyes[:, 1] - eyes[:, 0])
    values = np.column_stack([as_xy(middle).clip(0), box, -np.angle(line, deg=True)])
    return pd.DataFrame(values.round(1) + 0.0, columns=list(PLACE))


def own_cells(table: FaceTable, source: Any) -> pd.DataFrame:
    """The table with each cell as the user has it, where reading would have respelled or completed it."""
    images = table.rows["image"].mask(table.rows["image"].str.match(r"[A-Za-z]:/|//"), table.paths)
    if isinstance(source, pd.DataFrame):
        raw = source.iloc[table.lines - 1]
    else:
        images = pd.Series(moved(images, table.folder, Path.cwd()), dtype="str")
        if not table.sources or table.sources[0].suffix.lower() not in _PLAIN_TABLES or table.published:
            return table.rows.assign(image=images)
        file = read_cells(table.sources[0])
        raw = file.rows.iloc[np.searchsorted(file.lines, table.lines)]
    columns = {}
    for header, values in raw.reset_index(drop=True).items():
        name = column_name(header)
        if name in NUMBER_COLUMNS and values.dtype.kind not in "iuf":  # one decimal mark throughout
            values = pd.to_numeric(values.astype("str").str.replace(",", ".").str.replace("−", "-"), errors="coerce")
        if name in table.rows:
            columns[name if name in (*FIELD_OF_COLUMN, "subject") else header] = values.mask(values == "")
    known = {*map(column_name, columns), *POSITION}
    return pd.DataFrame(columns).assign(image=images).join(table.rows.drop(columns=[*known, "image"], errors="ignore"))


def moved(paths: pd.Series, start: Path, folder: Path) -> list[str]:
    """Paths from `start` as seen from `folder`. Absolute ones stay as they are."""
    given = paths.tolist()
    relative = relative_paths(given, folder / "table", start=str(start))
    return [old if os.path.isabs(old) else new for old, new in zip(given, relative, strict=True)]  # noqa: PTH117


def attributes_of(cells: pd.DataFrame) -> list[str]:
    """The columns about the person, and not about the face or its place."""
    return [str(name) for name in cells if name not in FIELD_OF_COLUMN and name != ROLL]


def shared_by_picture(cells: pd.DataFrame, pictures: Any) -> pd.DataFrame:
    """A row for each picture, with the attributes on which all its rows agree."""
    rows = cells[attributes_of(cells)].groupby(np.asarray(pictures))
    return rows.first().where(rows.nunique() == 1)


def with_attributes(cells: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    shared = shared_by_picture(recordings, recordings["image"])
    return pd.concat([cells, shared.reindex(cells["image"]).reset_index(drop=True)], axis="columns")


def warn(text: str) -> None:
    logging.getLogger("fairgaze").warning(printable(text))
