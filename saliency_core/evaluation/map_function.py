"""A user's function from an image to a saliency map, which is evaluated in place of a model."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from saliency_core.errors import SaliencyError
from saliency_core.metrics.inputs import ValidatedMap
from saliency_core.types import Array
from saliency_core.validation.maps import RINGING_TOLERANCE


class MapFunction:
    """Serialises the calls of `function`, which need not be thread-safe, and validates its maps."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function, self._lock = function, threading.Lock()
        wrapped = getattr(function, "func", function)  # Unwraps a `functools.partial`.
        name: str = getattr(wrapped, "__name__", type(wrapped).__name__)
        self.name = "function" if name == "<lambda>" else name

    def check_centre_bias(self, centre_bias: float) -> None:
        if centre_bias != 1:
            raise SaliencyError(
                "A function has no separate centre bias, so `centre_bias` must be 1, not "
                f"{centre_bias:g}."
            )

    def predict_map(self, pixels: Array) -> Array:
        """Return the function's map of `pixels` as a non-negative 2-D array."""
        # Both copies are needed: the function may modify its input, or reuse its output buffer.
        with self._lock:
            output = self._function(pixels.copy())
            if hasattr(output, "detach"):  # A torch tensor, which may have a gradient or a device.
                output = output.detach().cpu().float()
            values = np.asarray(output).copy()
        if not values.ndim:
            raise SaliencyError(f"{self.name} returned {type(output).__name__}, not a 2-D array.")
        values = values.squeeze() if values.ndim > 2 else values
        predicted = ValidatedMap.from_array(values, f"map from {self.name}")
        if predicted.minimum < -RINGING_TOLERANCE * predicted.maximum:
            raise SaliencyError(
                f"The map from {self.name} has values from {predicted.minimum:.3g} to "
                f"{predicted.maximum:.3g}, but must be non-negative. For a log density, return "
                "its exponential."
            )
        return np.asarray(predicted.values.clip(min=0))


def hash_map(values: Array) -> str:
    """Hash a function's map, which stands in for the hash of its weights."""
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()
