"""Geometry of boxes, which are rows of (left, top, right, bottom)."""

import numpy as np

from saliency_core.types import Array

_MAX_PATCH_HEIGHT = 400


def get_box_height(box: Array) -> float:
    return float(box[3] - box[1])


def get_box_size(box: Array) -> Array:
    return np.asarray(box[2:] - box[:2])


def expand_box(box: Array, margin: float) -> Array:
    return np.asarray(box + margin * np.array([-1, -1, 1, 1]))


def compute_areas(boxes: Array) -> Array:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def compute_gaps(first: Array, second: Array) -> Array:
    """Return the x and y gaps, negative for overlaps, of shape (len(first), len(second), 2)."""
    starts: Array = np.maximum(first[:, None, :2], second[:, :2])
    ends: Array = np.minimum(first[:, None, 2:], second[:, 2:])
    return starts - ends


def compute_intersections(first: Array, second: Array) -> Array:
    """Return the areas of overlap, of shape (len(first), len(second))."""
    return compute_gaps(first, second).clip(max=0).prod(axis=2)


def compute_coverages(boxes: Array, box: Array) -> Array:
    """Return the fraction of each of `boxes` that lies inside `box`."""
    return np.asarray(compute_intersections(boxes, box[None])[:, 0] / compute_areas(boxes))


def compute_iou(first: Array, second: Array) -> float:
    """Return the intersection over union of two boxes."""
    sides = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
    intersection = sides.clip(0).prod()
    union = get_box_size(first).prod() + get_box_size(second).prod() - intersection
    return float(intersection / union)


def sample_line_patch(pixels: Array, box: Array) -> tuple[Array, int]:
    """Return the pixels in `box`, subsampled if it is very tall, and the sampling stride.

    A false detection can cover a whole photograph. Unlike resizing, a stride keeps colours exact.
    """
    left, top, right, bottom = box.clip(0).round().astype(int).tolist()
    stride = 1 + (bottom - top) // _MAX_PATCH_HEIGHT
    return pixels[top:bottom:stride, left:right:stride], stride
