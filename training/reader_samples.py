"""What the reader learns from: each eye's state, the head's pose and the gaze, of real, posed and redrawn faces.

An angle is a complex number of degrees, yaw + i·pitch. A weight of 0 means that a target is unknown.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fairgaze.core.schema import EYE_STATES, GAZES, SIDES
from fairgaze.methods.angles import sight_from_pupils
from fairgaze.probes.render import random_looks
from training.angle_labels import gaze_label
from training.covers import Painter, cover_eye, draw_condition
from training.eye_samples import EyeSample, redrawn
from training.pack import ACROSS, BOX_CENTER, FACE_FIELDS, LEFT_EYE, MIDDLE, RIGHT_EYE, Photo
from training.posing import POSED_WINDOW, carried_along, posed
from training.teacher_points import INNER, OUTER

HIDDEN = np.array([0.0, 0, 1])
LEAST_ACROSS = 0.93  # in frontal eye distances: the size that the finder gives a turned face
WIDEST_POSE = 52 + 38j


@dataclass
class ReaderSample:
    name: str
    grey: np.ndarray
    eyes: np.ndarray  # the two centres
    across: complex
    race: int
    states: np.ndarray  # (eye, state): the chances of open, closed and hidden
    state_weights: np.ndarray  # for each eye
    frequency: float = 1.0
    head: complex = 0j
    head_weight: float = 0.0
    gaze: complex = 0j
    gaze_weight: float = 0.0
    at_camera: float = 0.0  # the chance that the person looked at it when the photo was taken
    gaze_votes: np.ndarray = field(default_factory=lambda: np.zeros(len(GAZES)))


def real_sample(source: EyeSample, race: int, angles: pd.Series | None, each_eye: np.ndarray | None) -> ReaderSample:
    """`angles` is the photo's row of `load_angles`, and `each_eye` its (eye, state) chances, where there are any."""
    visible = max(0, 1 - source.closed - source.hidden)
    sample = ReaderSample(
        name=source.name,
        grey=source.grey,
        eyes=source.points[:, [OUTER, INNER]].mean(1),
        across=source.across,
        race=race,
        states=np.tile([visible, source.closed, source.hidden], (2, 1)),
        state_weights=np.full(2, source.state_weight),
        frequency=max(source.frequency, 0.7),
        gaze_votes=source.gaze_votes,
    )
    if angles is not None:
        sample.head, sample.head_weight = angles["head"], 1.0
        sample.states[(source.facing == 0) & [sample.head.real < 0, sample.head.real > 0]] = HIDDEN
        if np.isfinite(angles["gaze"]):
            sample.gaze, sample.at_camera = gaze_label(source.name, angles["gaze"], source.gaze_votes)
            # So many look at the camera that they would teach the reader to lean toward it.
            sample.gaze_weight = visible * (1 - 0.6 * sample.at_camera) * (1 if source.state_weight else 0.6)
    if each_eye is not None:
        is_told = each_eye.sum(1) > 0
        sample.states[is_told], sample.state_weights = each_eye[is_told], is_told * 1.0
        sample.frequency = 2 + 6 * np.abs(each_eye[0] - each_eye[1]).max() * is_told.all()
    return sample


def is_fit_to_pose(sample: ReaderSample) -> bool:
    is_known = sample.head_weight > 0 and sample.state_weights.min() > 0
    return is_known and abs(sample.head.real) < 30 and abs(sample.head.imag) < 26


def posed_sample(source: ReaderSample, depths: np.ndarray, seed: int) -> ReaderSample:
    rng, head = np.random.default_rng(seed), 2 * WIDEST_POSE
    is_wide = rng.random() < 0.35
    while abs(head.real) > WIDEST_POSE.real or abs(head.imag) > WIDEST_POSE.imag:
        turn = rng.uniform(-1, 1, 2) * (48, 34) if is_wide else rng.normal(0, (14, 11))
        head = source.head + complex(*turn)
    narrowing = np.cos(np.radians(head.real))
    return replace(
        source,
        grey=posed(source.grey, source.eyes, source.head, head, depths[rng.integers(len(depths))]),
        eyes=POSED_WINDOW.anchor + np.array([-0.5, 0.5]) * POSED_WINDOW.face_size * narrowing,
        across=complex(POSED_WINDOW.face_size * max(narrowing, LEAST_ACROSS)),
        state_weights=source.state_weights * 0.5 * (abs(head.real) < 40),
        head=head,
        gaze=carried_along(source.gaze, source.head, head),
        gaze_weight=(source.gaze_weight > 0) * source.states[:, 0].max() * (0.5 + 0.5 * source.at_camera),
        gaze_votes=source.gaze_votes * 0,
    )


def redrawn_sample(source: ReaderSample, outlined: EyeSample, photo: Photo, seed: int) -> ReaderSample:
    rng = np.random.default_rng(seed)
    looks = random_looks(rng, glasses=0.25, sunglasses=0.06)
    if rng.random() < 0.1:
        looks = replace(looks, wink=SIDES[rng.integers(2)], squint=rng.random())
    drawn, face = redrawn(outlined, photo, looks, rng)
    return replace(
        source,
        grey=drawn.grey,
        eyes=drawn.points[:, [OUTER, INNER]].mean(1),
        across=drawn.across,
        states=np.eye(3)[[EYE_STATES.index(state) for state in face.eye_states]],
        state_weights=np.full(2, drawn.state_weight),
        gaze=complex(sight_from_pupils(np.array(looks.offset), np.array(source.head))),
        gaze_weight=0.6 * (face.eyes == "open" and source.head_weight > 0),
        gaze_votes=source.gaze_votes * 0,
    )


def covered_sample(source: ReaderSample, texture: np.ndarray, seed: int) -> ReaderSample:
    """The face with one eye covered, or with a condition that leaves both to be read."""
    rng, face = np.random.default_rng(seed), np.zeros(FACE_FIELDS, np.complex64)
    face[[LEFT_EYE, RIGHT_EYE]], face[MIDDLE], face[ACROSS] = source.eyes, source.eyes.mean(), source.across
    face[BOX_CENTER] = face[MIDDLE] - 0.45 * np.sin(np.radians(source.head.real)) * source.across
    if rng.random() < 0.48:
        condition = rng.choice(["mask", "veil", "backlight", "scarf", "hand"], p=[0.35, 0.3, 0.2, 0.07, 0.08])
        return replace(source, grey=draw_condition(condition, source.grey, face, texture, rng))
    painter, is_covered = Painter(source.grey, face, texture, rng), np.arange(2) == rng.integers(2)
    cover_eye(painter, painter.eyes[is_covered][0])
    return replace(
        source,
        grey=painter.grey(),
        states=np.where(is_covered[:, None], HIDDEN, source.states),
        state_weights=np.where(is_covered, 1.0, source.state_weights),
    )
