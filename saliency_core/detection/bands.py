"""Detection in overlapping horizontal bands, which bounds the memory that a long page needs."""

import math
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.types import Array

_MAX_BAND_COUNT = 12


def detect_in_bands(
    image: Array, input_width: int, detect: Callable[[Array], Array], min_band_height: int = 0
) -> Array:
    """Run `detect` on BGR bands of about `input_width` pixels, and return boxes in image pixels."""
    width, height = get_size(image)
    band_height = max(input_width, min_band_height)
    overlap = band_height // 4
    scale = min(input_width / width, band_height * _MAX_BAND_COUNT / height, 2)
    resized = resize_array(image, (math.ceil(width * scale), math.ceil(height * scale)))
    band_boxes = []
    # The last band also takes a remainder that lies within its overlap.
    tops = range(0, max(1, len(resized) - overlap), band_height)
    for top, bottom in pairwise([*tops, len(resized)]):
        start = max(0, top - overlap)
        band = resized[start : bottom + overlap]
        # Both detectors require dimensions that are multiples of 32.
        band = np.pad(band, [(0, -len(band) % 32), (0, -band.shape[1] % 32), (0, 0)], "edge")
        boxes = detect(cv2.cvtColor(band, cv2.COLOR_RGB2BGR)).astype(float)
        boxes[:, 1:4:2] += start
        centre_rows = boxes[:, 1:4:2].mean(axis=1)
        band_boxes.append(boxes[(top <= centre_rows) & (centre_rows < bottom)])
    boxes = np.concatenate(band_boxes)
    boxes[:, :4] = (boxes[:, :4] / scale).clip(0, (width, height) * 2)
    return boxes[(boxes[:, 2:4] - boxes[:, :2] >= 2).all(axis=1)]
