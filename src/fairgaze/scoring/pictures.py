"""Which of a table's rows are about which labelled picture, even if it was written on another machine."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgaze.scoring.matching import UNMATCHED, UnmatchableError

_SAMPLE = 200


class SharedPictures(NamedTuple):
    """Each row's picture by number, UNMATCHED for a prediction whose picture has no label."""

    labels: np.ndarray
    predictions: np.ndarray
    how: str  # what the user should know about the way they were paired; empty if the paths were equal


def number_pictures(label_paths: pd.Series, predicted_paths: pd.Series) -> SharedPictures:
    """Pair absolute paths: as they are, else as one moved tree of folders, else by file name where that is unique."""
    label_codes, labelled = pd.factorize(label_paths)
    positions = _positions(predicted_paths, labelled)
    if (positions != UNMATCHED).any():
        return SharedPictures(label_codes, positions, "")

    predicted_codes, predicted = pd.factorize(predicted_paths)
    labelled, predicted = (paths.str.replace("\\", "/") for paths in (labelled, predicted))
    if roots := _moved_roots(labelled, predicted, label_codes):
        ours, theirs = roots
        inside = predicted.where(predicted.str.startswith(theirs))
        positions = _positions(ours + inside.str.removeprefix(theirs), labelled)
        return SharedPictures(label_codes, positions[predicted_codes], "by their paths below another folder")
    for key in (_names, _stems):
        positions = _by_unique_key(labelled, predicted, key, label_codes)
        if (positions != UNMATCHED).any():
            break
    return SharedPictures(label_codes, positions[predicted_codes], "by file name, as their folders differ")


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


def _stems(paths: pd.Index) -> pd.Index:
    return _names(paths).str.replace(r"\.[A-Za-z][A-Za-z0-9]*$", "", regex=True).str.lower()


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


def _by_unique_key(
    labelled: pd.Index, predicted: pd.Index, key: Callable[[pd.Index], pd.Index], label_codes: np.ndarray
) -> np.ndarray:
    codes, keys = pd.factorize(key(labelled))
    positions = _positions(key(predicted), keys)
    namesakes = np.bincount(positions[positions != UNMATCHED], minlength=len(keys))
    ambiguous = (namesakes * np.bincount(codes) > 1)[codes]
    if ambiguous.any():
        raise UnmatchableError(
            int(ambiguous[label_codes].argmax()),
            "the predictions name other folders, and several pictures have this file name; "
            "write the predictions' paths relative to their own file",
        )
    picture_of_key = np.full(len(keys) + 1, UNMATCHED)
    picture_of_key[codes] = np.arange(len(codes))
    return picture_of_key[positions]
