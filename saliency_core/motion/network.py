"""An ensemble of small networks that map each cell's features to its density."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from saliency_core.base.arrays import read_arrays
from saliency_core.types import Array

WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")
FORMAT_VERSION = 2  # Increment it when the features or the layers change.
_MAX_LOG_RANGE = 16


def compute_log_components(features: Any, log_density: Any, weights: Mapping[str, Any]) -> Any:
    """Map `features` of shape (cells, features) to log components of shape (members, cells, 2).

    It runs on NumPy arrays for inference and on torch tensors for training. A member's density is
    the sum of two components. One is initialised to the image model's density. The other weights
    that density less, so that motion can attract attention where the image model predicts none.
    """
    hidden = (features @ weights["first"] + weights["first_bias"]).clip(min=0)
    hidden = (hidden @ weights["second"] + weights["second_bias"]).clip(min=0)
    learned = features @ weights["direct"] + hidden @ weights["last"] + weights["last_bias"]
    return log_density[..., None] * weights["trust"] + learned


def predict_density(features: Array, density: Array, weights: Mapping[str, Array] | None) -> Array:
    """Return the ensemble's density, with a mean of 1. `weights=None` uses the bundled weights."""
    inputs = features.reshape(density.size, -1), np.log(density.ravel())
    components = compute_log_components(
        *inputs, weights or read_arrays(WEIGHTS_PATH, FORMAT_VERSION)
    )
    components = np.exp(
        (components - components.max(axis=(1, 2), keepdims=True)).clip(min=-_MAX_LOG_RANGE)
    )
    members = components[..., 0] + components[..., 1]
    return (members / members.mean(axis=1, keepdims=True)).mean(axis=0).reshape(density.shape)
