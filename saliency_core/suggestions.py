"""An image's detected elements, and suggested regions for the main ones."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from saliency_core.base.images import ImageSource, get_size, read_image
from saliency_core.detection.elements import Element, ElementDetector, TextLine
from saliency_core.errors import SaliencyError
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.regions import make_region_names_unique
from saliency_core.types import Array, Size

_MAX_NAME_LENGTH = 28
_DEFAULT_MAX_COUNT = 12


class DetectedElements(NamedTuple):
    """The result of one detection, which suggestions and ratings share. It holds no pixels."""

    suggestions: list[Region]
    main_elements: list[Element]  # Buttons, the main one first, the headline and faces.
    button_boxes: list[Array]  # Of every button.
    text_lines: list[TextLine]
    is_whole_page: bool  # False if only some screens of a long page were searched.


def suggest_regions(
    image: ImageSource, max_count: int = _DEFAULT_MAX_COUNT, screen_height: int | None = None
) -> list[Region]:
    """Detect an image's main elements.

    Args:
        image: The image, in any form that `Model.predict` accepts.
        max_count: The maximum number of regions, at least 1.
        screen_height: The height of one screen, as for `Model.predict`.

    Returns:
        The main button, headline, price and main image, then faces, other buttons and other text
        blocks, without a phone's status bar. Boxes are in image pixels, and have a margin of 1% of
        the screen's longer side. Names are unique, and quote the start of any text.

    Raises:
        SaliencyError: If the image cannot be read, or `max_count` or `screen_height` is too small.
    """
    if max_count < 1:
        raise SaliencyError(f"`max_count` must be at least 1, not {max_count}.")
    pixels = read_image(image)
    size = get_size(pixels)
    screen_size = ScreenTiling.from_image_size(size, screen_height).tile_size
    elements = ElementDetector(pixels, screen_size).rank_elements(max_count)
    return make_regions(islice(elements, max_count), size, screen_size)


def detect_elements(
    pixels: Array, screen_height: int | None = None, screen_indices: Sequence[int] | None = None
) -> DetectedElements:
    """Detect what suggestions and ratings need, on all screens or on ascending `screen_indices`."""
    size = get_size(pixels)
    screen_size = ScreenTiling.from_image_size(size, screen_height).tile_size
    rows = np.arange(size[1])
    if screen_indices is not None:
        rows = rows[np.isin(rows // screen_size[1], screen_indices)]
    is_whole_page = len(rows) == size[1]
    detector = ElementDetector(pixels if is_whole_page else pixels[rows], screen_size)

    def to_page_box(box: Array) -> Array:
        centre_row = int(box[1] + box[3]) // 2
        return np.asarray(box + (rows[centre_row] - centre_row) * np.array([0, 1, 0, 1]))

    ranked = islice(detector.rank_elements(_DEFAULT_MAX_COUNT), _DEFAULT_MAX_COUNT)
    return DetectedElements(
        make_regions((e._replace(box=to_page_box(e.box)) for e in ranked), size, screen_size),
        [e._replace(box=to_page_box(e.box)) for e in detector.find_main_elements()],
        [to_page_box(box) for box in detector.button_boxes.values()],
        [line._replace(box=to_page_box(line.box)) for line in detector.measure_text_lines()],
        is_whole_page,
    )


def make_regions(elements: Iterable[Element], size: Size, screen_size: Size) -> list[Region]:
    """Return a uniquely named region for each element, with the standard margin."""
    return make_region_names_unique(
        add_margin(make_region(element), size, screen_size) for element in elements
    )


def make_region(element: Element) -> Region:
    name = element.kind
    if element.text:
        prefix = textwrap.wrap(element.text, _MAX_NAME_LENGTH)[0]
        name += f": {prefix}{'…' if prefix != element.text else ''}"
    left, top, right, bottom = element.box.tolist()
    return Region(name, left, top, right - left, bottom - top)
