"""Relative luminance and contrast ratio, as defined by WCAG 2.2."""

import math

import numpy as np
from numpy.typing import ArrayLike

MIN_CONTRAST, MIN_LARGE_TEXT_CONTRAST = 4.5, 3.0  # Success criterion 1.4.3.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])  # Of gamma-encoded channels, as in JPEG.
_CHANNEL_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])


def compute_luminance(rgb: ArrayLike) -> float:
    """Return the relative luminance, from 0 to 1, of an sRGB colour with channels from 0 to 255."""
    channels = np.asarray(rgb, float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return float(linear @ _CHANNEL_WEIGHTS)


def compute_contrast_ratio(first_rgb: ArrayLike, second_rgb: ArrayLike) -> float:
    """Return the contrast ratio, from 1 to 21, of two sRGB colours in either order."""
    darker, lighter = sorted(map(compute_luminance, (first_rgb, second_rgb)))
    return (lighter + 0.05) / (darker + 0.05)


def format_contrast_ratio(ratio: float) -> str:
    """Format as "4.4:1". Rounding down keeps a failing `ratio` from showing as the minimum."""
    return f"{math.floor(10 * ratio + 1e-6) / 10:.1f}:1"
