"""Harel, Koch and Perona 2007: saliency as the equilibrium of Markov chains on feature maps.

Both of its chains are reversible, so their equilibria have closed forms and need no iteration.
"""

import numpy as np

from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.models.baselines.filters import (
    attenuate_borders,
    build_pyramid,
    compute_orientation_energies,
    to_float_rgb,
    upsample_and_blur,
)
from saliency_core.types import Array, Size

_NODE_COUNT = 32 * 24
_ACTIVATION_SIGMA, _NORMALISATION_SIGMA = 0.15, 0.06  # As fractions of the map's mean side.
_MIN_RANGE = 1e-5


def predict_gbvs(pixels: Array) -> Array:
    size = scale_to_area(get_size(pixels), _NODE_COUNT)
    activation_proximity = _compute_proximity(size, _ACTIVATION_SIGMA)
    normalisation_proximity = _compute_proximity(size, _NORMALISATION_SIGMA)

    def compute_equilibrium(feature: Array) -> Array:
        nodes = resize_array(feature, size).ravel()
        if np.ptp(nodes) < _MIN_RANGE:
            return np.zeros_like(nodes)
        # Edge weight = dissimilarity x proximity is symmetric, so the equilibrium is the degree.
        activation = np.einsum("ij,ij->i", np.abs(nodes[:, None] - nodes), activation_proximity)
        activation /= activation.sum()
        # Edge weight = target activation x proximity, which concentrates the mass.
        mass = activation * np.einsum("ij,j->i", normalisation_proximity, activation)
        return np.asarray(mass / mass.sum())

    intensity, colour, orientation = [], [], []
    for level in build_pyramid(to_float_rgb(pixels, 320 * 240), 3):
        red, green, blue = np.moveaxis(level, 2, 0)
        grey = level.mean(axis=2)
        intensity.append(grey)
        colour += [red - green, blue - (red + green) / 2]
        orientation += compute_orientation_energies(grey)
    channels = [
        np.mean([*map(compute_equilibrium, maps)], 0) for maps in (intensity, colour, orientation)
    ]
    saliency = upsample_and_blur(
        attenuate_borders(np.sum(channels, axis=0).reshape(size[::-1])), 0.02
    )
    return np.asarray(saliency - saliency.min())


def _compute_proximity(size: Size, sigma: float) -> Array:
    """Return a Gaussian of the distance between each pair of nodes."""
    horizontal, vertical = (
        np.exp(
            -0.5 * (np.subtract.outer(range(length), range(length)) / (sigma * np.mean(size))) ** 2
        )
        for length in size
    )
    return np.kron(vertical, horizontal).clip(min=1e-12).astype(np.float32)
