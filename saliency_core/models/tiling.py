"""Splitting a long page into overlapping screen-sized tiles, and blending their maps."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from saliency_core.base.images import resize_array, scale_to_area
from saliency_core.errors import SaliencyError
from saliency_core.types import Array, Size

_LONG_PAGE_ASPECT = 2.5  # Taller than any phone's screen.
_DESKTOP_ASPECT, _PHONE_ASPECT = 10 / 16, 19.5 / 9
# Phones are captured at 1x, 2x or 3x. Only 3x widths overlap with desktop widths.
_MAX_PHONE_WIDTH = 900
_PHONE_WIDTHS_AT_3X = (1080, 1125, 1170, 1179, 1206, 1236, 1242, 1260, 1284, 1290, 1320)
_MIN_SCREEN_HEIGHT = 400
_MAX_TILE_COUNT = 50
_CONTENT_AREA, _CONTENT_KERNEL_SIZE = 320 * 200, 7
_CONTENT_CONTRAST = 16  # Out of 255; above the contrast of smooth gradients and JPEG noise.
_BLANK_WEIGHT = 1e-3


def estimate_screen_height(image_size: Size) -> int:
    """Estimate the height in pixels of the screen on which a page of this size was captured."""
    width, height = image_size
    is_phone = width <= _MAX_PHONE_WIDTH or width in _PHONE_WIDTHS_AT_3X
    screen_height = round(width * (_PHONE_ASPECT if is_phone else _DESKTOP_ASPECT))
    return max(screen_height, _MIN_SCREEN_HEIGHT, math.ceil(height / _MAX_TILE_COUNT))


def is_long_page(image_size: Size) -> bool:
    return image_size[1] > max(
        _LONG_PAGE_ASPECT * image_size[0], 2 * estimate_screen_height(image_size)
    )


@dataclass(frozen=True)
class ScreenTiling:
    """Full-width tiles that overlap by at least half. An ordinary image is a single tile."""

    tile_size: Size
    page_height: int

    @classmethod
    def from_image_size(cls, image_size: Size, screen_height: int | None = None) -> Self:
        """Tile by `screen_height`. With None only long pages are tiled, and with 0 no image is."""
        width, height = image_size
        min_height = math.ceil(height / _MAX_TILE_COUNT)
        if screen_height is None:
            screen_height = estimate_screen_height(image_size) if is_long_page(image_size) else 0
        elif screen_height and screen_height < min_height:
            # The web page shows this message, so it names no Python parameter.
            raise SaliencyError(
                f"The screen height must be at least {min_height} pixels for this image, "
                f"not {screen_height}."
            )
        return cls((width, min(screen_height or height, height)), height)

    @property
    def tile_count(self) -> int:
        return math.ceil(2 * self.page_height / self.tile_size[1]) - 1

    def count_grid_rows(self, area: float) -> int:
        """Return the page's row count on a grid in which a tile has about `area` cells."""
        return round(scale_to_area(self.tile_size, area)[1] * self.page_height / self.tile_size[1])

    def get_row_slices(self) -> list[slice]:
        """Return the slice of image rows of each tile."""
        return _compute_row_slices(self.tile_count, self.tile_size[1], self.page_height)

    def compute_tile_weights(self, pixels: Array) -> Array:
        """Return each tile's attention weight, which rises with content and falls with depth."""
        if self.tile_count == 1:
            return np.ones(1)
        content = np.array(
            [_compute_content_fraction(pixels[rows]) for rows in self.get_row_slices()]
        )
        depth = np.array([rows.start for rows in self.get_row_slices()]) / self.tile_size[1]
        # The square root, because sparse screens get more attention than their content implies.
        return np.asarray((np.sqrt(content) + _BLANK_WEIGHT) / (1 + depth))


def blend_tiles(grids: Array, row_count: int) -> Array:
    """Cross-fade tile maps (..., tile_count, h, w) into one map (..., row_count, w)."""
    *batch_shape, tile_count, height, width = grids.shape
    if tile_count == 1:
        return grids[..., 0, :, :]
    total = np.zeros((*batch_shape, row_count, width), grids.dtype)
    weights = np.zeros((row_count, 1), grids.dtype)
    window = np.hanning(height + 2)[1:-1, None]
    previous_start = -height / 2
    for index, rows in enumerate(_compute_row_slices(tile_count, height, row_count)):
        # Weighting by the scroll distance keeps the map continuous in the page height.
        weight = window * (rows.start - previous_start + 1e-3)
        total[..., rows, :] += weight * grids[..., index, :, :]
        weights[rows] += weight
        previous_start = rows.start
    return total / weights


def _compute_row_slices(tile_count: int, tile_height: int, total_height: int) -> list[slice]:
    """Step by half a tile from the top, so that only the last tile depends on `total_height`."""
    last_start = total_height - tile_height
    starts = [
        *(min(round(index * tile_height / 2), last_start) for index in range(tile_count - 1)),
        last_start,
    ]
    return [slice(start, start + tile_height) for start in starts]


def _compute_content_fraction(tile: Array) -> float:
    """Return the fraction of pixels that are near detail. Uniform bands have none."""
    small = resize_array(tile, scale_to_area((tile.shape[1], len(tile)), _CONTENT_AREA))
    horizontal = cv2.morphologyEx(
        small, cv2.MORPH_GRADIENT, np.ones((1, _CONTENT_KERNEL_SIZE), np.uint8)
    )
    vertical = cv2.morphologyEx(
        small, cv2.MORPH_GRADIENT, np.ones((_CONTENT_KERNEL_SIZE, 1), np.uint8)
    )
    # Requiring contrast on both axes excludes rules and the edges of bands and columns.
    return float((np.minimum(horizontal, vertical).max(axis=2) > _CONTENT_CONTRAST).mean())
