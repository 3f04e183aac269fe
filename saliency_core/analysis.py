"""Summaries of a prediction: its hotspots, its focus score and its best crop."""

import numpy as np

from saliency_core.crops import smart_crop
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.density import get_working_density
from saliency_core.postprocessing.hotspots import Hotspot, hotspots

__all__ = ["Hotspot", "focus_score", "hotspots", "smart_crop"]


def focus_score(prediction: Prediction) -> float:
    """Return how concentrated the attention is.

    The score is 100 * (1 - 2a), where a is the smallest fraction of the area that holds half of the
    attention.

    Args:
        prediction: The prediction to score.

    Returns:
        A score from 0 (uniform attention) to 100 (half of the attention on one point).
    """
    cumulative_mass = np.cumsum(
        np.sort(get_working_density(prediction), axis=None)[::-1], dtype=float
    )
    area = (np.searchsorted(cumulative_mass, cumulative_mass[-1] / 2) + 1) / len(cumulative_mass)
    return float(max(0, 100 * (1 - 2 * area)))
