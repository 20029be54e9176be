"""The eye net, which finds the points of both eyes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.methods.default.crops import EYE_WINDOW
from training.networks import Residual, convolve, layer, low_precision, normalised
from training.teacher_points import INNER, OUTER


class EyeFeatures(NamedTuple):
    """What the head net and the judge take from the eye net, with two rows for each face."""

    fine: Tensor  # (eye, channel, row, column), like the next
    coarse: Tensor
    summary: Tensor  # (eye, feature)


class SeenEyes(NamedTuple):
    points: Tensor  # (face, eye, 7, xy) in crop pixels from the anchor
    log_error: Tensor  # (face, eye): of the pupil, expected
    shows_logit: Tensor  # (face, eye): that the pupil shows
    features: EyeFeatures
    # A first opinion on the whole face. It makes the features fit for judging, and teaches the judge.
    state_logits: Tensor  # (face, 2): closed and hidden
    offset: Tensor  # (face, 2): right and up, in eye widths


class EyeNet(nn.Module):
    """Takes (face, eye, height, width), the right eye mirrored, and finds each eye's points."""

    cells: Tensor
    mirror_signs: Tensor
    units: Tensor

    def __init__(self, width: int = 16, depth: int = 1) -> None:
        super().__init__()
        fine, coarse, summary = 3 * width, 6 * width, 6 * width
        self.fine = nn.Sequential(
            layer(2, width, 4, 2),
            layer(width, 2 * width),
            layer(2 * width, fine, 3, 2),
            *(Residual(convolve(fine, fine)) for _ in range(depth)),
        )
        self.coarse = nn.Sequential(
            layer(fine, coarse, 3, 2), *(Residual(convolve(coarse, coarse)) for _ in range(depth + 1))
        )
        self.context = convolve(coarse, fine, 1)
        self.merge = layer(fine, fine)
        self.maps = nn.Conv2d(fine, 7 * 3, 1)
        cells = EYE_WINDOW.height // 8 * (EYE_WINDOW.width // 8)
        self.summarise = nn.Sequential(layer(coarse, 32, 1), nn.Flatten(), nn.Linear(32 * cells, summary), nn.ReLU())
        self.each_eye = nn.Linear(summary, 2)
        self.both_eyes = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(2 * (summary + 14), summary), nn.ReLU(), nn.Linear(summary, 4)
        )
        xs = torch.arange(0, EYE_WINDOW.width, 4) + 1.5 - EYE_WINDOW.anchor.real
        ys = torch.arange(0, EYE_WINDOW.height, 4) + 1.5 - EYE_WINDOW.anchor.imag
        self.register_buffer("cells", torch.stack(torch.meshgrid(xs, ys, indexing="xy")).flatten(1))
        self.register_buffer("mirror_signs", torch.tensor([1.0, 1, -1, 1]))
        self.register_buffer("units", torch.tensor([1, 1, 0.05, 0.05]))

    def forward(self, pairs: Tensor) -> SeenEyes:
        crops = normalised(pairs.reshape(-1, 1, EYE_WINDOW.height, EYE_WINDOW.width))
        with low_precision(crops):
            fine = self.fine(crops)
            coarse = self.coarse(fine)
            merged = self.merge(F.relu(fine + F.interpolate(self.context(coarse), scale_factor=2.0)))
            summary = self.summarise(coarse)
        maps = self.maps(merged.float()).reshape(-1, 7, 3, self.cells.shape[1])
        points = (maps[:, :, :1].softmax(-1) * (self.cells + maps[:, :, 1:])).sum(-1)

        shape = points - (points[:, OUTER, None] + points[:, INNER, None]) * 0.5
        features = EyeFeatures(
            fine.float(), coarse.float(), torch.cat([summary.float(), shape.detach().flatten(1) * 0.3], 1)
        )
        log_error, shows_logit = self.each_eye(summary.float()).reshape(-1, 2, 2).unbind(2)
        opinion = self.opinion(features.summary.unflatten(0, (-1, 2)))
        return SeenEyes(points.reshape(-1, 2, 7, 2), log_error, shows_logit, features, *opinion)

    def features(self, pairs: Tensor) -> EyeFeatures:
        return self.forward(pairs).features

    def opinion(self, summaries: Tensor) -> tuple[Tensor, Tensor]:
        """The state logits and the offset. Judging both orders makes a mirrored face give the mirrored answer."""
        orders = self.both_eyes(torch.cat([summaries, summaries.flip(1)], 2))
        face = (orders[:, 0] + orders[:, 1] * self.mirror_signs) * self.units
        return face[:, :2], face[:, 2:]
