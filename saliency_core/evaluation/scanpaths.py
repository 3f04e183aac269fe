"""Scores for predicting each recorded fixation from the image and the subject's earlier ones."""

import numpy as np
from scipy.ndimage import map_coordinates

from saliency_core.base.images import get_size
from saliency_core.data import Sample
from saliency_core.gaze.paths import predict_next_fixations
from saliency_core.gaze.weights import GazeWeights
from saliency_core.models.prediction import Prediction
from saliency_core.models.tiling import ScreenTiling
from saliency_core.types import Array


def build_prediction(pixels: Array, density: Array) -> Prediction:
    """Wrap a stored map, with the fold that a model gives a long page of this size."""
    tiling = ScreenTiling.from_image_size(get_size(pixels))
    if tiling.tile_count == 1:
        return Prediction(pixels, density)
    screen_height = tiling.tile_size[1]
    fold = screen_height / tiling.page_height
    # The epsilon gives an all-zero first screen a uniform density.
    first_screen = density[None, : max(1, round(fold * len(density)))] + 1e-20
    return Prediction(
        pixels, density, screen_height, fold=fold, first_screen_view_grids=first_screen
    )


def score_scanpaths(
    sample: Sample, prediction: Prediction, weights: GazeWeights | None = None
) -> dict[str, float]:
    """Score the next-fixation densities on the recorded scanpaths of `sample`.

    Returns:
        `next_bits` and `next_gain`, in bits per fixation over a uniform density and over the
        static prediction, and the number of fixations as `next_count`. Empty if the fixations
        have no subject ids.
    """
    scanpaths = sample.fixations.split_scanpaths() if sample.fixations else []
    paths = [(np.floor(scanpath.xy) + 0.5) / sample.frame for scanpath in scanpaths]
    if not paths:
        return {}
    histories = (path[:count] * prediction.size for path in paths for count in range(len(path)))
    densities = predict_next_fixations(prediction, histories, weights)
    points = np.concatenate(paths)
    bits = np.mean(list(map(compute_fixation_bits, densities, points[:, None], strict=True)))
    gain = bits - compute_fixation_bits(prediction.grid, points).mean()
    return {"next_bits": float(bits), "next_gain": float(gain), "next_count": len(points)}


def compute_fixation_bits(grid: Array, relative_xy: Array) -> Array:
    """Return log2(density / uniform) at points in [0, 1], interpolating `grid` bilinearly."""
    coordinates = relative_xy[:, ::-1] * grid.shape - 0.5
    values = map_coordinates(grid, coordinates.T, float, order=1, mode="nearest")
    return np.log2((values / grid.mean()).clip(min=np.finfo(float).eps))
