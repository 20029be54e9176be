"""Marking faces on a picture."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.schema import BOX, Columns
from fairgaze.io.output import atomic

_BOX, _PUPIL, _ARROW, _TEXT = (86, 180, 233), (0, 255, 120), (255, 200, 0), (0, 0, 0)
_FRACTION_BITS = 4  # OpenCV draws between pixels when given fixed-point coordinates


def draw_faces(picture: np.ndarray, faces: Columns) -> np.ndarray:
    """A copy of an RGB picture with each decided face's box, number, pupils and gaze."""
    canvas = picture.copy()
    for at in range(len(faces["face_x"])):
        _draw_face(canvas, {name: values[at] for name, values in faces.items()})
    return canvas


def write_picture(picture: np.ndarray, path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())


def _draw_face(canvas: np.ndarray, face: dict) -> None:
    def point(x: str, y: str) -> complex:
        return complex(face.get(x, np.nan), face.get(y, np.nan))

    pupils = [point(f"{side}_pupil_x", f"{side}_pupil_y") for side in ("left", "right")]
    corner, size = point(*BOX[:2]), point(*BOX[2:])
    if not np.isfinite(corner + size):  # a method that gives no box
        apart = abs(pupils[1] - pupils[0])
        side = 2.4 * apart if apart > 0 else min(canvas.shape[:2]) / 4
        corner, size = point("face_x", "face_y") - side * (0.5 + 0.4j), side * (1 + 1j)
    if not abs(corner) + abs(size) < 1e6:
        return
    line = max(1, round(size.real / 120))
    cv2.rectangle(canvas, _fixed(corner), _fixed(corner + size), _BOX, line, cv2.LINE_AA, _FRACTION_BITS)
    for pupil in (pupil for pupil in pupils if abs(pupil) < 1e6):
        if face["gaze"] not in (None, "center"):
            tip = pupil + 0.2 * size.real * np.exp(-1j * np.radians(face["gaze_angle"]))
            cv2.arrowedLine(canvas, _fixed(pupil), _fixed(tip), _ARROW, line, cv2.LINE_AA, _FRACTION_BITS, 0.25)
        radius = round(max(1, size.real / 90) * 2**_FRACTION_BITS)
        cv2.circle(canvas, _fixed(pupil), radius, _PUPIL, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    state = face["gaze"] or ("no pupil" if face["status"] == "no_pupil" else face["eyes"] or "")
    _draw_caption(canvas, f"{face['face']:.0f} {state}".replace("_", " "), corner, max(0.4, size.real / 300))


def _draw_caption(canvas: np.ndarray, text: str, corner: complex, scale: float) -> None:
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(scale))
    (width, height), below = cv2.getTextSize(text, font, scale, weight)
    x = max(0, min(round(corner.real), canvas.shape[1] - width - 4))
    y = max(round(corner.imag), height + below + 2)
    cv2.rectangle(canvas, (x, y - height - below - 2), (x + width + 4, y), _BOX, cv2.FILLED)
    cv2.putText(canvas, text, (x + 2, y - below), font, scale, _TEXT, weight, cv2.LINE_AA)


def _fixed(point: complex) -> tuple[int, int]:
    return round(point.real * 2**_FRACTION_BITS), round(point.imag * 2**_FRACTION_BITS)
