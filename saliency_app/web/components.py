"""Helpers that the tabs share: handler decorators, template rendering and controls."""

import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import gradio as gr
import jinja2
from markupsafe import Markup

from saliency_app.outputs import report
from saliency_app.outputs.image_outputs import OutputContext, get_download_name, get_output_format
from saliency_app.web import limits, memory, upload_directory
from saliency_app.web.notices import to_gradio_error
from saliency_core import Comparison, Prediction, SaliencyError, render
from saliency_core.postprocessing.geometry import normalise_region_name
from saliency_core.types import Array

type MapPaths = tuple[list[str], list[str | None]]

THUMBNAIL_SIDE = 480
ASPECTS = ["1:1", "4:5", "9:16", "16:9", "3:2", "3:1"]
_VIEW_LABELS = {"contours": "Outlines", "grey": "Grey map"}
_COLOUR_LABELS = {
    "turbo": "Rainbow",
    "inferno": "Fire",
    "viridis": "Blue to yellow (colour-blind safe)",
    "jet": "Bright rainbow",
}


def read_static_file(name: str) -> str:
    return (Path(__file__).parent / "static" / name).read_text(encoding="utf-8")


@functools.cache
def load_template(name: str) -> jinja2.Template:
    """Load a template from templates/, with the reports' filters and globals."""
    environment = report.get_template_environment().overlay(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(f"saliency_app.{package}") for package in ("web", "outputs")]
        )
    )
    template_globals = {
        "render_report_macro": render_report_macro,
        "get_url": upload_directory.get_url,
        "limits": limits,
        "normalise_region_name": normalise_region_name,
    }
    return environment.get_template(name, globals=template_globals)


def render_report_macro(name: str, *arguments: Any) -> Markup:
    return Markup(report.render_macro(name, *arguments))


def render_macro(name: str, *arguments: Any, template: str = "views.html", **options: Any) -> str:
    """Render a macro of `template`. String arguments are HTML-escaped."""
    return Markup(getattr(load_template(template).module, name)(*arguments, **options))


def show_errors[**P, T](handler: Callable[P, T]) -> Callable[P, T]:
    """Wrap `handler`, so that the message of a `SaliencyError` reaches the client."""

    @functools.wraps(handler)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return handler(*args, **kwargs)
        except SaliencyError as error:
            raise to_gradio_error(error) from error

    return wrapper


def bound_by_file_size[**P, T](handler: Callable[P, T]) -> Callable[P, T]:
    """Apply the pixel budget to a handler that decodes its first argument, a path or a page."""
    return memory.bound_memory(handler, lambda file, *_: memory.count_pixels(file))


def bound_by_full_size[**P, T](handler: Callable[P, T]) -> Callable[P, T]:
    """Apply the pixel budget to a handler that loads its first argument at full size."""
    return memory.bound_memory(handler, lambda image, *_: math.prod(image.size))


def bound_by_display_size[**P, T](handler: Callable[P, T]) -> Callable[P, T]:
    """Apply the pixel budget to a handler that loads the previews of its first argument.

    That argument is a `CachedImage` or a list of them.
    """

    def count_preview_pixels(images: Any, *_: object) -> int:
        images = images if isinstance(images, list) else [images]
        return sum(math.prod(image.preview_size) for image in images)

    return memory.bound_memory(handler, count_preview_pixels)


def require_path(path: str | None) -> Path:
    if not path:
        raise SaliencyError("Add a file first.")
    return Path(path)


def publish_output(name: str, context: OutputContext) -> str:
    return upload_directory.publish_file(
        get_download_name(context.title, name), get_output_format(name).encode(context)
    )


def publish_thumbnail(pixels: Array, prediction: Prediction) -> str:
    """Publish `pixels`. A long page is cropped to its top square, or it would be too narrow."""
    return upload_directory.publish_image(
        "small", pixels[: pixels.shape[1]] if prediction.fold else pixels
    )


def publish_maps(comparison: Comparison) -> MapPaths:
    """Return the paths of the heatmaps, and of the difference maps against variant A."""
    heatmaps = [upload_directory.publish_image("heatmap", pixels) for pixels in comparison.heatmaps]
    return heatmaps, [
        None if difference is None else upload_directory.publish_image("difference", difference)
        for difference in comparison.differences()
    ]


def create_button(label: str, **options: Any) -> gr.Button:
    return gr.Button(label, size="md", **options)


def create_toolbar(*classes: str) -> gr.Row:
    """Create a wrapping row whose children keep their natural widths."""
    return gr.Row(elem_classes=["toolbar", *classes])


def create_open_flag(tab: gr.Tab) -> gr.Checkbox:
    """Create a hidden input that is True while `tab` is selected, so handlers can skip work."""
    flag = gr.Checkbox(False, visible=False)
    tabs: Any = tab.parent

    def is_selected(event: gr.SelectData) -> bool:
        return bool(event.value == tab.label)

    tabs.select(is_selected, None, flag, trigger_mode="always_last", **limits.PRIVATE_EVENT_OPTIONS)
    return flag


def create_view_selector(names: Iterable[str] = render.VIEWS) -> gr.Radio:
    views = [(_VIEW_LABELS.get(name, name.capitalize().replace("-", " ")), name) for name in names]
    return gr.Radio(views, value="heatmap", label="View", container=False, elem_classes="views")


def create_style_controls() -> list[Any]:
    """Create the inputs for the colour map and opacity of `render.Style`."""
    style = render.DEFAULT_STYLE
    colours = [(_COLOUR_LABELS[name], name) for name in render.COLOUR_MAPS]
    return [
        gr.Dropdown(colours, value=style.colour_map, label="Colours", filterable=False),
        gr.Slider(0, 1, style.opacity, step=0.05, label="Opacity"),
    ]
