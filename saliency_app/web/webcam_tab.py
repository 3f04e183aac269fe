"""The Webcam tab: a live overlay. Frames stay in memory, and are never written to disk."""

import time
from dataclasses import replace
from functools import partial

import cv2
import gradio as gr
import numpy as np

from saliency_app.outputs.report import to_data_url
from saliency_app.web import components as ui
from saliency_app.web import limits
from saliency_app.web.model_registry import ModelRegistry
from saliency_core import Prediction, render
from saliency_core.base.images import read_image
from saliency_core.motion import StreamPredictor
from saliency_core.types import Array

# The browser shows each camera frame under the latest overlay, so only some frames are sent.
_FRAME_INTERVAL_SECONDS = 1 / 10
_OVERLAY_SIDE = 160
_CAMERA_CONSTRAINTS = {
    "video": {"width": {"ideal": 640}, "height": {"ideal": 480}, "frameRate": 30}
}


def build_tab(models: ModelRegistry) -> None:
    gr.Markdown(
        "Allow the camera, then press **Record**. Nothing is saved. "
        "The camera goes off when you press **Stop** or leave this tab."
    )
    gr.HTML(ui.render_macro("render_notice", ""), elem_id="camera-notice", apply_default_css=False)
    with gr.Row(elem_id="webcam"):
        with gr.Column(scale=3, min_width=280):
            placeholder = ui.render_macro("render_placeholder", "The live heatmap appears here.")
            live_view = gr.HTML(placeholder, elem_classes="live-view", apply_default_css=False)
            legend = gr.HTML(_render_legend())
        with gr.Column(scale=2, min_width=280):
            camera = gr.Image(
                show_label=False,
                sources=["webcam"],
                streaming=True,
                buttons=[],
                elem_id="camera",
                webcam_options=gr.WebcamOptions(mirror=True, constraints=_CAMERA_CONSTRAINTS),
            )
            with ui.create_toolbar():
                view = ui.create_view_selector()
            style = ui.create_style_controls()
    legend_inputs = [view, style[0]]
    changes = [control.change for control in legend_inputs]
    gr.on(
        changes,
        _render_legend,
        legend_inputs,
        legend,
        show_progress="hidden",
        **limits.PRIVATE_EVENT_OPTIONS,
    )
    initial_stream = StreamPredictor.from_model(models.default)
    state = gr.State(initial_stream, time_to_live=limits.RETENTION_SECONDS)
    predict = partial(models.default.predict, screen_height=0)

    @ui.show_errors
    def render_overlay(
        frame: bytes | None,
        stream: StreamPredictor,
        view_name: str,
        colour_map: str,
        opacity: float,
    ) -> str:
        pixels = read_image(frame or b"", limits.MAX_WEBCAM_PIXELS)
        result = stream.predict(predict, pixels, time.monotonic())
        style = render.Style(colour_map, opacity)
        overlay = draw_transparent_view(result.prediction, view_name, style)
        return f'<img hidden alt="" src="{to_data_url(overlay, ".png")}">'

    # A stream holds only its latest frame, so late ones are dropped.
    camera.stream(
        render_overlay,
        [camera, state, view, *style],
        live_view,
        stream_every=_FRAME_INTERVAL_SECONDS,
        time_limit=limits.MAX_WEBCAM_SECONDS,
        concurrency_limit=limits.MAX_WEBCAM_STREAMS,
        show_progress="hidden",
        api_visibility="private",
    )


def draw_transparent_view(prediction: Prediction, view_name: str, style: render.Style) -> Array:
    """Return the RGBA image that gives a view when it is composited over the frame."""
    if view_name != "contours":  # The other views are smooth, so the browser can enlarge them.
        prediction = prediction.downscale(_OVERLAY_SIDE)
    shape = prediction.image.shape

    def draw_over(level: int) -> Array:
        background = replace(prediction, image=np.full(shape, level, np.uint8))
        return np.broadcast_to(np.atleast_3d(render.VIEWS[view_name](background, style)), shape)

    on_black = draw_over(0)
    alpha = 255 - (draw_over(255)[..., 0] - on_black[..., 0])
    return cv2.cvtColor(np.dstack([on_black, alpha]), cv2.COLOR_mRGBA2RGBA)


def _render_legend(view: str = "heatmap", colour_map: str = render.DEFAULT_STYLE.colour_map) -> str:
    return ui.render_report_macro("legend", view, colour_map)
