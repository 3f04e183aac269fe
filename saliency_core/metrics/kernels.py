"""Fast reductions over flat arrays. Each docstring gives the plain NumPy equivalent."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.types import Array

_BLOCK_SIZE = 1 << 16  # Temporaries of this many float64 values fit in the CPU cache.
_MAX_DOT_LENGTH = 1 << 12  # A longer product would start BLAS's threads.
_OCTAVE_COUNT, _BITS_PER_OCTAVE = 15, 9
_MANTISSA_BITS = 52


class LazyDistribution(NamedTuple):
    """The distribution `(values - origin) * scale`, left unevaluated to save passes over it."""

    values: Array
    origin: float
    scale: float


def iter_blocks(values: Array) -> Iterator[Array]:
    return (values[start : start + _BLOCK_SIZE] for start in range(0, len(values), _BLOCK_SIZE))


def sum_products(first: Array, second: Array) -> float:
    """Return `first @ second`, computed on one thread."""
    end = len(first) - len(first) % _MAX_DOT_LENGTH
    shape = -1, _MAX_DOT_LENGTH
    row_sums = np.vecdot(first[:end].reshape(shape), second[:end].reshape(shape))
    return float(row_sums.sum() + first[end:] @ second[end:])


def sum_minima(p: LazyDistribution, g: LazyDistribution) -> float:
    """Return `minimum(p, g).sum()` as `1 - abs(p - g).sum() / 2`, which takes fewer passes."""
    shift, distance = g.origin * g.scale - p.origin * p.scale, 0.0
    for p_block, g_block in zip(iter_blocks(p.values), iter_blocks(g.values), strict=True):
        p_block, g_block = p_block.astype(float, copy=False), g_block.astype(float, copy=False)
        difference = cv2.addWeighted(p_block, p.scale, g_block, -g.scale, shift)
        distance += cv2.norm(difference, cv2.NORM_L1)
    return max(1 - distance / 2, 0.0)


def sum_weighted_log_ratios(g: LazyDistribution, p: LazyDistribution, epsilon: float) -> float:
    """Return `(g * log(epsilon + g / (p + epsilon))).sum()`. Both origins must be 0."""
    # Factoring the scales out of the sum saves two passes over the pixels.
    total = 0.0
    for p_block, g_block in zip(iter_blocks(p.values), iter_blocks(g.values), strict=True):
        ratios = np.add(p_block, epsilon / p.scale, dtype=float)
        np.divide(g_block, ratios, out=ratios)
        ratios += epsilon * p.scale / g.scale
        total += sum_products(g_block, cv2.log(ratios).ravel())  # 3 times as fast as np.log.
    return total * g.scale + math.log(g.scale / p.scale)


def count_ranks_sorted(queries: Array, sorted_values: Array) -> tuple[Array, Array]:
    """Return `(sorted_values < q).sum()` and `(sorted_values == q).sum()` for each query q."""
    below = np.searchsorted(sorted_values, queries, "left")
    return below, np.searchsorted(sorted_values, queries, "right") - below


def count_ranks_binned(
    queries: Array, values: Array, minimum: float, maximum: float
) -> tuple[Array, Array]:
    """Return `count_ranks_sorted(queries, sort(values))`, for few queries.

    Only the values that share a histogram bin with a query are sorted; the rest are counted.
    """
    floor = math.nextafter(minimum - (maximum - minimum) / 2**_OCTAVE_COUNT, -math.inf)

    def get_bin_indices(block: Array) -> Array:
        # A float's leading bits give bins that are narrow near the minimum, where most pixels are.
        bits = np.subtract(block, floor, dtype=float).view(np.int64)
        bits -= np.float64(minimum - floor).view(np.int64)
        bits >>= _MANTISSA_BITS - _BITS_PER_OCTAVE
        return bits

    query_bins = get_bin_indices(queries.clip(minimum, maximum))
    has_query = np.zeros(get_bin_indices(np.array([maximum]))[0] + 1, bool)
    has_query[query_bins] = True
    histogram, neighbours = np.zeros(len(has_query), np.int64), []
    for block in iter_blocks(values):
        bins = get_bin_indices(block)
        histogram += np.bincount(bins, minlength=len(histogram))
        neighbours.append(block.compress(has_query.take(bins, mode="clip")))
    below, tied = count_ranks_sorted(queries, np.sort(np.concatenate(neighbours)))
    return below + np.cumsum(histogram * ~has_query)[query_bins], tied
