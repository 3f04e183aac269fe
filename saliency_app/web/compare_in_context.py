"""The Compare tab's context: the user's choice of it, and cached predictions in its slots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from saliency_app.outputs.context_report import render_context_report
from saliency_app.outputs.report import ReportHeader
from saliency_app.web import components as ui
from saliency_app.web import jobs, limits, memory, prediction_cache, upload_directory
from saliency_app.web.components import MapPaths
from saliency_app.web.image_predictions import CachedImage, get_or_predict_image
from saliency_app.web.screen_height import ScreenHeight, resolve_screen_height
from saliency_app.web.tab_controller import ClientUpdate
from saliency_app.web.tab_state import TabState, get_file_key
from saliency_app.web.upload_validation import validate_image
from saliency_core import Model, Region, SaliencyError
from saliency_core.base.images import DocumentPage, get_size, pages_of, read_image
from saliency_core.contexts.comparison import ContextComparison, PlacedVariant, add_slot_region
from saliency_core.contexts.context import (
    BUILT_IN_CONTEXTS,
    Context,
    create_context,
    get_built_in_path,
    select_built_in_slots,
)
from saliency_core.contexts.placement import Placement, predict_placements
from saliency_core.types import Size


@dataclass(frozen=True, eq=False)
class _CachedPlacements:
    """One variant's placements. The pixels of the first stay on disk."""

    placements: Sequence[Placement]
    oldest_file: Path  # The display image of the first placement.
    preview_size: Size
    # By the later variants' `oldest_file`, for the comparisons in which this is variant A.
    map_paths: dict[tuple[Path, ...], MapPaths] = field(default_factory=dict)

    @property
    def byte_count(self) -> int:
        predictions = (placement.prediction for placement in self.placements)
        return sum(map(prediction_cache.count_grid_bytes, predictions))


@dataclass(frozen=True)
class ContextView:
    """The variants in the context that `state` selects, with lazily derived values.

    The choice "context" is a built-in name, or the file key of the choice "uploaded_context".
    """

    state: TabState
    model: Model
    variants: list[CachedImage]
    variant_regions: list[list[Region]]

    @property
    def key(self) -> str:
        return self.state.choices["context"]

    @property
    def slots_key(self) -> str:
        """The key in `TabState.boxes`, which differs from that of the same file as a variant."""
        return f"slots:{self.key}"

    @property
    def is_built_in(self) -> bool:
        return self.key in BUILT_IN_CONTEXTS

    @cached_property
    def page(self) -> DocumentPage:
        if self.is_built_in:
            return DocumentPage(get_built_in_path(self.key))
        return DocumentPage(TabState(files=[self.key]).resolve_paths()[0])

    @cached_property
    def screen_height(self) -> ScreenHeight:
        return resolve_screen_height(self.state, f"screen:{self.key}", [self.page])

    @cached_property
    def page_image(self) -> CachedImage:
        return get_or_predict_image(self.page, self.model, self.screen_height.pixels, steady=False)

    @cached_property
    def context(self) -> Context:
        if self.is_built_in:
            slots = select_built_in_slots(self.page.path, [image.size for image in self.variants])
        elif not (slots := self.state.get_regions(self.slots_key)):
            raise SaliencyError("Mark a slot on your page: a box where the variants should go.")
        name = self.key if self.is_built_in else self.page.name
        size = self.page_image.size
        return create_context(name, self.page, size, slots, self.screen_height.pixels)

    @cached_property
    def comparison(self) -> ContextComparison:
        regions = [
            add_slot_region(image.page.name, image.size, boxes)
            for image, boxes in zip(self.variants, self.variant_regions, strict=True)
        ]
        variants = [
            PlacedVariant.from_placements(image.page.name, boxes, entry.placements)
            for image, entry, boxes in zip(self.variants, self._entries, regions, strict=True)
        ]
        return ContextComparison(
            variants,
            self.state.choices.get("verdict"),
            context_name=self.context.name,
            slots=self.context.slots,
        )

    def get_map_paths(self) -> MapPaths:
        first, *others = self._entries
        if (key := tuple(entry.oldest_file for entry in others)) not in first.map_paths:
            first.map_paths[key] = _publish_maps(self._entries, self.comparison)
        return first.map_paths[key]

    def publish_report(self, header: ReportHeader) -> str:
        return _publish_report(self._entries, self.comparison, self.variants, header)

    @cached_property
    def _entries(self) -> list[_CachedPlacements]:
        count = len(self.variants)
        return jobs.map_in_context(
            _get_or_predict_placements, self.variants, [self.context] * count
        )


def select_uploaded_context(state: TabState, file: str) -> ClientUpdate:
    """Validate the upload `file`, and make it the context."""
    path = ui.require_path(file)
    if (page_count := len(pages_of(path))) > 1:
        raise SaliencyError(f"{path}: It has {page_count} pages. Add a file with one page.")
    validate_image(path, [])
    choices = state.choices | dict.fromkeys(("context", "uploaded_context"), get_file_key(path))
    return {"state": state.model_dump() | {"choices": choices}}


def _get_or_predict_placements(variant: CachedImage, context: Context) -> _CachedPlacements:
    boxes = tuple(slot.corners for slot in context.slots)  # Renaming a slot changes no prediction.
    page = context.image
    assert isinstance(page, DocumentPage), "the web app builds contexts from files"
    key = variant.page, variant.model, page, context.screen_height, boxes
    return prediction_cache.get_or_create_entry(key, lambda: _predict_placements(variant, context))


def _count_composite_pixels(variant: CachedImage, context: Context) -> int:
    """Count the variant, the page, and the one copy of the page that exists at a time."""
    return math.prod(variant.size) + 2 * math.prod(context.size)


@partial(memory.bound_memory, get_pixel_count=_count_composite_pixels)
def _predict_placements(variant: CachedImage, context: Context) -> _CachedPlacements:
    label = f"Placing {variant.page.name}"
    progress = jobs.make_progress_callback(label, limits.PROGRESS_DELAY_SECONDS)
    placements, preview = predict_placements(variant.model, variant.page, context, 1, progress)
    path = Path(upload_directory.publish_image("context", preview))
    return _CachedPlacements(placements, path, get_size(preview))


def _load_display_images(
    entries: list[_CachedPlacements], comparison: ContextComparison
) -> ContextComparison:
    variants = [
        replace(variant, display_image=read_image(entry.oldest_file))
        for variant, entry in zip(comparison.variants, entries, strict=True)
    ]
    return replace(comparison, variants=variants)


@ui.bound_by_display_size
def _publish_maps(entries: list[_CachedPlacements], comparison: ContextComparison) -> MapPaths:
    return ui.publish_maps(_load_display_images(entries, comparison))


@ui.bound_by_display_size
def _publish_report(
    entries: list[_CachedPlacements],
    comparison: ContextComparison,
    variants: list[CachedImage],
    header: ReportHeader,
) -> str:
    images = [image.preview_path for image in variants]
    content = render_context_report(
        _load_display_images(entries, comparison), images, variants[0].model, header=header
    )
    return upload_directory.publish_file("comparison.html", content)
