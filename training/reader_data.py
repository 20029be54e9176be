"""The reader's samples on the training device, and views of them."""

import pickle
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from fairgaze.methods.default.crops import HEAD_WINDOW
from training import sampling as draw
from training.pack import is_validation
from training.reader_samples import ReaderSample
from training.sampling import Atlas, Lottery, degraded, framed, on_device

ASTRAY_SHARE, STRIP_SHARE, TIGHT_SHARE = 0.012, 0.22, 0.15


def load_samples(work: Path) -> dict[str, list[ReaderSample]]:
    samples: dict[str, list[ReaderSample]] = pickle.loads((work / "samples.pickle").read_bytes())
    return samples


def head_views(crops: Tensor, may_be_strip: Tensor) -> Tensor:
    """Crops of heads from other cameras, some of them cut off around the eyes or around the face."""
    crops, ones = degraded(crops, max_blur=1.1, strength=0.7), torch.ones_like(may_be_strip)
    middles, sizes = ones * HEAD_WINDOW.anchor, ones * HEAD_WINDOW.face_size
    return framed(crops, middles, sizes, STRIP_SHARE * may_be_strip, TIGHT_SHARE * ones)


class ReaderData:
    def __init__(self, by_kind: dict[str, list[ReaderSample]]) -> None:
        samples = [sample for each in by_kind.values() for sample in each]
        self.names = np.array([sample.name for sample in samples])
        self.kinds = np.repeat(list(by_kind), [len(each) for each in by_kind.values()])
        self.held_out = np.array([is_validation(name) for name in self.names])
        self.frequencies = np.where(self.kinds == "real", [sample.frequency for sample in samples], 1) * ~self.held_out
        self.atlas = Atlas([sample.grey for sample in samples], levels=3)
        names = [field.name for field in fields(ReaderSample) if field.name not in ("name", "grey")]
        self.targets = {name: on_device(np.array([getattr(each, name) for each in samples]) + 0.0) for name in names}
        self.targets["is_real"] = on_device((self.kinds == "real") + 0.0)

    def lottery(self, **shares: float) -> Lottery:
        """Draws training samples of each kind at its share."""
        kinds = [self.frequencies * (self.kinds == kind) for kind in shares]
        return Lottery(np.array(list(shares.values())) @ np.array([each / each.sum() for each in kinds]))

    def view(self, index: Tensor, jitter: float = 1.0) -> SimpleNamespace:
        """The targets of some faces, with `at` and `crop_across` as far off as the finder's may be.

        In a few views an eye's crop is of the cheek, which teaches that an eye is hidden where there is none.
        """
        face = SimpleNamespace(index=index, **{name: values[index] for name, values in self.targets.items()})
        count = len(index)
        face.at, face.crop_across = draw.slipped(face.eyes, face.across, jitter)
        face.middle, astray = face.at.mean(1), draw.chance(2 * count, ASTRAY_SHARE * jitter).view(count, 2)
        face.at = draw.on_cheeks(face.at, face.across, astray)
        is_hidden = torch.arange(3, device=index.device) == 2
        face.states = torch.where(astray[..., None], is_hidden, face.states)
        face.gaze_weight, face.gaze_votes = face.gaze_weight * ~astray.any(1), face.gaze_votes * ~astray.any(1, True)
        roll = (face.crop_across / face.across).sgn()
        face.head, face.gaze = face.head * roll, face.gaze * roll
        face.may_be_strip = (face.head.real.abs() < 42).float()
        return face

    def head_crops(self, face: SimpleNamespace, flip: Tensor) -> Tensor:
        coarsen = draw.uniform(len(flip), -0.5, 0.1) + draw.chance(len(flip), 0.1)
        return self.atlas.cut(face.index, HEAD_WINDOW, face.middle, face.crop_across, flip, coarsen)

    def eye_crops(self, face: SimpleNamespace, coarse_share: float = 0.27) -> Tensor:
        count = len(face.index)
        coarsen = draw.chance(count, coarse_share) * draw.uniform(count, 0.5, 1.9)
        return self.atlas.cut_eyes(face.index, face.at, face.crop_across, coarsen)
