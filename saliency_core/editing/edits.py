"""The edits to try for one region. None overlaps, cuts or smears anything."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

import cv2
import numpy as np

from saliency_core.base.images import get_size
from saliency_core.detection.boxes import compute_areas, compute_coverages, compute_gaps
from saliency_core.editing.cutouts import (
    Cutout,
    Patch,
    clip_box,
    cut_out,
    slice_box,
    to_uint8,
)
from saliency_core.editing.placement import FreeSpace
from saliency_core.editing.recolouring import raise_contrast, tone_down
from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Array

type EditKind = Literal["enlarge", "contrast", "move", "clear", "tone-down"]

_SCALES = (1.5, 1.35, 1.2)
_ANCHOR_COUNT, _POSITION_COUNT, _COMPETITOR_COUNT = 6, 4, 4
_CLEARING_DISTANCE = 0.045  # In screen sides.
_MAX_CLEARED_COUNT, _MAX_CLEARED_AREA = 4, 2  # The second is in areas of the element.
_POSITION_NAMES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


@dataclass(frozen=True, eq=False)
class Edit:
    kind: EditKind
    description: str
    region: Region  # After the edit.
    patches: Sequence[Patch] = field(repr=False)


class Editor:
    """Proposes edits in favour of `region`. It never covers or removes one of `other_regions`.

    `measure_boxes` returns the attention that each box gets in the unedited image.
    """

    def __init__(
        self,
        pixels: Array,
        region: Region,
        other_regions: Sequence[Region],
        screen_side: int,
        measure_boxes: Callable[[Array], Array],
    ) -> None:
        self._pixels, self._region, self._screen_side = pixels, region, screen_side
        self._measure_boxes = measure_boxes
        self._name, self._box = f"“{region.name}”", self._to_box(region)
        self._other_names = [f"“{other.name}”" for other in other_regions]
        self._other_boxes = np.reshape([*map(self._to_box, other_regions)], (-1, 4)).astype(int)
        self.element = self._cut_out(self._box)

    def propose_edits(self) -> Iterator[Edit]:
        blocks = self._other_boxes
        if element := self.element:
            space = FreeSpace(self._pixels, element, self._screen_side)
            unmarked = space.blocks[[not self._is_marked(block) for block in space.blocks]]
            blocks = np.vstack([blocks, unmarked])
            for recolouring in raise_contrast(element):
                description = f"Give {self._name} {recolouring.description}."
                patches = [element.make_patch(recolouring.pixels)]
                yield Edit("contrast", description, self._region, patches)
            yield from self._clear_neighbours(element, unmarked)
            # The image's edge may have cut the element, which would show anywhere else.
            if ((element.box > 0) & (element.box < get_size(self._pixels) * 2)).all():
                yield from self._enlarge(element, space)
                yield from self._move(element, space)
        yield from islice(self._tone_down_competitors(blocks), 2)

    def _enlarge(self, element: Cutout, space: FreeSpace) -> Iterator[Edit]:
        for scale in _SCALES:
            if (box := space.find_enlargement(scale)) is not None:
                description = f"Make {self._name} {scale - 1:.0%} larger."
                yield self._place("enlarge", description, element, space, box)
                return

    def _move(self, element: Cutout, space: FreeSpace) -> Iterator[Edit]:
        positions = [
            (box, f"{side} {self._name_neighbour(anchor, box)}")
            for anchor in self._rank_boxes(space.blocks)[:_ANCHOR_COUNT]
            for side, box in space.find_positions(anchor)
            if not self._is_marked(box, 0.1)
        ]
        shares = self._measure_boxes(np.reshape([box for box, _ in positions], (-1, 4)))
        for index in np.argsort(-shares)[:_POSITION_COUNT]:
            box, phrase = positions[index]
            description = f"Move {self._name} to the free space {phrase}."
            yield self._place("move", description, element, space, box)

    def _clear_neighbours(self, element: Cutout, blocks: Array) -> Iterator[Edit]:
        distances = compute_gaps(blocks, element.box[None])[:, 0].max(axis=1)
        is_small = compute_areas(blocks) <= _MAX_CLEARED_AREA * compute_areas(element.box[None])
        nearby = blocks[is_small & (distances <= _CLEARING_DISTANCE * self._screen_side)]
        if not 0 < len(nearby) <= _MAX_CLEARED_COUNT:
            return
        cutouts = [cutout for block in nearby if (cutout := self._cut_out_other(block))]
        if len(cutouts) == len(nearby):
            subject = "small item" if len(cutouts) == 1 else f"{len(cutouts)} small items"
            description = (
                f"Clear the space round {self._name}: move or remove the {subject} next to it."
            )
            patches = [cutout.make_patch(cutout.background) for cutout in cutouts]
            yield Edit("clear", description, self._region, patches)

    def _tone_down_competitors(self, blocks: Array) -> Iterator[Edit]:
        for block in self._rank_boxes(blocks)[:_COMPETITOR_COUNT]:
            if cutout := self._cut_out_other(block):
                description = (
                    f"Tone down {self._name_box(block)}, which competes with {self._name}."
                )
                patches = [cutout.make_patch(tone_down(cutout))]
                yield Edit("tone-down", description, self._region, patches)

    def _place(
        self, kind: EditKind, description: str, element: Cutout, space: FreeSpace, box: Array
    ) -> Edit:
        size = (box[2:] - box[:2]).tolist()
        foreground = cv2.resize(element.foreground, size, interpolation=cv2.INTER_CUBIC)
        patch = Patch(box, to_uint8(space.pixels[slice_box(box)] + foreground))
        # The region's margins do not grow, or they would inflate the gain.
        corners = clip_box(np.add(self._region.corners, box - element.box), self._pixels)
        left, top, right, bottom = corners.tolist()
        region = replace(self._region, x=left, y=top, width=right - left, height=bottom - top)
        return Edit(kind, description, region, [space.erasure, patch])

    def _cut_out(self, box: Array) -> Cutout | None:
        return cut_out(self._pixels, box, self._screen_side)

    def _cut_out_other(self, box: Array) -> Cutout | None:
        """Cut out `box`, unless that would include part of the element."""
        cutout, own_box = self._cut_out(box), self.element.box if self.element else self._box
        return cutout if cutout and not compute_coverages(cutout.box[None], own_box)[0] else None

    def _rank_boxes(self, boxes: Array) -> Array:
        """Sort the boxes within a screen of the region by descending attention."""
        distances = compute_gaps(boxes, self._box[None])[:, 0, 1]
        nearby = boxes[distances < self._screen_side / 2]
        return np.asarray(nearby[np.argsort(-self._measure_boxes(nearby))])

    def _is_marked(self, box: Array, min_overlap: float = 0.3) -> bool:
        return any(
            compute_coverages(box[None], other)[0] > min_overlap for other in self._other_boxes
        )

    def _name_neighbour(self, block: Array, box: Array) -> str:
        """Name the part of `block` that is nearest to `box`. A block may span several regions."""
        parts = self._other_boxes[compute_coverages(self._other_boxes, block) > 0.4]
        distances = compute_gaps(np.vstack([parts, block]), box[None])[:, 0].max(axis=1)
        return self._name_box(np.vstack([parts, block])[distances.argmin()])

    def _name_box(self, box: Array) -> str:
        """Return the name of the smallest other region that holds `box`, or else its position."""
        for index in np.argsort(compute_areas(self._other_boxes)):
            if compute_coverages(box[None], self._other_boxes[index])[0] > 0.7:
                return self._other_names[int(index)]
        column, row = (1.5 * (box[:2] + box[2:]) / get_size(self._pixels)).astype(int).tolist()
        return f"the element at the {_POSITION_NAMES[row][column]}"

    def _to_box(self, region: Region) -> Array:
        corners = np.concatenate([np.floor(region.corners[:2]), np.ceil(region.corners[2:])])
        return clip_box(corners, self._pixels).astype(int)
