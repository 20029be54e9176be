"""Directions in degrees, as (..., 2): yaw to the picture's right and pitch up, with 0, 0 toward the camera."""

import numpy as np

EYEBALL_RADIUS = 0.39  # in eye widths, from the centre of rotation to the pupil
# The corners lie in front of that centre, so a turning head takes them along. In eyeball radii, sideways and up, as
# measured on people who look at the camera.
CORNER_DEPTH = 0.68 + 0.15j


def from_vectors(xyz: np.ndarray) -> np.ndarray:
    """Of vectors with x right, y up and z toward the camera.

    >>> from_vectors(np.array([1.0, 0, 1])).tolist()
    [45.0, 0.0]
    """
    x, y, z = xyz[..., 0], xyz[..., 1], xyz[..., 2]
    angles = np.empty((*x.shape, 2))
    angles[..., 0], angles[..., 1] = np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
    return np.degrees(angles)


def rolled(angles: np.ndarray, roll: np.ndarray) -> np.ndarray:
    """The same directions once the picture is turned anticlockwise by `roll` degrees.

    >>> rolled(np.array([20.0, 0]), np.array(90)).round().tolist()
    [0.0, 20.0]
    """
    sines, cosines = np.sin(radians := np.radians(angles)), np.cos(radians)
    sideways = (sines[..., 0] * cosines[..., 1] + 1j * sines[..., 1]) * np.exp(1j * np.radians(roll))
    xyz = np.empty((*sideways.shape, 3))
    xyz[..., 0], xyz[..., 1], xyz[..., 2] = sideways.real, sideways.imag, cosines[..., 0] * cosines[..., 1]
    return from_vectors(xyz)


def sight_from_pupils(offsets: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The line of sight of a levelled face, from its head's angles and its pupils' offset from rest in eye widths.

    All three are complex here, right + i·up.

    >>> sight_from_pupils(np.array(0.195 + 0j), np.array(0j)).round().item()
    (30+0j)
    """
    yaw, pitch = np.radians(head.real), np.radians(head.imag)
    seen = offsets * np.cos(yaw) / EYEBALL_RADIUS  # a turned eye looks narrower than it is
    up = np.arcsin((seen.imag + CORNER_DEPTH.imag * np.sin(pitch)).clip(-0.95, 0.95))
    right = np.arcsin(((seen.real + CORNER_DEPTH.real * np.sin(yaw)) / np.cos(up)).clip(-1, 1))
    return np.degrees(right) + 1j * np.degrees(up)
