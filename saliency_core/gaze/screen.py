"""The visible part of an image: all of it, or one screen of a long page."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from saliency_core.base.images import get_size, scale_to_area
from saliency_core.models.prediction import Prediction
from saliency_core.models.viewing import GRID_AREA
from saliency_core.types import Array, Size

_BLUR_SIGMAS = (0.02, 0.05, 0.12)
# Some baselines assign almost zero density to locations that are fixated.
_UNIFORM_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class ScreenView:
    """One screen's density. Points are (x, y) from its centre, in units that make its area 1."""

    density: Array  # Low-resolution and unnormalised.
    size: Size  # In image pixels, as is `top`.
    top: float = 0

    @cached_property
    def extent(self) -> Array:
        width, height = get_size(self.density)
        return np.array([width, height], np.float32) / np.float32(math.sqrt(width * height))

    @cached_property
    def lift(self) -> Array:
        """The density in multiples of its mean."""
        lift = self.density / self.density.mean()
        return (lift * (1 - _UNIFORM_SHARE) + _UNIFORM_SHARE).astype(np.float32)

    @cached_property
    def log_lifts(self) -> Array:
        """The log of `lift`, unblurred and then at each blur, of shape (4, cells)."""
        side = math.sqrt(self.lift.size)
        blurred = [cv2.GaussianBlur(self.lift, (0, 0), sigma * side) for sigma in _BLUR_SIGMAS]
        return np.log(np.stack([self.lift, *blurred]).reshape(-1, self.lift.size))

    @cached_property
    def cell_centres(self) -> Array:
        """The centre of each cell in row-major order, of shape (cells, 2)."""
        columns_and_rows = np.indices(self.density.shape)[::-1].reshape(2, -1).T
        relative = (columns_and_rows + 0.5) / get_size(self.density)
        return ((relative - 0.5) * self.extent).astype(np.float32)

    @cached_property
    def cell_eccentricities(self) -> Array:
        """Each cell's distance from the centre, of shape (cells,)."""
        return np.hypot(*self.cell_centres.T)

    def get_cell_indices(self, points: Array) -> Array:
        """Return the row-major index of the cell nearest to each point."""
        column, row = (
            (points[..., axis] * (count / self.extent[axis]) + count / 2).clip(0, count - 1)
            for axis, count in enumerate(get_size(self.density))
        )
        return row.astype(np.int32) * self.density.shape[1] + column.astype(np.int32)

    def to_points(self, pixels: Array) -> Array:
        return (((pixels - (0, self.top)) / self.size - 0.5) * self.extent).astype(np.float32)

    def to_pixels(self, points: Array) -> Array:
        return (points / self.extent + 0.5) * self.size + (0, self.top)


def make_first_screen(prediction: Prediction) -> ScreenView:
    first = prediction.first_screen or prediction
    return ScreenView(first.compute_density(scale_to_area(first.size, GRID_AREA)), first.size)


def softmax(logits: Array) -> Array:
    """Apply softmax along the last axis. Importing SciPy's would slow every command's start."""
    values = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return values / values.sum(axis=-1, keepdims=True)


class PageView:
    """A prediction's density on a grid from which screens can be sliced."""

    def __init__(self, prediction: Prediction) -> None:
        self.first_screen, self.height = make_first_screen(prediction), prediction.size[1]
        columns, rows = get_size(self.first_screen.density)
        rows = round(rows * self.height / self.first_screen.size[1])
        self.density = prediction.compute_density((columns, rows))

    def get_screen_at(self, y: float) -> ScreenView:
        """Return the first screen if it contains pixel row `y`, else a screen centred on `y`."""
        if y <= self.first_screen.size[1]:
            return self.first_screen
        rows, scale = len(self.first_screen.density), len(self.density) / self.height
        start = max(0, min(round(y * scale - rows / 2), len(self.density) - rows))
        return ScreenView(self.density[start : start + rows], self.first_screen.size, start / scale)

    def embed_density(self, screen: ScreenView, density: Array) -> Array:
        """Return a grid of the whole image with `density` on `screen`, and 0 elsewhere."""
        page_density = np.zeros_like(self.density)
        start = round(screen.top * len(page_density) / self.height)
        page_density[start : start + len(screen.density)] = density.reshape(screen.density.shape)
        return page_density
