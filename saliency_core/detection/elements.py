"""Classification of an image's text lines, buttons and faces, in order of importance."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from saliency_core.base.colours import MIN_CONTRAST, compute_contrast_ratio
from saliency_core.base.images import get_size, scale_to_area
from saliency_core.detection.blocks import group_lines, merge_boxes, tighten_line
from saliency_core.detection.boxes import compute_areas, compute_intersections, sample_line_patch
from saliency_core.detection.buttons import detect_button, score_buttons
from saliency_core.detection.faces import CONFIDENT_FACE_SCORE, detect_faces
from saliency_core.detection.faint_text import find_faint_lines, stretch_contrast
from saliency_core.detection.main_image import detect_main_image
from saliency_core.detection.text import detect_text_lines, read_line
from saliency_core.detection.text_style import TextStyle, measure_text_style
from saliency_core.types import Array, Size

_MAX_INPUT_WIDTH, INPUT_AREA = 1024, 1024 * 640  # Of one screen, for text detection.
# Recognition is slow, so these limit the number of lines that are read.
_MAX_CANDIDATE_COUNT, _MAX_PRICE_CANDIDATE_COUNT = 40, 8
_MAX_LOW_CONTRAST_READ_COUNT, _MAX_LARGE_READ_COUNT = 16, 8
_MAX_MAIN_BUTTON_COUNT = 4
_MAX_FAINT_RANGE = 48  # Out of 255. A line with a smaller range is stretched for recognition.
_MAX_PRICE_ASPECT = 9
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|kr\.?|zł|Kč|円|元)"
_AMOUNT = r"\d[\d.,' ]*"
# An amount, with at most one word before it and a period or unit after it: "From $9/month".
_PRICE = re.compile(
    rf"(\w+:? )?({_CURRENCY} ?{_AMOUNT}|{_AMOUNT}{_CURRENCY}) ?((/ ?|\w+ )?\w+)?\W?"
)
_CLOCK = re.compile(r"(?<![\d$£€])[012]?\d[:.][0-5]\d(?!\d)")
_MIN_PHONE_ASPECT = 1.6
_STATUS_BAR_HEIGHT = 0.12  # In screen widths.
_MIN_VERIFIED_AREA = 0.02  # In screen areas.


class Element(NamedTuple):
    kind: str
    box: Array
    text: str = ""


class TextLine(NamedTuple):
    box: Array
    text: str  # Empty if the line was not read.
    style: TextStyle


def suggest_face_boxes(pixels: Array) -> Array:
    """Return the boxes of confidently detected faces, tallest first."""
    faces = detect_faces(pixels, CONFIDENT_FACE_SCORE, (320, 1024))
    return faces[np.argsort(faces[:, 1] - faces[:, 3])]


class ElementDetector:
    """Classifies an image's text lines. A line is read only when needed, and at most once."""

    def __init__(self, pixels: Array, screen_size: Size, input_area: int = INPUT_AREA) -> None:
        self.pixels, self.screen_size = pixels, screen_size
        input_width = min(_MAX_INPUT_WIDTH, scale_to_area(screen_size, input_area)[0])
        lines = detect_text_lines(pixels, input_width)
        candidates = find_faint_lines(pixels, lines, input_width)
        faint_lines = [(line, text) for line in candidates if (text := _read_line(pixels, line))]
        self.lines = np.vstack([lines, *(line for line, _ in faint_lines)])
        self.texts = dict(enumerate((text for _, text in faint_lines), start=len(lines)))
        self.glyph_boxes = np.reshape([tighten_line(pixels, line) for line in self.lines], (-1, 4))
        centre_rows = self.lines[:, [1, 3]].mean(axis=1)
        self.content_indices = np.flatnonzero(centre_rows > self._find_status_bar_end())
        self.button_boxes, self.text_indices = self._split_buttons(self.content_indices)

    def rank_elements(self, max_count: int) -> Iterator[Element]:
        """Yield the elements in order of importance, leaving part of `max_count` to each kind."""
        buttons, faces, headline = self._rank_buttons(), iter(self._faces), self._headline
        yield from islice(buttons, 1)
        if headline:
            yield headline
        yield from (Element("Price", self.glyph_boxes[i], self._read(i)) for i in self._prices)
        yield from self._find_main_image()
        quota = max(1, max_count // 4)
        other_texts = (
            text
            for text in self._rank_text_blocks()
            if not (headline and np.array_equal(text.box, headline.box))
        )
        yield from chain(islice(faces, quota), islice(buttons, quota), other_texts, faces, buttons)

    def find_main_elements(self) -> list[Element]:
        """Return the most important buttons, the main one first, the headline and the faces."""
        buttons = islice(self._rank_buttons(), _MAX_MAIN_BUTTON_COUNT)
        return [*buttons, *filter(None, [self._headline]), *self._faces]

    def measure_text_lines(self) -> list[TextLine]:
        """Return the text lines, lowest contrast first, without those that prove illegible."""
        styles = {
            index: style
            for index in self.content_indices.tolist()
            if (style := measure_text_style(self.pixels, self.glyph_boxes[index]))
        }
        ratios = {i: compute_contrast_ratio(s.colour, s.background) for i, s in styles.items()}
        by_contrast = sorted(styles, key=ratios.__getitem__)
        low_contrast = [index for index in by_contrast if ratios[index] < MIN_CONTRAST]
        largest = sorted(styles, key=lambda index: -styles[index].font_size)
        for index in low_contrast[:_MAX_LOW_CONTRAST_READ_COUNT] + largest[:_MAX_LARGE_READ_COUNT]:
            self._read(index)
        return [
            TextLine(self.glyph_boxes[index], self.texts.get(index, ""), styles[index])
            for index in by_contrast
            if self.texts.get(index) != ""
        ]

    @cached_property
    def _prices(self) -> list[int]:
        return list(islice(self._find_prices(self.text_indices), 1))

    @cached_property
    def _headline(self) -> Element | None:
        # A headline has letters, unlike a badge such as "-40%".
        texts = (text for text in self._rank_text_blocks() if any(map(str.isalpha, text.text)))
        return next((text._replace(kind="Headline") for text in texts), None)

    @cached_property
    def _faces(self) -> list[Element]:
        return [Element("Face", box) for box in suggest_face_boxes(self.pixels)]

    def _read(self, index: int) -> str:
        if index not in self.texts:
            self.texts[index] = _read_line(self.pixels, self.lines[index])
        return self.texts[index]

    def _find_status_bar_end(self) -> float:
        """Return the bottom row of the clock at the top of a phone screen, or 0 if it has none."""
        width, height = self.screen_size
        if height >= _MIN_PHONE_ASPECT * width:
            for index in np.flatnonzero(self.glyph_boxes[:, 3] < _STATUS_BAR_HEIGHT * width):
                if _CLOCK.search(self._read(int(index))):
                    return float(self.lines[index, 3])
        return 0

    def _split_buttons(self, indices: Array) -> tuple[dict[int, Array], Array]:
        """Return the button box of each label's index, and the indices of the remaining lines."""
        boxes: dict[int, Array] = {}
        areas, is_label = compute_areas(self.glyph_boxes), np.zeros(len(self.lines), bool)
        for index in indices[np.argsort(-areas[indices])]:
            if is_label[index]:
                continue
            if (box := detect_button(self.pixels, self.glyph_boxes[index])) is not None:
                is_inside = compute_intersections(self.glyph_boxes, box[None])[:, 0] > areas / 2
                if is_inside.sum() <= 2:  # With more lines, the surface is a card.
                    boxes[index] = box
                    is_label |= is_inside
        return boxes, indices[~is_label[indices]]

    def _find_prices(self, indices: Array) -> Iterator[int]:
        widths, heights = (self.lines[indices, 2:] - self.lines[indices, :2]).T
        order = self._sort_by_importance(heights, self.lines[indices])
        candidates = indices[order[(widths < _MAX_PRICE_ASPECT * heights)[order]]]
        return (
            i for i in candidates[:_MAX_PRICE_CANDIDATE_COUNT] if _PRICE.fullmatch(self._read(i))
        )

    def _rank_text_blocks(self) -> Iterator[Element]:
        blocks = group_lines(self.lines, np.setdiff1d(self.text_indices, self._prices))
        boxes = np.reshape([merge_boxes(self.glyph_boxes[b.line_indices]) for b in blocks], (-1, 4))
        order = self._sort_by_importance(np.array([block.prominence for block in blocks]), boxes)
        return self._filter_legible("Text", ((blocks[i].first_line_index, boxes[i]) for i in order))

    def _rank_buttons(self) -> Iterator[Element]:
        candidates = list(self.button_boxes.items())
        boxes = np.reshape(list(self.button_boxes.values()), (-1, 4))
        headline = self._headline.box if self._headline else None
        scores = score_buttons(self.pixels, boxes, headline, self.screen_size)
        order = self._sort_by_importance(scores, boxes)
        return self._filter_legible("Button", (candidates[i] for i in order))

    def _find_main_image(self) -> list[Element]:
        """Return the first screen's main image, if it has one. A photograph has none."""
        areas = compute_areas(self.lines)
        # Only a large false line can erase an image, and small lines are too many to read.
        is_large = areas > _MIN_VERIFIED_AREA * np.prod(self.screen_size)
        indices = np.flatnonzero(self.lines[:, 1] < self.screen_size[1])
        indices = indices[[not is_large[i] or bool(self._read(int(i))) for i in indices]]
        box = detect_main_image(self.pixels[: self.screen_size[1]], self.glyph_boxes[indices])
        return [] if box is None else [Element("Image", box)]

    def _sort_by_importance(self, scores: Array, boxes: Array) -> Array:
        """Return the order of `boxes` by descending score, with the first screen's first."""
        return np.lexsort((-scores, boxes[:, 1] >= self.screen_size[1]))

    def _filter_legible(
        self, kind: str, candidates: Iterable[tuple[int, Array]]
    ) -> Iterator[Element]:
        for index, box in islice(candidates, _MAX_CANDIDATE_COUNT):
            if text := self._read(index):
                yield Element(kind, box, text)


def _read_line(pixels: Array, line: Array) -> str:
    patch, _ = sample_line_patch(pixels, line)
    if np.ptp(patch, axis=(0, 1)).max() >= _MAX_FAINT_RANGE:
        return read_line(pixels, line)
    return read_line(stretch_contrast(patch), np.array([0, 0, *get_size(patch)]))
