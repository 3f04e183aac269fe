"""The Picture tab: one image's saliency map and regions, with panels for crops and all models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gradio as gr

from saliency_app.outputs.annotation import annotate_gaze_plot, annotate_shares
from saliency_app.outputs.batch_report import (
    ReportDetail,
    ReportEntry,
    choose_report_detail,
    render_batch_report,
    render_report_entry,
)
from saliency_app.outputs.image_outputs import (
    RATED_OUTPUTS,
    REGION_OUTPUTS,
    OutputContext,
    get_download_name,
)
from saliency_app.outputs.report import EMPTY_HEADER, ReportHeader
from saliency_app.web import (
    advice_panel,
    image_panels,
    image_predictions,
    image_ratings,
    jobs,
    limits,
    region_tools,
    upload_directory,
)
from saliency_app.web import components as ui
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.screen_height import ScreenHeight, resolve_screen_height
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, get_file_key, get_page_key, serialise_regions
from saliency_app.web.upload_validation import validate_image
from saliency_core import SaliencyError, gaze, percentiles, render
from saliency_core.base.images import DocumentPage
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import region_shares
from saliency_core.types import Array

_VIEWS: dict[str, Callable[[Prediction, render.Style], Array]] = {
    "heatmap": render.heatmap,
    "gaze-plot": lambda prediction, _: gaze.plot(prediction),
    "first-glance": lambda prediction, style: render.heatmap(gaze.first_glance(prediction), style),
    "longer-look": lambda prediction, style: render.heatmap(gaze.longer_look(prediction), style),
    **render.VIEWS,
    "original": lambda prediction, _: prediction.image,
}
_RAW_OUTPUTS = {
    "map": "grey map (PNG)",
    "density": "numbers (NumPy)",
    "regions": "regions' figures (CSV)",
    "scanpaths": "simulated viewers (CSV)",
}


@dataclass(frozen=True)
class _ImageContext:
    """The inputs of the result and the downloads."""

    state: TabState
    image: CachedImage
    view: str
    style: render.Style

    @property
    def regions(self) -> list[Region]:
        return self.state.get_regions(get_page_key(self.image.page))

    @property
    def reference_set(self) -> str:
        return self.state.choices.get("among", percentiles.REFERENCE_SETS[0])


def build_tab(models: ModelRegistry) -> None:
    controller = TabController(
        "picture",
        "Add a picture",
        validate_image,
        initial_state=TabState.from_examples("landing-page.jpg"),
    )

    def get_image(state: TabState, model: str, page: DocumentPage | None = None) -> CachedImage:
        page = page or _get_selected_page(state)
        # As on the command line, `steady` is worth its cost only for region shares.
        steady = bool(state.get_regions(get_page_key(page)))
        height = _get_screen_height(state, page).pixels
        return image_predictions.get_or_predict_image(page, models[model], height, steady)

    def build_context(state: TabState, model: str, view: str, *style: Any) -> _ImageContext:
        return _ImageContext(state, get_image(state, model), view, render.Style(*style))

    with gr.Tabs(elem_classes="panels"):
        with gr.Tab("Attention"):
            with ui.create_toolbar():
                view = ui.create_view_selector(_VIEWS)
                suggest_button = region_tools.create_suggest_button()
                load_button = region_tools.create_edit_buttons(controller, "attention")
            result = controller.create_result("attention")
            ratings = controller.create_result("ratings")
            advice = controller.create_result("advice")
            download_toolbar = ui.create_toolbar("downloads")
            with gr.Accordion("Title and notes for the report", open=False):
                header = controller.create_header_controls()
            with gr.Accordion("Model, colours and raw data", open=False):
                with gr.Row():
                    model, style = models.create_dropdown(), ui.create_style_controls()
                raw_toolbar = ui.create_toolbar()
        with gr.Tab("Crops") as tab:
            image_panels.build_crops_panel(controller, tab, get_image, model)
        with gr.Tab("All models") as tab:
            image_panels.build_all_models_panel(controller, tab, _get_selected_page, models)

    controls = [model, view, *style]

    def render_result(state: TabState, *values: Any) -> str:
        if not state.files:
            return ui.render_macro("render_no_image")
        return _render_result(build_context(state, *values))

    def render_ratings(state: TabState, name: str) -> str:
        try:
            return image_ratings.render_ratings(state, get_image(state, name), _get_regions(state))
        except SaliencyError:  # `render_result` reports it.
            return ""

    def publish_report(state: TabState, title: str, notes: str, name: str, *values: Any) -> str:
        pages = state.list_pages()
        if not 1 < len(pages) <= limits.MAX_BATCH_FILES:
            return publish_output("report", state, title, notes, name, *values)
        selected, entries = build_context(state, name, *values), []
        for page in jobs.make_progress_callback()(pages, "Predicting", len(pages)):
            context = replace(selected, image=get_image(state, name, page))
            entries.append(_render_report_entry(context, choose_report_detail(len(pages))))
        path, header = pages[0].path, ReportHeader(title, notes)
        report = render_batch_report(entries, path.name, models[name], header=header)
        return upload_directory.publish_file(get_download_name(path.name, "report"), report)

    def publish_output(name: str, state: TabState, title: str, notes: str, *values: Any) -> str:
        context = build_context(state, *values)
        return _publish_output(context, name, ReportHeader(title, notes))

    def publish_view(*args: Any) -> str:
        context = build_context(*args)
        return _publish_view(context.image, context)

    def suggest_regions(state: TabState, name: str) -> ClientUpdate:
        return region_tools.add_suggested_regions(state, get_image(state, name))

    def load_regions(state: TabState, name: str, file: str) -> ClientUpdate:
        return _load_regions(state, get_image(state, name), file)

    controller.bind_result(result, render_result, controls)
    controller.bind_result(ratings, render_ratings, [model], **limits.ALL_MODELS_EVENT_OPTIONS)
    advice_panel.bind_advice(controller, advice, _get_selected_page, get_image, model)
    controller.bind_action(suggest_button.click, suggest_regions, [model], result)
    controller.bind_action(load_button.upload, load_regions, [model, load_button])
    with download_toolbar:
        controller.add_download_button("Download this view", publish_view, controls)
        controller.add_download_button("Download report", publish_report, [*header, *controls])
        controller.add_download_button("Save regions", _save_regions)
        controller.bind_action(ui.create_button("Compare versions").click, _send_to_compare_tab)
        controller.bind_action(ui.create_button("Use regions in Batch").click, _send_to_batch_tab)
    with raw_toolbar:
        for name, label in _RAW_OUTPUTS.items():
            controller.add_download_button(
                f"Download {label}", partial(publish_output, name), [*header, *controls]
            )


def _get_selected_page(state: TabState) -> DocumentPage:
    if not (pages := state.list_pages()):
        raise SaliencyError("Add a picture first.")
    number = state.get_integer_choice(f"page:{state.files[0]}") or 1
    return pages[min(max(number, 1), len(pages)) - 1]


def _get_screen_height(state: TabState, page: DocumentPage) -> ScreenHeight:
    return resolve_screen_height(state, f"screen:{get_page_key(page)}", [page])


def _render_result(context: _ImageContext) -> str:
    image = context.image
    return ui.render_macro(
        "render_attention",
        image,
        key=get_page_key(image.page),
        file=get_file_key(image.page.path),
        page_count=len(context.state.list_pages()),
        view_path=image.memoise(_publish_gaze_plot, tuple(context.regions))
        if context.view == "gaze-plot"
        else image.memoise(_publish_preview, context.view, context.style),
        view=context.view,
        colour_map=context.style.colour_map,
        shares=region_shares(image.prediction, context.regions),
        reference_set=context.reference_set,
        summary=image.memoise(_render_summary, context.reference_set, bool(context.regions)),
        height_error=_get_screen_height(context.state, image.page).error,
    )


@ui.bound_by_display_size
def _render_summary(image: CachedImage, reference_set: str, has_regions: bool) -> str:
    preview = image.load_preview()
    ranks = percentiles.standings(preview, image.model, reference_set)
    hotspots = [] if has_regions else gaze.order(preview)
    return ui.render_report_macro("summary", preview, hotspots, ranks)


@ui.bound_by_display_size
def _publish_preview(image: CachedImage, view: str, style: render.Style) -> str:
    return upload_directory.publish_image(view, _VIEWS[view](image.load_preview(), style))


@ui.bound_by_display_size
def _publish_gaze_plot(image: CachedImage, regions: tuple[Region, ...]) -> str:
    preview = image.load_preview()
    scale_x, scale_y = preview.size[0] / image.size[0], preview.size[1] / image.size[1]
    scaled_regions = [region.scaled(scale_x, scale_y) for region in regions]
    return upload_directory.publish_image("gaze-plot", gaze.plot(preview, scaled_regions))


@ui.bound_by_full_size
def _publish_view(image: CachedImage, context: _ImageContext) -> str:
    prediction = image.load_full_size()
    if context.view == "gaze-plot":
        annotated = annotate_gaze_plot(prediction, context.regions)
    else:
        view = _VIEWS[context.view](prediction, context.style)
        annotated = annotate_shares(view, prediction, context.regions)
    return upload_directory.publish_image(f"{image.page.stem}.{context.view}", annotated)


def _publish_output(context: _ImageContext, name: str, header: ReportHeader) -> str:
    if name in REGION_OUTPUTS:
        region_tools.require_regions(context.regions)
    output_context = _build_output_context(context, name in RATED_OUTPUTS, header)
    if name == "report":
        output_context = _add_advice(output_context, context)
    return _call_with_pixels(context.image, output_context, partial(ui.publish_output, name))


def _render_report_entry(context: _ImageContext, detail: ReportDetail) -> ReportEntry:
    render_entry = partial(render_report_entry, name=context.image.page.name, detail=detail)
    output_context = _add_advice(_build_output_context(context, True), context)
    return _call_with_pixels(context.image, output_context, render_entry)


def _add_advice(output_context: OutputContext, context: _ImageContext) -> OutputContext:
    name = advice_panel.get_chosen_name(context.state, get_page_key(context.image.page))
    advice = advice_panel.compute_advice(context.image, context.regions, name) if name else None
    return replace(output_context, advice=advice)


def _build_output_context(
    context: _ImageContext, is_rated: bool, header: ReportHeader = EMPTY_HEADER
) -> OutputContext:
    """Return a context without pixels. Detection has its own pixel budget, so it runs first."""
    image, regions = context.image, tuple(context.regions)
    return OutputContext(
        image.prediction,
        image.page.stem + image.page.path.suffix,
        image.model,
        context.style,
        regions,
        header=header,
        among=context.reference_set,
        design_format=image_ratings.get_chosen_format(context.state, image.page),
        elements=image_ratings.get_elements_for_regions(image, regions) if is_rated else None,
    )


@ui.bound_by_full_size
def _call_with_pixels[T](
    image: CachedImage, context: OutputContext, function: Callable[[OutputContext], T]
) -> T:
    return function(replace(context, prediction=image.load_full_size()))


def _get_regions(state: TabState) -> list[Region]:
    return state.get_regions(get_page_key(_get_selected_page(state)))


def _save_regions(state: TabState) -> str:
    return region_tools.publish_regions(_get_selected_page(state).stem, _get_regions(state))


def _load_regions(state: TabState, image: CachedImage, file: str) -> ClientUpdate:
    regions = region_tools.read_image_regions(file, image.page.name)
    # This rejects a region outside the image, which the editor could not reach to remove.
    region_shares(image.prediction, regions)
    key = get_page_key(image.page)
    return {"boxes": {key: state.merge_regions(key, regions)}}


def _send_to_compare_tab(state: TabState) -> ClientUpdate:
    """Start a new comparison, with the selected page as variant A."""
    key = get_page_key(_get_selected_page(state))
    boxes = {key: serialise_regions(state.get_regions(key))}
    new_state = TabState(files=state.files, boxes=boxes, choices={f"first:{key}": "yes"})
    return {"targetTab": "compare", "state": new_state.model_dump()}


def _send_to_batch_tab(state: TabState) -> ClientUpdate:
    regions = region_tools.require_regions(_get_regions(state))
    return {"targetTab": "batch", "boxes": {"batch": serialise_regions(regions)}}
