"""Everything about a rendered face that can be chosen. Colours are RGB from 0 to 1, where 1 is the eye's own white."""

import math
from dataclasses import dataclass

from fairgaze.core.schema import GAZES
from fairgaze.methods.angles import EYEBALL_RADIUS

Color = tuple[float, float, float]

IRIS_COLORS: dict[str, Color] = {
    "black": (0.07, 0.05, 0.045),
    "dark_brown": (0.16, 0.10, 0.07),
    "brown": (0.27, 0.17, 0.10),
    "hazel": (0.42, 0.33, 0.17),
    "green": (0.36, 0.42, 0.30),
    "grey": (0.46, 0.50, 0.52),
    "blue": (0.40, 0.52, 0.65),
}
LENS_SHAPES = ("rectangle", "round", "aviator", "cat_eye", "wrap")
CENTER_DEGREES = 10.0  # a smaller turn is labelled center


@dataclass(frozen=True)
class Glasses:
    """Spectacles or, with a dark tint, sunglasses. Lengths are in eye distances."""

    shape: str = "rectangle"
    size: float = 1.0
    drop: float = 0.04  # of the lenses' centres below the eyes
    rim: float = 0.04
    rim_color: Color = (0.07, 0.05, 0.05)
    tint: float = 0.0  # the share of the view that the lenses stop
    tint_color: Color = (0.04, 0.04, 0.05)
    mirror: float = 0.0  # how strongly the whole lens reflects the surroundings
    glare: float = 0.0  # the opacity of a window's reflection; it never hides the eye altogether
    glare_at: tuple[float, float] = (0.06, 0.02)  # right of and above each eye
    glare_size: float = 0.16
    glare_color: Color = (0.92, 0.97, 1.0)

    @property
    def hides_eyes(self) -> bool:
        return self.tint >= 0.85


@dataclass(frozen=True)
class Looks:
    """The defaults are plain: open brown eyes that look ahead. Lengths are in eye widths."""

    yaw: float = 0.0  # degrees to the viewer's right, against the head
    pitch: float = 0.0  # degrees up
    rest_outward: float = 0.035  # where the pupil rests, from the corners' midpoint
    rest_raised: float = 0.0  # above the height that is usual for these lids
    opening: float = 1.0  # 0 shut, 1 the person's own, 1.4 wide
    wink: str | None = None  # the viewer's "left" or "right" eye is shut
    squint: float = 0.3  # as the eye narrows: 0 the upper lid drops, 1 the lower one rises as much
    lid_follow: float = 1.0  # how far the lids follow the gaze up and down, against the usual
    iris_color: Color = IRIS_COLORS["brown"]
    iris_radius: float = 0.222
    pupil_size: float = 0.36  # of the iris
    sclera: float = 1.0  # brightness, against the photo's own
    lid_shadow: float = 0.45
    lashes: float = 0.6
    highlights: tuple[tuple[float, float, float, float], ...] = ((-0.3, 0.25, 0.11, 0.75),)
    """Each is right of and above the pupil, and a radius, all in iris radii; then a strength up to 1."""
    eyeliner: float = 0.0  # 1 is heavy and winged
    lower_liner: float = 0.0
    mascara: float = 0.0
    eyeshadow: float = 0.0
    eyeshadow_color: Color = (0.22, 0.16, 0.2)
    glasses: Glasses | None = None
    cover: str | None = None  # one of COVERS
    softness: float = 1.0  # blur, against the photo's own
    exposure: float = 0.0  # stops
    eye_distance: float | None = None  # shrink the picture until the eyes are this many pixels apart

    @property
    def offset(self) -> complex:
        """Of the pupils from rest, right + i·up."""
        yaw, pitch = math.radians(self.yaw), math.radians(self.pitch)
        return EYEBALL_RADIUS * complex(math.sin(yaw) * math.cos(pitch), math.sin(pitch))

    @property
    def gaze(self) -> str:
        """The nearest of the nine directions."""
        if math.hypot(self.yaw, self.pitch) < CENTER_DEGREES:
            return GAZES[0]
        return GAZES[1 + round(math.degrees(math.atan2(self.pitch, self.yaw)) / 45) % 8]
