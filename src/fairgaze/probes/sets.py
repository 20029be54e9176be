"""Render one portrait's set of probes, and label it."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.geometry import as_complex, as_xy
from fairgaze.core.schema import EYE_CENTERS, POSITION, PUPILS, SIDES
from fairgaze.methods.angles import rolled, sight_from_pupils
from fairgaze.probes.factors import variants
from fairgaze.probes.portraits import Source, portrait
from fairgaze.probes.render import Looks, Rendered, render
from fairgaze.probes.render.anatomy import eye_distance

IMAGES = "images"
CONTACT_WITHIN, NO_CONTACT_FROM = 5, 14  # degrees from the camera; between them eye contact is not labelled
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


def write_set(source: Source, factors: Sequence[str], seed: int, folder: Path, prefix: str) -> list[dict[str, object]]:
    """Write the pictures into `folder`/images and return their labels."""
    picture, outlines, head = portrait(source)
    # Seeded by the face itself, so that its set is the same whatever other photos are probed with it.
    looks_seed, texture_seed = np.random.SeedSequence([seed, zlib.crc32(picture.data)]).spawn(2)
    rows: list[dict[str, object]] = []
    for factor, level, looks in variants(factors, source.softness, np.random.default_rng(looks_seed)):
        rendered = render(picture, outlines, looks, np.random.default_rng(texture_seed))
        image = f"{IMAGES}/{'-'.join(dict.fromkeys((prefix, factor, level)))}.jpg"
        encoded = cv2.imencode(".jpg", cv2.cvtColor(rendered.picture, cv2.COLOR_RGB2BGR), _JPEG)[1]
        (folder / image).write_bytes(encoded.data)
        rows.append(
            {
                "image": image,
                "factor": factor,
                "level": level,
                "synthetic": "yes",
                **_truth(rendered, looks, head),
                **source.columns,
            }
        )
    return rows


def _truth(rendered: Rendered, looks: Looks, head: np.ndarray) -> dict[str, object]:
    """Only what can be seen is labelled: no pupil under a lid, and no eye behind sunglasses."""
    corners = rendered.outlines[:, [0, 3]]
    centers = corners.mean(axis=1)
    is_open, is_seen = rendered.eyes == "open", rendered.eyes != "hidden"
    open_eyes = np.array(rendered.eye_states) == "open"
    sight = _line_of_sight(looks, head, centers) if is_open else np.full(2, np.nan)
    off_camera = np.hypot(*sight)
    numbers = {
        **dict(zip(POSITION, centers.mean(axis=0), strict=True)),
        **dict(zip(PUPILS, np.where(open_eyes[:, None], rendered.pupils, np.nan).ravel(), strict=True)),
        **dict(zip(EYE_CENTERS, np.where(is_seen, centers.ravel(), np.nan), strict=True)),
        "eye_width": np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1).mean(),
        "eye_distance": eye_distance(rendered.outlines),
        **dict(zip(("gaze_yaw", "gaze_pitch"), sight, strict=True)),
    }
    rounded = {name: round(float(value), 3) for name, value in numbers.items()}
    states = {f"{side}_eye_state": state for side, state in zip(SIDES, rendered.eye_states, strict=True)}
    contact = "yes" if off_camera <= CONTACT_WITHIN else "no" if off_camera >= NO_CONTACT_FROM else None
    return {**rounded, "eyes": rendered.eyes, **states, "gaze": rendered.gaze, "eye_contact": contact}


def _line_of_sight(looks: Looks, head: np.ndarray, eye_centers: np.ndarray) -> np.ndarray:
    """Yaw and pitch against the camera: the drawn turn of the eyes, in the portrait's own head."""
    left, right = as_complex(eye_centers)
    roll = -np.angle(right - left, deg=True)
    return rolled(as_xy(np.asarray(sight_from_pupils(np.array(looks.offset), as_complex(rolled(head, -roll))))), roll)
