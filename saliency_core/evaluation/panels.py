"""Predicted and observed shares of element-sized boxes, and the coverage of their ranges."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from saliency_core.base.images import get_size, read_image
from saliency_core.data import Sample
from saliency_core.models.prediction import Model
from saliency_core.postprocessing.density import get_working_density
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.ranges import RANGE_COVERAGE, compute_range
from saliency_core.regions import compute_region_weights
from saliency_core.types import Array

_BOX_COUNT = 60  # Per image.
_MIN_BOX_SIZE, _MAX_BOX_SIZE = (0.08, 0.05), (0.6, 0.5)  # As fractions of the image's size.
_MIN_SHARE = 0.01  # A panel of this size has hardly any fixation in a box with less.
_ONSET_MS = 100  # An earlier fixation began before the subject could react to the image.


class PanelShares(NamedTuple):
    """Shares of boxes, each of shape (boxes,)."""

    predicted: Array
    observed: Array
    sampling_variance: Array  # Of `observed`, around the share of an infinite panel.


def measure_panels(model: Model, samples: Iterable[Sample]) -> list[PanelShares]:
    """Return one `PanelShares` per sample. A sample has the same boxes for every model."""
    return [
        _measure_panel(model, sample, np.random.default_rng(index))
        for index, sample in enumerate(samples)
    ]


def merge_panels(panels: Sequence[PanelShares]) -> PanelShares:
    return PanelShares(*np.hstack(panels))


def is_covered(shares: PanelShares, half_width: float) -> Array:
    """Return whether each observed share is in its range, widened by the sampling error."""
    low, high = compute_range(shares.predicted, half_width)
    errors = shares.observed - shares.predicted
    margins = np.where(errors > 0, high, low) - shares.predicted
    z_score = ndtri((1 + RANGE_COVERAGE) / 2)
    return np.asarray(errors**2 <= margins**2 + z_score**2 * shares.sampling_variance)


def fit_half_width(panels: Sequence[PanelShares]) -> float:
    shares = merge_panels(panels)
    return float(
        brentq(lambda half_width: is_covered(shares, half_width).mean() - RANGE_COVERAGE, 0, 1)
    )


def cross_validate_coverage(panels: Sequence[PanelShares]) -> float:
    """Return the coverage of each image by the fit to all the other images."""
    covered = [
        is_covered(panel, fit_half_width([*panels[:index], *panels[index + 1 :]]))
        for index, panel in enumerate(panels)
    ]
    return float(np.concatenate(covered).mean())


def _measure_panel(model: Model, sample: Sample, rng: np.random.Generator) -> PanelShares:
    pixels, fixations = read_image(sample.image_path), sample.fixations
    assert fixations is not None
    if fixations.start_ms is not None:
        fixations = fixations.select_rows(fixations.start_ms > _ONSET_MS)
    corners, sizes = _sample_boxes(pixels, rng)
    # The subjects saw each image whole.
    density = get_working_density(model.predict(pixels, screen_height=0))
    weights = (
        compute_region_weights(Region("", *box), (1, 1), get_size(density))
        for box in np.hstack([corners, sizes])
    )
    predicted = np.array([rows @ density @ columns for columns, rows in weights], float)

    offsets = (fixations.xy / sample.frame)[:, None] - corners
    is_inside = ((offsets >= 0) & (offsets < sizes)).all(axis=2)  # Fixations x boxes.
    observed, viewings = is_inside.mean(axis=0), fixations.get_viewing_indices()
    # The variance of a ratio estimator whose sampling units are the viewings.
    residuals = np.array([(is_inside[indices] - observed).sum(axis=0) for indices in viewings])
    variances = len(viewings) * residuals.var(axis=0, ddof=1) / len(is_inside) ** 2
    return PanelShares(*np.array([predicted, observed, variances])[:, predicted >= _MIN_SHARE])


def _sample_boxes(pixels: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return relative corners and sizes. Centres lie on edges, independently of the fixations."""
    edge_points = np.argwhere(cv2.Canny(pixels, 50, 100))[:, ::-1] / get_size(pixels)
    sizes = np.exp(rng.uniform(np.log(_MIN_BOX_SIZE), np.log(_MAX_BOX_SIZE), (_BOX_COUNT, 2)))
    return (rng.choice(edge_points, _BOX_COUNT) - sizes / 2).clip(0, 1 - sizes), sizes
