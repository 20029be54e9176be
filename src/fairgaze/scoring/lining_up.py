"""A detector's faces, measured here or read from its table, lined up with the labels. For audit and tune."""

import filecmp
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.core.schema import BOX, EYE_CENTERS, FACE_TABLE, POSITION, PUPILS
from fairgaze.core.settings import Settings
from fairgaze.io.face_tables import FaceTable, TableSource, read_labels, read_predictions
from fairgaze.io.tables.checks import check_inside_pictures
from fairgaze.methods.registry import MethodSpec, method_name
from fairgaze.pages.words import count
from fairgaze.scoring.faces import numbers
from fairgaze.scoring.matching import UNMATCHED, UnmatchableError, locate, match_faces
from fairgaze.scoring.pictures import SharedPictures, number_pictures, with_frames

_NOT_FACES = ("no_face", "unreadable")
_ANSWERS = {*FACE_TABLE, "eye_distance", "gaze_code"} - {"image", "frame", "time", "error"}
_LABELS_OF_A_FACE = (*POSITION, *BOX, *PUPILS, *EYE_CENTERS, "eyes", "gaze", "gaze_yaw", "gaze_pitch")
NO_LABEL_NEAR, PICTURE_NOT_LABELLED = "no label near it", "its picture has no labels"


@dataclass(frozen=True)
class Matched:
    name: str
    rows: pd.DataFrame  # undecided, in the labels' order; empty where the face was lost
    found: np.ndarray
    unreadable: dict[str, str]  # the cause, for each picture that could not be measured
    unmatched: pd.DataFrame  # the detector's rows that no label took: image, line, frame, face_x, face_y, reason
    notes: list[str]
    sources: tuple[Path, ...] = ()


def load_labels(source: TableSource) -> tuple[FaceTable, list[str]]:
    """The labelled faces, and notes on the rows that are none: `detect` writes a row for a picture without a face."""
    labels = read_labels(source)
    notes = list(labels.notes)
    if "status" in labels.rows:
        described = labels.rows[[name for name in _LABELS_OF_A_FACE if name in labels.rows]].notna().any(axis=1)
        keep = (described | ~labels.rows["status"].isin(_NOT_FACES)).to_numpy()
        if not keep.all():
            notes.append(
                f"Left out: {count((~keep).sum(), 'row')} of the labels with the status no_face or unreadable and no "
                f"face described (first: {place(labels, keep.argmin())}). Clear the status to count one as a face."
            )
            labels = replace(labels, rows=labels.rows[keep].reset_index(drop=True), lines=labels.lines[keep])
    if labels.rows.empty:
        raise InputError(f"{labels.name}: there is no labelled face")
    return labels, notes


def measure_labelled(
    labels: FaceTable,
    method: MethodSpec,
    settings: Sequence[Settings],
    *,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Matched:
    """Run a method on the labelled pictures. The faces of one that can't be read are lost."""
    from fairgaze.detection.measuring import measure_files  # an audit of predictions needs no picture library

    check_inside_pictures(labels)
    label_pictures, paths = pd.factorize(labels.paths)
    rows = measure_files(list(paths), method, settings, workers=workers, cluster=cluster, progress=progress)
    failed = (rows["status"] == "unreadable").to_numpy()
    unreadable = dict(zip(rows["image"][failed], rows["error"][failed], strict=True))
    if failed.all():
        raise InputError(
            f"{labels.name}: none of its {count(len(paths), 'picture')} can be read; paths are relative to the table's "
            f"own folder. The first leads to {_with_cause(paths[0], unreadable[paths[0]])}"
        )
    pictures = SharedPictures(label_pictures, paths.get_indexer(pd.Index(rows["image"])), "")
    matched = _line_up(name or method_name(method), labels, rows, pictures, None)
    if unreadable:
        lost = (labels.paths.isin(list(unreadable)).to_numpy() & ~matched.found).sum()
        matched.notes.insert(
            0,
            f"{count(len(unreadable), 'picture')} could not be read; {count(lost, 'labelled face')} in them "
            f"counted as missed. First: {_with_cause(*next(iter(unreadable.items())))}",
        )
    return replace(matched, unreadable=unreadable)


def match_predictions(labels: FaceTable, source: TableSource, name: str = "predictions") -> Matched:
    """Line up another program's face table with the labels. No picture is needed."""
    predictions = read_predictions(source)
    try:
        pictures = number_pictures(labels.paths, predictions.paths)
    except UnmatchableError as error:
        raise _at_label(labels, error) from None
    if (pictures.predictions == UNMATCHED).all():
        theirs = f"such as {predictions.rows['image'].iloc[0]!r}"
        raise InputError(
            f"{predictions.name}: none of its pictures ({theirs}) is among those of {labels.name} "
            f"(such as {labels.rows['image'].iloc[0]!r})"
        )
    if pictures.how:
        _refuse_namesakes(labels, predictions, pictures)
    matched = _line_up(name, labels, predictions.rows, pictures, predictions.lines)
    if not matched.found.all() and (matched.unmatched["reason"] == NO_LABEL_NEAR).sum() > len(labels.rows) / 4:
        check_inside_pictures(labels)  # if the pictures are here, they may name the cause
    if pictures.how:
        matched.notes.append(f"{name}: its pictures were paired with the labels' {pictures.how}.")
    return replace(matched, sources=predictions.sources)


def _refuse_namesakes(labels: FaceTable, predictions: FaceTable, pictures: SharedPictures) -> None:
    """Another folder may hold copies of the labelled pictures, or other pictures under the same names."""
    row = (pictures.predictions != UNMATCHED).argmax()
    ours, theirs = (
        labels.paths.iloc[(pictures.labels == pictures.predictions[row]).argmax()],
        predictions.paths.iloc[row],
    )
    if filecmp.cmpfiles(Path(ours).parent, Path(theirs).parent, [Path(ours).name], shallow=False)[1]:
        raise predictions.fault(row, f"{theirs} is not the labelled picture {ours}, though it has the same name")


def _line_up(
    name: str, labels: FaceTable, rows: pd.DataFrame, pictures: SharedPictures, lines: np.ndarray | None
) -> Matched:
    is_face = ~rows["status"].isin(_NOT_FACES).to_numpy()
    failed = (rows["status"] == "unreadable").to_numpy()
    frames = numbers(rows, "frame")
    try:
        # A video's row for its damage, or for having no face at all, need not name a frame.
        known_frames = np.where(is_face, frames, np.nan_to_num(frames))
        label_pictures, row_pictures = with_frames(pictures, numbers(labels.rows, "frame"), known_frames)
        matches = match_faces(labels.rows, label_pictures, rows, np.where(is_face, row_pictures, UNMATCHED))
    except UnmatchableError as error:
        raise _at_label(labels, error) from None
    found = matches != UNMATCHED

    unlabelled = row_pictures == UNMATCHED
    # A method measures a video whole, and its unlabelled frames are no news.
    spare = is_face & ~unlabelled if lines is None else is_face | unlabelled
    spare[matches[found]] = False
    strays = rows[spare]
    middles = locate(strays).point
    unmatched = pd.DataFrame(
        {
            "image": strays["image"].array,
            "line": np.nan if lines is None else lines[spare],
            "frame": frames[spare],
            "face_x": middles.real,
            "face_y": middles.imag,
            "reason": pd.array([NO_LABEL_NEAR, PICTURE_NOT_LABELLED]).take(unlabelled[spare].astype(int)),
        }
    )
    if lines is None:  # the method was given absolute paths, which a report should not pass on
        unmatched["image"] = labels.rows["image"].groupby(pictures.labels).first().array[pictures.predictions[spare]]

    notes = _notes_on_unmatched(name, unmatched, found)
    unread = np.isin(pictures.labels, pictures.predictions[failed]) & ~found
    if (absent := ~np.isin(label_pictures, row_pictures) & ~unread).any():
        first, what = absent.argmax(), "frame" if "frame" in labels.rows else "picture"
        notes.append(
            f"{name} has no row for the {what} of {count(absent.sum(), 'labelled face')}, counted as missed "
            f"(first: {labels.rows['image'].iloc[first]}, {place(labels, first)} of the labels)."
        )
    if lines is not None and unread.any():
        notes.append(f"{name} could not read the picture of {count(unread.sum(), 'labelled face')}, counted as missed.")

    kept = [column for column in rows if str(column).partition("@")[0] in _ANSWERS]  # @: a pupil for each b and c
    lined_up = rows[kept].reset_index(drop=True).reindex(matches).reset_index(drop=True)
    return Matched(name, lined_up, found, {}, unmatched, notes)


def _notes_on_unmatched(name: str, unmatched: pd.DataFrame, found: np.ndarray) -> list[str]:
    reasons = unmatched["reason"].value_counts()
    notes = []
    if strays := reasons.get(NO_LABEL_NEAR, 0):
        notes.append(f"{name}: {count(strays, 'detection')} matched no label; such a face is not scored.")
        if min(strays, (~found).sum()) > len(found) / 2:
            notes.append(
                f"{name}: most labelled faces have no detection near them, though it found faces elsewhere in their "
                "pictures. Check that both give pixels of the same, upright, unscaled picture."
            )
    if others := reasons.get(PICTURE_NOT_LABELLED, 0):
        notes.append(f"{name}: {count(others, 'row')} matched nothing, being for a picture or frame without labels.")
    return notes


def place(table: FaceTable, row: int | np.integer) -> str:
    return f"{table.unit} {table.lines[row]}"


def _with_cause(path: str, cause: str) -> str:
    return cause if path in cause else f"{path}: {cause}"


def _at_label(labels: FaceTable, error: UnmatchableError) -> InputError:
    return labels.fault(error.row, f"{labels.rows['image'].iloc[error.row]}: {error}")
