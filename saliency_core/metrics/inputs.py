"""Validation of the metrics' inputs, and the map statistics that several metrics share."""

import math
from functools import cached_property
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import ArrayLike

from saliency_core.base.images import get_size, resize_array
from saliency_core.errors import SaliencyError
from saliency_core.metrics.kernels import (
    LazyDistribution,
    count_ranks_binned,
    iter_blocks,
    sum_products,
)
from saliency_core.types import Array, Size

type Convention = Literal["mit", "tuebingen"]
type MapLike = ArrayLike | ValidatedMap


class UndefinedScoreError(SaliencyError):
    """The ground truth is valid, but the metric is undefined for it, as with zero fixations."""


def is_mit(convention: Convention) -> bool:
    """Return whether `convention` is "mit". Raise if it is not a valid convention."""
    if convention not in get_args(Convention.__value__):
        raise SaliencyError(f"Unknown convention '{convention}'. Choose mit or tuebingen.")
    return convention == "mit"


class ValidatedMap:
    """A finite 2-D array with cached statistics. A constant one is the uniform distribution."""

    def __init__(self, values: Array, label: str) -> None:
        self.values, self.label = values, label  # `label` names the map in error messages.
        self.flat = values.ravel()
        self.size, self.pixel_count = get_size(values), values.size
        # Blockwise, so that the three reductions load the map from memory only once.
        with np.errstate(invalid="ignore", over="ignore"):
            statistics = [(b.min(), b.max(), b.sum(dtype=float)) for b in iter_blocks(self.flat)]
        minima, maxima, sums = np.transpose(statistics)
        self.minimum, self.maximum = float(minima.min()), float(maxima.max())
        self.value_range = self.maximum - self.minimum
        if not math.isfinite(self.value_range):
            raise SaliencyError(f"The {label} has NaN or infinite values.")
        self.is_constant = self.minimum == self.maximum
        self.mean = self.minimum if self.is_constant else float(sums.sum()) / self.pixel_count

    @classmethod
    def from_array(
        cls, source: MapLike, label: str = "prediction", size: Size | None = None
    ) -> ValidatedMap:
        """Validate `source`, unless it is validated already, and resize it to `size`."""
        if not isinstance(source, ValidatedMap):
            values = np.asarray(source)
            if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
                raise SaliencyError(
                    f"The {label} must be a 2-D array of numbers, not {values.shape}."
                )
            source = cls(
                values if values.dtype == np.float32 else values.astype(float, copy=False), label
            )
        if size is None or size == source.size:
            return source
        if source.is_constant:  # Interpolation would add rounding noise, which NSS amplifies.
            return cls(np.full(size[::-1], source.minimum), label)
        return cls(resize_array(source.values, size), label)

    def compute_std(self, ddof: int = 0) -> float:
        """Return the standard deviation, dividing by N - `ddof`. The map must not be constant."""
        correction = math.sqrt(self.pixel_count / (self.pixel_count - ddof))
        return math.sqrt(self._conditioned_variance) * self._conditioned[2] * correction

    def compute_correlation(self, other: ValidatedMap) -> float:
        """Return Pearson's correlation with a map of the same size. Neither may be constant."""
        (x, x_mean, _), (y, y_mean, _) = self._conditioned, other._conditioned
        covariance = sum_products(x, y) / self.pixel_count - x_mean * y_mean
        x_variance, y_variance = self._conditioned_variance, other._conditioned_variance
        return covariance / math.sqrt(x_variance) / math.sqrt(y_variance)

    def count_ranks(self, queries: Array) -> tuple[Array, Array]:
        """Return, for each query value, the number of pixels below it and equal to it."""
        return count_ranks_binned(queries, self.flat, self.minimum, self.maximum)

    def get_normalisation(self, from_minimum: bool) -> tuple[float, float]:
        """Return the origin and scale for which `(values - origin) * scale` sums to 1."""
        if self.minimum < 0 and not from_minimum:
            raise SaliencyError(
                f"The {self.label} has negative values, so it is not a density. If it holds log "
                "densities, exponentiate them."
            )
        if self.is_constant:
            offset = abs(self.minimum) or 1
            return self.minimum - offset, 1 / (offset * self.pixel_count)
        origin = self.minimum if from_minimum else 0
        return origin, 1 / ((self.mean - origin) * self.pixel_count)

    def normalise(self, from_minimum: bool = False) -> LazyDistribution:
        """Scale to a sum of 1: lazily, unless extreme values would then lose precision."""
        origin, scale = self.get_normalisation(from_minimum)
        if abs(origin) <= self.value_range and 1e-50 < scale < 1e50:
            return LazyDistribution(self.flat, origin, scale)
        return LazyDistribution(self._rescale(origin, scale), 0.0, 1.0)

    def to_density(self) -> Array:
        """Return the values as float32, scaled to a sum of 1."""
        origin, scale = self.get_normalisation(from_minimum=False)
        return np.asarray((self.values - np.float64(origin)) * scale, np.float32)

    def _rescale(self, origin: float, scale: float) -> Array:
        return np.subtract(self.flat, origin, dtype=float) * scale

    @cached_property
    def _conditioned(self) -> tuple[Array, float, float]:
        """Values whose products sum without cancellation or underflow, their mean and unit."""
        if abs(self.mean) < self.value_range and 1e-100 < self.value_range < 1e100:
            return self.flat.astype(float, copy=False), self.mean, 1.0
        values = self._rescale(self.mean, 1 / self.value_range)
        return values, float(values.mean()), self.value_range

    @cached_property
    def _conditioned_variance(self) -> float:
        values, mean, _ = self._conditioned
        return cv2.norm(values, cv2.NORM_L2SQR) / self.pixel_count - mean**2


def parse_fixations(fixations: ArrayLike, label: str = "fixations") -> tuple[Array, Size | None]:
    """Return rows of x, y, and the frame size if `fixations` is a binary map."""
    values = np.asarray(fixations)
    if not values.size:
        return np.empty((0, 2)), None
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise SaliencyError(
            f"The {label} must be rows of x, y; got an array of shape {values.shape}."
        )
    if values.shape[1] == 2 and values.dtype != bool:
        return values, None
    nonzero = values[values != 0]
    if nonzero.size and not (nonzero[0] in (1, 255) and (nonzero == nonzero[0]).all()):
        raise SaliencyError(
            f"The {label} must be rows of x, y or a binary map, but this {values.shape} array is "
            "neither. Pass a continuous map as the density."
        )
    return np.argwhere(values)[:, ::-1], get_size(values)


def get_pixel_indices(xy: Array, frame: Size, label: str = "fixations") -> Array:
    """Return each point's index in a flattened map of size `frame`."""
    if not len(xy):
        raise UndefinedScoreError(f"There are no {label}.")
    (x, y), (width, height) = xy.T, frame
    if not (x.min() >= 0 and y.min() >= 0 and x.max() < width and y.max() < height):
        outside = xy[~((xy >= 0) & (xy < frame)).all(axis=1)]
        raise SaliencyError(
            f"{len(outside)} of the {len(xy)} {label}, such as {tuple(outside[0].tolist())}, are "
            f"not inside the {width} x {height} frame. Pass zero-based x, y (not row, column)."
        )
    return np.asarray(y.astype(np.intp) * width + x.astype(np.intp))
