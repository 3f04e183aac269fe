"""The colours, size and weight of a line of text, estimated from its pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.base.colours import LUMA_WEIGHTS, compute_contrast_ratio
from saliency_core.detection.boxes import expand_box, get_box_height, sample_line_patch
from saliency_core.types import Array

type Colour = tuple[int, int, int]

_PADDING, _MIN_PADDING = 0.12, 3  # In line heights, and in pixels.
_MAX_FLAT_DEVIATION = 6  # Out of 255; above the compression noise in a median.
_MIN_CORE_DEPTH = 2.5  # Pixels from a stroke's edge, beyond antialiasing and chroma subsampling.
_PEAK_PERCENTILE = 80  # Of a thin stroke's centre line. Compression overshoots above it.
_MIN_LUMA_FRACTION = 0.25  # Of the largest channel difference.
_MIN_SUBSAMPLING_RESIDUAL = 2  # RMS, out of 255.
_CHROMA_SIGMA, _RESTORATION_STEP_COUNT = 0.7, 5  # More steps overshoot.
_ASCENT = 0.74  # The height of capitals and ascenders in common fonts, in font sizes.
_MIN_BOLD_STROKE = 0.105  # In font sizes.


class TextStyle(NamedTuple):
    colour: Colour
    background: Colour  # On a gradient or a photograph, the part with the lowest contrast.
    font_size: float  # In image pixels.
    is_bold: bool


def measure_text_style(pixels: Array, glyph_box: Array) -> TextStyle | None:
    """Measure the text in `glyph_box`, its tight box. Return None if the box is blank."""
    padding = max(_MIN_PADDING, _PADDING * get_box_height(glyph_box))
    patch, stride = sample_line_patch(pixels, expand_box(glyph_box, padding))
    # Segments about two characters wide, each with its own background.
    segments = np.array_split(np.arange(patch.shape[1]), max(1, patch.shape[1] // len(patch)))
    backgrounds = _estimate_backgrounds(patch, segments)
    difference = patch - np.repeat(backgrounds, [len(columns) for columns in segments], axis=0)
    distance = abs(difference).max(axis=2)
    _, mask = cv2.threshold(distance.astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    if not mask.any():
        return None
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    is_centre = (mask > 0) & (depth >= cv2.dilate(depth, np.ones((3, 3))))
    is_flat = (backgrounds == backgrounds[0]).all()
    if np.median(depth[is_centre]) >= _MIN_CORE_DEPTH:
        colour = np.median(patch[depth >= _MIN_CORE_DEPTH], axis=0)
    elif is_flat:
        difference = _restore_clipped_channels(patch, backgrounds[0]) - backgrounds[0]
        colour = backgrounds[0] + _estimate_thin_stroke_difference(difference, is_centre)
    else:
        is_peak = is_centre & (distance >= np.median(distance[is_centre]))
        colour = np.median(patch[is_peak], axis=0)
    colour = colour.clip(0, 255)
    has_text = [mask[:, columns].any() for columns in segments]
    candidates = np.unique(backgrounds[has_text], axis=0)
    background = min(candidates, key=lambda b: compute_contrast_ratio(colour, b))
    font_size, is_bold = _measure_font(mask)
    return TextStyle(_to_colour(colour), _to_colour(background), stride * font_size, is_bold)


def _estimate_backgrounds(patch: Array, segments: list[Array]) -> Array:
    """Return each segment's colour above and below the text. On a flat surface, all are equal."""
    border = np.concatenate([patch[:2], patch[-2:]])
    overall = np.median(border, axis=(0, 1))
    colours = np.array([np.median(border[:, columns], axis=(0, 1)) for columns in segments])
    # The percentile ignores a few segments that touch a neighbouring element.
    is_flat = np.percentile(abs(colours - overall).max(axis=1), 75) <= _MAX_FLAT_DEVIATION
    return np.tile(overall, (len(segments), 1)) if is_flat else colours


def _restore_clipped_channels(patch: Array, background: Array) -> Array:
    """Undo the clipping where subsampled chroma spreads onto nearly white or black pixels."""
    values = patch.astype(float)
    # Without subsampling, every pixel is a mixture of two colours, so the differences have rank 1.
    singular_values = np.linalg.svd((values - background).reshape(-1, 3), compute_uv=False)
    if singular_values[1] < _MIN_SUBSAMPLING_RESIDUAL * np.sqrt(patch[..., 0].size):
        return values
    is_high, is_low = patch == 255, patch == 0
    for _ in range(_RESTORATION_STEP_COUNT):
        luma = (values @ LUMA_WEIGHTS)[..., None]
        smoothed = luma + cv2.GaussianBlur(values - luma, (0, 0), _CHROMA_SIGMA)
        values = np.select([is_high, is_low], [smoothed.clip(min=255), smoothed.clip(max=0)], patch)
    return values


def _estimate_thin_stroke_difference(difference: Array, is_centre: Array) -> Array:
    """Return the text colour minus the background, for strokes that few pixels cover fully.

    Antialiasing and chroma subsampling preserve the sum of `difference`, which gives the hue. Luma
    is not subsampled, so its peak gives the magnitude.
    """
    direction = difference.sum(axis=(0, 1))
    weights = LUMA_WEIGHTS
    if abs(direction @ weights) <= _MIN_LUMA_FRACTION * abs(direction).max():
        weights = direction
    if not direction.any():
        return direction
    coverage = difference[is_centre] @ weights / (direction @ weights)
    return np.asarray(direction * np.percentile(coverage, _PEAK_PERCENTILE))


def _measure_font(mask: Array) -> tuple[float, bool]:
    """Return the font size in pixels, and whether the font is bold."""
    row_counts = mask.sum(axis=1)
    # Descenders cover few pixels, so the baseline is the last densely covered row.
    baseline = np.flatnonzero(row_counts >= 0.35 * row_counts.max())[-1] + 1
    font_size = float(baseline - np.flatnonzero(row_counts)[0]) / _ASCENT
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    perimeter = sum(cv2.arcLength(outline, True) + 4 for outline in outlines)
    return font_size, bool(2 * mask.sum() / perimeter >= _MIN_BOLD_STROKE * font_size)


def _to_colour(values: Array) -> Colour:
    red, green, blue = values.round().astype(int).tolist()
    return red, green, blue
