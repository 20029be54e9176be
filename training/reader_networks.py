"""The two networks that join the eye net in the reader. Angles are yaw and pitch in degrees, of the levelled face."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairgaze.methods.angles import CORNER_DEPTH, EYEBALL_RADIUS
from fairgaze.methods.default.crops import EYE_WINDOW, HEAD_WINDOW
from training.eye_networks import EyeFeatures
from training.networks import Residual, convolve, face_trunk, layer, low_precision, normalised

OFFSET_PER_DEGREE = EYEBALL_RADIUS * torch.pi / 180
# So many people look at the camera that the judge leans toward it. In degrees, from posed and redrawn held-out faces.
SHORTFALL, SHORTFALL_REACH = (0.7, 1.1), 6.0
# The labels name a slight glance center. They would shrink the degrees, so they may only nudge what is named.
LARGEST_NUDGE = 2.5
_CELLS = EYE_WINDOW.height // 8 * (EYE_WINDOW.width // 8)


class HeadNet(nn.Module):
    """The head's pose from a crop of it and, with the eye net's features, whether it is a face at all."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.pose = face_trunk(HEAD_WINDOW), nn.Linear(128, 2)
        self.of_cells = nn.Sequential(layer(96, 16, 1), nn.Flatten())
        self.each_eye = nn.Sequential(nn.Linear(16 * _CELLS + 110, 48), nn.ReLU())
        self.is_face = nn.Sequential(nn.Linear(128 + 48, 48), nn.ReLU(), nn.Linear(48, 1))

    def features(self, crops: Tensor) -> Tensor:
        crops = normalised(crops)
        with low_precision(crops):
            return self.trunk(crops).float()

    def angles(self, features: Tensor) -> Tensor:
        return self.pose(features) * 10

    def logit(self, features: Tensor, eyes: EyeFeatures) -> Tensor:
        of_eyes = self.each_eye(torch.cat([self.of_cells(eyes.coarse), eyes.summary], 1)).unflatten(0, (-1, 2))
        return self.is_face(torch.cat([features, of_eyes.sum(1)], 1))[:, 0]


class Judgement(NamedTuple):
    state_logits: Tensor  # (face, eye, state): open, closed and hidden
    own_gazes: Tensor  # (face, eye, 2): from each eye alone
    likeliest_gaze: Tensor
    gaze: Tensor  # with the shortfall made up
    offset: Tensor  # (face, 2): of the eyes in the head, right and up in eye widths


class Judge(nn.Module):
    """Judges each eye by itself, so that a wink or a patch spoils nothing of the other, and then weighs the two."""

    unmirror: Tensor
    head_share: Tensor
    shortfall: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.of_fine, self.of_coarse = convolve(48, 48, 3, 2), convolve(96, 48, 1)
        self.of_cells = nn.Sequential(
            nn.ReLU(), Residual(convolve(48, 48)), layer(48, 16, 1), nn.Flatten(), nn.Dropout(0.08)
        )
        self.each_eye = nn.Sequential(nn.Linear(16 * _CELLS + 110 + 2, 128), nn.ReLU(), nn.Linear(128, 96), nn.ReLU())
        self.answers = nn.Linear(96, 3 + 2 + 2 + 1)
        self.naming = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
        self.register_buffer("unmirror", torch.tensor([[1.0, 1], [-1, 1]]), persistent=False)
        self.register_buffer("head_share", torch.tensor([CORNER_DEPTH.real, CORNER_DEPTH.imag]), persistent=False)
        self.register_buffer("shortfall", torch.tensor(SHORTFALL), persistent=False)

    def forward(self, eyes: EyeFeatures, head: Tensor) -> Judgement:
        of_cells = self.of_cells(self.of_fine(eyes.fine) + self.of_coarse(eyes.coarse))
        of_head = (head[:, None] * (self.unmirror * 0.1)).flatten(0, 1)
        answers = self.answers(self.each_eye(torch.cat([of_cells, eyes.summary, of_head], 1)))
        state_logits, turns, nudges, trust = answers.unflatten(0, (-1, 2)).split([3, 2, 2, 1], 2)

        from_head = head * self.head_share
        own_gazes = turns * (self.unmirror * 10) + from_head[:, None]
        weights = (state_logits.detach().softmax(2)[..., :1] + 1e-3) * trust.sigmoid()
        likeliest = (own_gazes * weights).sum(1) / weights.sum(1)
        gaze = likeliest + self.shortfall * (likeliest / SHORTFALL_REACH).tanh()
        nudge = LARGEST_NUDGE * (nudges * self.unmirror).mean(1).tanh()
        turn = gaze.detach() - from_head + nudge
        return Judgement(state_logits, own_gazes, likeliest, gaze, self.offset(turn, head))

    def offset(self, turn: Tensor, head: Tensor) -> Tensor:
        """The eyes' turn in eye widths, bent to where the labels part the nine directions."""
        both_ways = torch.cat([turn, head], 1)[:, None] * (self.unmirror.repeat(1, 2) * 0.1)
        return turn * OFFSET_PER_DEGREE + (self.naming(both_ways) * (self.unmirror * 0.025)).sum(1)
