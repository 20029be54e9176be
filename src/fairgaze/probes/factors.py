"""What a probe set varies: each picture is the plain one with one factor at another level."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.schema import GAZES, SIDES
from fairgaze.probes import PLAIN
from fairgaze.probes.render.looks import IRIS_COLORS, LENS_SHAPES, Glasses, Looks

Changes = dict[str, Any]
"""Fields of `Looks`; `glasses` holds fields of `Glasses`."""


def _gazes(degrees: float, prefix: str = "") -> dict[str, Changes]:
    levels = {}
    for eighth, name in enumerate(GAZES[1:]):
        # Eyes turn less far up and down than sideways. A diagonal turns further, so that both its parts show.
        turn, angle = degrees * (1.25 if eighth % 2 else 1), eighth * math.tau / 8
        levels[prefix + name] = {"yaw": round(turn * math.cos(angle)), "pitch": round(0.85 * turn * math.sin(angle))}
    return levels


FACTORS: dict[str, dict[str, Changes]] = {
    "gaze": _gazes(28),
    "lids": {"narrow": {"opening": 0.7, "squint": 0.8}, "wide": {"opening": 1.35}, "closed": {"opening": 0.0}},
    "wink": {side: {"wink": side} for side in SIDES},
    "iris": {name: {"iris_color": IRIS_COLORS[name]} for name in ("black", "green", "blue")},
    "makeup": {
        "eyeliner": {"eyeliner": 0.9, "lower_liner": 0.6},
        "mascara": {"mascara": 1.0},
        "eyeshadow": {"eyeshadow": 0.9},
        "full": {"eyeliner": 0.9, "lower_liner": 0.6, "mascara": 1.0, "eyeshadow": 0.9},
    },
    "glasses": {
        "clear": {"glasses": {}},
        "glare": {"glasses": {"glare": 0.55}},
        "sunglasses": {"glasses": {"tint": 0.98, "mirror": 0.12, "size": 1.05}},
    },
    "mask": {"mask": {"cover": "mask"}},
    "veil": {"veil": {"cover": "veil"}},
    "backlight": {"backlight": {"cover": "backlight"}},
    "exposure": {"dim": {"exposure": -2.0}, "dark": {"exposure": -4.0}, "bright": {"exposure": 1.5}},
    "resolution": {"32px": {"eye_distance": 32.0}, "16px": {"eye_distance": 16.0}},
    "slight_gaze": _gazes(16, "slight_"),
    "far_gaze": _gazes(36, "far_"),
}
DEFAULT_FACTORS = tuple(name for name in FACTORS if name not in ("slight_gaze", "far_gaze"))


def choose_factors(names: str | Iterable[str] | None) -> list[str]:
    given = [names] if isinstance(names, str) else list(names or DEFAULT_FACTORS)
    chosen = {name.strip().lower().replace("-", "_").replace("make_up", "makeup"): name for name in given}
    for name, typed in chosen.items():
        if name not in FACTORS:
            raise InputError(f"unknown factor {typed!r}; choose from {', '.join(FACTORS)}")
    return [name for name in FACTORS if name in chosen]


def variants(factors: Iterable[str], softness: float, rng: np.random.Generator) -> Iterator[tuple[str, str, Looks]]:
    """One face's (factor, level, looks), the plain picture first. What no factor sets is drawn once for them all."""
    plain = Looks(
        softness=softness,
        pupil_size=rng.uniform(0.3, 0.45),
        highlights=((rng.uniform(-0.45, 0.45), rng.uniform(0.1, 0.35), rng.uniform(0.08, 0.13), 0.75),),
    )
    glasses = Glasses(
        shape=LENS_SHAPES[rng.integers(len(LENS_SHAPES))],
        size=0.95,
        rim=rng.uniform(0.015, 0.05),
        glare_at=(rng.uniform(-0.14, 0.14), rng.uniform(-0.03, 0.09)),
        glare_size=0.13,
    )
    yield PLAIN, PLAIN, plain
    for factor in factors:
        for level, changes in FACTORS[factor].items():
            worn: Changes = {"glasses": replace(glasses, **changes["glasses"])} if "glasses" in changes else {}
            yield factor, level, replace(plain, **(changes | worn))
