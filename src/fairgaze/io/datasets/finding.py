"""Which reader a path needs."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.datasets import celeba, images_of_groups, muct
from fairgaze.io.datasets.bioid import read_bioid
from fairgaze.io.datasets.coco import read_coco
from fairgaze.io.datasets.files import NO_SUBJECTS_NOTE, Download
from fairgaze.io.tables.cleaning import clean, read_face_table
from fairgaze.io.tables.formats import read_text, reading, table_in
from fairgaze.io.tables.table import FaceTable, Renames

TABLE_NAMES = [f"labels{suffix}" for suffix in (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".json")]
ATTRIBUTES = "attributes.csv"
_DATA_SETS = (celeba.read_celeba, images_of_groups.read_images_of_groups, muct.read_muct, read_bioid)


def open_source(path: Path, renames: Renames = ()) -> FaceTable:
    """The cleaned table in a table file, a COCO file, a data set's folder, or a file or picture folder of that set."""
    with reading(path):
        is_folder = path.is_dir()
    if path.stem in (*celeba.FORMS, *celeba.FORMS.values()):
        return _celeba_around(path)
    if is_folder:
        return _in_folder(path, renames)
    if path.name == images_of_groups.LABELS:
        return _data_set(path.parent)
    if path.name in muct.LABELS:
        home = path.absolute().parent
        return _data_set(home.parent if home.name == "muct-landmarks" else home)
    return _json(path, renames) if path.suffix.lower() == ".json" else read_face_table(path, renames)


def _in_folder(folder: Path, renames: Renames) -> FaceTable:
    tables = [folder / name for name in TABLE_NAMES if (folder / name).is_file()]
    tables = tables or [*folder.glob("result.json"), *sorted(folder.glob("annotations/person_keypoints*.json"))]
    if len(tables) > 1:
        raise InputError(f"{folder}: name one of its tables: {', '.join(str(table) for table in tables)}")
    return open_source(tables[0], renames) if tables else _data_set(folder)


def _data_set(folder: Path) -> FaceTable:
    download = Download(folder)
    for read in _DATA_SETS:
        if table := read(download):
            return _with_attributes(clean(table), folder)
    raise InputError(
        f"{folder}: no labels here; expected labels.csv, a COCO export, or CelebA, Images of Groups, MUCT or BioID "
        "as their makers distribute them, unpacked"
    )


def _celeba_around(path: Path) -> FaceTable:
    """The picture folder or the landmarks file says which form is meant; the rest of the set lies around it."""
    root = path.absolute().parent
    while root.name.lower() in ("img", "anno") or root.name.removesuffix(".7z") in celeba.FORMS:
        root = root.parent
    if table := celeba.read_celeba(Download(root), path.stem):
        return _with_attributes(clean(table), root)
    raise InputError(f"{path}: CelebA's {celeba.FORMS.get(path.stem, path.stem)}.txt is not in {root} or below it")


def _json(path: Path, renames: Renames) -> FaceTable:
    with reading(path):
        document = json.loads(read_text(path))
    if isinstance(document, dict) and {"images", "annotations", "categories"} <= set(document):
        home = path.absolute().parent
        return _with_attributes(
            clean(read_coco(path, document), renames), home.parent if home.name == "annotations" else home
        )
    if isinstance(document, list) and all(isinstance(row, dict) and "annotations" not in row for row in document):
        return clean(table_in(path, pd.DataFrame(document), unit="record"), renames)
    raise InputError(
        f"{path}: expected COCO keypoints or a list of face-table rows; from a labelling tool, export COCO"
    )


def _with_attributes(table: FaceTable, folder: Path) -> FaceTable:
    """Join the user's own columns by file name: BioID and Label Studio's export have nothing to group by."""
    if not (folder / ATTRIBUTES).is_file():
        return table
    added = read_face_table(folder / ATTRIBUTES)
    names, added_names = (each.rows["image"].str.replace(r"^.*/", "", regex=True) for each in (table, added))
    if (repeated := added_names.duplicated()).any():
        raise added.fault(repeated.argmax(), "this picture has a row already; give each picture one")
    if not added_names.isin(names).any():
        raise added.fault(0, f"none of these pictures is among the labels, whose first is {names.iloc[0]}")
    columns = added.rows.drop(columns="image").set_index(added_names).reindex(names).reset_index(drop=True)
    rows = pd.concat([table.rows.drop(columns=columns.columns, errors="ignore"), columns], axis=1)
    notes = tuple(note for note in table.notes if "subject" not in columns or note != NO_SUBJECTS_NOTE)
    return replace(table, rows=rows, sources=(*table.sources, *added.sources), notes=notes)
