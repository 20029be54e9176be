"""Marking faces on a picture."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex
from fairgaze.io.output import result_file

_BOX, _PUPIL, _ARROW, _TEXT = (86, 180, 233), (0, 255, 120), (255, 200, 0), (0, 0, 0)
_FRACTION_BITS = 4  # OpenCV draws between pixels when given fixed-point coordinates


def draw_faces(picture: np.ndarray, faces: Faces) -> np.ndarray:
    """A copy of an RGB picture with each decided face's box, number, pupils and gaze."""
    canvas = picture.copy()
    for at in np.flatnonzero(faces.found).tolist():
        _draw_face(canvas, faces[[at]])
    return canvas


def write_picture(picture: np.ndarray, path: Path) -> None:
    with result_file(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())


def _draw_face(canvas: np.ndarray, face: Faces) -> None:
    status, eyes, gaze = (face.column(name)[0] for name in ("status", "eyes", "gaze"))
    pupils, (corner, size) = as_complex(face.pupils)[0], as_complex(face.box_xywh.reshape(2, 2))
    if not np.isfinite(corner + size):  # a method that gives no box
        apart = abs(pupils[1] - pupils[0])
        side = 2.4 * apart if apart > 0 else min(canvas.shape[:2]) / 4
        corner, size = as_complex(face.position)[0] - side * (0.5 + 0.4j), side * (1 + 1j)
    if not abs(corner) + abs(size) < 1e6:
        return
    line = max(1, round(size.real / 120))
    cv2.rectangle(canvas, _fixed(corner), _fixed(corner + size), _BOX, line, cv2.LINE_AA, _FRACTION_BITS)
    for pupil in (pupil for pupil in pupils if abs(pupil) < 1e6):
        if gaze not in (None, "center"):
            tip = pupil + 0.2 * size.real * np.exp(-1j * np.radians(face.gaze_angle[0]))
            cv2.arrowedLine(canvas, _fixed(pupil), _fixed(tip), _ARROW, line, cv2.LINE_AA, _FRACTION_BITS, 0.25)
        radius = round(max(1, size.real / 90) * 2**_FRACTION_BITS)
        cv2.circle(canvas, _fixed(pupil), radius, _PUPIL, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    state = gaze or (status if status == "no_pupil" else eyes or "")
    _draw_caption(canvas, f"{face.number[0]:.0f} {state}".replace("_", " "), corner, max(0.4, size.real / 300))


def _draw_caption(canvas: np.ndarray, text: str, corner: complex, scale: float) -> None:
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(scale))
    (width, height), below = cv2.getTextSize(text, font, scale, weight)
    x = max(0, min(round(corner.real), canvas.shape[1] - width - 4))
    y = max(round(corner.imag), height + below + 2)
    cv2.rectangle(canvas, (x, y - height - below - 2), (x + width + 4, y), _BOX, cv2.FILLED)
    cv2.putText(canvas, text, (x + 2, y - below), font, scale, _TEXT, weight, cv2.LINE_AA)


def _fixed(point: complex) -> tuple[int, int]:
    return round(point.real * 2**_FRACTION_BITS), round(point.imag * 2**_FRACTION_BITS)
