"""Batched KL and CC as optimisation objectives, in NumPy or torch."""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

SPATIAL_AXES = (-2, -1)
_EPSILON = 1e-12


class TargetMaps:
    """Ground-truth maps of shape (..., height, width), with their statistics cached.

    Only the cells in the mask `valid` count. `xp` is the array module: `numpy` or `torch`.
    """

    def __init__(self, maps: Any, valid: Any = None, xp: ModuleType = np) -> None:
        self.maps, self.valid, self.xp = maps, valid, xp

    def kl(self, predicted: Any) -> Any:
        """Return Σ G (ln G - ln P) for each map, in nats."""
        g, log_g = self._density_and_log
        return (g * (log_g - self.xp.log(self._normalise(predicted) + _EPSILON))).sum(SPATIAL_AXES)

    def cc(self, predicted: Any) -> Any:
        """Return Pearson's correlation for each map."""
        return self.mean(self.standardise(predicted) * self._standardised_maps)

    def mean(self, values: Any) -> Any:
        """Return each map's mean over the valid cells."""
        if self.valid is None:
            return values.mean(SPATIAL_AXES)
        return (values * self.valid).sum(SPATIAL_AXES) / self.valid.sum(SPATIAL_AXES)

    def standardise(self, values: Any) -> Any:
        """Scale each non-negative map to mean 0 and variance 1 over the valid cells."""
        mean = self.mean(values)[..., None, None]
        centred = (values - mean) / (mean + _EPSILON)
        return centred * (self.mean(centred * centred)[..., None, None] + 1e-8) ** -0.5

    def _normalise(self, values: Any) -> Any:
        values = values if self.valid is None else values * self.valid
        return values / (values.sum(SPATIAL_AXES)[..., None, None] + _EPSILON)

    @cached_property
    def _density_and_log(self) -> tuple[Any, Any]:
        density = self._normalise(self.maps)
        return density, self.xp.log(density + _EPSILON)

    @cached_property
    def _standardised_maps(self) -> Any:
        return self.standardise(self.maps)
