"""Region boxes, labels and gaze plots, drawn over a rendered view."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from saliency_app.outputs.label_text import rasterise_labels
from saliency_core import gaze
from saliency_core.base.images import get_size, resize_array
from saliency_core.comparison import format_percent
from saliency_core.gaze.drawing import compute_plot_points
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import region_shares
from saliency_core.render import BLACK, WHITE, compute_line_width
from saliency_core.types import Array

_MIN_ANNOTATED_SIDE = 500  # Pixels. A smaller image is upscaled so that labels are legible.
_MAX_LABEL_LENGTH = 26


def annotate_shares(
    pixels: Array,
    prediction: Prediction,
    regions: Sequence[Region],
    plot_points: Array | None = None,
) -> Array:
    """Call `annotate_image`, with each region's share of the attention in its label."""
    values = [
        f"({format_percent(share.attention)})" for share in region_shares(prediction, regions)
    ]
    return annotate_image(pixels, prediction, regions, values, plot_points=plot_points)


def annotate_gaze_plot(prediction: Prediction, regions: Sequence[Region]) -> Array:
    """Draw the gaze plot, with each region's box and a label that has its disc's number."""
    ordered = gaze.order_regions(prediction, regions)
    return annotate_shares(
        prediction.image, prediction, ordered, compute_plot_points(prediction, regions)
    )


def annotate_image(
    pixels: Array,
    prediction: Prediction,
    regions: Sequence[Region] = (),
    values: Sequence[str] = (),
    numbers: Sequence[int] | None = None,
    show_names: bool = True,
    plot_points: Array | None = None,
) -> Array:
    """Draw region boxes, a gaze plot and a long page's fold on a copy of `pixels`.

    Args:
        pixels: Any view of `prediction` at any size, uint8 (H, W) or (H, W, 3).
        prediction: Defines the pixel coordinates of `regions` and `plot_points`.
        regions: The boxes to draw.
        values: Text to append to each region's label. By default there is none.
        numbers: The regions' label numbers. By default they count from 1.
        show_names: Whether labels include the regions' names.
        plot_points: The gaze plot's points, from `compute_plot_points`.

    Returns:
        An RGB uint8 image. Labels are in an added margin, so that they cover nothing.
    """
    scale = math.ceil(_MIN_ANNOTATED_SIDE / max(get_size(pixels)))
    pixels = resize_array(pixels, (pixels.shape[1] * scale, pixels.shape[0] * scale))
    canvas = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()
    size = get_size(canvas)
    line_width, coordinate_scale = compute_line_width(size), np.divide(size, prediction.size)
    labels = []
    for index, region in enumerate(regions):
        corners = (
            np.cumsum([(region.x, region.y), (region.width, region.height)], axis=0)
            * coordinate_scale
        )
        (left, top), (right, bottom) = corners.clip(0, np.subtract(size, 1)).astype(int).tolist()
        _draw_outline(
            canvas, [(left, top), (right, top), (right, bottom), (left, bottom)], line_width
        )
        number = numbers[index] if numbers else index + 1
        fields = (f"{number}.", _truncate_name(region.name)) if show_names else (str(number),)
        labels.append(_Label(top, bottom, left, right, (*fields, *values[index : index + 1])))
    if prediction.fold:
        y = round(prediction.fold * size[1])
        for x in range(0, size[0], 12 * line_width):
            _draw_outline(canvas, [(x, y), (x + 6 * line_width, y)], line_width)
        labels.append(_Label(y, y, 0, size[0], ("Fold",)))
    # Each label takes the side with the shorter leader line. Names are wide, so they share a side.
    centre_offsets = np.array([label.left + label.right - size[0] for label in labels])
    on_left = (
        np.full(len(centre_offsets), centre_offsets.sum() < 0) if show_names else centre_offsets < 0
    )
    row_height = max(18, min(size[0] // 28, size[1] // max(len(labels), 1)))
    for side in (False, True):
        previous_width = canvas.shape[1]
        if side_labels := list(compress(labels, on_left == side)):
            canvas = _add_label_margin(canvas, side_labels, side, row_height, line_width)
    if plot_points is not None:  # Drawn last, so that no leader line covers a disc.
        left_margin = canvas.shape[1] - previous_width
        points = (plot_points + 0.5) * coordinate_scale + (left_margin - 0.5, -0.5)
        canvas = gaze.draw_path(canvas, points)
    return canvas


class _Label(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int
    fields: tuple[str, ...]


def _add_label_margin(
    canvas: Array, labels: list[_Label], on_left: bool, row_height: int, line_width: int
) -> Array:
    """Add a margin on one side, with `labels` and their leader lines."""
    width, height = get_size(canvas)
    # Of boxes in one row, the nearest to the margin comes first, so that no leader lines cross.
    labels = sorted(
        labels,
        key=lambda label: (label.top + label.bottom, label.left if on_left else -label.right),
    )
    # Each label is level with its box's centre, unless it would overlap a neighbour or an edge.
    offsets = row_height * np.arange(len(labels))
    level_tops = np.array([(label.top + label.bottom - row_height) // 2 for label in labels])
    max_offset = max(height - row_height * len(labels), 0)
    tops = (np.maximum.accumulate(level_tops - offsets).clip(0, max_offset) + offsets).tolist()
    text_images = rasterise_labels([label.fields for label in labels], row_height)
    margin_width = max(image.shape[1] for image in text_images) + 2 * row_height
    bottom_padding = max(row_height * len(labels) - height, 0)
    sides: tuple[int, int] = (margin_width, 0) if on_left else (0, margin_width)
    canvas = cv2.copyMakeBorder(canvas, 0, bottom_padding, *sides, cv2.BORDER_CONSTANT, value=WHITE)
    leaders = []
    for label, top, text_image in zip(labels, tops, text_images, strict=True):
        middle, text_width = top + row_height // 2, text_image.shape[1]
        if on_left:
            start_x, end_x = margin_width + label.left, margin_width - row_height
            text_x = end_x - text_width
        else:
            start_x, end_x = label.right, width + row_height
            text_x = end_x + row_height // 4
        canvas[top : top + row_height, text_x : text_x + text_width] = text_image
        # Straight lines to distinct labels can cross, but cannot share a segment.
        # The inset keeps a line from continuing its box's top or bottom edge.
        inset = (label.bottom - label.top) // 4
        start_y = min(max(middle, label.top + inset), label.bottom - inset)
        leaders.append(np.array([(start_x, start_y), (end_x, middle)]))
    leader_width = max(1, line_width // 2)
    cv2.polylines(
        canvas,
        [np.add(leader, (0, leader_width)) for leader in leaders],
        False,
        WHITE,
        leader_width,
    )
    cv2.polylines(canvas, leaders, False, BLACK, leader_width, cv2.LINE_AA)
    return canvas


def _truncate_name(name: str) -> str:
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 3] + "..."


def _draw_outline(canvas: Array, points: list[tuple[int, int]], line_width: int) -> None:
    """Draw a black polygon with a white outline, which is visible on any background."""
    for colour, thickness in ((WHITE, 2 * line_width + 1), (BLACK, line_width)):
        cv2.polylines(canvas, [np.array(points)], True, colour, thickness)
