"""Detection of the largest photograph or illustration in a design."""

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.detection.surfaces import find_dominant_surface, label_surfaces
from saliency_core.types import Array

_WORKING_AREA = 640 * 400
_EDGE_CONTRAST = 6  # Out of 255.
_KERNEL_SIZE = 11  # Removes rules, borders and connections between neighbouring elements.
_MIN_AREA_FRACTION, _MAX_AREA_FRACTION = 0.03, 0.7  # A larger image is a backdrop.
_MIN_FILL = 0.6
_MAX_ASPECT = 5  # Excludes toolbars and sidebars.
_MIN_EDGE_FRACTION = 0.1  # Excludes plain panels.


def detect_main_image(screen: Array, lines: Array) -> Array | None:
    """Return the box of the largest detailed area that is neither text nor the text's background.

    Args:
        screen: One screen of a design.
        lines: The boxes of its text lines.
    """
    resized = resize_array(screen, scale_to_area(get_size(screen), _WORKING_AREA))
    scale = np.tile(np.divide(get_size(resized), get_size(screen)), 2)
    labels = label_surfaces(resized, _EDGE_CONTRAST)
    text_boxes = (lines * scale + [-2, -2, 2, 2]).clip(0).round().astype(int)
    backgrounds = {find_dominant_surface(labels, box) for box in text_boxes} - {0}
    if not backgrounds:
        return None
    mask: Array = np.isin(labels, list(backgrounds), invert=True).view(np.uint8)
    for left, top, right, bottom in text_boxes:
        mask[top:bottom, left:right] = 0
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((_KERNEL_SIZE, _KERNEL_SIZE)))
    components = cv2.connectedComponentsWithStats(mask)[2][1:]
    for x, y, width, height, area in components[np.argsort(-components[:, 4])]:
        if (
            _MIN_AREA_FRACTION < width * height / mask.size < _MAX_AREA_FRACTION
            and max(width, height) < _MAX_ASPECT * min(width, height)
            and area > _MIN_FILL * width * height
            and np.mean(labels[y : y + height, x : x + width] == 0) > _MIN_EDGE_FRACTION
        ):
            return np.asarray(np.array([x, y, x + width, y + height]) / scale)
    return None
