"""Gaze over time, derived from any prediction: fixation timing, order and scanpaths."""

from saliency_core.gaze.drawing import draw_path, plot
from saliency_core.gaze.paths import MAX_VIEWERS, Scanpath, next_fixation, scanpath_rows, scanpaths
from saliency_core.gaze.timing import (
    REPORTED_SECONDS,
    GazeTiming,
    OrderedHotspot,
    first_glance,
    longer_look,
    order,
    order_regions,
    sightings,
)

__all__ = [
    "MAX_VIEWERS",
    "REPORTED_SECONDS",
    "GazeTiming",
    "OrderedHotspot",
    "Scanpath",
    "draw_path",
    "first_glance",
    "longer_look",
    "next_fixation",
    "order",
    "order_regions",
    "plot",
    "scanpath_rows",
    "scanpaths",
    "sightings",
]
