"""Leave-one-image-out statistics of a data set: a centre prior, and shuffled-AUC negatives."""

import math
from collections.abc import Sequence

import numpy as np

from saliency_core.data import Sample
from saliency_core.data.sample import blur_fixations
from saliency_core.types import Array

_GRID_SIDE = 64
_GRID_SIZE = _GRID_SIDE, _GRID_SIDE
_BANDWIDTHS = (1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0)  # In grid cells.
_UNIFORM_WEIGHT = 0.01
# These limits keep the time per image independent of the data set's size.
_MAX_NEGATIVES = 200_000
_MAX_BANDWIDTH_IMAGES = 200


class CrossImageFixations:
    """The pooled fixations of `samples`. It is false if fewer than two images have fixations."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._points = {s.name: s.relative_fixations() for s in samples if s.fixations}
        if not self:
            return
        self._indices = {name: index for index, name in enumerate(self._points)}
        counts = [len(points) for points in self._points.values()]
        selected = np.sort(np.random.default_rng(0).permutation(sum(counts))[:_MAX_NEGATIVES])
        self._pooled = np.concatenate(list(self._points.values()))[selected].T.copy()
        self._offsets = np.searchsorted(selected, np.cumsum([0, *counts]))
        self._bandwidth = max(_BANDWIDTHS, key=self._compute_held_out_likelihood)
        self._total = sum(_estimate_density(p, self._bandwidth) for p in self._points.values())

    def __bool__(self) -> bool:
        return len(self._points) > 1

    def get_negatives(self, sample: Sample) -> Array:
        """Return the other images' fixations as rows of x, y in the frame of `sample`."""
        index = self._indices[sample.name]
        others = np.delete(self._pooled, slice(*self._offsets[index : index + 2]), axis=1)
        return np.asarray(others * np.array(sample.frame)[:, None]).T

    def compute_centre_prior(self, sample: Sample) -> Array:
        """Return the kernel density estimate of the other images' fixations."""
        density = _estimate_density(self._points[sample.name], self._bandwidth)
        return _leave_out_density(self._total, density)

    def _compute_held_out_likelihood(self, bandwidth: float) -> float:
        stride = math.ceil(len(self._points) / _MAX_BANDWIDTH_IMAGES)
        point_sets = list(self._points.values())[::stride]
        densities = [_estimate_density(points, bandwidth) for points in point_sets]
        total, log_likelihood = np.sum(densities, axis=0), 0.0
        for points, density in zip(point_sets, densities, strict=True):
            x, y = (points * _GRID_SIDE).astype(int).T
            log_likelihood += float(np.log(_leave_out_density(total, density)[y, x]).mean())
        return log_likelihood


def _estimate_density(relative_xy: Array, bandwidth: float) -> Array:
    blurred = blur_fixations(relative_xy * _GRID_SIDE, bandwidth, _GRID_SIZE, _GRID_SIZE)
    density = blurred.astype(float)
    return np.asarray(density / density.sum())


def _leave_out_density(total: Array | int, density: Array) -> Array:
    """Normalise `total - density`, and mix it with a uniform density."""
    rest = (total - density).clip(min=0)
    return np.asarray(rest / rest.sum() * (1 - _UNIFORM_WEIGHT) + _UNIFORM_WEIGHT / rest.size)
