"""The Compare tab: variants of a design, and which gives a region the most attention."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import gradio as gr

from saliency_app.outputs.report import EMPTY_HEADER, ReportHeader, render_comparison_report
from saliency_app.web import components as ui
from saliency_app.web import image_predictions, jobs, region_tools, upload_directory
from saliency_app.web.compare_in_context import ContextView, select_uploaded_context
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.notices import format_notice
from saliency_app.web.screen_height import ScreenHeight, read_image_size, resolve_screen_height
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, get_page_key, serialise_regions
from saliency_app.web.upload_validation import validate_image
from saliency_core import Model, SaliencyError
from saliency_core.base.images import DocumentPage
from saliency_core.comparison import (
    MAX_VARIANTS,
    VARIANT_LETTERS,
    Comparison,
    Variant,
    assign_regions,
    choose_screen_heights,
    create_search_image,
    follow_regions,
)
from saliency_core.detection.matching import SearchImage
from saliency_core.postprocessing.geometry import Region, normalise_region_name
from saliency_core.regions import (
    format_unused_regions_warning,
    make_region_names_unique,
    read_regions,
    region_shares,
)

_render_macro = partial(ui.render_macro, template="compare.html")


@dataclass(frozen=True)
class _CompareInputs:
    """The inputs of the result and the downloads, with lazily derived values."""

    state: TabState
    model: Model

    @cached_property
    def all_pages(self) -> list[DocumentPage]:
        """The files' pages in order, except that one sent from the Picture tab comes first."""
        return sorted(
            self.state.list_pages(),
            key=lambda page: f"first:{get_page_key(page)}" not in self.state.choices,
        )

    @cached_property
    def pages(self) -> list[DocumentPage]:
        return [
            page
            for page in self.all_pages
            if not self.state.choices.get(f"out:{get_page_key(page)}")
        ]

    @property
    def excluded_pages(self) -> list[tuple[str, str]]:
        """Each excluded page's name and key."""
        included = set(self.pages)
        return [(page.name, get_page_key(page)) for page in self.all_pages if page not in included]

    @cached_property
    def screen_height(self) -> ScreenHeight:
        return resolve_screen_height(self.state, "screen", self.pages[:MAX_VARIANTS])

    @cached_property
    def variants(self) -> list[CachedImage]:
        if not (pages := self.pages[:MAX_VARIANTS]):
            raise SaliencyError("Add the variants first.")
        if self.state.choices.get("context"):  # Only their sizes and previews are used.
            load_image = partial(
                image_predictions.get_or_predict_image,
                model=self.model,
                screen_height=0,
                steady=False,
            )
            return jobs.map_in_context(load_image, pages)
        return predict_variants(pages, self.model, self.screen_height.pixels)

    @cached_property
    def keys(self) -> list[str]:
        return [get_page_key(image.page) for image in self.variants]

    @cached_property
    def stored_regions(self) -> list[list[Region]]:
        """The regions that the user marked in each variant."""
        return [make_region_names_unique(self.state.get_regions(key)) for key in self.keys]

    @cached_property
    def source_indices(self) -> dict[str, int]:
        """By region key, the first variant with a stored box, which the other variants follow."""
        indices: dict[str, int] = {}
        for index, regions in enumerate(self.stored_regions):
            for region in regions:
                indices.setdefault(region.key, index)
        return indices

    @cached_property
    def variant_regions(self) -> list[list[Region]]:
        """Each variant's stored and followed regions, as static/variants.js describes them."""
        order = {key: position for position, key in enumerate(self.source_indices)}
        return [
            sorted([*stored, *self._follow_into(index)], key=lambda region: order[region.key])
            for index, stored in enumerate(self.stored_regions)
        ]

    @cached_property
    def comparison(self) -> Comparison:
        main_region = self.state.choices.get("verdict")
        return build_comparison(self.variants, self.variant_regions, main_region)

    @cached_property
    def context_view(self) -> ContextView | None:
        if not self.state.choices.get("context"):
            return None
        return ContextView(self.state, self.model, self.variants, self.variant_regions)

    def get_source_keys(self, index: int) -> dict[str, str]:
        """By region key, the page key of the variant that variant `index` would follow."""
        stored_keys = {region.key for region in self.stored_regions[index]}
        return {
            key: self.keys[source_index]
            for key, source_index in self.source_indices.items()
            if key not in stored_keys
        }

    def _follow_into(self, index: int) -> Iterator[Region]:
        removed_keys = map(normalise_region_name, self.state.removed.get(self.keys[index], []))
        missing_keys = self.get_source_keys(index).keys() - removed_keys
        for source_index, stored in enumerate(self.stored_regions):
            if regions := [
                region
                for region in stored
                if region.key in missing_keys and self.source_indices[region.key] == source_index
            ]:
                pair = [self.variants[source_index], self.variants[index]]
                yield from _follow_variant_regions(pair, regions)


def build_tab(models: ModelRegistry) -> None:
    initial_state = TabState.from_examples("landing-page.jpg", "landing-page-b.jpg")
    controller = TabController(
        "compare", f"Add 2 to {MAX_VARIANTS} variants", validate_image, MAX_VARIANTS, initial_state
    )
    with ui.create_toolbar() as toolbar:
        suggest_button = region_tools.create_suggest_button()
        load_button = region_tools.create_edit_buttons(controller, "variants")
        context_button = gr.UploadButton("Add your own page", size="md")
    result = controller.create_result("comparison")
    with gr.Accordion("Title and notes for the report", open=False):
        header = controller.create_header_controls()
    with gr.Accordion("Model", open=False):
        model = models.create_dropdown()

    def bind_inputs(handler: Any) -> Any:
        return lambda state, name, *args: handler(_CompareInputs(state, models[name]), *args)

    controller.bind_result(result, bind_inputs(_render_result), [model])
    controller.bind_action(suggest_button.click, bind_inputs(_suggest_regions), [model], result)
    controller.bind_action(load_button.upload, bind_inputs(_load_regions), [model, load_button])
    controller.bind_action(context_button.upload, select_uploaded_context, [context_button])
    with toolbar:
        controller.add_download_button("Save regions", bind_inputs(_save_regions), [model])
        controller.add_download_button(
            "Download report", bind_inputs(_publish_selected_report), [model, *header]
        )


def _render_result(inputs: _CompareInputs) -> str:
    if not inputs.pages:
        return _render_macro("render_no_variants", inputs.excluded_pages)
    if inputs.context_view:
        return _render_in_context(inputs, inputs.context_view)
    first, *others = inputs.variants
    heatmaps, differences = (
        first.memoise(_get_map_paths, *others) if others else ([str(first.preview_path)], [])
    )
    pairs = zip(inputs.variants, inputs.variant_regions, strict=True)
    shares = [region_shares(image.prediction, boxes) for image, boxes in pairs]
    return _render_macro("render_comparison", inputs, shares, heatmaps, differences)


def _render_in_context(inputs: _CompareInputs, view: ContextView) -> str:
    """Render the result, or on an error a notice, beside the controls that can correct it."""
    page_image, comparison, map_paths, message = None, None, None, ""
    try:
        page_image = view.page_image
        if len(inputs.variants) > 1:
            map_paths, comparison = view.get_map_paths(), view.comparison
    except SaliencyError as error:
        message = format_notice(error)
    return _render_macro(
        "render_in_context", inputs, view, page_image, comparison, map_paths, message
    )


def _get_map_paths(*variants: CachedImage) -> ui.MapPaths:
    return _publish_maps(list(variants))


@ui.bound_by_display_size
def _publish_maps(variants: list[CachedImage]) -> ui.MapPaths:
    previews = [Variant(image.page.name, image.load_preview()) for image in variants]
    return ui.publish_maps(Comparison(previews))


def predict_variants(
    pages: list[DocumentPage], model: Model, height: int | None = None
) -> list[CachedImage]:
    """Predict `pages` in parallel, with screen heights that make them comparable."""
    heights = choose_screen_heights(jobs.map_in_context(read_image_size, pages), height)
    return jobs.map_in_context(
        image_predictions.get_or_predict_image, pages, [model] * len(pages), heights
    )


def _create_search_image(image: CachedImage) -> SearchImage:
    return create_search_image(image.size, image.preview_path)


@ui.bound_by_display_size
def _follow_variant_regions(pair: list[CachedImage], regions: list[Region]) -> list[Region]:
    return follow_regions(regions, *(image.memoise(_create_search_image) for image in pair))


@ui.bound_by_display_size
def assign_variant_regions(
    variants: list[CachedImage], regions: list[Region]
) -> list[list[Region]]:
    """Return each variant's regions, from the entries of a region file."""
    images = [image.memoise(_create_search_image) for image in variants]
    return assign_regions(regions, [image.page.name for image in variants], images)


def build_comparison(
    variants: list[CachedImage], boxes: list[list[Region]], main_region: str | None = None
) -> Comparison:
    pairs = zip(variants, boxes, strict=True)
    return Comparison(
        [Variant(image.page.name, image.prediction, regions) for image, regions in pairs],
        main_region,
    )


@ui.bound_by_display_size
def publish_report(
    variants: list[CachedImage],
    comparison: Comparison,
    header: ReportHeader = EMPTY_HEADER,
) -> str:
    pairs = zip(variants, comparison.variants, strict=True)
    previews = [
        replace(variant, display_image=image.load_preview().image) for image, variant in pairs
    ]
    content = render_comparison_report(
        replace(comparison, variants=previews), variants[0].model, header=header
    )
    return upload_directory.publish_file("comparison.html", content)


def _publish_selected_report(inputs: _CompareInputs, title: str, notes: str) -> str:
    header = ReportHeader(title, notes)
    if inputs.context_view:
        return inputs.context_view.publish_report(header)
    return publish_report(inputs.variants, inputs.comparison, header)


def _suggest_regions(inputs: _CompareInputs) -> ClientUpdate:
    return region_tools.add_suggested_regions(inputs.state, inputs.variants[0])


def _save_regions(inputs: _CompareInputs) -> str:
    names = [image.page.name for image in inputs.variants]
    image_names = names if len(set(names)) == len(names) else VARIANT_LETTERS
    regions = [
        replace(region, picture=image_names[index])
        for index, regions in enumerate(inputs.variant_regions)
        for region in regions
    ]
    return region_tools.publish_regions("comparison", regions)


def _load_regions(inputs: _CompareInputs, file: str) -> ClientUpdate:
    assigned = assign_variant_regions(inputs.variants, file_regions := read_regions(file))
    if not any(assigned):
        raise SaliencyError(f"{file}: all of its regions are for other pictures.")
    loaded_keys = {region.key for regions in assigned for region in regions}
    shared_keys = {region.key for region in file_regions if not region.picture}
    boxes, removed = {}, {}
    for index, (key, regions) in enumerate(zip(inputs.keys, assigned, strict=True)):
        region_shares(inputs.variants[index].prediction, regions)  # Checks the bounds.
        retained = [old for old in inputs.stored_regions[index] if old.key not in loaded_keys]
        boxes[key] = serialise_regions([*retained, *(r for r in regions if r.picture or not index)])
        # As on the command line, a box for another picture does not apply to this one.
        absent_keys = loaded_keys - shared_keys - {region.key for region in regions}
        removed_keys = set(map(normalise_region_name, inputs.state.removed.get(key, [])))
        removed[key] = sorted((removed_keys - loaded_keys) | absent_keys)
    names = [*(image.page.name for image in inputs.variants), *VARIANT_LETTERS[: len(assigned)]]
    notice = format_unused_regions_warning(file_regions, names)
    return {"boxes": boxes, "removed": removed, "notice": notice}
