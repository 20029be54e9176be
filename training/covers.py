"""Hard conditions drawn on a grey face: masks, veils, scarves, hands, a covered eye, and light from behind.

Shapes are in the face's own frame: a point is x + iy in face sizes from the middle of the eyes, with y downward.
"""

import cv2
import numpy as np

from training.pack import ACROSS, BOX_CENTER, LEFT_EYE, MIDDLE, RIGHT_EYE

# Each condition's share of the altered faces.
CONDITIONS = {"plain": 0.0, "mask": 0.37, "veil": 0.22, "scarf": 0.09, "hand": 0.1, "one eye": 0.06, "backlight": 0.16}
_SUBPIXEL_BITS = 4


class Painter:
    def __init__(self, grey: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> None:
        self.picture, self.texture, self.rng = grey.astype(np.float32), texture, rng
        self.middle, self.across = complex(face[MIDDLE]), complex(face[ACROSS])
        self.eyes = (face[[LEFT_EYE, RIGHT_EYE]] - self.middle) / self.across
        self.head_x = float(((face[BOX_CENTER] - self.middle) / self.across).real)  # off the middle if it is turned
        self.skin = cv2.mean(self.picture, (self.area(oval(0.45j, 0.6, 0.3)) > 0.5).astype(np.uint8))[0]

    def grey(self) -> np.ndarray:
        return self.picture.clip(0, 255).round().astype(np.uint8)

    def area(self, outline: np.ndarray, feather: float = 0.015, line: float = 0.0) -> np.ndarray:
        """From 0 to 1 at each pixel: the inside of an outline, or a line of that width along it."""
        at = (self.middle + outline * self.across) * 2**_SUBPIXEL_BITS
        points, drawn = [np.column_stack([at.real, at.imag]).astype(np.int32)], np.zeros(self.picture.shape, np.uint8)
        if line:
            cv2.polylines(drawn, points, False, 255, max(1, round(line * abs(self.across))), cv2.LINE_8, _SUBPIXEL_BITS)
        else:
            cv2.fillPoly(drawn, points, 255, cv2.LINE_8, _SUBPIXEL_BITS)
        return cv2.GaussianBlur(drawn.astype(np.float32) / 255, (0, 0), max(0.5, feather * abs(self.across)))

    def waves(self, columns: float, rows: float) -> np.ndarray:
        """Smooth noise with about this many swells to a face size, across and down."""
        height, width = self.picture.shape
        shape = int(2 + rows * height / abs(self.across)), int(2 + columns * width / abs(self.across))
        return cv2.resize(self.rng.standard_normal(shape, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)

    def cloth(self, dark_share: float) -> np.ndarray:
        """Plain, folded or patterned."""
        rng = self.rng
        tone = rng.uniform(4, 50) if rng.random() < dark_share else rng.uniform(0.7, 2.1) * self.skin + 10
        folds = self.waves(
            *rng.permutation([rng.uniform(0.4, 1.2), rng.uniform(1, 7)]) if rng.random() < 0.4 else (0.7, 5)
        )
        shading = (folds * rng.uniform(0, 0.12) + self.waves(1, 1) * rng.uniform(0, 0.2)) * (rng.random() < 0.88)
        if rng.random() < 0.25:
            pattern = cv2.resize(self.texture, self.picture.shape[::-1]).astype(np.float32)
            shading += (pattern - pattern.mean()) / (pattern.std() + 5) * rng.uniform(0.1, 0.5)
        return min(tone, rng.uniform(205, 250)) * np.exp(shading)

    def lay(self, area: np.ndarray, paint: np.ndarray | float) -> None:
        """Paint an area, with a soft shadow around it."""
        shadow = cv2.blur(area, (int(0.2 * abs(self.across)) | 1,) * 2) * max(0, self.rng.uniform(-0.3, 0.7))
        self.picture = self.picture * (1 - shadow) * (1 - area) + paint * area


def oval(center: complex, half_width: float, half_height: float, squareness: float = 1.0) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    x, y = (np.sign(part) * np.abs(part) ** (1 / squareness) for part in (np.cos(turn), np.sin(turn)))
    return center + half_width * x + 1j * half_height * y


def mask(painter: Painter) -> None:
    uniform, x = painter.rng.uniform, painter.head_x
    top, half, chin, nose = uniform(0.1, 0.5), uniform(0.9, 1.25), uniform(1.7, 2.2), -0.3 * x
    side = top + uniform(0, 0.35)
    half_outline = [0.2 + 1j * (top + 0.03), 0.55 + 0.5j * (top + side) + 0.04j, 1 + 1j * side, 0.98 + 1.1j]
    right = np.array([*half_outline, 0.75 + 1j * (chin - 0.35), 0.35 + 1j * (chin - 0.05)])
    outline = np.array([1j * top, *right, 1j * chin, *-right[::-1].conj()])
    outline = outline.real * half + 1j * outline.imag + nose + (x - nose) * np.abs(outline.real)
    cloth = painter.cloth(dark_share=0.25)
    if painter.rng.random() < 0.6:
        for sign in (-1, 1):
            strap = np.array([x + sign * half + 1j * side, x + sign * (half + 0.22) + 1j * uniform(-0.1, 0.2)])
            painter.lay(painter.area(strap, line=0.03) * 0.8, cloth)
    painter.lay(painter.area(outline + 0.025 * painter.rng.standard_normal(len(outline)) * 1j), cloth)
    if painter.rng.random() < 0.25:
        hat(painter)


def hat(painter: Painter) -> None:
    uniform = painter.rng.uniform
    brim = oval(painter.head_x - 1j * uniform(1.05, 1.5), uniform(1.2, 1.6), 0.85, uniform(1, 2))
    painter.lay(painter.area(brim), painter.cloth(dark_share=0.55))


def veil(painter: Painter) -> None:
    rng, uniform = painter.rng, painter.rng.uniform
    above, below = uniform(0.14, 0.6), uniform(0.14, 0.4)
    slit = oval(0.3 * painter.head_x + 0.5j * (below - above), uniform(0.8, 1.2), (above + below) / 2, uniform(1, 4))
    cloth = painter.cloth(dark_share=0.65)
    hood = oval(painter.head_x + 1j * uniform(0.6, 1.2), uniform(1.3, 2.2), uniform(2.3, 3), uniform(1, 1.6))
    covered = (1 - painter.area(slit, uniform(0.01, 0.04))) * (painter.area(hood) if rng.random() < 0.75 else 1)
    painter.lay(covered, cloth)
    if rng.random() < 0.15:
        painter.lay(painter.area(np.array([-1j * above, 1j * below]), line=uniform(0.02, 0.15)), cloth)


def scarf(painter: Painter) -> None:
    uniform = painter.rng.uniform
    wrap = oval(painter.head_x + 1j * uniform(1.5, 2.1), uniform(1.3, 2.2), 1.3, uniform(1.5, 4))
    painter.lay(painter.area(wrap * np.exp(1j * uniform(-0.15, 0.15))), painter.cloth(dark_share=0.4))
    if painter.rng.random() < 0.5:
        hat(painter)


def hand(painter: Painter) -> None:
    """Fingers in the face's own tone, or some object, over the mouth or a cheek."""
    rng, uniform = painter.rng, painter.rng.uniform
    center = complex(uniform(-0.6, 0.6), uniform(0.95, 1.4))
    if rng.random() < 0.35:
        thing = cv2.resize(painter.texture, painter.picture.shape[::-1]).astype(np.float32)
        painter.lay(painter.area(oval(center, uniform(0.5, 1.3), uniform(0.5, 0.8), uniform(1, 4))), thing)
    else:
        fingers(painter, center, np.exp(1j * uniform(0, 2 * np.pi)))


def fingers(painter: Painter, center: complex, direction: complex) -> None:
    uniform = painter.rng.uniform
    skin = painter.skin * uniform(0.85, 1.3) * np.exp(0.1 * painter.waves(2, 2))
    for finger in np.arange(-1.5, 2):
        outline = oval(0.27j * finger + uniform(-0.1, 0.1), 0.75, 0.15, 2)
        painter.lay(painter.area(center + direction * outline), skin * uniform(0.9, 1.1))


def cover_eye(painter: Painter, eye: complex) -> None:
    """A patch, a plaster, a lock of hair or a hand."""
    rng, uniform = painter.rng, painter.rng.uniform
    kind, center = rng.random(), eye + complex(*rng.normal(0, 0.025, 2))
    if kind < 0.65:
        is_plaster = rng.random() < 0.3
        cloth = painter.cloth(dark_share=0.0 if is_plaster else 0.7)
        if is_plaster:
            cloth *= painter.skin * uniform(0.8, 1.3) / cloth.mean()
        elif rng.random() < 0.6:
            strap = center - 0.15j + np.array([-1.6, 1.6]) * np.exp(1j * np.sign(eye.real) * uniform(0.3, 0.6))
            painter.lay(painter.area(strap, line=0.04), cloth)
        outline = oval(center, uniform(0.25, 0.45), uniform(0.19, 0.4), uniform(1, 2.5))
        painter.lay(painter.area(outline, uniform(0.01, 0.035)), cloth)
    elif kind < 0.82:
        hair = np.exp(uniform(2.7, 5.1) + uniform(0.15, 0.4) * painter.waves(uniform(10, 25), 1))
        painter.lay(painter.area(oval(center * 1.3 - 0.3j, uniform(0.45, 0.6), uniform(0.8, 1.4)), 0.04), hair)
    else:
        fingers(painter, center * 1.3 + 0.2j, 1j * np.exp(1j * rng.normal(0, 0.3)))


def one_eye(painter: Painter) -> None:
    cover_eye(painter, painter.eyes[painter.rng.integers(2)])


def backlight(painter: Painter) -> None:
    """A dark head before a bright ground, veiled by the lens's flare."""
    rng, uniform = painter.rng, painter.rng.uniform
    outline = oval(painter.head_x + 1j * uniform(0.1, 0.7), uniform(1.05, 1.6), uniform(1.7, 2.3))
    head = painter.area(outline, uniform(0.02, 0.3))
    if rng.random() < 0.5:
        head = np.maximum(head, painter.area(oval(painter.head_x + 3.4j, 2.6, 1.6), 0.05))
    ground = painter.picture + (255 - painter.picture) * min(1, uniform(0.4, 1.3))
    gain = max(np.exp(uniform(-2.2, -0.6)), 12 / (painter.skin + 12))
    lit = ground + (painter.picture * gain - ground) * head
    flare = max(0, uniform(-0.4, 0.7)) * gain
    painter.picture = lit + (255 - lit) * flare + rng.standard_normal(lit.shape, np.float32) * uniform(0, 6 * gain)


_DRAW = {"mask": mask, "veil": veil, "scarf": scarf, "hand": hand, "one eye": one_eye, "backlight": backlight}


def draw_condition(
    name: str, grey: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A copy of the picture with one of CONDITIONS on a face. Patterns and objects are taken from `texture`."""
    painter = Painter(grey, face, texture, rng)
    _DRAW[name](painter)
    if name == "mask" and rng.random() < 0.05:
        backlight(painter)
    return painter.grey()
