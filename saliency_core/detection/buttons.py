"""Button detection around lines of text, and the ranking of buttons."""

import cv2
import numpy as np

from saliency_core.detection.boxes import compute_areas, compute_gaps, expand_box, get_box_height
from saliency_core.detection.surfaces import find_dominant_surface, label_surfaces
from saliency_core.types import Array, Size

# Out of 255. The first tolerates compression noise, and the last separates a pale fill.
_EDGE_CONTRASTS = (20, 10, 5)
_SEARCH_MARGINS = np.array([-14, -2.5, 14, 2.5])  # In heights of the label.
_MIN_ASPECT = 1.25  # Excludes round and square badges.
_MIN_FILL = 0.4
_SIZE_TOLERANCE = 0.04


def detect_button(pixels: Array, label: Array) -> Array | None:
    """Return the box of the surface behind `label`, a tight box of text, if it is button-like."""
    search_box = label + get_box_height(label) * _SEARCH_MARGINS
    left, top, right, bottom = search_box.clip(0).round().astype(int)
    window, offset = pixels[top:bottom, left:right], np.array([left, top] * 2)
    for edge_contrast in _EDGE_CONTRASTS:
        box = _find_enclosing_surface(label_surfaces(window, edge_contrast), label - offset)
        if box is not None:
            return np.asarray(box + offset)
    return None


def score_buttons(pixels: Array, boxes: Array, headline: Array | None, screen_size: Size) -> Array:
    """Return scores that rise with size, contrast and proximity to the `headline` box.

    Nearby boxes of equal size are the tiles or options of a set, and share one score between them.
    """
    log_sizes = np.log(boxes[:, 2:] - boxes[:, :2])
    has_equal_size = (abs(log_sizes[:, None] - log_sizes) < _SIZE_TOLERANCE).all(axis=2)
    is_nearby = compute_gaps(boxes, boxes)[..., 1] < 3 * (boxes[:, 3] - boxes[:, 1])
    set_sizes = (has_equal_size & is_nearby).sum(axis=1)
    contrasts = np.array([_measure_fill_contrast(pixels, box) for box in boxes])
    scores = np.sqrt(compute_areas(boxes)) / set_sizes * (1 + contrasts.clip(max=50) / 50)
    if headline is not None:
        distances = np.linalg.norm(compute_gaps(boxes, headline[None])[:, 0].clip(0), axis=1)
        # A call to action follows its headline; what precedes the headline is navigation.
        is_after_headline = boxes[:, 3] > headline[1]
        scores *= 1 + 4 * is_after_headline * np.exp(-distances / (0.2 * max(screen_size)))
    return np.asarray(scores)


def _find_enclosing_surface(labels: Array, label: Array) -> Array | None:
    if not (surface_index := find_dominant_surface(labels, _expand_label(label))):
        return None
    mask = (labels == surface_index).view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    left, top, right, bottom = label
    is_enclosed = min(x, y) > 0 and x + width < mask.shape[1] and y + height < mask.shape[0]
    contains_label = x < left and y < top and right < x + width and bottom < y + height
    is_centred = abs(2 * x + width - left - right) < 4 * (bottom - top)
    is_filled = cv2.countNonZero(mask) > _MIN_FILL * width * height
    if is_enclosed and contains_label and is_centred and is_filled and width > _MIN_ASPECT * height:
        return np.array([x - 1, y - 1, x + width, y + height])
    return None


def _expand_label(label: Array) -> Array:
    """Add some background, because small text has only edges inside its tight box."""
    return expand_box(label, 0.3 * get_box_height(label)).clip(0)


def _measure_fill_contrast(pixels: Array, box: Array) -> float:
    """Return the CIE76 colour difference between the fill of `box` and its surroundings."""
    left, top, right, bottom = box.astype(int)
    offset = max(2, (bottom - top) // 8)
    outer_rows = np.clip([top - offset, bottom + offset], 0, len(pixels) - 1)
    samples = pixels[top:bottom, left:right], pixels[outer_rows, left:right]
    colours = np.array([[np.median(sample, axis=(0, 1)) for sample in samples]], np.float32)
    fill, surroundings = cv2.cvtColor(colours / 255, cv2.COLOR_RGB2Lab)[0]
    return float(np.linalg.norm(fill - surroundings))
