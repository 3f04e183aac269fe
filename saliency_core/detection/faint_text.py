"""Candidates for text whose contrast is too low for the text detector."""

import math

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.detection.boxes import compute_areas, compute_intersections, expand_box
from saliency_core.types import Array

_MIN_GRADIENT, _MAX_GRADIENT = 3, 32  # Grey levels. The detector finds text above this range.
_MIN_HEIGHT, _MIN_ASPECT, _MIN_FILL = 8, 1.5, 0.4
_BORDER_WIDTH, _MAX_BORDER_EDGE_FRACTION = 4, 0.15
_PADDING = 0.25  # In line heights, similar to the detector's.
_MAX_CANDIDATE_COUNT = 6


def find_faint_lines(pixels: Array, lines: Array, input_width: int) -> Array:
    """Return the largest line-shaped boxes of weak edges on a flat surface, outside `lines`."""
    width, height = get_size(pixels)
    scale = min(1, input_width / width)
    size = math.ceil(scale * width), math.ceil(scale * height)
    grey = cv2.cvtColor(resize_array(pixels, size), cv2.COLOR_RGB2GRAY)
    gradient = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    is_edge = gradient >= _MIN_GRADIENT
    is_near_strong_edge = cv2.dilate(gradient, np.ones((5, 5))) >= _MAX_GRADIENT
    mask = (is_edge & ~is_near_strong_edge).view(np.uint8)
    components = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((1, 11)))
    )[2][1:]
    widths, heights, areas = components[:, 2:].T
    is_line_shaped = (
        (heights >= _MIN_HEIGHT)
        & (widths >= _MIN_ASPECT * heights)
        & (areas >= _MIN_FILL * widths * heights)
    )
    candidates = [
        expand_box(np.array([x, y, x + w, y + h]), _PADDING * h)
        for x, y, w, h, _ in components[is_line_shaped]
        if _has_flat_border(is_edge, x, y, w, h)
    ]
    boxes = (np.reshape(candidates, (-1, 4)) / scale).clip(0, (width, height) * 2)
    boxes = boxes[compute_intersections(boxes, lines).sum(axis=1) < compute_areas(boxes) / 4]
    return boxes[np.argsort(-compute_areas(boxes))[:_MAX_CANDIDATE_COUNT]]


def stretch_contrast(patch: Array) -> Array:
    """Return `patch` as black text on white, in RGB, without the ringing around the glyphs."""
    grey = cv2.cvtColor(patch.astype(np.float32), cv2.COLOR_RGB2GRAY)
    difference = grey - np.median(grey)
    low, high = np.percentile(difference, (2, 98))
    coverage = (difference / (max(low, high, key=abs) or 1)).clip(0, 1)
    return cv2.cvtColor((255 * (1 - coverage)).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def _has_flat_border(is_edge: Array, x: int, y: int, width: int, height: int) -> bool:
    """Exclude the texture of photographs, and the compression noise beside strong edges."""
    inner = is_edge[y : y + height, x : x + width]
    outer = is_edge[
        max(0, y - _BORDER_WIDTH) : y + height + _BORDER_WIDTH,
        max(0, x - _BORDER_WIDTH) : x + width + _BORDER_WIDTH,
    ]
    return bool(outer.sum() - inner.sum() < _MAX_BORDER_EDGE_FRACTION * (outer.size - inner.size))
