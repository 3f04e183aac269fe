"""Rendering of saliency maps as images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models.prediction import Prediction
from saliency_core.models.shifts import compute_margin
from saliency_core.postprocessing.density import compute_mass_thresholds, get_working_density
from saliency_core.postprocessing.hotspots import CONTOUR_SHARES
from saliency_core.types import Array, Size

COLOUR_MAPS = {
    "turbo": cv2.COLORMAP_TURBO,
    "inferno": cv2.COLORMAP_INFERNO,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "jet": cv2.COLORMAP_JET,
}
# One per entry of CONTOUR_SHARES, then (decrease, increase). They also differ in lightness.
CONTOUR_COLOURS = ((255, 64, 48), (255, 214, 0), (64, 200, 255))
DIFFERENCE_COLOURS = ((30, 100, 220), (240, 110, 0))
_COLOURING_AREA = 320 * 240
_FULL_OPACITY_LEVEL = 0.25  # A fraction of the peak. Below it, the overlay fades out.
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


@dataclass(frozen=True)
class Style:
    """How a map is coloured.

    Args:
        colour_map: "turbo", "inferno", "viridis" or "jet".
        opacity: The overlay's opacity, from 0 to 1.
        peak: The density at the top of the colour scale, in multiples of the mean. By default, the
            map's maximum.

    Raises:
        SaliencyError: If `colour_map` is unknown or `opacity` is out of range.
    """

    colour_map: str = "turbo"
    opacity: float = 0.7
    peak: float | None = None

    def __post_init__(self) -> None:
        if self.colour_map not in COLOUR_MAPS:
            raise SaliencyError(
                f"Unknown colour map '{self.colour_map}'. Choose from {format_names(COLOUR_MAPS)}."
            )
        if not 0 <= self.opacity <= 1:
            raise SaliencyError(f"`opacity` must be from 0 to 1, not {self.opacity}.")


DEFAULT_STYLE = Style()


@cache
def get_palette(colour_map: str) -> Array:
    """Return RGB colours of shape (256, 3), from the lowest density to the highest."""
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8), COLOUR_MAPS[colour_map]).reshape(
        -1, 3
    )[:, ::-1]


def compute_peak(prediction: Prediction) -> float:
    """Return the maximum density, in multiples of the mean."""
    density = get_working_density(prediction, _COLOURING_AREA)
    return float(density.max() * density.size)


def to_grey(values: Array, peak: float | None = None) -> Array:
    """Scale `values` to uint8, so that `peak` (by default their maximum) becomes 255."""
    return cv2.convertScaleAbs(values, alpha=255 / ((peak or float(values.max())) or 1))


def draw_grey_map(prediction: Prediction, style: Style = DEFAULT_STYLE) -> Array:
    """Return the map alone, as uint8 of shape (height, width)."""
    density = prediction.compute_density(prediction.size)
    return to_grey(density, style.peak and style.peak / density.size)


def heatmap(prediction: Prediction, style: Style = DEFAULT_STYLE) -> Array:
    """Overlay the colour-coded map on the image.

    Args:
        prediction: The image and its saliency map.
        style: The colour map, opacity and scale.

    Returns:
        A uint8 RGB array of shape (height, width, 3).
    """
    opacities = style.opacity * np.minimum(np.linspace(0, 1, 256) / _FULL_OPACITY_LEVEL, 1)
    return _blend_colours(
        prediction.image,
        _quantise_density(prediction, style),
        get_palette(style.colour_map),
        opacities,
    )


def draw_spotlight(prediction: Prediction, style: Style = DEFAULT_STYLE) -> Array:
    """Darken the image where the density is low."""
    darkness = 1 - np.minimum(np.linspace(0, 1, 256) / _FULL_OPACITY_LEVEL, 1)
    opacities = darkness * (1 - (1 - style.opacity) ** 2)
    return _blend_colours(
        prediction.image, _quantise_density(prediction, style), np.zeros((256, 3)), opacities
    )


def draw_contours(prediction: Prediction, style: Style = DEFAULT_STYLE) -> Array:
    """Outline the smallest areas that hold 25, 50 and 75% of the attention."""
    density = get_working_density(prediction, 1024 * 768)
    canvas = prediction.image.copy()
    scale = np.divide(prediction.size, get_size(density))
    thickness = compute_line_width(prediction.size)
    for level, colour in zip(
        compute_mass_thresholds(density, CONTOUR_SHARES), CONTOUR_COLOURS, strict=True
    ):
        outlines, _ = cv2.findContours(
            (density >= level).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS
        )
        lines = [((outline + 0.5) * scale).astype(np.int32) for outline in outlines]
        cv2.polylines(canvas, lines, True, BLACK, thickness + 2, cv2.LINE_AA)
        cv2.polylines(canvas, lines, True, colour, thickness, cv2.LINE_AA)
    return canvas


VIEWS: dict[str, Callable[[Prediction, Style], Array]] = {
    "heatmap": heatmap,
    "spotlight": draw_spotlight,
    "contours": draw_contours,
    "grey": draw_grey_map,
}


def compute_significant_change(first: Prediction, second: Prediction) -> Array:
    """Return the density change beyond the shift margins, on the grid of `first`."""
    size = get_size(first.grid)

    def compute_bounds(prediction: Prediction) -> tuple[Array, Array]:
        density = prediction.compute_density(size)
        if prediction.view_grids is None:
            return density, density
        margin = (
            resize_array(compute_margin(prediction.view_grids), size)
            * prediction.grid.size
            / density.size
        )
        upper_bound = cv2.dilate(density + margin, np.ones((3, 3), np.uint8))
        return density - margin, upper_bound

    (low_before, high_before), (low_after, high_after) = (
        compute_bounds(first),
        compute_bounds(second),
    )
    return np.asarray((low_after - high_before).clip(0) - (low_before - high_after).clip(0))


def draw_difference(first: Prediction, second: Prediction) -> Array:
    """Draw the second image in grey, with significant gains in orange and losses in blue."""
    change = resize_array(
        compute_significant_change(first, second),
        get_size(get_working_density(second, _COLOURING_AREA)),
    )
    # The scale is at least a quarter of the peak, so that a trivial change stays faint.
    limit = max(float(np.abs(change).max()), compute_peak(second) / first.grid.size / 4)
    signed = np.linspace(-1, 1, 256)
    colours = np.array(DIFFERENCE_COLOURS)[(signed > 0).astype(int)]
    background = cv2.cvtColor(
        cv2.cvtColor(second.image, cv2.COLOR_RGB2GRAY) // 2 + 110, cv2.COLOR_GRAY2RGB
    )
    return _blend_colours(
        background,
        to_grey(change + limit, 2 * limit),
        colours,
        np.minimum(1.5 * np.abs(signed), 0.9),
    )


def mark_points(pixels: Array, relative_points: Array) -> Array:
    """Draw a dot at each point.

    Args:
        pixels: A uint8 RGB image of shape (height, width, 3).
        relative_points: Shape (n, 2): x and y as fractions of the width and height.

    Returns:
        A marked copy of `pixels`.
    """
    canvas, radius = pixels.copy(), compute_line_width(get_size(pixels))
    for point in (relative_points * get_size(pixels)).astype(int).tolist():
        cv2.circle(canvas, point, radius + 1, BLACK, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(canvas, point, radius, WHITE, cv2.FILLED, cv2.LINE_AA)
    return canvas


def compute_line_width(size: Size) -> int:
    return max(2, round(min(size[0], 2 * size[1]) / 400))


def _quantise_density(prediction: Prediction, style: Style) -> Array:
    density = get_working_density(prediction, _COLOURING_AREA)
    return to_grey(density, style.peak and style.peak / density.size)


def _blend_colours(pixels: Array, levels: Array, colours: Array, opacities: Array) -> Array:
    """Blend each level's colour into `pixels`. Only the blend runs at full resolution."""
    opacities = opacities[:, None]
    image_weights, overlay = (
        resize_array(
            cv2.applyColorMap(levels, np.rint(table).astype(np.uint8)[:, None]), get_size(pixels)
        )
        for table in (np.full(3, 255) * (1 - opacities), colours * opacities)
    )
    return cv2.add(
        cv2.multiply(pixels, image_weights, dst=image_weights, scale=1 / 255), overlay, dst=overlay
    )
