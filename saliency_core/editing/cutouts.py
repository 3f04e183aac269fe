"""Separating an element from a plain background, which makes it possible to edit it cleanly."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.base.images import get_size
from saliency_core.detection.blocks import merge_boxes
from saliency_core.detection.boxes import (
    compute_areas,
    compute_coverages,
    compute_intersections,
    expand_box,
)
from saliency_core.types import Array

# Differences from the background, out of 255. A foreground component has a pixel above the second,
# and extends to the first, so that it includes its shadow and its compression noise.
_WEAK_DIFFERENCE, _STRONG_DIFFERENCE = 3, 12
_SAMPLING_OFFSETS = (2, 4, 7)  # Of the rings in which the background is sampled, in pixels.
_BORDER = 2  # Pixels of pure background round a cutout.
_WINDOW_MARGIN = 0.04  # In screen sides.
_LINE_REACH = (0.2, 0, 0.003)  # As for `group_components`.
_MAX_GLYPH_HEIGHT = 0.1  # In screen sides.
_MIN_OVERLAP, _MIN_BOX_COVERAGE = 0.6, 0.15


class Patch(NamedTuple):
    box: Array
    pixels: Array


@dataclass(frozen=True, eq=False)
class Cutout:
    """A box that holds whole elements, and whose border is plain background."""

    box: Array  # Integer left, top, right and bottom.
    pixels: Array  # float32, like `background`.
    background: Array

    @property
    def foreground(self) -> Array:
        """The signed difference from the background, which can be added to a similar one."""
        return np.asarray(self.pixels - self.background)

    @property
    def background_colour(self) -> Array:
        return np.asarray(self.background[len(self.background) // 2].mean(axis=0))

    def make_patch(self, pixels: Array) -> Patch:
        return Patch(self.box, to_uint8(pixels))


def to_uint8(pixels: Array) -> Array:
    return np.asarray(pixels.round().clip(0, 255), np.uint8)


def slice_box(box: Array) -> tuple[slice, slice]:
    left, top, right, bottom = box.clip(0).tolist()
    return slice(top, bottom), slice(left, right)


def clip_box(box: Array, pixels: Array) -> Array:
    return box.clip(0, get_size(pixels) * 2)


def apply_patches(pixels: Array, patches: Iterable[Patch]) -> Array:
    edited = pixels.copy()
    for patch in patches:
        edited[slice_box(patch.box)] = patch.pixels
    return edited


def cut_out(pixels: Array, box: Array, screen_side: int) -> Cutout | None:
    """Return the elements that lie mostly inside `box`, or None if they cannot be separated."""
    window_box = clip_box(expand_box(box, round(_WINDOW_MARGIN * screen_side) + 8), pixels)
    offset = np.tile(window_box[:2], 2)
    window, box = pixels[slice_box(window_box)].astype(np.float32), clip_box(box, pixels) - offset
    if (background := _fit_background(window, box)) is None:
        return None
    mask = _find_foreground(window, background)
    groups = group_components(mask, screen_side, _LINE_REACH)
    is_selected = compute_coverages(groups, box) >= _MIN_OVERLAP
    if not is_selected.any():
        return None
    tight = merge_boxes(groups[is_selected])
    padded = clip_box(expand_box(tight, _BORDER), window)
    inner_count = np.count_nonzero(mask[slice_box(tight)])
    others = groups[~is_selected]
    # A group whose box contains the element is a frame round it.
    is_cut = (compute_coverages(others, tight) > 0) & (
        compute_intersections(others, tight[None])[:, 0] < compute_areas(tight[None])
    )
    if (
        is_cut.any()
        or np.count_nonzero(mask[slice_box(padded)]) > inner_count
        or inner_count < _MIN_OVERLAP * np.count_nonzero(mask[slice_box(box)])
        or compute_coverages(box[None], tight)[0] < _MIN_BOX_COVERAGE
        # Beyond the window, the element may continue.
        or (clip_box(expand_box(tight + offset, _BORDER), pixels) != padded + offset).any()
    ):
        return None
    area = slice_box(padded)
    return Cutout(padded + offset, window[area].copy(), background[area].copy())


def group_components(mask: Array, screen_side: int, reach: tuple[float, float, float]) -> Array:
    """Return the boxes of the connected components of `mask`, with nearby glyphs merged.

    `reach` is how far a component extends: across and down in its own heights, and at most in
    screen sides.
    """
    boxes = cv2.connectedComponentsWithStats(mask)[2][1:, :4].astype(int)
    heights = boxes[:, 3].copy()
    boxes[:, 2:] += boxes[:, :2]
    is_glyph = heights <= _MAX_GLYPH_HEIGHT * screen_side
    glyphs = boxes[is_glyph]
    paddings = np.minimum(heights[is_glyph, None] * reach[:2], reach[2] * screen_side).round()
    canvas = np.zeros_like(mask)
    for glyph in glyphs + np.hstack([-paddings, paddings]).astype(int):
        canvas[slice_box(glyph)] = 1
    count, labels = cv2.connectedComponents(canvas)
    indices = labels[glyphs[:, 1], glyphs[:, 0]] - 1
    starts, ends = np.full((count - 1, 2), max(mask.shape)), np.zeros((count - 1, 2), int)
    np.minimum.at(starts, indices, glyphs[:, :2])
    np.maximum.at(ends, indices, glyphs[:, 2:])
    return np.vstack([np.hstack([starts, ends]), boxes[~is_glyph]])


def _fit_background(window: Array, box: Array) -> Array | None:
    """Fit a linear gradient to the colours round `box`. Return None if most of them miss it."""
    rings = np.zeros(window.shape[:2], np.uint8)
    for offset in _SAMPLING_OFFSETS:
        left, top, right, bottom = expand_box(box, offset).tolist()
        cv2.rectangle(rings, (left, top), (right, bottom), 1)
    rows, columns = np.nonzero(rings)
    if not len(rows):
        return None
    samples = window[rows, columns]
    design = np.column_stack([np.ones(len(rows)), columns - columns.mean(), rows - rows.mean()])
    fitted = np.median(samples, axis=0)
    for tolerance in (_STRONG_DIFFERENCE, _WEAK_DIFFERENCE, _WEAK_DIFFERENCE):
        is_inlier = abs(samples - fitted).max(axis=1) <= tolerance
        if is_inlier.mean() < 0.4:
            return None
        coefficients = np.linalg.lstsq(design[is_inlier], samples[is_inlier])[0]
        fitted = design @ coefficients
    constant, x_slope, y_slope = coefficients
    across = constant + np.outer(np.arange(window.shape[1]) - columns.mean(), x_slope)
    down = np.outer(np.arange(len(window)) - rows.mean(), y_slope)
    return np.asarray(across.astype(np.float32) + down.astype(np.float32)[:, None])


def _find_foreground(window: Array, background: Array) -> Array:
    smoothed = np.abs(cv2.blur(window - background, (3, 3)))
    differences = np.maximum(np.maximum(smoothed[..., 0], smoothed[..., 1]), smoothed[..., 2])
    count, components = cv2.connectedComponents((differences > _WEAK_DIFFERENCE).view(np.uint8))
    labels = components.astype(np.intp)
    is_foreground = np.zeros(count, np.uint8)
    is_foreground[labels[differences > _STRONG_DIFFERENCE]] = 1
    return np.asarray(is_foreground[labels])
