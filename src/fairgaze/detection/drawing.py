"""Marking faces on a picture."""

from pathlib import Path

import cv2
import numpy as np

from fairgaze.core.faces import Faces
from fairgaze.core.geometry import as_complex
from fairgaze.core.schema import CENTER, SIDES, YES
from fairgaze.io.output import result_file

_BOX, _PUPIL, _ARROW, _TEXT = (86, 180, 233), (0, 255, 120), (255, 200, 0), (0, 0, 0)
_FRACTION_BITS = 4  # OpenCV draws between pixels when given fixed-point coordinates


def draw_faces(picture: np.ndarray, faces: Faces) -> np.ndarray:
    """A copy of an RGB picture with each decided face's box, number, pupils, line of sight and head direction."""
    canvas = picture.copy()
    for at in np.flatnonzero(faces.found).tolist():
        _draw_face(canvas, faces[[at]])
    return canvas


def write_picture(picture: np.ndarray, path: Path) -> None:
    with result_file(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())


def _draw_face(canvas: np.ndarray, face: Faces) -> None:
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
        _draw_arrow(canvas, pupil, _gaze_direction(face) * 0.6 * size.real, _ARROW, line)
        radius = round(max(1, size.real / 90) * 2**_FRACTION_BITS)
        cv2.circle(canvas, _fixed(pupil), radius, _PUPIL, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    _draw_arrow(canvas, corner + size / 2, _as_seen(face.head_yaw_pitch[0]) * 0.6 * size.real, _BOX, line)
    _draw_caption(canvas, _caption(face), corner, max(0.4, size.real / 300))


def _as_seen(yaw_pitch: np.ndarray) -> complex:
    """A direction's unit vector in the picture, x + yj: the nearer to the camera it points, the shorter."""
    yaw, pitch = np.radians(yaw_pitch)
    return complex(np.sin(yaw) * np.cos(pitch), -np.sin(pitch))


def _gaze_direction(face: Faces) -> complex:
    """The line of sight where the method gives one, else the named direction; 0 or NaN for no arrow."""
    if face.knows("gaze_yaw_pitch")[0]:
        return 0 if face.eye_contact[0] == YES else _as_seen(face.gaze_yaw_pitch[0])
    return np.exp(-1j * np.radians(face.gaze_angle[0])) / 3 if face.gaze[0] > CENTER else 0


def _caption(face: Faces) -> str:
    status, eyes, gaze = (face.column(name)[0] for name in ("status", "eyes", "gaze"))
    parts = [gaze or (status if status == "no_pupil" else eyes or "")]
    if eyes == "open":
        states = {side: face.column(f"{side}_eye_state")[0] for side in SIDES}
        parts += [f"{side} eye {state}" for side, state in states.items() if state not in (None, "open")]
    if face.eye_contact[0] == YES:
        parts.append("eye contact")
    return f"{face.number[0]:.0f} {', '.join(parts)}".replace("_", " ")


def _draw_arrow(canvas: np.ndarray, start: complex, reach: complex, color: tuple[int, ...], line: int) -> None:
    if abs(reach) > 2 * line:
        cv2.arrowedLine(canvas, _fixed(start), _fixed(start + reach), color, line, cv2.LINE_AA, _FRACTION_BITS, 0.25)


def _draw_caption(canvas: np.ndarray, text: str, corner: complex, scale: float) -> None:
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(scale))
    (width, height), below = cv2.getTextSize(text, font, scale, weight)
    x = max(0, min(round(corner.real), canvas.shape[1] - width - 4))
    y = max(round(corner.imag), height + below + 2)
    cv2.rectangle(canvas, (x, y - height - below - 2), (x + width + 4, y), _BOX, cv2.FILLED)
    cv2.putText(canvas, text, (x + 2, y - below), font, scale, _TEXT, weight, cv2.LINE_AA)


def _fixed(point: complex) -> tuple[int, int]:
    return round(point.real * 2**_FRACTION_BITS), round(point.imag * 2**_FRACTION_BITS)
