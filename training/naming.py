"""Which of the nine directions a turn of the eyes deserves, where the labels are silent or too cautious."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.method import Default
from training.eye_labels import direction_logits
from training.reader_networks import OFFSET_PER_DEGREE, Judge
from training.sampling import DEVICE, normal

LEAST_DEGREES = (11.0, 6.5)  # sideways and up: a smaller turn is not named
LEAST_SHARES = (0.65, 0.5)  # nor one that is under this share of the turn the other way
SOFTNESS = 1.5  # degrees
STRAIGHT_SPREAD = (4.0, 8.0)  # of the yaw and pitch of the heads that count as straight
_CELLS = ((1, 1), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0))  # of GAZES, from the bottom left


def deserved_names(turn: Tensor) -> Tensor:
    """The chances of GAZES for (face, 2) degrees."""
    parts = []
    for axis in (0, 1):
        least = (LEAST_SHARES[axis] * turn[:, 1 - axis].abs()).clamp(min=LEAST_DEGREES[axis])
        back, forth = (((sign * turn[:, axis] - least) / SOFTNESS).sigmoid() for sign in (-1, 1))
        parts.append((back, 1 - back - forth, forth))
    return torch.stack([parts[0][column] * parts[1][row] for column, row in _CELLS], 1)


def proportion_loss(judge: Judge, count: int) -> Tensor:
    """In a straight head, offsets stay in proportion to the degrees, and a slight glance gets its direction."""
    turn = torch.randn(count, 2, device=DEVICE) * 12
    offset = judge.offset(turn, torch.stack([normal(count, spread) for spread in STRAIGHT_SPREAD], 1))
    named = F.cross_entropy(direction_logits(offset, Default.defaults.center_distance), deserved_names(turn))
    return named + 40 * F.mse_loss(offset, turn * OFFSET_PER_DEGREE)
