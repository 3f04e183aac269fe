"""Test-time augmentation with small shifts, for `steady=True`.

A strided network's output depends on how the image aligns with its cells. Averaging views shifted
across a cell reduces that variance, and the variance between views estimates the remaining error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.models.config import ModelConfig, Preprocessing
from saliency_core.types import Array, Size

_SHIFT_RANGE = 32  # In input pixels; rounded to a multiple of the stride.
_OVERSAMPLING = 2  # Views are cropped at this multiple of the input size, for half-pixel shifts.
_BASELINE_VIEW_COUNT = 7
_GOLDEN_RATIO = 0.618  # A lattice with this slope covers a square most evenly.
# Lattice samples have less error than random samples, which would need 2 standard errors.
_STANDARD_ERRORS = 1.5
_BASELINE_INPUT = Preprocessing(width=416, height=312)


def compute_margin(values: Array) -> Array:
    """Return the half-width of the interval around the mean of `values` over views (axis 0)."""
    return np.asarray(_STANDARD_ERRORS * values.std(axis=0, ddof=1) / np.sqrt(len(values)))


@dataclass(frozen=True, eq=False)
class ShiftAugmentation:
    size: Size  # Of each view, in pixels.
    offsets: Array  # Views x 2, as (x, y) in pixels of a view.

    @classmethod
    def from_config(cls, tile_size: Size, config: ModelConfig | None) -> Self:
        width, height = (config.preprocessing if config else _BASELINE_INPUT).get_input_size(
            tile_size
        )
        stride = config.network.stride if config else 1
        view_count = config.network.steady_view_count if config else _BASELINE_VIEW_COUNT
        shift_range = _OVERSAMPLING * stride * round(_SHIFT_RANGE / min(stride, _SHIFT_RANGE))
        lattice = (
            np.arange(view_count)[:, None] * (1, round(_GOLDEN_RATIO * view_count)) % view_count
        )
        offsets = np.rint(((lattice + 0.5) / view_count - 0.5) * shift_range).astype(int)
        return cls((_OVERSAMPLING * width, _OVERSAMPLING * height), offsets)

    def generate_views(self, pixels: Array) -> Iterator[Array]:
        (width, height), padding = self.size, int(np.abs(self.offsets).max())
        padded = np.pad(
            resize_array(pixels, self.size),
            [(padding, padding), (padding, padding), (0, 0)],
            "edge",
        )
        for left, top in padding - self.offsets:
            yield padded[top : top + height, left : left + width]

    def unshift_grids(self, grids: Array) -> Array:
        """Translate each view's grid back to the coordinates of the unshifted image."""
        size = get_size(grids[0])
        transforms = [
            np.column_stack([np.eye(2), -offset * size / self.size]) for offset in self.offsets
        ]
        return np.stack(
            [
                cv2.warpAffine(grid, transform, size, borderMode=cv2.BORDER_REPLICATE)
                for grid, transform in zip(grids, transforms, strict=True)
            ]
        )
