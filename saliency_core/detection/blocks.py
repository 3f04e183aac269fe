"""Tight boxes of text lines, and their grouping into blocks."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.detection.boxes import compute_gaps, get_box_height, sample_line_patch
from saliency_core.types import Array


class TextBlock(NamedTuple):
    """Adjacent text lines of similar height."""

    line_indices: Array
    first_line_index: int
    prominence: float  # Rises with the font size and, more slowly, with the text's length.


def tighten_line(pixels: Array, line: Array) -> Array:
    """Return the box of the glyphs in `line`, without the detector's variable padding."""
    patch, stride = sample_line_patch(pixels, line)
    border = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    difference = abs(patch - np.median(border, axis=0)).max(axis=2).astype(np.uint8)
    _, mask = cv2.threshold(difference, 0, 1, cv2.THRESH_OTSU)
    boxes: Array = cv2.connectedComponentsWithStats(mask)[2][1:, :4]
    boxes[:, 2:] += boxes[:, :2]
    # A component on only one side of the middle that reaches the border is of an adjacent line.
    height = len(patch)
    is_above = (boxes[:, 1] == 0) & (boxes[:, 3] < height / 2)
    is_below = (boxes[:, 3] == height) & (boxes[:, 1] > height / 2)
    if not len(glyphs := boxes[~(is_above | is_below)]):
        return line
    box = stride * merge_boxes(glyphs) + np.tile(line[:2].round().astype(int), 2)
    return box if get_box_height(box) > stride * height / 3 else line


def merge_boxes(boxes: Array) -> Array:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def label_components(adjacency: Array) -> Array:
    """Label each node of an undirected graph with the lowest index in its connected component."""
    # SciPy's `connected_components` takes about a second to import.
    sources, targets = np.nonzero(adjacency | adjacency.T)
    labels = np.arange(len(adjacency))
    while (labels[sources] != labels[targets]).any():
        np.minimum.at(labels, sources, labels[targets])
    return labels


def group_lines(lines: Array, indices: Array) -> list[TextBlock]:
    """Group the `lines` at `indices` into blocks."""
    boxes = lines[indices]
    heights = boxes[:, 3] - boxes[:, 1]
    min_heights, gaps = np.minimum.outer(heights, heights), compute_gaps(boxes, boxes)
    is_stacked = (gaps[..., 0] < 0) & (gaps[..., 1] < 0.6 * min_heights)
    is_same_row = (gaps[..., 0] < 2 * min_heights) & (gaps[..., 1] < -0.6 * min_heights)
    # Merge the items of a menu, but not the lines of two adjacent text columns.
    is_unstacked = is_stacked.sum(axis=1) == 1
    is_same_row &= np.outer(is_unstacked, is_unstacked) | (gaps[..., 0] < 0.2 * min_heights)
    has_similar_height = np.maximum.outer(heights, heights) < 1.45 * min_heights
    labels = label_components(has_similar_height & (is_stacked | is_same_row))
    blocks = []
    for line_indices in (indices[labels == label] for label in np.unique(labels)):
        members = lines[line_indices]
        top_row = line_indices[members[:, 1] < members[:, 1].min() + get_box_height(members[0]) / 2]
        sizes = members[:, 2:] - members[:, :2]
        prominence = np.median(sizes.min(axis=1)) ** 2 * np.sqrt(sizes.max(axis=1).sum())
        blocks.append(TextBlock(line_indices, top_row[lines[top_row, 0].argmin()], prominence))
    return blocks
