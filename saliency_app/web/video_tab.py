"""The Video tab: the overlay, region attention over time, and crops that follow attention."""

from pathlib import Path

import gradio as gr
from markupsafe import Markup

from saliency_app.outputs.report import ReportHeader
from saliency_app.outputs.video_outputs import VIDEO_OUTPUTS
from saliency_app.outputs.video_report import render_timeline, render_video_report
from saliency_app.web import components as ui
from saliency_app.web import limits, region_tools, upload_directory, video_predictions
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, get_file_key
from saliency_app.web.upload_validation import validate_video
from saliency_app.web.video_predictions import CachedVideo
from saliency_core import Model, SaliencyError, render
from saliency_core.base.files import csv_text
from saliency_core.crops import parse_aspect
from saliency_core.postprocessing.geometry import Region
from saliency_core.timelines import Timeline


def build_tab(models: ModelRegistry) -> None:
    controller = TabController(
        "video", f"Add a video of up to {limits.VIDEO.max_seconds:g} seconds", validate_video
    )
    with gr.Tabs(elem_classes="panels"):
        with gr.Tab("Over time"):
            _build_timeline_panel(controller, models.default)
        with gr.Tab("Reframe") as tab:
            _build_reframe_panel(controller, tab, models.default)


def _build_timeline_panel(controller: TabController, model: Model) -> None:
    with ui.create_toolbar():
        view = ui.create_view_selector()
        load_button = region_tools.create_edit_buttons(controller, "video-result")
    result = controller.create_result("video-result")
    download_toolbar = ui.create_toolbar("downloads")
    with gr.Accordion("Title and notes for the report", open=False):
        header = controller.create_header_controls()
    with gr.Accordion("Raw data", open=False), ui.create_toolbar():
        controller.add_download_button(
            "Download every frame's map (NumPy)",
            lambda state: str(_require_cached_video(state).density_path),
        )

    def render_result(state: TabState, name: str) -> str:
        if not state.files:
            return ui.render_macro(
                "render_placeholder", "Add a video, and it appears here with its heatmap."
            )
        cached = video_predictions.get_or_predict_video(_get_video_path(state), model, name)
        timeline = cached.compute_timeline(_get_regions(state))
        chart = Markup(render_timeline(timeline)) if timeline.regions else ""
        return ui.render_macro(
            "render_video", cached.get_video_path(name), name, state.files[0], timeline, chart
        )

    def get_view_path(state: TabState, name: str) -> str:
        return str(_require_cached_video(state, name).get_video_path(name))

    def publish_report(state: TabState, title: str, notes: str) -> str:
        cached, name = _require_cached_video(state), _get_video_path(state).name
        timeline, style = cached.compute_timeline(_get_regions(state)), render.DEFAULT_STYLE
        content = render_video_report(
            timeline, cached.stills, name, model, style, ReportHeader(title, notes)
        )
        return _publish_output(state, "report", content)

    controller.bind_job_result(result, render_result, [view], _needs_job)
    controller.bind_action(load_button.upload, _load_regions, [load_button])
    with download_toolbar:
        controller.add_download_button("Download video", get_view_path, [view])
        controller.add_download_button("Download report", publish_report, header)
        controller.add_download_button("Download table (CSV)", _publish_table)
        controller.add_download_button("Save regions", _save_regions)


def _build_reframe_panel(controller: TabController, tab: gr.Tab, model: Model) -> None:
    with ui.create_toolbar("centred"):
        gr.Markdown("Choose a shape, or type your own:")
        aspect_input = gr.Dropdown(
            ui.ASPECTS,
            value="9:16",
            label="Shape",
            container=False,
            allow_custom_value=True,
            elem_id="video-aspect",
        )

    def render_result(state: TabState, is_open: bool, aspect: str) -> str:
        if not (state.files and is_open):
            return ui.render_macro(
                "render_placeholder", "Add a video, and a crop that follows attention appears here."
            )
        parse_aspect(aspect)  # Validate before the long job.
        cached = video_predictions.get_or_predict_video(_get_video_path(state), model)
        return ui.render_macro("render_reframed_video", cached.render_crop(aspect))

    def needs_job(state: TabState, is_open: bool, aspect: str) -> bool:
        return is_open and _needs_job(state, aspect)

    controller.bind_job_result(
        controller.create_result("reframed"),
        render_result,
        [ui.create_open_flag(tab), aspect_input],
        needs_job,
    )


def _get_video_path(state: TabState) -> Path:
    if not state.files:
        raise SaliencyError("Add a video first.")
    return state.resolve_paths()[0]


def _get_regions(state: TabState) -> list[Region]:
    return state.get_regions(get_file_key(_get_video_path(state)))


def _needs_job(state: TabState, video_key: str) -> bool:
    return bool(state.files) and not video_predictions.get_cached_video(
        upload_directory.get_root() / state.files[0], video_key
    )


def _require_cached_video(state: TabState, video_key: str | None = None) -> CachedVideo:
    """Return the cached prediction. Button handlers run outside the job queue, so never predict."""
    if not (cached := video_predictions.get_cached_video(_get_video_path(state), video_key)):
        raise SaliencyError("The video is not ready: wait until it is shown, or add it again.")
    return cached


def _publish_output(state: TabState, output: str, content: str) -> str:
    return upload_directory.publish_file(
        _get_video_path(state).stem + VIDEO_OUTPUTS[output], content
    )


def _publish_table(state: TabState) -> str:
    timeline = _require_cached_video(state).compute_timeline(_get_regions(state))
    return _publish_output(state, "regions", csv_text(timeline.iter_rows()))


def _save_regions(state: TabState) -> str:
    return region_tools.publish_regions(_get_video_path(state).stem, _get_regions(state))


def _load_regions(state: TabState, file: str) -> ClientUpdate:
    path = _get_video_path(state)
    regions = region_tools.read_image_regions(file, path.name)
    Timeline(regions, _require_cached_video(state).source.size)  # Checks the bounds.
    return {"boxes": {get_file_key(path): state.merge_regions(get_file_key(path), regions)}}
