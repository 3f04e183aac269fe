"""Itti, Koch and Niebur 1998: centre-surround contrast in intensity, colour and orientation.

docs/models.md lists where this departs from the paper.
"""

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.models.baselines.filters import (
    attenuate_borders,
    build_pyramid,
    compute_orientation_energies,
    to_float_rgb,
    upsample_and_blur,
)
from saliency_core.types import Array

_LEVEL_COUNT = 7
_CENTRE_SURROUND = [(centre, centre + step) for centre in (0, 1, 2) for step in (3, 4)]
_MAP_LEVEL = 3
_MIN_RANGE = 1e-5


def predict_itti(pixels: Array) -> Array:
    colours = to_float_rgb(pixels, 320 * 240)
    intensity = colours.mean(axis=2)
    # Hue is not perceptible at low intensity.
    is_bright = intensity > max(intensity.max() / 10, _MIN_RANGE)
    r, g, b = np.moveaxis(colours, 2, 0) * is_bright
    red, green, blue, yellow = np.maximum(
        [r - (g + b) / 2, g - (r + b) / 2, b - (r + g) / 2, (r + g) / 2 - abs(r - g) / 2 - b], 0
    )
    intensities = build_pyramid(intensity, _LEVEL_COUNT)
    orientations = zip(*map(compute_orientation_energies, intensities), strict=True)
    conspicuities = [
        _sum_centre_surround(intensities),
        np.sum(
            [
                _sum_centre_surround(build_pyramid(pair, _LEVEL_COUNT))
                for pair in (red - green, blue - yellow)
            ],
            0,
        ),
        np.sum([_normalise_map(_sum_centre_surround(list(levels))) for levels in orientations], 0),
    ]
    saliency = np.mean([_normalise_map(feature) for feature in conspicuities], axis=0)
    return upsample_and_blur(saliency**2, 0.05, cv2.BORDER_CONSTANT)


def _sum_centre_surround(levels: list[Array]) -> Array:
    contrasts = (
        np.abs(levels[centre] - resize_array(levels[surround], get_size(levels[centre])))
        for centre, surround in _CENTRE_SURROUND
    )
    size = get_size(levels[_MAP_LEVEL])
    return np.asarray(
        np.sum([resize_array(_normalise_map(feature), size) for feature in contrasts], axis=0)
    )


def _normalise_map(feature: Array) -> Array:
    """Apply the paper's N(.): scale to [0, 1], then weight by (1 - mean of the other peaks)^2."""
    if np.ptp(feature) < _MIN_RANGE:
        return np.zeros_like(feature)
    feature = attenuate_borders(feature)
    feature = (feature - feature.min()) / (np.ptp(feature) or 1)
    is_peak = (feature == cv2.dilate(feature, np.ones((3, 3)))) & (feature > 0.1)
    other_peaks = np.sort(feature[is_peak])[:-1]
    return np.asarray(feature * (1 - other_peaks.mean()) ** 2 if len(other_peaks) else feature)
