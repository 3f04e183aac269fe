"""The HTTP API. Handler and parameter names are public, and the components are never displayed."""

from typing import Any

import gradio as gr

from saliency_app.outputs.image_outputs import OUTPUTS, OutputContext
from saliency_app.outputs.video import make_video_files
from saliency_app.outputs.video_outputs import VIDEO_OUTPUTS
from saliency_app.web import batch_tab, compare_tab, jobs, limits, video_predictions
from saliency_app.web import components as ui
from saliency_app.web.job_queue import VIDEO_QUEUE
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.upload_validation import open_video
from saliency_core import analysis, gaze, render
from saliency_core.base.images import DocumentPage, pages_of
from saliency_core.crops import parse_aspect
from saliency_core.regions import parse_regions, region_shares
from saliency_core.timelines import Timeline

_DEFAULT_STYLE = render.DEFAULT_STYLE
_REFERENCE_SET = "designs"


def build_endpoints(models: ModelRegistry) -> None:
    default_model = models.names[0]

    def predict_context(
        image: str | None, name: str, regions: Any, style: render.Style, crop: str = "1:1"
    ) -> OutputContext:
        path, parsed_regions = ui.require_path(image), tuple(parse_regions(regions or []))
        rows = [region.row_span for region in parsed_regions]
        prediction = models[name].predict(path, steady_rows=rows)
        return OutputContext(prediction, path.name, models[name], style, parsed_regions, crop)

    @ui.bound_by_file_size
    def predict(
        image: str,
        model: str = default_model,
        regions: Any = None,
        colour_map: str = _DEFAULT_STYLE.colour_map,
        opacity: float = _DEFAULT_STYLE.opacity,
    ) -> tuple[str, str, dict[str, Any]]:
        """Return the overlay, the grey map, and the focus score, hotspots, order and regions."""
        context = predict_context(image, model, regions, render.Style(colour_map, opacity))
        prediction = context.prediction
        summary = {
            "focus": analysis.focus_score(prediction),
            "hotspots": [vars(hotspot) for hotspot in analysis.hotspots(prediction)],
            "order": [stop.as_row() for stop in gaze.order(prediction)],
            "regions": [share.as_row() for share in region_shares(prediction, context.regions)],
            "screen_height": prediction.screen_height,
        }
        return ui.publish_output("overlay", context), ui.publish_output("map", context), summary

    @ui.bound_by_file_size
    def export(
        image: str,
        output: str = "report",
        crop: str = "1:1",
        model: str = default_model,
        regions: Any = None,
        colour_map: str = _DEFAULT_STYLE.colour_map,
        opacity: float = _DEFAULT_STYLE.opacity,
    ) -> str:
        """Return one of the files that `saliency predict` writes for an image."""
        context = predict_context(image, model, regions, render.Style(colour_map, opacity), crop)
        return ui.publish_output(output, context)

    def compare(
        a: str, b: str, model: str = default_model, regions: Any = None
    ) -> tuple[str, list[Any]]:
        """Return the report, and each region's attention in `a` and `b`, with range and winner."""
        pages = [DocumentPage(ui.require_path(image)) for image in (a, b)]
        variants = compare_tab.predict_variants(pages, models[model])
        parsed_regions = compare_tab.assign_variant_regions(variants, parse_regions(regions or []))
        comparison = compare_tab.build_comparison(variants, parsed_regions)
        rows: list[Any] = comparison.as_dict()["regions"]  # type: ignore[assignment]
        rows = [row | dict(zip("ab", row["attention"], strict=True)) for row in rows]
        return compare_tab.publish_report(variants, comparison), rows

    def video(video: str, view: str = "heatmap") -> str:
        """Return the video with its overlay."""
        return export_video(video, video_predictions.OUTPUT_BY_VIEW[view])

    def export_video(
        video: str, output: str = "report", crop: str = "9:16", regions: Any = None
    ) -> str:
        """Return one of the files that `saliency predict` writes for a video."""
        source, parsed_regions = ui.require_path(video), parse_regions(regions or [])
        # Validate before joining the queue, so that invalid input fails immediately.
        Timeline(parsed_regions, open_video(source).size)
        if output == "crop":
            parse_aspect(crop)
        with VIDEO_QUEUE.acquire():
            output_path = video_predictions.allocate_output_path(source, output)
            make_video_files(
                source,
                models.default,
                *(({}, {crop: output_path}) if output == "crop" else ({output: output_path}, {})),
                regions=parsed_regions,
                limits=limits.VIDEO,
                progress=jobs.make_progress_callback(),
            )
        return str(output_path)

    def batch(
        images: list[str], model: str = default_model, regions: Any = None
    ) -> tuple[Any, ...]:
        """Return the overlays, a zip archive and a CSV file, and an HTML table."""
        pages = [page for image in images or [""] for page in pages_of(ui.require_path(image))]
        predictions = batch_tab.predict_batch(
            pages, models[model], parse_regions(regions or []), _REFERENCE_SET
        )
        overlays = [
            (result.output_paths["overlay"], result.row["file"])
            for result in predictions.successful_results
        ]
        return (
            overlays,
            predictions.downloads,
            ui.render_macro("render_batch_table", predictions, _REFERENCE_SET),
        )

    with gr.Group(visible=False):
        image, other_image = gr.Image(label="Image"), gr.Image(label="Other image")
        file, files = gr.File(label="File"), gr.File(label="Files", file_count="multiple")
        common_inputs = [models.create_dropdown(), gr.JSON([], label="Regions")]
        style = ui.create_style_controls()
        image_output_inputs = [
            gr.Dropdown(list(OUTPUTS), value="report", label="Output"),
            gr.Textbox("1:1", label="Crop aspect"),
        ]
        video_output_inputs = [
            gr.Dropdown(list(VIDEO_OUTPUTS), value="report", label="Output"),
            gr.Textbox("9:16", label="Crop aspect"),
        ]
        summary = gr.JSON(label="Summary")
        map_outputs = [gr.Image(label="Overlay"), gr.Image(label="Grey map")]
        view, video_output = ui.create_view_selector(), gr.Video(label="Overlay")
        image_job = limits.IMAGE_EVENT_OPTIONS
        video_job, batch_job = map(jobs.make_queue_options, ("video", "batch"))
        endpoints: dict[Any, tuple[list[Any], list[Any], dict[str, Any]]] = {
            predict: ([image, *common_inputs, *style], [*map_outputs, summary], image_job),
            export: ([image, *image_output_inputs, *common_inputs, *style], [file], image_job),
            compare: ([image, other_image, *common_inputs], [file, summary], image_job),
            video: ([file, view], [video_output], video_job),
            export_video: ([file, *video_output_inputs, common_inputs[1]], [file], video_job),
            batch: ([files, *common_inputs], [gr.Gallery(), files, gr.HTML()], batch_job),
        }
        for handler, (inputs, outputs, options) in endpoints.items():
            name = handler.__name__
            gr.Button().click(ui.show_errors(handler), inputs, outputs, api_name=name, **options)
