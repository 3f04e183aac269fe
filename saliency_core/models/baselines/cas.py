"""Goferman, Zelnik-Manor and Tal 2012: context-aware saliency, from distinctive patches."""

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.models.baselines.centre import create_centred_gaussian
from saliency_core.models.baselines.filters import extract_patches, to_lab
from saliency_core.types import Array, Size

_AREA = 250 * 188
_SCALES, _MIN_SCALE = (1, 0.8, 0.5, 0.3), 0.2
_PATCH_SIZE, _STRIDE = 7, 4
_NEIGHBOUR_COUNT = 64
_POSITION_WEIGHT = 3
_FOCUS_THRESHOLD = 0.8
_CENTRE_SIGMA = 0.5  # As a fraction of each side.
_MIN_RANGE = 1e-3
_BLUR_SIGMA = 3  # In pixels; suppresses artefacts of the patch grid.
_BATCH_SIZE = 256  # In patches; bounds the memory of the distance matrix.


def predict_cas(pixels: Array) -> Array:
    lab = to_lab(pixels, _AREA) / 100
    maps = [_apply_context(_compute_distinctness(lab, scale)) for scale in _SCALES]
    return cv2.GaussianBlur(np.mean(maps, axis=0), (0, 0), _BLUR_SIGMA)


def _compute_distinctness(lab: Array, scale: float) -> Array:
    """Map each patch's distance to its nearest neighbours at 1, 1/2 and 1/4 times `scale`."""
    scales = sorted({max(scale / divisor, _MIN_SCALE) for divisor in (1, 2, 4)}, reverse=True)
    grids = [_extract_scaled_patches(lab, grid_scale) for grid_scale in scales]
    patches = np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in grids])
    patches -= patches.mean(axis=0)  # Centring reduces the rounding error of small distances.
    centres = np.concatenate([_get_patch_centres(grid, get_size(lab)) for grid in grids])
    patch_count, squared_norms = grids[0][..., 0].size, (patches**2).sum(axis=1)

    def compute_dissimilarity(rows: Array) -> Array:
        squared_distances = -2 * patches[rows] @ patches.T
        squared_distances += squared_norms
        squared_distances[np.arange(len(rows)), rows] = np.inf
        nearest = np.argpartition(squared_distances, _NEIGHBOUR_COUNT)[:, :_NEIGHBOUR_COUNT]
        squared_distances = (
            np.take_along_axis(squared_distances, nearest, axis=1) + squared_norms[rows, None]
        )
        colour_distance = np.sqrt(squared_distances.clip(min=0)) / _PATCH_SIZE
        # Similar patches nearby suggest one object; similar patches far apart suggest background.
        spatial_distance = abs(centres[nearest] - centres[rows, None])
        return np.asarray(
            np.mean(colour_distance / (1 + _POSITION_WEIGHT * spatial_distance), axis=1)
        )

    batches = np.array_split(np.arange(patch_count), 1 + patch_count // _BATCH_SIZE)
    distinctness = 1 - np.exp(-np.concatenate([compute_dissimilarity(rows) for rows in batches]))
    return resize_array(distinctness.reshape(grids[0].shape[:2]), get_size(lab))


def _extract_scaled_patches(lab: Array, scale: float) -> Array:
    """Return rows x columns x values, with each patch centred on a cell of a regular grid."""
    width, height = (_STRIDE * max(1, round(scale * side / _STRIDE)) + 1 for side in get_size(lab))
    margin = (_PATCH_SIZE - _STRIDE) // 2
    padded = cv2.copyMakeBorder(
        resize_array(lab, (width, height)), margin, margin, margin, margin, cv2.BORDER_REFLECT
    )
    return extract_patches(padded, _PATCH_SIZE, _STRIDE)


def _get_patch_centres(grid: Array, size: Size) -> Array:
    """Return the patch centres as complex numbers, in units of the image's longer side."""
    x, y = (
        (np.arange(count) + 0.5) / count * side / max(size)
        for count, side in zip(get_size(grid), size, strict=True)
    )
    return (x + 1j * y[:, None]).ravel().astype(np.complex64)


def _apply_context(distinctness: Array) -> Array:
    """Scale to [0, 1], and attenuate with distance from the centre and from the nearest focus."""
    if np.ptp(distinctness) < _MIN_RANGE:
        return np.zeros_like(distinctness)
    centred = distinctness * create_centred_gaussian(get_size(distinctness), _CENTRE_SIGMA)
    scaled = (centred - centred.min()) / np.ptp(centred)
    focus_distance = cv2.distanceTransform(
        np.uint8(scaled <= _FOCUS_THRESHOLD), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )
    return np.asarray(scaled * (1 - focus_distance / focus_distance.max()))
