"""Putting a probe set in place: whole or not at all, and never over anything but an earlier probe set."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairgaze.core.errors import InputError
from fairgaze.io.face_tables import read_labels
from fairgaze.probes import PROBE_COLUMNS
from fairgaze.probes.sets import IMAGES

LABELS, SKIPPED = "labels.csv", "skipped.csv"
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


def earlier_probes(folder: Path) -> list[Path]:
    """The files of the probe set that `folder` holds. Raises if other files have a probe set's names."""
    advice = "and probe would replace it; choose another folder"
    listed: set[str] = set()
    tables = [path for path in (folder / LABELS, folder / SKIPPED) if path.exists()]
    if tables:
        try:
            rows = read_labels(folder / LABELS).rows
        except InputError as error:
            raise InputError(f"{tables[0]}: this is not from a probe set, {advice}") from error
        if not set(PROBE_COLUMNS) <= set(rows) or not rows["synthetic"].eq("yes").all():
            raise InputError(f"{folder / LABELS}: this is not from a probe set, {advice}")
        listed = set(rows["image"])
    images = folder / IMAGES
    present = sorted(images.iterdir()) if images.is_dir() else [images] * images.exists()
    for path in present:
        if f"{IMAGES}/{path.name}" not in listed and path.name not in _SYSTEM_FILES:
            raise InputError(f"{path}: this is not from a probe set, {advice}")
    return tables + present


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder with an empty images/, whose content replaces the earlier set if the block succeeds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".probes-", dir=folder) as name:
            scratch = Path(name)
            (scratch / IMAGES).mkdir()
            yield scratch
            # The labels leave first and come back last, so that they never describe another run's pictures.
            for part in (LABELS, SKIPPED, IMAGES):
                if (folder / part).exists():
                    (folder / part).replace(scratch / f"old-{part}")
            for part in (IMAGES, SKIPPED, LABELS):
                if (scratch / part).exists():
                    (scratch / part).replace(folder / part)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from error
