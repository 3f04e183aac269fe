"""Zhang and Sclaroff 2016: Boolean map saliency, in which surrounded regions are salient."""

import cv2
import numpy as np

from saliency_core.models.baselines.filters import to_lab
from saliency_core.types import Array

_AREA = 320 * 240
_THRESHOLDS = np.arange(4, 255, 8)
_VARIANCE_OFFSET = 4  # Keeps whitening from amplifying a faint tint.
# In pixels.
_DILATION_SIZE, _FINAL_DILATION_SIZE, _BLUR_SIGMA = 5, 7, 7


def predict_bms(pixels: Array) -> Array:
    lab = to_lab(pixels, _AREA)
    variances, axes = np.linalg.eigh(np.cov(lab.reshape(-1, 3).T) + _VARIANCE_OFFSET * np.eye(3))
    whitened = cv2.transform(lab, axes / np.sqrt(variances) @ axes.T)
    attention = np.zeros(lab.shape[:2], np.float32)
    for channel in cv2.split(whitened):
        if np.ptp(channel) < 0.1:
            continue
        levels = cv2.medianBlur(np.uint8(255 * (channel - channel.min()) / np.ptp(channel)), 3)
        for threshold in _THRESHOLDS.tolist():
            for mask in (levels > threshold, levels <= threshold):
                dilated = _dilate_map(_find_surrounded_regions(mask), _DILATION_SIZE)
                if area := cv2.countNonZero(dilated):
                    # L2 normalisation gives more weight to maps with few, small regions.
                    cv2.add(attention, area**-0.5, attention, dilated)
    return cv2.GaussianBlur(_dilate_map(attention, _FINAL_DILATION_SIZE), (0, 0), _BLUR_SIGMA)


def _find_surrounded_regions(mask: Array) -> Array:
    """Return `mask` without the connected components that touch the image border."""
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    cv2.floodFill(padded, None, (0, 0), (0,), flags=8)
    return padded[1:-1, 1:-1]


def _dilate_map(values: Array, kernel_size: int) -> Array:
    return cv2.dilate(values, np.ones((kernel_size, kernel_size), np.uint8))
