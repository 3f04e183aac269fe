"""A prediction's density at a working size, and sums over it."""

import math

import numpy as np

from saliency_core.models.prediction import Prediction
from saliency_core.types import Array

_DEFAULT_AREA = 640 * 480


def get_working_density(prediction: Prediction, area: int = _DEFAULT_AREA) -> Array:
    """Return the density, limited to about `area` cells. Maps are smooth, so no detail is lost."""
    width, height = prediction.size
    scale = min(1, math.sqrt(max(area, prediction.grid.size) / (width * height)))
    # The short side cannot shrink below one cell, so an extreme aspect ratio needs a second limit.
    max_side = max(4 * math.isqrt(area), *prediction.grid.shape)
    return prediction.compute_density(
        (min(math.ceil(width * scale), max_side), min(math.ceil(height * scale), max_side))
    )


def compute_mass_thresholds(density: Array, shares: Array | tuple[float, ...]) -> Array:
    """Return, for each of `shares`, the threshold at or above which `density` has that mass."""
    descending = np.sort(density, axis=None)[::-1]
    cumulative_mass = np.cumsum(descending, dtype=float)
    return descending[
        np.searchsorted(cumulative_mass, np.multiply(shares, cumulative_mass[-1])).clip(
            max=len(cumulative_mass) - 1
        )
    ]


def compute_coverage(
    starts: Array | float, length: Array | float, axis_length: int, cell_count: int
) -> Array:
    """Return the fraction of each cell of an axis that each span [start, start + length) covers."""
    relative_starts = np.asarray(starts)[..., None] * cell_count / axis_length - np.arange(
        cell_count
    )
    return np.asarray(
        (relative_starts + length * cell_count / axis_length).clip(0, 1)
        - relative_starts.clip(0, 1)
    )
