"""Where the lids and the pupil lie, before and after redrawing.

Each eye has its own axes: u runs from the inner corner (-0.5) to the outer one (0.5), and v up, in eye widths as they
would be seen from the front. The constants are medians over the near-frontal training photos.
"""

import math
from dataclasses import dataclass

import numpy as np

from fairgaze.probes.render.looks import Looks

WIDTH_PER_DISTANCE = 0.432
_SIGHT = np.array([0, 0.025])  # relaxed lids keep this clear of the pupil's centre, or the person could not see
_LID_POINTS = np.array([0.275, -0.092, -0.169, 0.193])  # u of the outline's two upper and two lower points
_UPPER, _LOWER = np.array([0.168, 0.0]), np.array([-0.092, -0.093])


def arch(u: np.ndarray) -> np.ndarray:
    """1 in the middle of the eye, falling to 0 at the corners."""
    return np.maximum(1 - 4 * u * u, 0) ** 0.85


def lid_curve(lid: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The v of a lid's edge; a lid is its height in the middle and its lean toward the outer corner."""
    return arch(u) * (float(lid[0]) + float(lid[1]) * u)


@dataclass(frozen=True)
class Socket:
    """One eye as the photo has it."""

    origin: np.ndarray
    axes: np.ndarray  # columns: the photo's pixels for a unit of u and of v
    outward: int  # the sign of u toward the viewer's right
    upper: np.ndarray
    lower: np.ndarray

    @property
    def width(self) -> float:
        return math.hypot(*self.axes[:, 0])

    @property
    def size(self) -> float:
        """The width in pixels that the eye would have from the front."""
        return math.hypot(*self.axes[:, 1])

    def to_photo(self, uv: np.ndarray) -> np.ndarray:
        return self.origin + uv @ self.axes.T


@dataclass(frozen=True)
class Pose:
    """One eye as it is redrawn."""

    upper: np.ndarray
    lower: np.ndarray
    pupil: np.ndarray

    def outline(self) -> np.ndarray:
        heights = [*lid_curve(self.upper, _LID_POINTS[:2]), *lid_curve(self.lower, _LID_POINTS[2:])]
        return np.insert(np.column_stack([_LID_POINTS, heights]), [0, 2], [[0.5, 0], [-0.5, 0]], axis=0)

    @property
    def gap(self) -> float:
        return float(self.upper[0] - self.lower[0])


def eye_distance(outlines: np.ndarray) -> float:
    """Pixels between the midpoints of the eyes' corners."""
    return math.dist(*outlines[:, [0, 3]].mean(axis=1))


def head_turn(outlines: np.ndarray) -> float:
    """Roughly, the degrees by which the head is turned either way: the far eye is the narrower."""
    left, right = np.linalg.norm(outlines[:, 0] - outlines[:, 3], axis=1)
    return 48 * math.tanh(1.6 * abs(math.log(left / right)))


def sockets(outlines: np.ndarray) -> list[Socket]:
    spans = outlines[:, 0] - outlines[:, 3]
    widths = np.linalg.norm(spans, axis=1)
    size = (widths.mean() + WIDTH_PER_DISTANCE * eye_distance(outlines)) / 2
    size /= math.cos(math.radians(head_turn(outlines))) ** 0.8
    found = []
    for points, span, width, outward in zip(outlines, spans, widths, (-1, 1), strict=True):
        origin = (points[0] + points[3]) / 2
        axes = np.column_stack([span, np.array([span[1], -span[0]]) * outward * size / width])
        uv = np.linalg.solve(axes, (points - origin).T).T
        found.append(Socket(origin, axes, outward, _lid_through(uv[1:3]), _lid_through(uv[4:6])))
    return found


def _lid_through(points: np.ndarray) -> np.ndarray:
    (u0, u1), (v0, v1) = points.T
    h0, h1 = np.array([v0, v1]) / arch(np.clip([u0, u1], -0.4, 0.4))
    lean = (h1 - h0) / math.copysign(max(abs(u1 - u0), 0.2), u1 - u0)
    return np.array([(h0 + h1 - lean * (u0 + u1)) / 2, lean])


def pose(socket: Socket, looks: Looks) -> Pose:
    upper, lower = _resting_lids(socket)
    sideways, rise = looks.offset.real * socket.outward, looks.offset.imag
    pupil = np.array([looks.rest_outward + sideways, 0.01 + 0.28 * upper[0] + looks.rest_raised + rise])

    # The upper lid rides on the eyeball and peaks over the cornea; the lower one moves far less.
    follow = rise * looks.lid_follow
    least_gap = max(0.6 * (upper[0] - lower[0]), 0.135)
    upper = upper + np.array([follow * (0.7 if rise > 0 else 0.95), 0.45 * sideways])
    lower = lower + np.array([follow * (0.2 if rise > 0 else 0.4), 0])
    lower[0] = min(lower[0], _height_through(pupil - _SIGHT, lower))
    upper[0] = max(upper[0], _height_through(pupil + _SIGHT, upper), lower[0] + least_gap)

    low = np.array([min(0.8 * lower[0], -0.05), 0.5 * lower[1]])
    meeting = low + looks.squint * ((upper + lower) / 2 - low) * (0.6 + 0.4 * min(looks.opening, 1))
    if looks.opening > 1:
        meeting = 0.25 * upper + 0.75 * lower
    return Pose(meeting + looks.opening * (upper - meeting), meeting + looks.opening * (lower - meeting), pupil)


def _height_through(point: np.ndarray, lid: np.ndarray) -> float:
    return float(point[1] / arch(np.clip(point[0], -0.35, 0.35)) - lid[1] * point[0])


def _resting_lids(socket: Socket) -> tuple[np.ndarray, np.ndarray]:
    """The person's own lids, narrow ones too; those caught in a blink or a downward glance give way to usual ones."""
    own = float(np.clip((socket.upper[0] - 0.04) / 0.07, 0, 1))
    upper, lower = own * socket.upper + (1 - own) * _UPPER, own * socket.lower + (1 - own) * _LOWER
    upper = np.clip(upper, (0.12, -0.15), (0.3, 0.15))
    return upper, np.clip(lower, (-0.2, -0.18), (min(upper[0] - 0.18, -0.03), 0.05))
