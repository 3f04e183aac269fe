"""Locating the elements of one variant of a design in another, by appearance and by text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.detection.appearance import (
    Match,
    compute_similarity,
    crop_box,
    find_content,
    find_matches,
)
from saliency_core.detection.boxes import compute_iou, expand_box, get_box_height, get_box_size
from saliency_core.detection.text import detect_text_lines, recognise_text
from saliency_core.types import Array, Size

type Box = tuple[float, ...]  # Left, top, right and bottom, in image pixels.

_MAX_WIDTH, _MAX_HEIGHT = 1400, 14000  # A larger image is downscaled for the search.
_MARGIN = 3  # In pixels. It includes an element's outline in its template.
_MAX_SCALE_CHANGE = 2
# Two buttons that differ only in their labels can reach 0.95.
_IDENTICAL_SIMILARITY, _MOVED_SIMILARITY, _RESTYLED_SIMILARITY = 0.97, 0.85, 0.6
_SIMILARITY_TOLERANCE = 0.02
_MIN_TEXT_SIMILARITY = 0.85
_MAX_LINE_COUNT = 150  # Only the tallest lines are recognised, to bound the time.


class _TextLine(NamedTuple):
    box: Array
    text: str  # Case-folded, and only letters and digits.


@dataclass(eq=False)
class SearchImage:
    """An image that is loaded on demand. It caches search results, but no pixels."""

    size: Size
    load_pixels: Callable[[], Array]  # May return a downscaled copy.
    lines: list[_TextLine] | None = field(default=None, init=False)
    matches: dict[tuple[SearchImage, Box], Box | None] = field(default_factory=dict, init=False)

    def load_working_pixels(self) -> Array:
        pixels = self.load_pixels()
        width, height = get_size(pixels)
        scale = min(1, _MAX_WIDTH / width, _MAX_HEIGHT / height)
        return resize_array(pixels, (max(1, round(width * scale)), max(1, round(height * scale))))


def locate_boxes(
    boxes: Sequence[Box], source: SearchImage, target: SearchImage
) -> list[Box | None]:
    """Return the box in `target` of each element that `boxes` mark in `source`, or None."""
    if pending := [box for box in boxes if (source, box) not in target.matches]:
        matcher = _Matcher(source.load_working_pixels(), target.load_working_pixels(), target)
        source_scale = np.tile(np.divide(get_size(matcher.source), source.size), 2)
        target_scale = np.tile(np.divide(get_size(matcher.target), target.size), 2)
        for box in pending:
            scaled = (box * source_scale).clip(0, get_size(matcher.source) * 2)
            located = matcher.locate_box(scaled)
            result: Box | None
            if located is None:
                result = None
            elif compute_iou(located, scaled * matcher.scale) > 0.95:
                result = tuple(side * target.size[0] / source.size[0] for side in box)
            else:
                corners = (located / target_scale).clip(0, target.size * 2)
                result = tuple(corners.round().tolist()) if min(get_box_size(corners)) > 1 else None
            target.matches[source, box] = result
    return [target.matches[source, box] for box in boxes]


@dataclass(frozen=True, eq=False)
class _Matcher:
    """A search between two images. Boxes are arrays in the pixels of `source` or `target`."""

    source: Array
    target: Array
    target_cache: SearchImage

    @property
    def scale(self) -> float:
        """The factor from a position in `source` to the same position in `target`."""
        return float(self.target.shape[1] / self.source.shape[1])

    def locate_box(self, box: Array) -> Array | None:
        if get_box_size(box).min() <= 0:
            return None
        unmoved = box * self.scale
        content = find_content(self.source, expand_box(box, _MARGIN))
        if content is None or self._is_layout_area(box, content):
            return unmoved if unmoved[1] < len(self.target) else None
        element = expand_box(content, _MARGIN)
        if self._compare_in_place(element * self.scale) >= _IDENTICAL_SIMILARITY:
            return unmoved

        match = self._find_by_appearance(element)
        if match.similarity >= _MOVED_SIMILARITY:
            scale = get_box_size(match.box).max() / get_box_size(element).max()
            return match.box + self._scale_margins(box - element, scale)
        if match.similarity and compute_iou(match.box, element * self.scale) > 0.85:
            return unmoved
        lines = self._read_source_lines(element)
        if lines and (located := self._find_by_text(box, lines)) is not None:
            return located
        if self._is_replaced(box, content):
            return unmoved
        return None if lines else self._find_cropped_image(box, content)

    def _is_layout_area(self, box: Array, content: Array) -> bool:
        """Return whether `box` marks a sparse part of the layout, such as the left half."""
        size, area = get_size(self.source), get_box_size(box).prod()
        border_count = (np.abs(box - (0, 0, *size)) <= 0.01 * size[0]).sum()
        is_sparse = get_box_size(content).prod() < area / 2
        return bool(
            border_count == 4 or (border_count == 3 and is_sparse and area > np.prod(size) / 4)
        )

    def _scale_margins(self, margins: Array, element_scale: float) -> Array:
        """Scale a box's margins with its element, but not so far that they reach a neighbour."""
        return margins * min(element_scale, max(1, self.scale))

    def _compare_in_place(self, target_box: Array) -> float:
        """Return the similarity of the two images at this position."""
        source_box = target_box / self.scale
        if target_box[1] >= len(self.target) or source_box[1] >= len(self.source):
            return 0
        patches = crop_box(self.source, source_box), crop_box(self.target, target_box)
        return compute_similarity(*patches)

    def _find_by_appearance(self, element: Array) -> Match:
        """Return the best match that is not another element of `source`, or one of similarity 0."""
        template, expected = crop_box(self.source, element), element * self.scale
        all_scales = min(1, self.scale) / _MAX_SCALE_CHANGE, max(1, self.scale) * _MAX_SCALE_CHANGE
        best = Match(0, expected)
        for scales in ((self.scale, self.scale), all_scales):
            for match in find_matches(template, self.target, expected, *scales):
                if match.similarity <= max(best.similarity, _RESTYLED_SIMILARITY):
                    break
                if not self._is_other_element(match, element):
                    best = match
            if best.similarity >= _MOVED_SIMILARITY:
                break
        return best

    def _is_other_element(self, match: Match, element: Array) -> bool:
        """Return whether a part of `source` other than `element` explains `match` better."""
        expected = match.box / self.scale
        if compute_iou(expected, element) < 0.5 and (
            self._compare_in_place(match.box) > match.similarity - _SIMILARITY_TOLERANCE
        ):
            return True
        scale = get_box_size(element).max() / get_box_size(match.box).max()
        origins = find_matches(
            crop_box(self.target, match.box), self.source, expected, scale, scale
        )
        return any(
            origin.similarity > match.similarity + _SIMILARITY_TOLERANCE
            and compute_iou(origin.box, element) < 0.5
            for origin in origins
        )

    def _read_source_lines(self, element: Array) -> list[_TextLine]:
        # The detector needs blank space around text.
        padding = 16
        patch = np.pad(crop_box(self.source, element), [(padding,) * 2] * 2 + [(0, 0)], "edge")
        offset = np.tile(element[:2].round() - padding, 2)
        lines = _read_lines(patch, min(patch.shape[1], 640))
        return [_TextLine(box + offset, text) for box, text in lines]

    def _find_by_text(self, box: Array, lines: list[_TextLine]) -> Array | None:
        """Return a box around the same text, which may have another font or other line breaks."""
        if self.target_cache.lines is None:
            self.target_cache.lines = _read_lines(self.target, min(self.target.shape[1], 1024))
        bounds, text = _merge_lines(lines)
        matches = []
        for block in _generate_blocks(self.target_cache.lines, 1.3 * len(text)):
            merged = _merge_lines(block)
            similarity = SequenceMatcher(None, text, merged.text, autojunk=False).ratio()
            is_elsewhere = compute_iou(merged.box, bounds * self.scale) < 0.5
            if similarity >= _MIN_TEXT_SIMILARITY and not (
                is_elsewhere and self._compare_in_place(merged.box) >= _MOVED_SIMILARITY
            ):
                scale = _get_line_height(block) / _get_line_height(lines)
                margins = self._scale_margins(box - bounds, scale)
                matches.append(Match(similarity, merged.box + margins))
        return max(matches, key=lambda match: match.similarity).box if matches else None

    def _is_replaced(self, box: Array, content: Array) -> bool:
        """Return whether new content fills the element's position, such as another photograph."""
        aspects = [pixels.shape[1] / len(pixels) for pixels in (self.source, self.target)]
        if self.scale != 1 and not np.isclose(aspects[0], aspects[1], rtol=0.01):
            return False
        surroundings = expand_box(box, 2 * _MARGIN) * self.scale
        replacement = find_content(self.target, surroundings)
        if replacement is None or compute_iou(replacement, content * self.scale) < 0.3:
            return False
        # A background texture has no sides within the box, and unrelated content is not aligned.
        tolerance = max(_MARGIN, 0.08 * get_box_size(replacement).min())
        is_aligned = np.abs(replacement - content * self.scale) <= tolerance
        if (is_aligned & (np.abs(replacement - surroundings) >= 2)).sum() < 2:
            return False
        # Another element of `source` may have moved into the gap.
        match = Match(_MOVED_SIMILARITY, expand_box(replacement, _MARGIN))
        return not self._is_other_element(match, expand_box(content, _MARGIN))

    def _find_cropped_image(self, box: Array, content: Array) -> Array | None:
        """Return a box around another crop of the same photograph, found by its centre."""
        size = get_box_size(content)
        centre = content + np.concatenate([size, -size]) / 4
        match = self._find_by_appearance(centre)
        if match.similarity < _MOVED_SIMILARITY:
            return None
        visible = find_content(self.target, _transform_box(content, centre, match.box))
        return None if visible is None else _transform_box(box, content, visible)


def _transform_box(box: Array, before: Array, after: Array) -> Array:
    """Apply to `box` the scaling and translation that map the box `before` to `after`."""
    scale = np.tile(get_box_size(after) / get_box_size(before), 2)
    return np.asarray((box - np.tile(before[:2], 2)) * scale + np.tile(after[:2], 2))


def _read_lines(pixels: Array, input_width: int) -> list[_TextLine]:
    """Return the legible lines from top to bottom."""
    boxes = sorted(detect_text_lines(pixels, input_width), key=lambda box: box[1] - box[3])
    lines = []
    for box in sorted(boxes[:_MAX_LINE_COUNT], key=lambda box: box[1] + box[3]):
        text = "".join(filter(str.isalnum, recognise_text(crop_box(pixels, box)).casefold()))
        if len(text) > 1:
            lines.append(_TextLine(box, text))
    return lines


def _generate_blocks(lines: list[_TextLine], max_length: float) -> Iterator[list[_TextLine]]:
    """Yield each run of vertically adjacent lines that has at most `max_length` characters."""
    for index, first in enumerate(lines):
        block = [first]
        yield block
        for line in lines[index + 1 :]:
            left, top, right, bottom = block[-1].box
            if line.box[0] < right and line.box[2] > left and line.box[1] < 2 * bottom - top:
                block = [*block, line]
                if sum(len(member.text) for member in block) > max_length:
                    break
                yield block


def _merge_lines(lines: list[_TextLine]) -> _TextLine:
    boxes = np.array([line.box for line in lines])
    bounds = np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
    return _TextLine(bounds, "".join(line.text for line in lines))


def _get_line_height(lines: list[_TextLine]) -> float:
    return float(np.median([get_box_height(line.box) for line in lines]))
