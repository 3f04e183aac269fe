"""Object and camera motion between two frames."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.types import Array

CELL_SIZE = 5  # The side of a grid cell, in pixels of a downsampled frame.
_CELL_COUNT = 64 * 36
_LOW_TEXTURE = 2  # Grey levels per pixel. Optical flow is unreliable below this gradient.
_DIFFERENCE_THRESHOLD = 6  # The mean absolute difference, in grey levels.


def downsample_frame(pixels: Array) -> Array:
    """Return a small greyscale frame whose sides are multiples of `CELL_SIZE`."""
    width, height = scale_to_area(get_size(pixels), _CELL_COUNT)
    return cv2.cvtColor(
        resize_array(pixels, (CELL_SIZE * width, CELL_SIZE * height)), cv2.COLOR_RGB2GRAY
    )


def compute_similarity(frame: Array, previous: Array, warped: Array | None = None) -> float:
    """Return 1 for nearly equal frames, and otherwise the correlation of their fine detail.

    The high-pass filter ignores flashes and fades. `warped` is `previous` aligned with `frame`.
    """
    if cv2.absdiff(frame, previous).mean() <= _DIFFERENCE_THRESHOLD:
        return 1
    first, second = (
        cells - cv2.GaussianBlur(cells, (0, 0), 4)
        for cells in map(_average_by_cell, (frame, previous if warped is None else warped))
    )
    return float((first * second).mean() / (first.std() * second.std() + 1e-3))


@dataclass(frozen=True)
class FrameChange:
    """The motion of each cell. Distances are in units of sqrt(frame area)."""

    origins: Array  # Each cell's (x, y) in the previous frame, in cells.
    object_motion: Array  # Its distance moved relative to the background.
    residual: Array  # The grey-level change that flow does not explain, such as an opening mouth.
    camera_motion: float  # The background's mean distance moved.
    similarity: float  # Near 1 if flow explains the change, and about 0.3 across a cut.

    @classmethod
    def from_frames(cls, frame: Array, previous: Array) -> FrameChange:
        """Estimate the change between two results of `downsample_frame`."""
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        estimator.setFinestScale(1)
        flow = estimator.calc(frame, previous, None)  # type: ignore[call-overload]
        warped = warp_array(previous, make_coordinate_grid(frame) + flow)
        displacements = _average_by_cell(flow) / CELL_SIZE
        cells = make_coordinate_grid(displacements)
        camera = _estimate_camera_motion(cells, displacements)
        gradients = (cv2.Sobel(frame, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (0, 1))
        texture = _average_by_cell(cv2.magnitude(*gradients))
        unit = texture.size**0.5
        return cls(
            origins=cells + displacements,
            object_motion=np.linalg.norm(displacements - camera, axis=2)
            / unit
            * texture
            / (texture + _LOW_TEXTURE),
            residual=_average_by_cell(cv2.absdiff(frame, warped)),
            camera_motion=float(np.linalg.norm(camera, axis=2).mean() / unit),
            similarity=compute_similarity(frame, previous, warped),
        )

    def warp_grid(self, grid: Array) -> Array:
        """Move `grid`, a map of the previous frame at any resolution, along the optical flow."""
        scale = np.divide(get_size(grid), get_size(self.origins), dtype=np.float32)
        displacements = (self.origins - make_coordinate_grid(self.origins)) * scale
        origins = make_coordinate_grid(grid) + resize_array(displacements, get_size(grid))
        return warp_array(grid, origins)


def warp_array(values: Array, origins: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
    """Sample `values` bilinearly at the (x, y) coordinates in `origins`."""
    no_second_map: Any = None
    return cv2.remap(values, origins, no_second_map, cv2.INTER_LINEAR, None, border)


def _estimate_camera_motion(cells: Array, displacements: Array) -> Array:
    """Return each cell's displacement under a robust affine fit (pan, zoom and rotation)."""
    before, after = (points[::2, ::2].reshape(-1, 2) for points in (cells, cells + displacements))
    matrix, _ = cv2.estimateAffine2D(before, after, method=cv2.LMEDS, refineIters=0)
    return cv2.transform(cells, matrix) - cells


def make_coordinate_grid(values: Array) -> Array:
    """Return the read-only (x, y) of each element of `values`, of shape (height, width, 2)."""
    return _make_coordinate_grid(values.shape[:2])


@lru_cache(maxsize=16)
def _make_coordinate_grid(shape: tuple[int, int]) -> Array:
    grid = np.dstack([*np.indices(shape, np.float32)[::-1]])
    grid.flags.writeable = False
    return grid


def _average_by_cell(values: Array) -> Array:
    scale = 1 / CELL_SIZE
    return cv2.resize(values.astype(np.float32), None, None, scale, scale, cv2.INTER_AREA)
