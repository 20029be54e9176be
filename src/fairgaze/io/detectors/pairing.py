"""Which labelled picture a result is for. OpenFace and the services tell only by the name that it was saved under."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from unicodedata import normalize

from fairgaze.core.errors import InputError
from fairgaze.io.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES

_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES


def pair_names(names: Iterable[str], labelled_paths: Iterable[str]) -> dict[str, str]:
    """The labelled picture of each name that has one. A name may lack the suffix, and any of the folders.

    >>> pair_names(["a", "x/b.png", "y/b"], ["/data/a.jpg", "/data/x/b.jpg"])
    {'a': '/data/a.jpg', 'x/b.png': '/data/x/b.jpg'}
    """
    by_stem, folders = defaultdict(list), set()
    for path in dict.fromkeys(labelled_paths):
        _, stem, *above = _parts(path)
        by_stem[stem].append(path)
        folders.update(above[:1])
    claims = defaultdict(list)
    parts = {name: _parts(name) for name in names}
    in_like_folders = any(folders.intersection(each[2:3]) for each in parts.values())
    for name, (_, stem, *above) in parts.items():
        namesakes = by_stem.get(stem, [])
        if above and in_like_folders:
            namesakes = [path for path in namesakes if _parts(path)[2] == above[0]]
        if namesakes:
            claims[_most_like(name, namesakes)].append(name)
    return {_most_like(path, claimants): path for path, claimants in claims.items()}


def _most_like(path: str, others: list[str]) -> str:
    def likeness(other: str) -> tuple[int, bool]:
        (our_name, *ours), (their_name, *theirs) = _parts(path), _parts(other)
        return sum(takewhile(bool, map(str.__eq__, ours, theirs))), our_name == their_name

    best, *rest = sorted(others, key=likeness, reverse=True)
    if rest and likeness(best) == likeness(rest[0]):
        raise InputError(
            f"{path} may belong with {best} or with {rest[0]}; "
            "name each result after its picture's whole name, in folders like the pictures'"
        )
    return best


def _parts(path: str) -> list[str]:
    """The name, the stem, then the folders from the innermost outward."""
    *folders, name = normalize("NFC", path).casefold().split("/")
    stem, _, suffix = name.rpartition(".")
    return [name, stem if suffix in _SUFFIXES else name, *reversed(folders)]
