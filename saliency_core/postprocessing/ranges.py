"""The range around a predicted share that contains a large panel's share 4 times in 5.

The error of a share p grows as sqrt(p * (1 - p)), so the range is symmetric in arcsin(sqrt(p)).
`python -m benchmarks.fit_ranges` fits its half-width, in radians, for each set of weights.
"""

import json
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from saliency_core.errors import check_format
from saliency_core.models.prediction import Prediction
from saliency_core.types import Array

RANGE_COVERAGE = 0.8
RANGE_NOTE = "Four times in five, a large group of real viewers gives a share within the range."
NO_RANGE_NOTE = (
    "There are no ranges: this model, with these settings, has not been checked against viewers."
)
FITS_PATH, FORMAT_VERSION = Path(__file__).with_name("ranges.json"), 1


def compute_range(shares: Array | float, half_width: float) -> tuple[Array, Array]:
    """Return the lower and upper bounds of `shares`, which lie from 0 to 1."""
    angles = np.arcsin(np.sqrt(np.clip(shares, 0, 1)))
    low_angles, high_angles = np.clip([angles - half_width, angles + half_width], 0, np.pi / 2)
    return np.sin(low_angles) ** 2, np.sin(high_angles) ** 2


def get_half_width(prediction: Prediction) -> float | None:
    """Return the fitted `half_width` for the model that made `prediction`, or None."""
    compute_hash = prediction.compute_weights_hash
    fit = read_fits().get(_get_weights_hash(compute_hash)) if compute_hash else None
    return float(fit["half_width"]) if fit else None


@cache
def read_fits() -> dict[str, dict[str, Any]]:
    """Return the bundled fits by weights hash."""
    stored = json.loads(FITS_PATH.read_text("utf-8"))
    check_format(stored["format"], FORMAT_VERSION, FITS_PATH)
    return dict(stored["fits"])


@lru_cache(maxsize=16)
def _get_weights_hash(compute_hash: Callable[[], str | None]) -> str:
    return compute_hash() or ""
