"""The Crops and All models panels of the Picture tab."""

import threading
import zipfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gradio as gr

from saliency_app.web import components as ui
from saliency_app.web import limits, memory, upload_directory
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.notices import format_notice
from saliency_app.web.tab_controller import TabController
from saliency_app.web.tab_state import TabState, get_page_key
from saliency_core import SaliencyError, render
from saliency_core.base.images import DocumentPage, encode_image, read_image
from saliency_core.crops import Crop, make_crop, parse_aspects, smart_crops
from saliency_core.postprocessing.geometry import Region


class _CropBox(NamedTuple):
    aspect: str
    key: str  # In `TabState.boxes`. It encodes the suggested crop, so a new one resets any drag.
    crop: Crop


def build_crops_panel(
    controller: TabController,
    tab: gr.Tab,
    get_image: Callable[[TabState, str], CachedImage],
    model: gr.Dropdown,
) -> None:
    with gr.Row():
        aspects = gr.Dropdown(
            ui.ASPECTS,
            value=["1:1", "9:16", "16:9"],
            label="Shapes (choose some, or type your own)",
            multiselect=True,
            max_choices=limits.MAX_CROPS,
            allow_custom_value=True,
            min_width=280,
            elem_id="aspects",
        )
        zoom = gr.Slider(1, 4, 1, step=0.1, label="Zoom")
    result, controls = controller.create_result("crops"), [model, aspects, zoom]

    def render_result(state: TabState, name: str, *values: Any) -> str:
        image = get_image(state, name)
        key = get_page_key(image.page)
        keep = {r.name: _format_keep_key(image, r) for r in state.get_regions(key)}
        try:
            crop_boxes, error_message = _compute_crop_boxes(state, image, *values), ""
        except SaliencyError as error:  # Keep the toggles visible, to deselect a region.
            crop_boxes, error_message = [], format_notice(error)
        return ui.render_macro(
            "render_crops", image, crop_boxes, keep, state.choices, error_message
        )

    def publish_crops(state: TabState, name: str, *values: Any) -> str:
        image = get_image(state, name)
        return _publish_crops(image, _compute_crop_boxes(state, image, *values))

    _bind_lazy_result(controller, tab, result, render_result, controls)
    with ui.create_toolbar("downloads"):
        controller.add_download_button("Download crops", publish_crops, controls)


def _format_keep_key(image: CachedImage, region: Region) -> str:
    return f"keep:{get_page_key(image.page)}:{region.name}"


def _compute_crop_boxes(
    state: TabState, image: CachedImage, aspect_texts: Sequence[str], zoom: float
) -> list[_CropBox]:
    aspects = parse_aspects(" ".join(aspect_texts)) if aspect_texts else []
    if not 0 < len(aspects) <= limits.MAX_CROPS:
        raise SaliencyError(f"Choose from 1 to {limits.MAX_CROPS} shapes.")
    page_key, crop_boxes = get_page_key(image.page), []
    keep = [r for r in state.get_regions(page_key) if state.choices.get(_format_keep_key(image, r))]
    suggested_crops = image.memoise(_suggest_crops, tuple(aspects), zoom, tuple(keep))
    for aspect, crop in zip(aspects, suggested_crops, strict=True):
        key = f"{page_key}:crop:{crop.x},{crop.y},{crop.width},{crop.height}"
        for moved_box in state.get_regions(key):
            crop = make_crop(
                image.prediction, round(moved_box.x), round(moved_box.y), crop.width, crop.height
            )
        crop_boxes.append(_CropBox(aspect, key, crop))
    return crop_boxes


@ui.bound_by_full_size
def _suggest_crops(
    image: CachedImage, aspects: Sequence[str], zoom: float, keep: Sequence[Region]
) -> list[Crop]:
    return smart_crops(image.load_full_size(), aspects, zoom, keep)


@ui.bound_by_full_size
def _publish_crops(image: CachedImage, crop_boxes: list[_CropBox]) -> str:
    """Publish one crop as an image, or several as a zip archive."""
    pixels, stem = read_image(image.page), image.page.stem
    names = [f"{stem}.crop-{crop_box.crop.width}x{crop_box.crop.height}" for crop_box in crop_boxes]
    if len(crop_boxes) == 1:
        return upload_directory.publish_image(names[0], crop_boxes[0].crop.apply(pixels))
    archive_path = upload_directory.allocate_path(f"{stem}.crops.zip")
    with zipfile.ZipFile(archive_path, "w") as archive:
        for name, crop_box in dict(zip(names, crop_boxes, strict=True)).items():
            archive.writestr(f"{name}.jpg", encode_image(crop_box.crop.apply(pixels), ".jpg"))
    return str(archive_path)


def build_all_models_panel(
    controller: TabController,
    tab: gr.Tab,
    get_page: Callable[[TabState], DocumentPage],
    models: ModelRegistry,
) -> None:
    def render_all_models(page: DocumentPage) -> str:
        pixels, cards, error_messages = read_image(page), [], []
        for name in models.names:
            try:
                prediction = models[name].predict(pixels).downscale(limits.DISPLAY_SIDE)
            except SaliencyError as error:  # A failed download must not hide the other models.
                error_messages.append(format_notice(error))
            else:
                thumbnail = render.heatmap(prediction.downscale(ui.THUMBNAIL_SIDE))
                heatmap_path = upload_directory.publish_image("heatmap", render.heatmap(prediction))
                thumbnail_path = ui.publish_thumbnail(thumbnail, prediction)
                cards.append((models.get_label(name), thumbnail_path, heatmap_path))
        return ui.render_macro("render_gallery", cards, error_messages)

    # This is slow, so it has a dedicated worker slot and never blocks other predictions.
    render_result = memory.bound_memory(
        render_all_models, memory.count_pixels, threading.Semaphore(1)
    )
    result = controller.create_result("all-models")
    _bind_lazy_result(
        controller,
        tab,
        result,
        lambda state: render_result(get_page(state)),
        [],
        **limits.ALL_MODELS_EVENT_OPTIONS,
    )


def _bind_lazy_result(
    controller: TabController,
    tab: gr.Tab,
    result: gr.HTML,
    render_result: Callable[..., str],
    controls: list[Any],
    **options: Any,
) -> None:
    """Bind `result` to `render_result`, which runs only while `tab` is selected."""

    def render_if_open(state: TabState, is_open: bool, *values: Any) -> str:
        if not state.files:
            return ui.render_macro("render_no_image")
        if not is_open:
            return ui.render_macro("render_placeholder", "Working…")
        return render_result(state, *values)

    controller.bind_result(result, render_if_open, [ui.create_open_flag(tab), *controls], **options)
