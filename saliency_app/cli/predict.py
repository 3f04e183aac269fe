"""`saliency predict`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option

import saliency_core
from saliency_app.cli import input_options
from saliency_app.cli.console import print_error, print_status, show_progress, to_option_name
from saliency_app.cli.options import (
    CentreBias,
    ModelName,
    Overwrite,
    is_given,
    parse_choices,
    reject_options,
)
from saliency_app.outputs.batch import (
    DEFAULT_ASPECT,
    DEFAULT_OUTPUTS,
    DEFAULT_VIDEO_OUTPUTS,
    BatchJob,
    BatchOptions,
    check_outputs,
    compute_table_origin,
    plan_jobs,
    plan_report_path,
    run_jobs,
    write_report,
)
from saliency_app.outputs.image_outputs import (
    DEFAULT_VIEWER_COUNT,
    OUTPUTS,
    RATED_OUTPUTS,
    REGION_OUTPUTS,
)
from saliency_app.outputs.report import ReportHeader
from saliency_app.outputs.video_outputs import VIDEO_OUTPUTS
from saliency_core import SaliencyError, render
from saliency_core.base.files import check_writable, csv_text
from saliency_core.base.manifest import OutputManifest
from saliency_core.crops import parse_aspects
from saliency_core.gaze import MAX_VIEWERS
from saliency_core.models.loading import DEFAULT_MODEL
from saliency_core.regions import read_regions

_HEATMAP_OUTPUTS = ("overlay", "regions-picture", "first-glance", "longer-look", "report")
# The outputs that each option affects.
_AFFECTED_OUTPUTS = {
    "colour_map": _HEATMAP_OUTPUTS,
    "opacity": (*_HEATMAP_OUTPUTS, "spotlight"),
    "title": ("report",),
    "notes": ("report",),
    "format": RATED_OUTPUTS,
    "json": RATED_OUTPUTS,
    "keep": ("crop",),
    "viewers": ("scanpaths",),
    "seed": ("scanpaths",),
}
_IMAGE_ONLY_OPTIONS = ("table", "keep", "suggest_regions", "among", "format", "json")


def predict_files(
    context: Context,
    inputs: Annotated[
        list[str], Argument(help="Images, PDFs, videos or directories of them; HTML files; URLs.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The directory for the results.")],
    model: ModelName = DEFAULT_MODEL,
    outputs: Annotated[
        list[str] | None,
        Option(help=f"Any of {', '.join(OUTPUTS)}, with commas.", show_default="map,overlay"),
    ] = None,
    regions: input_options.RegionFile = None,
    suggest_regions: input_options.SuggestRegions = False,
    crop: Annotated[
        str | None, Option(help="Also write the best crop of each aspect, such as 1:1,16:9.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="REGION", help="Keep it inside the crops; repeatable.")
    ] = None,
    among: Annotated[
        Literal["designs", "photographs"],
        Option(help="The reference set for focus and edge density."),
    ] = "designs",
    format: Annotated[
        Literal["phone", "web", "desktop", "poster"] | None,
        Option(
            help="The designs among which buttons, headlines and faces are ranked.",
            show_default="by the image's shape",
        ),
    ] = None,
    json: Annotated[
        bool, Option("--json", help="Print percentiles and contrast as a JSON line per image.")
    ] = False,
    table: Annotated[
        Path | None, Option(help="A CSV file with a row of statistics per image.")
    ] = None,
    viewers: Annotated[
        int, Option(min=1, max=MAX_VIEWERS, help="The number of scanpaths to simulate.")
    ] = DEFAULT_VIEWER_COUNT,
    seed: Annotated[int, Option(min=0, help="The random seed for scanpaths.")] = 0,
    viewport: input_options.Viewport = "desktop",
    select: input_options.Selectors = None,
    screen_height: input_options.ScreenHeight = None,
    centre_bias: CentreBias = 1.0,
    title: input_options.Title = "",
    notes: input_options.Notes = "",
    colour_map: input_options.ColourMap = render.DEFAULT_STYLE.colour_map,
    opacity: input_options.Opacity = render.DEFAULT_STYLE.opacity,
    decimal: input_options.Decimal = None,
    overwrite: Overwrite = False,
) -> None:
    requested = parse_choices(outputs or [])
    if outputs and not requested:
        raise SaliencyError("--outputs names no output.")
    has_regions = bool(regions or select or suggest_regions)
    implied = ["regions"] * has_regions + ["crop"] * (crop is not None)
    names = parse_choices([*(requested or DEFAULT_OUTPUTS), *implied])
    # The requested outputs and options that do not apply to videos.
    image_only = [name for name in names if name not in VIDEO_OUTPUTS]
    image_only += [to_option_name(name) for name in _IMAGE_ONLY_OPTIONS if is_given(context, name)]
    if not has_regions and (region_outputs := [name for name in names if name in REGION_OUTPUTS]):
        raise SaliencyError(
            f"The output '{region_outputs[0]}' needs a file of regions: --regions FILE."
        )
    for option, affected in _AFFECTED_OUTPUTS.items():
        if not set(names) & set(affected):
            reject_options(
                context, option, reason=f"applies only to the outputs {', '.join(affected)}"
            )
    if not (table or {"report", "summary"} & set(names)):
        reject_options(
            context, "among", reason="applies only to --table and the outputs report, summary"
        )
    if not has_regions:
        reject_options(context, "keep", reason="needs a file of regions: --regions FILE")
    input_options.check_decimal(context, regions)
    locations = input_options.parse_inputs(context, inputs, viewport, select or [])
    options = BatchOptions(
        style=render.Style(colour_map.lower(), opacity),
        regions=tuple(read_regions(regions, decimal)) if regions else (),
        keep=tuple(keep or ()),
        centre_bias=centre_bias,
        screen_height=screen_height,
        summarise=table is not None,
        suggest_regions=suggest_regions,
        header=ReportHeader(title, notes),
        among=among,
        viewers=viewers,
        seed=seed,
        design_format=format,
    )
    aspects = parse_aspects(DEFAULT_ASPECT if crop is None else crop)
    jobs = plan_jobs(
        locations, output, names, [*(requested or DEFAULT_VIDEO_OUTPUTS), *implied], aspects
    )
    if image_only and all(job.source.is_video for job in jobs):
        raise SaliencyError(
            f"Only images have {', '.join(image_only)}, and every input is a video."
        )
    input_options.check_region_images(options.regions, [job.source.full_name for job in jobs])
    output_paths = [path for job in jobs for path in job.output_paths]
    if report := plan_report_path(jobs, output):
        input_options.prepare_output(
            report, [regions, *output_paths, *(job.source.path for job in jobs)]
        )
        output_paths.append(report)
    if table:
        input_options.prepare_output(
            table, [regions, *output_paths, *(job.source.path for job in jobs)]
        )
    if regions and regions.resolve() in map(Path.resolve, output_paths):
        raise SaliencyError(
            f"{regions} is both --regions and an output. Move it, or choose another -o."
        )
    # Several files are predicted in parallel, on one thread each.
    loaded_model = saliency_core.load(model, threads=1 if len(jobs) > 1 else None)
    check_writable(output)
    if not overwrite:
        check_outputs(jobs, loaded_model, options, show_progress, table, report)
    journal_directory = output if len(jobs) > 1 else None
    for job in run_jobs(jobs, loaded_model, options, show_progress, journal_directory, overwrite):
        _print_job_status(job, image_only)
        if job.rating and not job.error:
            from saliency_app.cli.rating_tables import print_rating

            print_rating(job.source.relative_name, job.rating, json)
        job.rating = None  # A large batch would accumulate every line of text.
    if report:
        write_report(report, jobs, loaded_model, options.header, overwrite)
    if table and (rows := [job.summary for job in jobs if job.summary]):
        OutputManifest(overwrite).write({table: csv_text(rows)}, compute_table_origin(jobs))
    success_count = sum(not job.error for job in jobs)
    if success_count:
        print_status(f"Wrote the results for {success_count} of {len(jobs)} files to {output}")
    if success_count < len(jobs):
        raise Exit(1)


def _print_job_status(job: BatchJob, image_only: list[str]) -> None:
    if job.error:
        print_error(job.error)
        return
    if job.is_renamed:
        print_status(
            f"{job.source}: Its output name collides with another input or result, "
            f"so it became {job.output_paths[0]}."
        )
    for note in job.notes:
        print_status(f"{job.source}: {note}")
    if job.source.is_video and image_only:
        print_status(f"{job.source}: A video has no {', '.join(image_only)}.")
