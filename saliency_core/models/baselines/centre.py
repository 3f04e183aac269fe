"""A centred Gaussian, stretched to the image's aspect ratio and independent of its content."""

import numpy as np

from saliency_core.types import Array, Size

_SIGMA = 0.22  # As a fraction of each side.
_GRID_SIZE = 128


def predict_centre(pixels: Array) -> Array:
    return create_centred_gaussian((_GRID_SIZE, _GRID_SIZE), _SIGMA)


def create_centred_gaussian(size: Size, sigma: float) -> Array:
    offsets = ((np.arange(length) + 0.5) / length - 0.5 for length in size)
    horizontal, vertical = (np.exp(-0.5 * (offset / sigma) ** 2) for offset in offsets)
    return np.outer(vertical, horizontal)
