"""The `image` column: tidied as people mean it, unless a file really has the untidy name."""

import os
from pathlib import Path

import pandas as pd

from fairgaze.io.tables.text import os_name, valid_text

HEADER_REPEATS = ("image", "Image", "IMAGE")


def image_names(cells: pd.Series, folder: Path) -> pd.Series:
    """Trimmed, with forward slashes; empty where missing. `folder` is what they are relative to."""
    if cells.dtype == object or getattr(cells.dtype, "storage", None) == "python":  # these can hold any file's name
        cells = cells.map(lambda name: valid_text(str(name)), na_action="ignore")
    given = cells.astype("str").fillna("")
    if cells.dtype.kind == "f":  # whole numbers with a gap among them
        given = given.str.removesuffix(".0")
    tidy = given.str.strip().str.replace("\\", "/")
    odd = given[tidy != given]
    if len(odd):
        parents = odd.str.replace(r"[^/]+$", "", regex=True).unique()
        present = [parent + name for parent in parents for name in _listing(folder / os_name(parent))]
        tidy = tidy.mask(given.isin(odd[odd.isin(present)]), given)
    pictures = [name for name in HEADER_REPEATS if (folder / name).is_file()]
    return tidy.replace({name: f"./{name}" for name in pictures}) if pictures else tidy


def _listing(folder: Path) -> list[str]:
    try:
        return list(map(valid_text, os.listdir(folder)))  # noqa: PTH208
    except (OSError, ValueError):
        return []
