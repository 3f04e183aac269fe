"""Synthetic predictions for tests of the gaze model."""

import numpy as np

from saliency_core import Prediction

LEFT, RIGHT = (200, 300), (600, 300)


def make_peaked_prediction(*centres, size=(800, 600), heights=None, radius=35):
    """Return a prediction with a Gaussian peak at each of `centres`."""
    y, x = np.mgrid[5 : size[1] : 10, 5 : size[0] : 10]
    peaks = [np.exp(-((x - px) ** 2 + (y - py) ** 2) / (2 * radius**2)) for px, py in centres]
    grid = 0.01 + sum(
        height * peak for height, peak in zip(heights or [1] * len(peaks), peaks, strict=True)
    )
    return Prediction(np.full((*size[::-1], 3), 128, np.uint8), grid + np.zeros(x.shape))
