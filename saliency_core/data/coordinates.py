"""Conversion from a table's raw coordinates to frame pixels."""

import math
from dataclasses import dataclass, fields
from typing import Literal, get_args

import numpy as np

from saliency_core.errors import SaliencyError
from saliency_core.types import Array, Size

Units = Literal["pixels", "fractions"]
Origin = Literal["top-left", "bottom-left", "centre", "centre-y-down"]
Placement = Literal["centre", "fit", "stretch"]
PLACEMENTS: tuple[Placement, ...] = get_args(Placement)
# Origin: (its position as a fraction of the screen, the sign of y with downwards positive).
_ORIGINS = {
    "top-left": ((0, 0), 1),
    "bottom-left": ((0, 1), -1),
    "centre": ((0.5, 0.5), -1),
    "centre-y-down": ((0.5, 0.5), 1),
}
_ASPECT_TOLERANCE = 0.02
_SCREEN_REQUIRED = "This `placement` needs the screen size. Pass `screen`."


@dataclass(frozen=True)
class CoordinateSystem:
    """The meaning of raw x and y. If `screen` is None, they are relative to the image.

    In the methods, `frame` is the image's (width, height), of shape (2,) or, per row, (n, 2).
    """

    units: Units = "pixels"
    origin: Origin = "top-left"
    screen: tuple[float, ...] | None = None
    # One of PLACEMENTS, or the image's (left, top) or (left, top, width, height) on the screen.
    placement: str | tuple[float, ...] | None = None

    def to_frame(self, xy: Array, frame: Array) -> Array:
        """Convert raw coordinates to frame pixels."""
        corner, size = self.get_image_box(frame)
        return (self.to_screen(xy, frame) - corner) * (frame / size)

    def to_screen(self, xy: Array, frame: Array) -> Array:
        """Convert raw coordinates to screen pixels from the top left."""
        screen = frame if self.screen is None else np.array(self.screen)
        origin, y_sign = _ORIGINS[self.origin]
        return xy * (screen if self.units == "fractions" else 1) * (1, y_sign) + screen * origin

    def get_image_box(self, frame: Array) -> tuple[Array, Array]:
        """Return the image's top-left corner and size in screen pixels."""
        if isinstance(self.placement, tuple):
            if self.screen is None and (self.units, self.origin) != ("pixels", "top-left"):
                raise SaliencyError(_SCREEN_REQUIRED)
            return np.array(self.placement[:2]), np.array(self.placement[2:] or frame)
        if self.screen is None:
            if self.placement in ("centre", "fit"):
                raise SaliencyError(_SCREEN_REQUIRED)
            return np.zeros(2), frame
        screen = np.array(self.screen)
        if self.placement is None and (frame != screen).any():
            raise SaliencyError(
                f"The screen is {screen[0]:g}x{screen[1]:g}, but not every image has that size. "
                "Set `placement` to centre, fit, stretch or LEFT,TOP,WIDTH,HEIGHT."
            )
        size = screen if self.placement == "stretch" else frame
        if self.placement == "fit":
            size = frame * (screen / frame).min(axis=-1, keepdims=True)
        return (screen - size) / 2, size


COORDINATE_SYSTEM_KEYS = tuple(field.name for field in fields(CoordinateSystem))


def has_same_aspect(first: Size, second: Size) -> bool:
    """Compare aspect ratios, with a tolerance for the rounding of small sizes."""
    ratio = first[0] * second[1] / first[1] / second[0]
    return abs(math.log(ratio)) < _ASPECT_TOLERANCE + 1 / min(*first, *second)


def is_fractional(xy: Array) -> bool:
    """Return whether `xy` is too small to be pixels. Up to 20% may be off-screen outliers."""
    return bool((np.abs(xy) < 2).all(axis=1).mean() > 0.8 and (xy % 1).any())
