"""The Batch tab: predicts many images, and offers a gallery, a zip archive and a table."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from operator import call
from pathlib import Path

import gradio as gr

from saliency_app.outputs.annotation import annotate_image
from saliency_app.outputs.batch import DEFAULT_OUTPUTS
from saliency_app.outputs.batch_report import (
    ReportDetail,
    ReportEntry,
    choose_report_detail,
    render_batch_report,
    render_report_entry,
)
from saliency_app.outputs.image_outputs import OutputContext, build_summary_row
from saliency_app.outputs.sources import BATCH_REPORT_NAME
from saliency_app.web import components as ui
from saliency_app.web import jobs, limits, memory, region_tools, upload_directory
from saliency_app.web.job_queue import BATCH_QUEUE
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, serialise_regions
from saliency_app.web.upload_validation import validate_batch_size
from saliency_core import Model, SaliencyError, render
from saliency_core.base.files import csv_text
from saliency_core.base.images import DocumentPage, get_size, read_image
from saliency_core.base.names import make_unique
from saliency_core.base.parallel import parallel_map
from saliency_core.base.video_suffixes import VIDEO_SUFFIXES
from saliency_core.element_percentiles import FORMAT_LABELS, DesignFormat
from saliency_core.errors import format_names
from saliency_core.percentiles import REFERENCE_SETS
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import (
    RegionIndex,
    RegionShare,
    format_unused_regions_warning,
    make_region_names_unique,
    read_regions,
    region_shares,
)


@dataclass(frozen=True)
class _ImageResult:
    row: dict[str, object]
    output_paths: dict[str, str] = field(default_factory=dict)  # By output name; empty on failure.
    thumbnail_path: str = ""
    shares: Sequence[RegionShare] = ()
    outside_regions: Sequence[str] = ()  # Names of the regions that lie outside the image.
    report_entry: ReportEntry | None = None


@dataclass(frozen=True)
class BatchPrediction:
    results: list[_ImageResult]
    downloads: list[str]  # Paths of the zip archive and the CSV file.
    warning: str
    report_path: str = ""

    @property
    def successful_results(self) -> list[_ImageResult]:
        return [result for result in self.results if result.output_paths]

    @property
    def warnings(self) -> list[str]:
        failed_rows = (result.row for result in self.results if not result.output_paths)
        messages = [
            self.warning,
            *(f"Not done: {row['file']}: {row['error']}" for row in failed_rows),
        ]
        files_by_region = defaultdict(list)
        for result in self.results:
            for name in result.outside_regions:
                files_by_region[name].append(str(result.row["file"]))
        messages += [
            f"“{name}” lies outside {format_names(files, 5)}, so it is not measured there."
            for name, files in files_by_region.items()
        ]
        return [message for message in messages if message]

    @property
    def shares_by_region(self) -> list[list[tuple[object, RegionShare]]]:
        """For each region, the (file name, share) pairs of the images that contain it."""
        shares = defaultdict(list)
        for result in self.results:
            for share in result.shares:
                shares[share.region.key].append((result.row["file"], share))
        return list(shares.values())


def build_tab(models: ModelRegistry) -> None:
    prompt = f"Add up to {limits.MAX_BATCH_FILES} pictures"
    controller = TabController("batch", prompt, validate_batch_size, limits.MAX_BATCH_FILES)
    with ui.create_toolbar():
        load_button = region_tools.create_load_button()
        controller.bind_script(
            ui.create_button("Clear regions").click, 'store.clearBoxes(["batch"])'
        )
    result = controller.create_result("batch-result")
    with gr.Accordion("Model and ranking", open=False), gr.Row():
        model = models.create_dropdown()
        ranking = gr.Radio(
            list(REFERENCE_SETS), value=REFERENCE_SETS[0], label="Rank the pictures among"
        )
        format_selector = gr.Dropdown(
            [("guessed from each shape", ""), *((v, k) for k, v in FORMAT_LABELS.items())],
            value="",
            label="Format, for the report",
            filterable=False,
        )

    def render_result(
        state: TabState, model: str, reference_set: str, design_format: DesignFormat | None
    ) -> str:
        regions, includes_report = state.get_regions("batch"), bool(state.choices.get("report"))
        batch = None
        if state.files:
            options = reference_set, includes_report, design_format or None
            batch = predict_batch(state.list_pages(), models[model], regions, *options)
        region_names = dict.fromkeys(region.name for region in regions)
        return ui.render_macro("render_batch", batch, region_names, reference_set, includes_report)

    def load_regions(_: TabState, file: str) -> ClientUpdate:
        return {"boxes": {"batch": serialise_regions(read_regions(file), include_image_name=True)}}

    controller.bind_job_result(result, render_result, [model, ranking, format_selector])
    controller.bind_action(load_button.upload, load_regions, [load_button])


def predict_batch(
    pages: list[DocumentPage],
    model: Model,
    regions: list[Region],
    reference_set: str,
    includes_report: bool = False,
    design_format: DesignFormat | None = None,
) -> BatchPrediction:
    """Predict `pages` in the batch queue. A page that fails gets a row with an `error` column."""
    if len(pages) > limits.MAX_BATCH_FILES:
        raise SaliencyError(
            f"{len(pages)} pages are more than the limit of {limits.MAX_BATCH_FILES}."
        )
    names = _make_unique_names(pages)
    region_index = RegionIndex(regions)
    lookup_names = _get_region_lookup_names(pages, names, regions)
    selections = map(region_index.select_regions, lookup_names)
    report_detail = choose_report_detail(len(pages)) if includes_report else None
    predict_page = partial(_predict_page, model, reference_set, report_detail, design_format)
    tasks = [
        partial(copy_context().run, predict_page, selected, page, name)
        for page, name, selected in zip(pages, names, selections, strict=True)
    ]
    progress = jobs.make_progress_callback()
    with BATCH_QUEUE.acquire():
        results = list(progress(parallel_map(call, tasks), "Predicting", len(pages)))
    report_path = _publish_report(results, model)
    warning = format_unused_regions_warning(regions, lookup_names)
    return BatchPrediction(results, _publish_downloads(results, report_path), warning, report_path)


def _get_region_lookup_names(
    pages: list[DocumentPage], names: list[str], regions: list[Region]
) -> list[str]:
    """Return the name by which a region file addresses each page.

    A renamed page goes by its name in `names`. It keeps its uploaded name only if that is unique
    and no region uses the new one, so that it never gets the regions of an earlier page.
    """
    lookup_names, seen = [], set()
    for page, name in zip(pages, names, strict=True):
        is_renamed = name != page.stem + page.path.suffix
        is_duplicate = page.name.casefold() in seen
        use_new_name = is_renamed and (is_duplicate or any(r.belongs_to(name) for r in regions))
        lookup_names.append(name if use_new_name else page.name)
        seen.add(page.name.casefold())
    return lookup_names


def _make_unique_names(pages: list[DocumentPage]) -> list[str]:
    """Return names with unique stems, which name the outputs: a.png, a (2).png, a (3).jpg."""
    used_stems = {page.stem.casefold() for page in pages}  # Some file systems ignore letter case.
    seen, names = set(), []
    for page in pages:
        stem = page.stem
        if stem.casefold() in seen:
            stem = make_unique(stem, lambda name: name.casefold() in used_stems)
        seen.add(stem.casefold())
        used_stems.add(stem.casefold())
        names.append(stem + page.path.suffix)
    return names


def _predict_page(
    model: Model,
    reference_set: str,
    report_detail: ReportDetail | None,
    design_format: DesignFormat | None,
    regions: list[Region],
    page: DocumentPage,
    name: str,
) -> _ImageResult:
    def predict_outputs() -> _ImageResult:
        pixels, named_regions = read_image(page), make_region_names_unique(regions)
        inside = tuple(
            region for region in named_regions if region.overlaps_image(get_size(pixels))
        )
        outside_names = [region.name for region in named_regions if region not in inside]
        prediction = model.predict(pixels, steady_rows=[region.row_span for region in inside])
        context = OutputContext(
            prediction,
            name,
            model,
            regions=inside,
            among=reference_set,
            design_format=design_format,
        )
        row = build_summary_row(context)
        outputs = [*DEFAULT_OUTPUTS, *["regions-picture"] * bool(inside)]
        files = {output: ui.publish_output(output, context) for output in outputs}
        thumbnail = render.heatmap(prediction.downscale(ui.THUMBNAIL_SIDE))
        if inside:
            thumbnail = annotate_image(thumbnail, prediction, inside)
        thumbnail_path = ui.publish_thumbnail(thumbnail, prediction)
        if outside_names:
            row["warning"] = f"regions outside the picture: {', '.join(outside_names)}"
        entry = render_report_entry(context, name, report_detail) if report_detail else None
        return _ImageResult(
            row, files, thumbnail_path, region_shares(prediction, inside), outside_names, entry
        )

    try:
        return memory.run_with_pixel_budget(memory.count_pixels(page), predict_outputs)
    except jobs.RequestCancelledError:
        raise
    except SaliencyError as error:
        cause = upload_directory.strip_server_paths(str(error)).removeprefix(f"{page.name}: ")
        if page.path.suffix.lower() in VIDEO_SUFFIXES:
            cause = "videos have a tab of their own"
        return _ImageResult({"file": name, "model": model.name, "error": cause})


def _publish_report(results: list[_ImageResult], model: Model) -> str:
    if not (entries := [result.report_entry for result in results if result.report_entry]):
        return ""
    failed_names = [str(result.row["file"]) for result in results if not result.report_entry]
    report = render_batch_report(entries, None, model, failed_names)
    return upload_directory.publish_file(BATCH_REPORT_NAME, report)


def _publish_downloads(results: list[_ImageResult], report_path: str) -> list[str]:
    # The message columns go last, whichever row has the first message.
    message_columns = ["warning", "error"]
    columns = [key for result in results for key in result.row if key not in message_columns]
    empty_row = dict.fromkeys([*columns, *message_columns])
    table_path = upload_directory.publish_file(
        "summary.csv", csv_text(empty_row | result.row for result in results)
    )
    archive_path = upload_directory.allocate_path("heatmaps.zip")
    output_paths = [path for result in results for path in result.output_paths.values()]
    with zipfile.ZipFile(archive_path, "w") as archive:
        for path in filter(None, (*output_paths, table_path, report_path)):
            archive.write(path, Path(path).name)
    return [str(archive_path), table_path]
