"""The Picture tab's ratings, which have their own event, so that detection delays no heatmap."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from saliency_app.web import components as ui
from saliency_app.web import memory, prediction_cache
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.tab_state import TabState, get_file_key
from saliency_core.base.images import DocumentPage, read_image
from saliency_core.element_percentiles import FORMAT_LABELS, DesignFormat
from saliency_core.postprocessing.geometry import Region
from saliency_core.ratings import rate_design, select_screens
from saliency_core.suggestions import DetectedElements, detect_elements

_BYTES_PER_LINE = 1000  # An estimate, for the cache's capacity.


@dataclass(frozen=True)
class _CachedElements:
    elements: DetectedElements
    oldest_file: Path

    @property
    def byte_count(self) -> int:
        return _BYTES_PER_LINE * (10 + len(self.elements.text_lines))


def get_or_detect_elements(
    image: CachedImage, screen_indices: tuple[int, ...] | None = None
) -> DetectedElements:
    """Return the elements of `image`, detected once for all models and regions."""
    key = image.page, image.prediction.screen_height or 0, screen_indices
    return prediction_cache.get_or_create_entry(key, lambda: _detect_within_budget(*key)).elements


def get_elements_for_regions(image: CachedImage, regions: Sequence[Region]) -> DetectedElements:
    return get_or_detect_elements(image, select_screens(image.prediction, regions))


def get_chosen_format(state: TabState, page: DocumentPage) -> DesignFormat | None:
    choice = state.choices.get(_get_format_choice_key(page))
    return next((name for name in FORMAT_LABELS if name == choice), None)


def render_ratings(state: TabState, image: CachedImage, regions: Sequence[Region]) -> str:
    rating = rate_design(
        image.prediction,
        regions,
        get_chosen_format(state, image.page),
        get_elements_for_regions(image, regions),
    )
    return ui.render_macro("render_ratings", rating, _get_format_choice_key(image.page))


def _get_format_choice_key(page: DocumentPage) -> str:
    return f"format:{get_file_key(page.path)}"


def _detect_page_elements(
    page: DocumentPage, screen_height: int, screen_indices: tuple[int, ...] | None
) -> _CachedElements:
    # The preview's scaling and compression would change the texts' contrast.
    elements = detect_elements(read_image(page), screen_height, screen_indices)
    return _CachedElements(elements, page.path)


# Detection has a dedicated worker slot, so that it never blocks a prediction.
_detect_within_budget = memory.bound_memory(
    _detect_page_elements, lambda page, *_: memory.count_pixels(page), threading.Semaphore(1)
)
