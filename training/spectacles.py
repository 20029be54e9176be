"""Glints and rims on crops of real eyes. None is large enough to hide an eye, so the labels still hold."""

import torch
from torch import Tensor

from fairgaze.methods.default.crops import EYE_WINDOW
from training.sampling import DEVICE, chance, normal, uniform

GLINT_SHARE, RIM_SHARE = 0.14, 0.06
OPAQUE_RADIUS = 3.5  # in crop pixels, where an iris has about 6; a larger glint lets the eye show through


def behind_spectacles(pairs: Tensor) -> Tensor:
    """Some of the (face, eye, height, width) crops with a reflection, and some with a rim across them."""
    crops = pairs.flatten(0, 1)
    count, brightest = len(crops), crops.amax((1, 2), True)

    def each(values: Tensor) -> Tensor:
        return values[:, None, None]

    x = torch.arange(EYE_WINDOW.width, device=DEVICE) - EYE_WINDOW.anchor.real - each(normal(count, 8))
    y = torch.arange(EYE_WINDOW.height, device=DEVICE)[:, None] - EYE_WINDOW.anchor.imag - each(normal(count, 5))
    y, softness = y + x * each(normal(count, 0.25)), each(uniform(count, 0.3, 1.0))

    radius, stretch = each(uniform(count, 0.3, 2.4).exp()), each(normal(count, 0.4).exp())
    glint = ((radius - torch.hypot(x / stretch, y * stretch)) / softness).sigmoid()
    opacity = each(chance(count, GLINT_SHARE) * uniform(count, 0.5, 1)) * (OPAQUE_RADIUS / radius).clamp(max=1)
    crops = torch.lerp(crops, (brightest * each(uniform(count, 1, 2))).clamp(max=255), glint * opacity)

    rim = ((each(uniform(count, 0.5, 1.6)) - (y + x * x * each(normal(count, 0.008))).abs()) / softness).sigmoid()
    shade = brightest * each(uniform(count) ** 2)
    return torch.lerp(crops, shade, rim * each(chance(count, RIM_SHARE))).round().view_as(pairs)
