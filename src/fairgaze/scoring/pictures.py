"""Which of a table's rows are about which labelled picture, even if it was written on another machine."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from fairgaze.io.tables.spelling import FILE_SUFFIX
from fairgaze.scoring.matching import UNMATCHED, UnmatchableError

_SAMPLE = 200


class SharedPictures(NamedTuple):
    """Each row's picture by number, UNMATCHED for a prediction whose picture has no label."""

    labels: np.ndarray
    predictions: np.ndarray
    how: str  # what the user should know about the way they were paired; empty if the paths were equal
    moved: int | None = None  # a prediction that was paired with a picture in another folder


def number_pictures(label_paths: pd.Series, predicted_paths: pd.Series) -> SharedPictures:
    """Pair absolute paths one by one: as they are or as one moved tree, then however spelled, then by file name."""
    label_codes, labelled = pd.factorize(label_paths)
    positions = _positions(predicted_paths, labelled)
    if (positions != UNMATCHED).all() or np.bincount(positions + 1, minlength=len(labelled) + 1)[1:].all():
        return SharedPictures(label_codes, positions, "")

    label_codes, labelled = _composed(label_codes, labelled)
    predicted_codes, predicted = _composed(*pd.factorize(predicted_paths))
    positions, ways = _by_spelling(labelled, predicted, label_codes), []
    is_here = positions != UNMATCHED
    if not is_here.any() and (moved := _moved(labelled, predicted, label_codes)) is not None:
        positions, ways = _by_spelling(labelled, moved, label_codes), ["by their paths below another folder"]
    before = (positions != UNMATCHED).sum()
    for key in (_names, _stems):
        _pair_the_rest(positions, labelled, predicted, key, label_codes, "pass" if before else "refuse")
    if (positions != UNMATCHED).sum() > before:
        ways.append("by file name, as their folders differ")
    elsewhere = ((positions != UNMATCHED) & ~is_here)[predicted_codes]
    first = int(elsewhere.argmax()) if elsewhere.any() else None
    return SharedPictures(label_codes, positions[predicted_codes], " and ".join(ways), first)


def with_frames(
    pictures: SharedPictures, label_frames: np.ndarray, predicted_frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Number each frame of a video as a picture of its own. A row without a frame is a still, or frame 0."""
    labelled, predicted = pictures.labels, pictures.predictions
    if not ((label_frames > 0).any() or (predicted_frames > 0).any()):
        return labelled, predicted
    for own, frames, other, other_frames, reason in (
        (labelled, label_frames, predicted, predicted_frames, "it is a video, so its labels need a `frame`"),
        (predicted, predicted_frames, labelled, label_frames, "it is a video, so its predictions need a `frame`"),
    ):
        unclear = np.isin(labelled, np.intersect1d(own[np.isnan(frames)], other[other_frames > 0]))
        if unclear.any():
            raise UnmatchableError(int(unclear.argmax()), reason)
    frame_codes, frames = pd.factorize(np.nan_to_num(np.concatenate([label_frames, predicted_frames])))
    keys = np.concatenate([labelled, predicted]) * len(frames) + frame_codes
    label_codes, known = pd.factorize(keys[: len(labelled)])
    return label_codes, pd.Index(known).get_indexer(pd.Index(keys[len(labelled) :]))


def _positions(texts: pd.Series | pd.Index, unique: pd.Index) -> np.ndarray:
    """Where each text stands in `unique`. Factorizing both at once makes no Python object of any."""
    codes = pd.factorize(pd.concat([pd.Series(unique), pd.Series(texts)], ignore_index=True))[0][len(unique) :]
    return np.where(codes < len(unique), codes, UNMATCHED)


def _names(paths: pd.Index) -> pd.Index:
    return paths.str.replace(r"^.*/", "", regex=True)


def _composed(codes: np.ndarray, paths: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """macOS writes an accent as a character of its own."""
    paths = paths.str.replace("\\", "/")
    again, paths = pd.factorize(paths.str.normalize("NFC"))
    return again[codes], paths


def _folded(paths: pd.Index) -> pd.Index:
    return paths.str.lower()


def _spelled_anyhow(paths: pd.Index) -> pd.Index:
    return _folded(paths).str.replace(f"({FILE_SUFFIX})+$", "", regex=True)


def _stems(paths: pd.Index) -> pd.Index:
    return _names(_spelled_anyhow(paths))


def _by_spelling(labelled: pd.Index, predicted: pd.Index, label_codes: np.ndarray) -> np.ndarray:
    positions = _positions(predicted, labelled)
    for key in (_folded, _spelled_anyhow):
        _pair_the_rest(positions, labelled, predicted, key, label_codes, "refuse")
    return positions


def _moved(labelled: pd.Index, predicted: pd.Index, label_codes: np.ndarray) -> pd.Index | None:
    """The predictions' paths below the labels' folder, if they are one tree of folders that was moved."""
    for key in (pd.Index.copy, _spelled_anyhow):
        if roots := _moved_roots(key(labelled), key(predicted), label_codes):
            ours, theirs = (root.count("/") for root in roots)
            example = labelled[key(labelled).str.startswith(roots[0])][0]
            home = "/".join([*example.split("/")[:ours], ""])
            below = predicted.str.replace(f"^([^/]*/){{{theirs}}}", "", regex=True)
            return predicted.where(~key(predicted).str.startswith(roots[1]), home + below)
    return None


def _moved_roots(labelled: pd.Index, predicted: pd.Index, label_codes: np.ndarray) -> tuple[str, str] | None:
    """The labels' and the predictions' folder, below which most of a sample have the same subfolders and names."""
    label_names, predicted_names = _names(labelled), _names(predicted)
    both = np.flatnonzero(_positions(label_names, predicted_names.unique()) != UNMATCHED)
    sample = both[:: len(both) // _SAMPLE + 1]
    sampled = pd.DataFrame({"picture": sample, "ours": labelled[sample], "name": label_names[sample]})
    namesakes = pd.DataFrame({"theirs": predicted, "name": predicted_names})
    pairs = sampled.merge(namesakes[predicted_names.isin(sampled["name"])], on="name")
    pairs = pairs[_with_folder(pairs["ours"]) == _with_folder(pairs["theirs"])]
    votes: Counter[tuple[str, str]] = Counter()
    for our_path, their_path in zip(pairs["ours"], pairs["theirs"], strict=True):
        ours, theirs = our_path.split("/"), their_path.split("/")
        shared = 0
        while ours and theirs and ours[-1] == theirs[-1]:
            ours.pop(), theirs.pop()
            shared += 1
        votes["/".join([*ours, ""]), "/".join([*theirs, ""])] += shared
    best = votes.most_common(2)
    if len(best) == 2 and best[0][1] == best[1][1]:
        row = int((label_codes == pairs["picture"].iloc[0]).argmax())
        raise UnmatchableError(row, f"the predictions have such a picture in both {best[0][0][1]} and {best[1][0][1]}")
    if not best:
        return None
    # A tree that explains only some of the namesakes is a coincidence: the files were sorted into other folders.
    ours_root, theirs_root = best[0][0]
    moved = theirs_root + labelled[sample].str.removeprefix(ours_root)
    return best[0][0] if predicted.isin(moved).sum() >= 0.9 * len(sample) else None


def _with_folder(paths: pd.Series) -> pd.Series:
    return paths.str.replace(r"^.*/([^/]*/[^/]*)$", r"\1", regex=True)


def _pair_the_rest(
    positions: np.ndarray,
    labelled: pd.Index,
    predicted: pd.Index,
    key: Callable[[pd.Index], pd.Index],
    label_codes: np.ndarray,
    doubt: Literal["refuse", "pass"],
) -> None:
    """Pair the pictures that are still alone by this key.

    To `pass`, a key must be unique among all pictures, and only folders of which nothing is paired yet take part.
    """
    ours_alone, theirs_alone = ~np.isin(np.arange(len(labelled)), positions), positions == UNMATCHED
    if not (ours_alone.any() and theirs_alone.any()):
        return
    if doubt == "pass":
        folders = labelled.str.replace(r"[^/]*$", "", regex=True)
        ours_alone &= ~folders.isin(folders[~ours_alone].unique())
    codes, keys = pd.factorize(key(labelled))
    theirs = _positions(key(predicted), keys)
    rivals = (codes[ours_alone], theirs[theirs_alone]) if doubt == "refuse" else (codes, theirs)
    ours_with_key, theirs_with_key = (np.bincount(own + 1, minlength=len(keys) + 1)[1:] for own in rivals)
    pairs = (ours_with_key * theirs_with_key)[codes] * ours_alone
    if doubt == "refuse" and (pairs > 1).any():
        raise UnmatchableError(
            int((pairs > 1)[label_codes].argmax()),
            "the predictions name other folders or spell it otherwise, and several pictures have this file name; "
            "write the predictions' paths as they are, relative to their own file",
        )
    picture_of_key = np.full(len(keys) + 1, UNMATCHED)
    picture_of_key[codes[pairs == 1]] = np.flatnonzero(pairs == 1)
    positions[theirs_alone] = picture_of_key[theirs[theirs_alone]]
