"""Gaze plots: numbered discs joined by arrows."""

import math
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from saliency_core.base.images import get_size, resize_array
from saliency_core.gaze.timing import order, order_regions
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Array

_MIN_LONG_SIDE = 500
_TYPICAL_DURATION_MS = 250
_CURVATURE = 0.12  # The height of an arc, as a fraction of its length.
_SUBPIXEL_BITS = 4  # OpenCV's `shift`: the number of fractional bits in a coordinate.
_BLACK, _WHITE, _FIRST_DISC_COLOUR = (0, 0, 0), (255, 255, 255), (200, 30, 30)


def plot(prediction: Prediction, regions: Sequence[Region] = ()) -> Array:
    """Draw the typical order of first fixations.

    Args:
        prediction: The image and its saliency map.
        regions: Boxes in image pixels, which get one disc each. By default, the hotspots do.

    Returns:
        A uint8 RGB array, as from `draw_path`.

    Raises:
        SaliencyError: If a region lies entirely outside the image.
    """
    return draw_path(prediction.image, compute_plot_points(prediction, regions))


def compute_plot_points(prediction: Prediction, regions: Sequence[Region] = ()) -> Array:
    """Return the centres of the gaze plot's discs in image pixels, in order, of shape (n, 2)."""
    if not regions:
        return np.reshape([(hotspot.x, hotspot.y) for hotspot in order(prediction)], (-1, 2))
    corners = [
        [(region.x, region.y), (region.x + region.width, region.y + region.height)]
        for region in order_regions(prediction, regions)
    ]
    return np.asarray(np.clip(corners, 0, prediction.size).mean(axis=1) - 0.5)


def draw_path(pixels: Array, xy: ArrayLike, durations: ArrayLike | None = None) -> Array:
    """Draw a scanpath as numbered discs joined by arrows.

    Args:
        pixels: A uint8 image, RGB or greyscale.
        xy: The fixations in image pixels, of shape (n, 2).
        durations: Their durations in milliseconds, which scale the discs.

    Returns:
        An RGB copy of shape (height, width, 3). An image under 500 pixels long is enlarged by an
        integer factor, so that the discs do not hide it.
    """
    scale = math.ceil(_MIN_LONG_SIDE / max(get_size(pixels)))
    width, height = size = pixels.shape[1] * scale, pixels.shape[0] * scale
    canvas = np.broadcast_to(np.atleast_3d(resize_array(pixels, size)), (height, width, 3)).copy()
    line_width = max(2, round(min(width, 2 * height) / 350))
    points = (np.reshape(xy, (-1, 2)) + 0.5) * scale
    durations_ms = (
        np.full(len(points), np.nan) if durations is None else np.asarray(durations, float)
    )
    radii = (
        7
        * line_width
        * np.sqrt(
            (np.nan_to_num(durations_ms, nan=_TYPICAL_DURATION_MS) / _TYPICAL_DURATION_MS).clip(
                0.4, 4
            )
        )
    )
    # Clamp the discs to the image, so that their numbers stay visible.
    margins = np.minimum(radii[:, None], np.divide(size, 2))
    centres = points.clip(margins, size - margins)
    for index, (start, end) in enumerate(pairwise(centres)):
        curve = _sample_arc(start, end, np.divide(size, 2))
        is_outside_disc = (
            np.linalg.norm(curve[:, None] - (start, end), axis=2) > radii[index : index + 2]
        )
        _draw_arrow(canvas, curve[is_outside_disc.all(axis=1)], line_width)
    # Draw in reverse order, so that earlier fixations are on top.
    for index in reversed(range(len(centres))):
        colour = _BLACK if index else _FIRST_DISC_COLOUR
        _draw_disc(canvas, centres[index], round(radii[index]), str(index + 1), colour)
    return canvas


def _sample_arc(start: Array, end: Array, image_centre: Array) -> Array:
    """Sample an inward-curving arc at each pixel. A straight line would cross collinear discs."""
    fractions = np.linspace(0, 1, math.ceil(math.dist(start, end)) + 2)[:, None]
    normal = (end - start)[::-1] * (1, -1)
    bulge = math.copysign(_CURVATURE, normal @ (image_centre - start)) * normal
    return start + fractions * (end - start) + 4 * fractions * (1 - fractions) * bulge


def _draw_arrow(canvas: Array, curve: Array, line_width: int) -> None:
    """Draw a white arrow with a black outline, which is visible on any background."""
    head_length = min(6 * line_width, len(curve) - 1)
    if head_length < line_width:
        return
    tip, base = curve[-1], curve[-1 - head_length]
    half_base = 0.45 * (tip - base)[::-1] * (1, -1)
    shaft, arrowhead = (
        np.rint(np.multiply(corners, 1 << _SUBPIXEL_BITS)).astype(np.int32)
        for corners in (
            curve[-1 - head_length :: -line_width],
            [tip, base + half_base, base - half_base],
        )
    )
    outline_width = max(2, line_width * 2 // 3)
    cv2.polylines(
        canvas, [shaft], False, _BLACK, line_width + outline_width, cv2.LINE_AA, _SUBPIXEL_BITS
    )
    cv2.polylines(canvas, [arrowhead], True, _BLACK, outline_width + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.polylines(canvas, [shaft], False, _WHITE, line_width, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.fillConvexPoly(canvas, arrowhead, _WHITE, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_disc(
    canvas: Array, centre: Array, radius: int, text: str, colour: tuple[int, ...]
) -> None:
    x, y = centre.astype(int).tolist()
    cv2.circle(canvas, (x, y), radius, _WHITE, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(canvas, (x, y), radius - max(2, radius // 9), colour, cv2.FILLED, cv2.LINE_AA)
    font = cv2.FONT_HERSHEY_SIMPLEX, radius / (16 + 6 * len(text))
    (width, height), _ = cv2.getTextSize(text, *font, 2)
    cv2.putText(canvas, text, (x - width // 2, y + height * 2 // 5), *font, _WHITE, 2, cv2.LINE_AA)
