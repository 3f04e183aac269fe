"""The free space round an element, and where the element fits in it."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from saliency_core.detection.boxes import compute_coverages, compute_gaps, expand_box
from saliency_core.detection.surfaces import find_dominant_surface, label_surfaces
from saliency_core.editing.cutouts import (
    Cutout,
    apply_patches,
    clip_box,
    group_components,
    slice_box,
)
from saliency_core.types import Array

_EDGE_CONTRAST, _VISIBLE_DIFFERENCE = 5, 14
_MAX_COLOUR_DRIFT = 24  # Along a gradient. Beyond it, the element's own contrast would change.
_BLOCK_REACH = (0.7, 0.4, 0.015)  # As for `group_components`.
# In screen sides.
_MIN_BLOCK_SIDE, _GAP, _ALIGNMENT_TOLERANCE = 0.008, 0.022, 0.005
_CLEARANCE_RANGE = (0.006, 0.02)
_ANCHORS = (0.5, 0, 1)  # The centre, start and end of a side.


class FreeSpace:
    """The surface that an element lies on, and the blocks of other content on that surface."""

    def __init__(self, pixels: Array, element: Cutout, screen_side: int) -> None:
        self.box, self.screen_side = element.box, screen_side
        self.erasure = element.make_patch(element.background)
        self.pixels = apply_patches(pixels, [self.erasure])
        labels, colour = label_surfaces(self.pixels, _EDGE_CONTRAST), element.background_colour
        self.mask = labels == (find_dominant_surface(labels, self.box) or -1)
        blocks = group_components((~self.mask).view(np.uint8), screen_side, _BLOCK_REACH)
        is_large = (blocks[:, 2:] - blocks[:, :2]).min(axis=1) >= _MIN_BLOCK_SIDE * screen_side
        is_frame = (compute_gaps(blocks, self.box[None]) < 0).all(axis=(1, 2))
        # Alignment is between the visible edges, without shadows and compression noise.
        self._core = _tighten_box(pixels, self.box, colour)
        cores = [_tighten_box(pixels, block, colour) for block in blocks[is_large & ~is_frame]]
        self.blocks = np.reshape(cores, (-1, 4)).astype(int)
        self.mask &= _match_colour(self.pixels, colour, _MAX_COLOUR_DRIFT)

    def fits(self, box: Array, keep_margins: bool = False) -> bool:
        """Return whether `box` is free and has clearance. `keep_margins` accepts the element's."""
        short_side = (self.box[2:] - self.box[:2]).min()
        clearance = np.clip(short_side / 6, *np.multiply(_CLEARANCE_RANGE, self.screen_side))
        padded = expand_box(box, round(clearance))
        if keep_margins:
            padded = np.where(abs(box - self.box) < clearance / 2, box, padded)
        return bool((clip_box(padded, self.pixels) == padded).all()) and bool(
            self.mask[slice_box(padded)].all()
        )

    def find_enlargement(self, scale: float) -> Array | None:
        """Return the element's box at `scale`, keeping its alignment, or None if it cannot fit."""
        for anchor in product(self._find_horizontal_anchors(), _ANCHORS):
            pivot = np.tile(self._core[:2] + (self._core[2:] - self._core[:2]) * anchor, 2)
            box = np.asarray((pivot + scale * (self.box - pivot)).round(), int)
            if self.fits(box, keep_margins=True):
                return box
        return None

    def find_positions(self, block: Array) -> Iterator[tuple[str, Array]]:
        """Yield each free position that is next to `block` and aligned with it, with its side."""
        size, gap = self._core[2:] - self._core[:2], _GAP * self.screen_side
        slack = block[2:] - block[:2] - size
        left = block[0] + self._find_alignment(block) * slack[0]
        top = block[1] + slack[1] / 2
        starts = {
            "below": (left, block[3] + gap),
            "above": (left, block[1] - gap - size[1]),
            "to the left of": (block[0] - 1.5 * gap - size[0], top),
            "to the right of": (block[2] + 1.5 * gap, top),
        }
        for side, start in starts.items():
            box = self.box + np.tile((start - self._core[:2]).round().astype(int), 2)
            if self.fits(box) and compute_coverages(box[None], self.box)[0] == 0:
                yield side, box

    def _find_horizontal_anchors(self) -> tuple[float, ...]:
        anchor = self._find_alignment(self._core)
        return (anchor,) if self._count_aligned(self._core, anchor) else _ANCHORS

    def _find_alignment(self, box: Array) -> float:
        return max(_ANCHORS, key=lambda anchor: self._count_aligned(box, anchor))

    def _count_aligned(self, box: Array, anchor: float) -> int:
        """Count the other blocks, and the image itself, that share this vertical line of `box`."""
        others = self.blocks[(self.blocks != box).any(axis=1)]
        spans = np.vstack([others[:, ::2], [0, self.pixels.shape[1]]])
        offsets = (spans - box[::2]) @ np.array([1 - anchor, anchor])
        return int(np.count_nonzero(abs(offsets) <= _ALIGNMENT_TOLERANCE * self.screen_side + 2))


def _tighten_box(pixels: Array, box: Array, background: Array) -> Array:
    """Shrink `box` to the pixels that visibly differ from `background`, if there are any."""
    mask = ~_match_colour(pixels[slice_box(box)], background, _VISIBLE_DIFFERENCE)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.add(np.tile(box[:2], 2), (x, y, x + width, y + height)) if width else box


def _match_colour(pixels: Array, colour: Array, tolerance: float) -> Array:
    centre = colour.astype(float)
    return np.asarray(cv2.inRange(pixels, centre - tolerance, centre + tolerance) > 0)
