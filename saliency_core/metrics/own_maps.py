"""Metric-specific maps: each maximises a metric's expected score under a predicted density.

Source: Kümmerer, Wallis and Bethge 2018. For NSS, information gain and AUC-Judd, the optimal map
is the density itself.
"""

import cv2
import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaincinv

from saliency_core.base.images import get_size, resize_array
from saliency_core.errors import SaliencyError
from saliency_core.metrics.inputs import MapLike, ValidatedMap
from saliency_core.metrics.kernels import count_ranks_sorted
from saliency_core.types import Array

_KNOT_COUNT = 512  # Ranks are interpolated between knots, with an error below 0.002.
_CELLS_PER_SIGMA = 8  # Blurring on a finer grid changes no score's third decimal.
_GAMMA_SHAPES = np.geomspace(1e-3, 1e7, 400)
_EPSILON = 1e-20


def for_auc(density: MapLike) -> Array:
    """Equalise a density's histogram, so that evenly spaced thresholds cover equal areas.

    Args:
        density: Predicted density of shape (height, width).

    Returns:
        Each pixel's rank, from 0 to 1, in the same shape.

    Raises:
        SaliencyError: If `density` is not 2-D and finite.
    """
    values = ValidatedMap.from_array(density).values
    sorted_values = np.sort(values, axis=None)
    knots = np.unique(sorted_values[np.linspace(0, values.size - 1, _KNOT_COUNT).astype(int)])
    below, tied = count_ranks_sorted(knots, sorted_values)
    return np.asarray(np.interp(values, knots, (below + (tied - 1) / 2) / values.size))


def for_shuffled_auc(density: MapLike, average: MapLike) -> Array:
    """Equalise the histogram of `density / average`.

    Args:
        density: Predicted density of shape (height, width).
        average: The same model's mean density over the other images, at any size.

    Returns:
        Each pixel's rank, from 0 to 1, in the shape of `density`.

    Raises:
        SaliencyError: If a map is not 2-D, finite and non-negative.
    """
    values = ValidatedMap.from_array(density).to_density()
    divisor = resize_array(ValidatedMap.from_array(average).to_density(), get_size(values))
    return for_auc(values / (divisor + _EPSILON))


def for_cc_and_kl(density: MapLike, sigma: float) -> Array:
    """Compute the expected ground truth: the density, blurred as the fixations are.

    Args:
        density: Predicted density of shape (height, width).
        sigma: Standard deviation of the ground truth's Gaussian blur, in the density's pixels.

    Returns:
        A non-negative map in the same shape, at an arbitrary scale.

    Raises:
        SaliencyError: If `density` is not 2-D, finite and non-negative, or `sigma` is not positive.
    """
    values = ValidatedMap.from_array(density).to_density()
    return resize_array(_blur_grid(*_downsample_density(values, sigma)), get_size(values))


def for_sim(density: MapLike, sigma: float, fixations: float) -> Array:
    """Compute the map with the highest expected SIM.

    The expected Σ min(P, G) is largest when G exceeds P with equal probability at every pixel. So P
    is one quantile of each pixel's G, which is approximately gamma distributed: the quantile at
    which P and G have the same sum.

    Args:
        density: Predicted density of shape (height, width).
        sigma: Standard deviation of the ground truth's Gaussian blur, in the density's pixels.
        fixations: Number of fixations in the ground truth. Fewer give a sparser map.

    Returns:
        A non-negative map in the same shape, at an arbitrary scale.

    Raises:
        SaliencyError: If `density` is not 2-D, finite and non-negative, or `sigma` is not positive.
    """
    values = ValidatedMap.from_array(density).to_density()
    grid, sigmas = _downsample_density(values, sigma)
    mean = _blur_grid(grid, sigmas).astype(float) + _EPSILON
    # The square of a Gaussian is a Gaussian with sigma / sqrt(2), and with this sum.
    energy = np.prod([np.square(_make_kernel(axis_sigma)).sum() for axis_sigma in sigmas])
    variance = (energy * _blur_grid(grid, sigmas / np.sqrt(2)) - mean**2) / fixations
    log_shape = np.log(mean**2 / np.maximum(variance, mean * energy * 1e-3 / fixations))

    def compute_quantiles(level: float) -> Array:
        ratios = gammaincinv(_GAMMA_SHAPES, level) / _GAMMA_SHAPES
        return np.asarray(mean * np.interp(log_shape, np.log(_GAMMA_SHAPES), ratios))

    level = brentq(lambda q: compute_quantiles(q).sum() - mean.sum(), 0, 1 - 1e-12, xtol=1e-4)
    return resize_array(compute_quantiles(level).astype(np.float32), get_size(values))


def _downsample_density(values: Array, sigma: float) -> tuple[Array, Array]:
    """Return the density on a coarser grid, and the horizontal and vertical sigma in cells."""
    if not 0 < sigma < np.inf:
        raise SaliencyError(f"`sigma` must be above 0, not {sigma}.")
    size = np.array(get_size(values))
    width, height = np.ceil(size * min(1, _CELLS_PER_SIGMA / sigma)).astype(int).tolist()
    grid = resize_array(values, (width, height))
    return grid / grid.sum(), sigma * np.array([width, height]) / size


def _make_kernel(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * round(4 * sigma) + 1, sigma)


def _blur_grid(grid: Array, sigmas: Array) -> Array:
    x_kernel, y_kernel = map(_make_kernel, sigmas)
    return cv2.sepFilter2D(grid, -1, x_kernel, y_kernel, borderType=cv2.BORDER_CONSTANT)
