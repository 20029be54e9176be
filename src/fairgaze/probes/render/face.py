"""Redraw both eyes of a face."""

from dataclasses import dataclass, replace

import numpy as np

from fairgaze.core.schema import SIDES
from fairgaze.probes.render import camera
from fairgaze.probes.render.anatomy import eye_distance, pose, sockets
from fairgaze.probes.render.canvas import Canvas
from fairgaze.probes.render.covers import cover
from fairgaze.probes.render.eyeball import paint_eyeball
from fairgaze.probes.render.glasses import glasses_canvas
from fairgaze.probes.render.lids import paint_eyeshadow, paint_lid_edges, paint_skin
from fairgaze.probes.render.lighting import blur_and_noise, grain, measure_light
from fairgaze.probes.render.looks import Looks

SHUT_GAP = 0.06  # in eye widths; through less than this nothing of the eyeball can be made out


@dataclass(frozen=True)
class Rendered:
    """A picture and its truth, in pixels from the centre of the top-left one; the viewer's left eye comes first."""

    picture: np.ndarray
    pupils: np.ndarray  # (2, xy), given even under a lid or a dark lens
    outlines: np.ndarray  # (2, 6, xy)
    eye_states: tuple[str, ...]  # for each eye: open, closed or hidden
    eyes: str  # open if either is
    gaze: str | None  # None unless the eyes are open
    gap: float  # between the lids, in eye widths


def render(picture: np.ndarray, outlines: np.ndarray, looks: Looks, rng: np.random.Generator) -> Rendered:
    """Redraw the eyes on a copy of an RGB uint8 picture.

    `outlines` is (2, 6, xy): for the viewer's left eye and then the right, the outer corner, two points on the upper
    lid, the inner corner and two on the lower lid, in that order around the eye. Equally seeded generators give equal
    textures and noise whatever the looks, so two pictures differ only where their looks do.
    """
    outlines = np.asarray(outlines, float)
    eyes = sockets(outlines)
    poses = [
        pose(socket, replace(looks, opening=0) if side == looks.wink else looks)
        for side, socket in zip(SIDES, eyes, strict=True)
    ]
    blur, noise = blur_and_noise(picture, outlines, eyes[0].size)
    blur *= looks.softness
    noise_tile = grain(blur, noise, rng)

    result, lights = picture.copy(), []
    for socket, posed in zip(eyes, poses, strict=True):
        scale = float(np.clip(1.3 * socket.size, 32, 200))
        canvas = Canvas(socket.origin, socket.axes, (-0.75, 0.9), (-0.55, 0.68), scale)
        seen = canvas.look(picture)
        light = measure_light(canvas, seen, socket)
        pull = paint_skin(canvas, seen, socket, posed, light)
        paint_eyeshadow(canvas, socket, posed, looks, light)
        paint_eyeball(canvas, socket, posed, looks, light, rng)
        paint_lid_edges(canvas, posed, looks, light, rng)
        canvas.lay_on(result, blur, noise_tile, pull)
        lights.append(light)
    if looks.glasses:
        centers = np.array([socket.origin for socket in eyes])
        brighter = max(lights, key=lambda light: light.white.sum())
        glasses_canvas(centers, looks.glasses, brighter, rng).lay_on(result, blur, noise_tile)

    points = np.array([s.to_photo(np.vstack([p.pupil, p.outline()])) for s, p in zip(eyes, poses, strict=True)])
    if looks.cover:
        result = cover(result, np.array([socket.origin for socket in eyes]), looks.cover)
    if looks.exposure:
        result = camera.expose(result, looks.exposure, rng)
    if looks.eye_distance and looks.eye_distance < eye_distance(outlines):
        result, points = camera.shrink(result, points, looks.eye_distance / eye_distance(outlines))

    gap = (poses[0].gap + poses[1].gap) / 2
    is_hidden = looks.glasses and looks.glasses.hides_eyes
    states = tuple("hidden" if is_hidden else "closed" if posed.gap < SHUT_GAP else "open" for posed in poses)
    eyes_state, gaze = ("open", looks.gaze) if "open" in states else (states[0], None)
    return Rendered(result, points[:, 0], points[:, 1:], states, eyes_state, gaze, gap)
