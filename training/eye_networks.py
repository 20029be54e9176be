"""The eye net, which finds the points of both eyes, and the judge, which reads state and gaze from its features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.methods.angles import CORNER_DEPTH, EYEBALL_RADIUS
from fairgaze.methods.default.crops import EYE_WINDOW
from training.networks import Residual, convolve, layer, low_precision, normalised
from training.teacher_points import INNER, OUTER

OFFSET_PER_DEGREE = EYEBALL_RADIUS * torch.pi / 180
# Chosen on the held-out pictures, so that stored thresholds of 0.2 for closed and 0.3 for hidden keep their meaning.
STATE_BIAS = (0.0, 1.3, 0.5)
FIRST_OPINION_SHARE = 0.7
PROFILE_YAW = 54.0  # degrees at which the far eye goes behind the nose
BOWED_PITCH, PLAINLY_CLOSED = -29.0, 0.8
ALIKE, UNLIKE = 0.4, 0.7  # differences between the two eyes' chances of being open


class SeenEyes(NamedTuple):
    points: Tensor  # (face, eye, 7, xy) in crop pixels from the anchor
    log_error: Tensor  # (face, eye): of the pupil, expected
    shows_logit: Tensor  # (face, eye): that the pupil shows
    cells: Tensor  # (face, eye, channel, row, column), for the judge
    summary: Tensor  # (face, eye, feature), for the judge
    # A first opinion on the whole face. It makes the features fit for judging.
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
        eyes = torch.cat([summary.float(), shape.detach().flatten(1) * 0.3], 1)
        eyes = eyes.reshape(-1, 2, eyes.shape[1])
        # Judging both orders makes a mirrored face give exactly the mirrored answer.
        orders = self.both_eyes(torch.cat([eyes, torch.cat([eyes[:, 1:], eyes[:, :1]], 1)], 2))
        face = (orders[:, 0] + orders[:, 1] * self.mirror_signs) * self.units
        log_error, shows_logit = self.each_eye(summary.float()).reshape(-1, 2, 2).unbind(2)
        state_logits, offset = face.split(2, 1)
        points, cells = points.reshape(-1, 2, 7, 2), coarse.float().reshape(-1, 2, *coarse.shape[1:])
        return SeenEyes(points, log_error, shows_logit, cells, eyes, state_logits, offset)


class Judged(NamedTuple):
    own_logits: Tensor  # (face, eye, state): open, closed and hidden, from each eye alone
    shut: Tensor  # (face, eye, 2): the chances of closed and of hidden, with the other eye taken into account
    own_gaze_angles: Tensor  # (face, eye, 2): from each eye alone
    gaze_angles: Tensor  # (face, 2): yaw and pitch in degrees, in the frame of the levelled face
    offset: Tensor  # (face, 2): of the eyes in the head, right and up in eye widths


class Judge(nn.Module):
    """Reads each eye by itself, so that a wink or a patch spoils nothing of the other, and then weighs the two."""

    unmirror: Tensor
    head_share: Tensor
    state_bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        cell_count = EYE_WINDOW.height // 8 * (EYE_WINDOW.width // 8)
        self.of_cells = nn.Sequential(nn.Linear(96, 24), nn.ReLU(), nn.Flatten(2), nn.Dropout(0.15))
        self.of_summary = nn.BatchNorm1d(110)
        self.mix = nn.Sequential(
            nn.Linear(24 * cell_count + 110 + 2, 96), nn.ReLU(), nn.Dropout(0.1), nn.Linear(96, 96), nn.ReLU()
        )
        self.head = nn.Linear(96, 3 + 2 + 1)
        self.naming = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
        self.register_buffer("unmirror", torch.tensor([[1.0, 1], [-1, 1]]))
        self.register_buffer("state_bias", torch.tensor(STATE_BIAS), persistent=False)
        self.register_buffer("head_share", torch.tensor([CORNER_DEPTH.real, CORNER_DEPTH.imag]))

    def forward(self, cells: Tensor, summary: Tensor, first_states: Tensor, head_angles: Tensor) -> Judged:
        """`first_states` is (face, 2): the eye net's own chances of closed and hidden."""
        heads = head_angles[:, None] * self.unmirror
        summary = self.of_summary(summary.flatten(0, 1)).reshape(summary.shape)
        features = torch.cat([self.of_cells(cells.flatten(3).transpose(2, 3)), summary, heads * 0.1], 2)
        logits, turns, trust = self.head(self.mix(features)).split([3, 2, 1], 2)
        is_open, own = (logits + self.state_bias).softmax(2).split([1, 2], 2)
        # Eyes that look alike are judged together, which is surer. Eyes that differ are each on their own.
        together = own.mean(1, True) * (1 - FIRST_OPINION_SHARE) + first_states[:, None] * FIRST_OPINION_SHARE
        alike = ((UNLIKE - (is_open[:, :1] - is_open[:, 1:]).abs()) / (UNLIKE - ALIKE)).clamp(0, 1)
        closed, hidden = (own + alike * (together - own)).split(1, 2)
        # From above, lowered lids and shut ones look alike, so only the plainest closure counts there.
        unsure = closed * ((BOWED_PITCH - heads[..., 1:]) * 0.7).sigmoid() * ((PLAINLY_CLOSED - closed) * 40).sigmoid()
        closed, hidden = closed - unsure, hidden + unsure
        behind_nose = ((heads[..., :1] + PROFILE_YAW) * -0.25).sigmoid()
        shut = torch.cat([closed * (1 - behind_nose), torch.maximum(hidden, behind_nose)], 2)

        turns = turns * (self.unmirror * 10)
        weights = (is_open.detach() + 1e-3) * trust.sigmoid()
        turn, from_head = (turns * weights).sum(1) / weights.sum(1), head_angles * self.head_share
        return Judged(
            logits, shut, turns + from_head[:, None], turn + from_head, self.offset(turn.detach(), head_angles)
        )

    def offset(self, turn: Tensor, head_angles: Tensor) -> Tensor:
        """From the degrees alone: the eyes' turn in eye widths, bent to where the labels part the nine directions."""
        both_ways = torch.cat([each[:, None] * self.unmirror for each in (turn, head_angles)], 2)
        bend = (self.naming(both_ways * 0.1) * self.unmirror).mean(1) * 0.05
        return turn * OFFSET_PER_DEGREE + bend
