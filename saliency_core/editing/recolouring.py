"""Raising the contrast of a button or of text, and toning an element down."""

import colorsys
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.base.colours import (
    LUMA_WEIGHTS,
    MIN_CONTRAST,
    compute_contrast_ratio,
    format_contrast_ratio,
)
from saliency_core.editing.cutouts import Cutout, to_uint8
from saliency_core.types import Array

_BLACK, _WHITE = np.zeros(3), np.full(3, 255.0)
_STRONG_RATIO = 14
_MIN_RATIO_GAIN = 1.2
_COLOUR_TOLERANCE = 8  # Out of 255.
_MIN_FILL_COVERAGE = 0.45
_RIM_KERNEL = np.ones((7, 7), np.uint8)  # Covers a shape's border and antialiasing.
_MAX_SHADOW_DIFFERENCE = 60
_MUTED_CHROMA, _OPACITIES = 0.45, (0.6, 0.7, 0.8, 0.9, 1)


class Recolouring(NamedTuple):
    description: str  # Continues "Give the element ...".
    pixels: Array


def raise_contrast(cutout: Cutout) -> Iterator[Recolouring]:
    """Yield versions with more contrast. There are none unless the element has flat colours."""
    fill = np.median(cutout.pixels, axis=(0, 1))
    fill_mask = abs(cutout.pixels - fill).max(axis=2) <= _COLOUR_TOLERANCE
    is_background = abs(fill - cutout.background_colour).max() <= _COLOUR_TOLERANCE
    if is_background or fill_mask.mean() < _MIN_FILL_COVERAGE:
        return _recolour_text(cutout)
    return _recolour_button(cutout, fill, fill_mask)


def tone_down(cutout: Cutout) -> Array:
    """Mute the element's colours, and fade it as far as any text on it stays legible."""
    luma = (cutout.foreground @ LUMA_WEIGHTS)[..., None]
    muted = luma + _MUTED_CHROMA * (cutout.foreground - luma)
    extremes = np.unravel_index([luma.argmin(), luma.argmax()], luma.shape[:2])
    for opacity in _OPACITIES:
        dark, light = to_uint8(cutout.background[extremes] + opacity * muted[extremes])
        if compute_contrast_ratio(dark, light) >= MIN_CONTRAST:
            break
    return np.asarray(cutout.background + opacity * muted)


def _recolour_text(cutout: Cutout) -> Iterator[Recolouring]:
    if not (separated := _separate_ink(cutout.foreground)):
        return
    background, (difference, coverage) = cutout.background_colour, separated
    colour = _increase_contrast(background + difference, background, _STRONG_RATIO)
    before = compute_contrast_ratio(to_uint8(background + difference), background)
    if (after := compute_contrast_ratio(colour, background)) >= _MIN_RATIO_GAIN * before:
        yield Recolouring(
            f"the colour {_format_colour(colour)}, which raises its contrast from "
            f"{format_contrast_ratio(before)} to {format_contrast_ratio(after)}",
            _blend(cutout.background, colour, coverage),
        )


def _recolour_button(cutout: Cutout, fill: Array, fill_mask: Array) -> Iterator[Recolouring]:
    shape = np.zeros(fill_mask.shape, np.uint8)
    cv2.fillConvexPoly(shape, cv2.convexHull(cv2.findNonZero(fill_mask.view(np.uint8))), 1)
    interior, exterior = cv2.erode(shape, _RIM_KERNEL) > 0, cv2.dilate(shape, _RIM_KERNEL) == 0
    separated = _separate_ink((cutout.pixels - fill) * interior[..., None])
    if not separated or (abs(cutout.foreground[exterior]) > _MAX_SHADOW_DIFFERENCE).any():
        return
    background, (label_difference, label_coverage) = cutout.background_colour, separated
    coverage = _project(cutout.foreground, fill - background).clip(0, 1)
    coverage[interior], coverage[exterior] = 1, 0
    fill_ratio = compute_contrast_ratio(fill, background)
    label_ratio = compute_contrast_ratio(fill, to_uint8(fill + label_difference))
    hue, saturation, _ = colorsys.rgb_to_hsv(*(fill / 255))
    vivid = 255 * np.array(colorsys.hsv_to_rgb(hue, 0.95 * (saturation > 0.02), 1))
    for ratio in (MIN_CONTRAST, _STRONG_RATIO):
        new_fill = _increase_contrast(vivid, background, ratio)
        label = _WHITE if compute_contrast_ratio(new_fill, _WHITE) >= MIN_CONTRAST else _BLACK
        new_ratio = compute_contrast_ratio(new_fill, background)
        gain = max(new_ratio / fill_ratio, compute_contrast_ratio(new_fill, label) / label_ratio)
        if new_ratio >= fill_ratio and gain >= _MIN_RATIO_GAIN:
            yield Recolouring(
                f"more contrast: the fill {_format_colour(new_fill)}, with a "
                f"{'white' if label.any() else 'black'} label",
                _blend(_blend(cutout.background, new_fill, coverage), label, label_coverage),
            )


def _separate_ink(differences: Array) -> tuple[Array, Array] | None:
    """Factor `differences` into one colour and each pixel's coverage, or return None."""
    distances = np.linalg.norm(differences, axis=2)
    if distances.max() < _COLOUR_TOLERANCE:
        return None
    is_ink = distances > distances.max() / 2
    colour = np.median(differences[distances >= np.percentile(distances[is_ink], 70)], axis=0)
    if (length := float(np.linalg.norm(colour))) < _COLOUR_TOLERANCE:
        return None
    coverage = _project(differences, colour)
    residuals = np.linalg.norm(differences - coverage[..., None] * colour, axis=2)
    is_visible = distances > length / 4
    # A photograph can be monochrome, but it has large areas of partial coverage.
    is_shaded = cv2.erode((abs(coverage - 0.5) < 0.3).view(np.uint8), _RIM_KERNEL)
    if np.percentile(residuals[is_visible], 95) > length / 4 + _COLOUR_TOLERANCE or is_shaded.any():
        return None
    # Faint coverage is compression noise, which a stronger colour would amplify.
    return colour, ((coverage - 0.12) / 0.8).clip(0, 1)


def _project(differences: Array, direction: Array) -> Array:
    return np.asarray(differences @ direction / (direction @ direction))


def _blend(pixels: Array, colour: Array, coverage: Array) -> Array:
    return np.asarray(pixels + coverage[..., None] * (colour - pixels))


def _get_opposite(colour: Array) -> Array:
    """Return white or black, whichever has more contrast with `colour`."""
    return max((_WHITE, _BLACK), key=lambda other: compute_contrast_ratio(colour, other))


def _increase_contrast(colour: Array, background: Array, ratio: float) -> Array:
    """Mix `colour` with white or black until it reaches `ratio` against `background`."""
    opposite = _get_opposite(background)
    for mixed in to_uint8(np.linspace(colour, opposite, 40)):
        if compute_contrast_ratio(mixed, background) >= ratio:
            return np.asarray(mixed, float)
    return opposite


def _format_colour(colour: Array) -> str:
    return "#" + to_uint8(colour).tobytes().hex().upper()
