"""Surfaces: connected areas without edges, such as a page's background or a button's fill."""

import cv2
import numpy as np

from saliency_core.types import Array


def label_surfaces(pixels: Array, edge_contrast: int) -> Array:
    """Return each pixel's surface index, or 0 where adjacent pixels differ by `edge_contrast`."""
    gradient = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    uniform_mask = cv2.inRange(gradient, np.zeros(3), np.full(3, edge_contrast - 1.0))
    return cv2.connectedComponents(uniform_mask, connectivity=4)[1]


def find_dominant_surface(labels: Array, box: Array) -> int:
    """Return the index of the surface that covers most of `box`, or 0 if it has only edges."""
    left, top, right, bottom = box.round().astype(int)
    pixel_counts = np.bincount(labels[top:bottom, left:right].ravel(), minlength=1)
    pixel_counts[0] = 0
    return int(pixel_counts.argmax())
