"""Predictions made of Gaussians, whose statistics have closed forms."""

import numpy as np
from scipy.stats import norm

from saliency_core import Prediction

SIGMA = 20


def make_gaussian_prediction(*weighted_centres, grey=128):
    """Return a 400 x 300 prediction that is a sum of Gaussians, each given as (weight, x, y)."""
    y, x = np.mgrid[:300, :400] + 0.5
    grid = sum(
        weight * norm.pdf(x, cx, SIGMA) * norm.pdf(y, cy, SIGMA)
        for weight, cx, cy in weighted_centres
    )
    return Prediction(np.full((300, 400, 3), grey, np.uint8), grid + 1e-12)


ONE_PEAK = make_gaussian_prediction((1, 200, 150))
TWO_PEAKS = make_gaussian_prediction((0.3, 100, 100), (0.7, 300, 200))
