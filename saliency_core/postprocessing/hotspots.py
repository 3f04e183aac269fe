"""The peaks of a density."""

import math
from dataclasses import dataclass

import numpy as np

from saliency_core.base.images import limit_size, resize_array
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.density import compute_mass_thresholds, get_working_density
from saliency_core.types import Array, Size

CONTOUR_SHARES = (0.25, 0.5, 0.75)
_COARSE_AREA = 128 * 96
_MIN_HOTSPOT_SHARE = 0.02
# Two peaks are one hotspot if the saddle between them has this fraction of the lower one's height.
_MIN_SADDLE_RATIO = 0.7


@dataclass(frozen=True)
class Hotspot:
    """A peak at (`x`, `y`) in image pixels, and its `share` of the attention, from 0 to 1."""

    x: int
    y: int
    share: float
    box: tuple[int, int, int, int]  # Left, top, width and height of a square around it.

    def thumbnail(self, pixels: Array, max_side: int = 96) -> Array:
        left, top, width, height = self.box
        patch = pixels[top : top + height, left : left + width]
        return resize_array(patch, limit_size((width, height), max_side))


def hotspots(prediction: Prediction, max_count: int = 5) -> list[Hotspot]:
    """Find the main peaks of the saliency map.

    Peaks with only a shallow saddle between them, such as the words of a headline, are merged into
    the highest. A peak's share is the attention in its watershed basin, inside the 75% contour.
    The ranking is not a fixation order; for that, see `gaze.order`.

    Args:
        prediction: The image and its saliency map.
        max_count: The maximum number of hotspots.

    Returns:
        The peaks with a share of at least 2%, largest share first. A uniform map has none.
    """
    density = get_working_density(prediction, _COARSE_AREA)
    if density.max() < 1.05 * density.mean():
        return []
    height, width = density.shape
    # Each cell points to its highest neighbour; following the pointers ends on a peak.
    padded = np.pad(density, 1, constant_values=-1)
    neighbours = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)
    row_steps, column_steps = np.divmod(neighbours.argmax(axis=1), 3)
    peak_indices = np.arange(density.size) + (row_steps - 1) * width + column_steps - 1
    for _ in range(density.size.bit_length()):
        peak_indices = peak_indices[peak_indices]
    masked_density = density * (density >= compute_mass_thresholds(density, CONTOUR_SHARES)[-1])
    peak_indices = _merge_basins(masked_density, peak_indices)
    shares = np.bincount(peak_indices, masked_density.ravel())
    cell_size = np.divide(prediction.size, (width, height))
    results = []
    for peak in np.argsort(-shares)[:max_count]:
        if shares[peak] >= _MIN_HOTSPOT_SHARE:
            x, y = (
                ((np.array([peak % width, peak // width]) + 0.5) * cell_size).astype(int).tolist()
            )
            area = np.count_nonzero(masked_density.ravel()[peak_indices == peak]) * cell_size.prod()
            results.append(
                Hotspot(x, y, float(shares[peak]), _fit_square(x, y, area, prediction.size))
            )
    return results


def _merge_basins(density: Array, peak_indices: Array) -> Array:
    """Return each cell's flat peak index after merging across saddles, from the highest down."""
    cells, values = np.arange(density.size).reshape(density.shape), density.ravel()
    first = np.append(cells[:-1], cells[:, :-1])
    second = np.append(cells[1:], cells[:, 1:])
    saddles = np.minimum(values[first], values[second])
    edges = np.flatnonzero((peak_indices[first] != peak_indices[second]) & (saddles > 0))
    merged = peak_indices.copy()
    for edge in edges[np.argsort(-saddles[edges])]:
        lower, higher = sorted(merged[[first[edge], second[edge]]], key=values.item)
        if lower != higher and saddles[edge] >= _MIN_SADDLE_RATIO * values[lower]:
            merged[merged == lower] = higher
    return merged


def _fit_square(x: int, y: int, area: float, image_size: Size) -> tuple[int, int, int, int]:
    """Return a square slightly larger than `area`, centred on (x, y) and clamped to the image."""
    side = min(math.ceil(1.2 * math.sqrt(area)), *image_size)
    left, top = np.clip([x - side // 2, y - side // 2], 0, np.subtract(image_size, side)).tolist()
    return left, top, side, side
