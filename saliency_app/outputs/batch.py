"""Batch prediction: planning output paths, and running the jobs in parallel."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from saliency_app.outputs.batch_report import (
    ReportDetail,
    ReportEntry,
    choose_report_detail,
    render_batch_report,
    render_report_entry,
)
from saliency_app.outputs.image_outputs import (
    DEFAULT_VIEWER_COUNT,
    OUTPUTS,
    REGION_OUTPUTS,
    OutputContext,
    build_summary_row,
    check_jpeg_size,
    encode_crop,
    get_crop_suffixes,
    get_output_format,
)
from saliency_app.outputs.report import EMPTY_HEADER, ReportHeader
from saliency_app.outputs.sources import (
    BATCH_REPORT_NAME,
    InputSource,
    WebPageInput,
    find_sources,
    is_animated_gif,
)
from saliency_app.outputs.video_outputs import VIDEO_OUTPUTS, VIDEO_VIEWS
from saliency_core import render
from saliency_core.base.files import csv_text, get_file_stamp, is_disk_full, remove_partial_files
from saliency_core.base.images import get_size, read_image
from saliency_core.base.journal import Journal, open_journal
from saliency_core.base.manifest import OutputConflictError, OutputManifest, compute_origin
from saliency_core.base.names import make_unique
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.base.tables import read_table
from saliency_core.crops import smart_crops
from saliency_core.element_percentiles import DesignFormat
from saliency_core.errors import SaliencyError, format_names, has_extra, require_extra
from saliency_core.models.prediction import Model
from saliency_core.percentiles import REFERENCE_SETS
from saliency_core.postprocessing.geometry import Region, normalise_region_name
from saliency_core.regions import RegionIndex

DEFAULT_OUTPUTS = ("map", "overlay")
DEFAULT_VIDEO_OUTPUTS = ("overlay",)
DEFAULT_ASPECT = "1:1"


@dataclass(frozen=True)
class BatchOptions:
    """The settings that all jobs of a batch share."""

    style: render.Style = render.DEFAULT_STYLE
    regions: tuple[Region, ...] = ()
    keep: tuple[str, ...] = ()  # Names of the regions that each crop must contain.
    centre_bias: float = 1.0
    screen_height: int | None = None
    summarise: bool = False
    suggest_regions: bool = False
    header: ReportHeader = EMPTY_HEADER
    among: str = REFERENCE_SETS[0]
    viewers: int = DEFAULT_VIEWER_COUNT
    seed: int = 0
    design_format: DesignFormat | None = None


@dataclass
class BatchJob:
    """One input, its planned output paths and, after it has run, its outcome."""

    source: InputSource
    # Keyed by output name. An animated GIF has both; its `image_paths` are for the first frame.
    image_paths: dict[str, Path] = field(default_factory=dict)
    video_paths: dict[str, Path] = field(default_factory=dict)
    crop_paths: dict[str, Path] = field(default_factory=dict)  # By aspect.
    report_detail: ReportDetail | None = None  # Set if the job is part of a combined report.
    is_renamed: bool = False  # Its default output name collided with another input or result.
    error: str | None = None
    summary: dict[str, object] | None = None
    notes: list[str] = field(default_factory=list)
    rating: dict[str, Any] | None = None  # `DesignRating.as_dict()`, if an output needed it.
    report_entry: ReportEntry | None = None

    @property
    def needs_video_pass(self) -> bool:
        return self.source.is_video or bool(self.video_paths)

    @property
    def output_paths(self) -> list[Path]:
        return [*self.image_paths.values(), *self.crop_paths.values(), *self.video_paths.values()]


def plan_jobs(
    inputs: Iterable[Path | WebPageInput],
    output_directory: Path,
    outputs: Sequence[str],
    video_outputs: Sequence[str] = DEFAULT_VIDEO_OUTPUTS,
    crop_aspects: Sequence[str] = (DEFAULT_ASPECT,),
) -> list[BatchJob]:
    """Plan a job per input file. Output names depend on the inputs, never on existing files.

    Args:
        inputs: Files, directories to search recursively, and web pages.
        output_directory: The root of the output paths.
        outputs: The names in `OUTPUTS` to write for each image.
        video_outputs: The names in `VIDEO_OUTPUTS` to write for each video.
        crop_aspects: Aspect ratios such as "16:9", used if `outputs` includes "crop".

    Returns:
        A job per image, document page or video, in input order. Of several images, none has a
        report of its own: see `plan_report_path`.

    Raises:
        SaliencyError: If a name in `outputs` is unknown.
    """
    suffixes = {name: get_output_format(name).suffix for name in outputs if name != "crop"}
    aspects = crop_aspects if "crop" in outputs else []
    sources = find_sources(inputs, output_directory)
    image_count = sum(not (source.is_video or source.path.is_dir()) for source in sources)
    report_detail = None
    if image_count > 1 and "report" in suffixes:
        del suffixes["report"]
        report_detail = choose_report_detail(image_count)
    # Case-folded, because some file systems are case-insensitive.
    taken_paths = {str(source.path.resolve()).casefold() for source in sources}

    def assign_paths(job: BatchJob, stem: str) -> set[str]:
        """Set the job's output paths for `stem`, and return them case-folded."""
        if not job.source.is_video:
            job.image_paths = {
                name: output_directory / (stem + suffix) for name, suffix in suffixes.items()
            }
        crop = VIDEO_OUTPUTS["crop"] if job.source.is_video else OUTPUTS["crop"].suffix
        job.crop_paths = {
            key: output_directory / (stem + suffix)
            for key, suffix in get_crop_suffixes(aspects, crop).items()
        }
        video_names = _select_video_outputs(job.source, video_outputs)
        job.video_paths = {
            name: output_directory / (stem + VIDEO_OUTPUTS[name]) for name in video_names
        }
        return {str(path.resolve()).casefold() for path in job.output_paths}

    def has_collision(job: BatchJob, stem: str) -> bool:
        return not taken_paths.isdisjoint(assign_paths(replace(job), stem))

    jobs, colliding = [], []
    # Assign default names first, so that a renamed job never takes another job's default.
    for source in sources:
        jobs.append(
            job := BatchJob(source, report_detail=None if source.is_video else report_detail)
        )
        if source.path.is_dir():
            job.error = "The directory has no images or videos, other than earlier results."
        elif taken_paths.isdisjoint(paths := assign_paths(job, source.stem)):
            taken_paths.update(paths)
        else:
            colliding.append(job)
    for job in colliding:
        kind = "web" if job.source.web_page else job.source.path.suffix[1:].lower()
        stem = make_unique(
            f"{job.source.stem}_{kind}", partial(has_collision, job), "{name}_{number}"
        )
        taken_paths.update(assign_paths(job, stem))
        job.is_renamed = True
    return jobs


def plan_report_path(jobs: Sequence[BatchJob], output_directory: Path) -> Path | None:
    """Return the path of the combined report, if there is one. A single document names it."""
    if not any(job.report_detail for job in jobs):
        return None
    if len({job.source.path for job in jobs}) > 1:
        return output_directory / BATCH_REPORT_NAME
    document = replace(jobs[0].source, page_number=None)
    return output_directory / (document.stem + OUTPUTS["report"].suffix)


def write_report(
    path: Path, jobs: Sequence[BatchJob], model: Model, header: ReportHeader, overwrite: bool
) -> None:
    """Write the combined report of the finished `jobs`, unless all of them failed."""
    jobs_in_report = [job for job in jobs if job.report_detail]
    if not (entries := [job.report_entry for job in jobs if job.report_entry and not job.error]):
        return
    # A client reads the report, so it names no local directory.
    failed_names = [job.source.relative_name for job in jobs_in_report if job.error]
    paths = {job.source.path for job in jobs_in_report}
    name = paths.pop().name if len(paths) == 1 else None
    report = render_batch_report(entries, name, model, failed_names, header)
    OutputManifest(overwrite).write({path: report}, compute_table_origin(jobs))


def check_outputs(
    jobs: Sequence[BatchJob],
    model: Model,
    options: BatchOptions,
    progress: ProgressCallback = ignore_progress,
    table: Path | None = None,
    report: Path | None = None,
) -> None:
    """Raise `OutputConflictError` if the jobs, `table` or `report` would replace a protected file.

    Nothing is written. Where the manifest does not list a file for this input, its job is run to
    compare the content, and the first difference raises.
    """
    manifest, table_origin = OutputManifest(dry_run=True), compute_table_origin(jobs)
    if report:
        manifest.check_replaceable(report, origin=table_origin)
    if table and manifest.is_replaceable(table, table_origin):
        table = None
    if table:
        manifest.check_unedited(table, origin=table_origin)
        _check_table_rows(table, jobs)
    unverified = []
    for job in jobs:
        origin = job.source.origin
        protected = [path for path in job.output_paths if not manifest.is_replaceable(path, origin)]
        manifest.check_unedited(*protected, origin=origin)
        if protected or (table and not job.source.is_video):
            unverified.append(replace(job, notes=[], report_detail=None))
    writer = _OutputWriter(model, options, progress, manifest, RegionIndex(options.regions))
    list(_dispatch_jobs(unverified, writer, Journal(), "Comparing"))
    if table:
        rows = [job.summary for job in unverified if job.summary]
        manifest.write({table: csv_text(rows)}, table_origin)


def compute_table_origin(jobs: Sequence[BatchJob]) -> str:
    """Digest the inputs as they were given, so that a directory may gain or lose files."""
    return compute_origin(*(job.source.search_root or job.source.location for job in jobs))


def _check_table_rows(table: Path, jobs: Sequence[BatchJob]) -> None:
    """Reject a table that lists other files, without predicting every input."""
    with suppress(SaliencyError):
        names = read_table(table, {"file": "file"}, {}).columns["file"]
        if {*names} <= {job.source.name for job in jobs}:
            return
    raise OutputConflictError(table)


def run_jobs(
    jobs: Sequence[BatchJob],
    model: Model,
    options: BatchOptions,
    progress: ProgressCallback = ignore_progress,
    journal_directory: Path | None = None,
    overwrite: bool = False,
) -> Iterator[BatchJob]:
    """Run `jobs`: images in parallel, then videos one at a time.

    Args:
        jobs: The result of `plan_jobs`.
        model: The model to predict with.
        options: The settings for every job.
        progress: Wraps each long loop to report progress.
        journal_directory: Where to record finished jobs, so that an interrupted call resumes.
        overwrite: Whether to replace protected files.

    Yields:
        Each finished job. A failed job has its `error` set, and the others continue.

    Raises:
        OutputConflictError: If an output would replace a protected file.
        OSError: If the disk is full.
    """
    remove_partial_files(path for job in jobs for path in job.output_paths)
    settings = journal_directory and [model.name, model.compute_weights_hash(), repr(options)]
    with open_journal(journal_directory, settings) as journal:
        manifest, regions = OutputManifest(overwrite), RegionIndex(options.regions)
        writer = _OutputWriter(model, options, progress, manifest, regions)
        yield from _dispatch_jobs(jobs, writer, journal, "Predicting")


def _dispatch_jobs(
    jobs: Sequence[BatchJob], writer: _OutputWriter, journal: Journal, label: str
) -> Iterator[BatchJob]:
    run_job = partial(_run_job, writer, journal)
    if image_jobs := [job for job in jobs if not job.needs_video_pass]:
        yield from writer.progress(parallel_map(run_job, image_jobs), label, len(image_jobs))
    yield from (run_job(job) for job in jobs if job.needs_video_pass)


def _select_video_outputs(source: InputSource, outputs: Sequence[str]) -> list[str]:
    if source.is_video:
        return [name for name in outputs if name in VIDEO_OUTPUTS and name != "crop"]
    # A GIF's "map" output is an image of its first frame, not a video.
    views = [name for name in outputs if name in VIDEO_VIEWS and name != "map"]
    is_gif = source.path.suffix.lower() == ".gif"
    return views if is_gif and views and has_extra("video") and is_animated_gif(source.path) else []


@dataclass(frozen=True)
class _OutputWriter:
    model: Model
    options: BatchOptions
    progress: ProgressCallback
    manifest: OutputManifest
    regions: RegionIndex

    def write_image_outputs(self, job: BatchJob) -> None:
        options, source = self.options, job.source
        image, captured_regions, screen_height = source.open()
        pixels = read_image(image)
        check_jpeg_size(get_size(pixels), job.image_paths, job.crop_paths)
        regions = [*captured_regions, *self.regions.select_regions(source.full_name)]
        if options.screen_height is not None:
            screen_height = options.screen_height
        elements = None
        if options.suggest_regions:
            from saliency_core.suggestions import detect_elements

            elements = detect_elements(pixels, screen_height)
            regions += elements.suggestions
        kept_regions = [region for name in options.keep for region in _find_regions(regions, name)]
        prediction = self.model.predict(
            pixels,
            centre_bias=options.centre_bias,
            screen_height=screen_height,
            steady_rows=[region.row_span for region in regions],
        )
        context = OutputContext(
            prediction,
            source.name,
            self.model,
            options.style,
            tuple(regions),
            header=options.header,
            among=options.among,
            viewers=options.viewers,
            seed=options.seed,
            design_format=options.design_format,
            elements=elements,
        )
        if prediction.screen_height:
            job.notes.append(f"A long page, predicted {prediction.screen_height} pixels at a time.")
        if not regions and set(job.image_paths) & set(REGION_OUTPUTS):
            job.notes.append("The input has no regions.")
        for name, path in job.image_paths.items():
            if regions or name not in REGION_OUTPUTS:
                self.manifest.write({path: get_output_format(name).encode(context)}, source.origin)
        crops = smart_crops(prediction, job.crop_paths, keep=kept_regions) if job.crop_paths else []
        for path, crop in zip(job.crop_paths.values(), crops, strict=True):
            self.manifest.write({path: encode_crop(prediction, crop)}, source.origin)
        job.summary = build_summary_row(context) if options.summarise else None
        if job.report_detail:
            job.report_entry = render_report_entry(context, source.relative_name, job.report_detail)
        if (
            job.report_detail
            or "report" in job.image_paths
            or (regions and "regions" in job.image_paths)
        ):
            job.rating = context.rating.as_dict()

    def write_video_outputs(self, job: BatchJob) -> None:
        if not job.output_paths:
            raise SaliencyError(f"A video's outputs are {format_names(VIDEO_OUTPUTS)}.")
        require_extra("video", "Video")
        from saliency_app.outputs.video import make_video_files

        options, source, targets = self.options, job.source, dict(job.video_paths)
        regions = self.regions.select_regions(source.full_name) if source.is_video else []
        if not regions and "regions" in targets:
            del targets["regions"]
            job.notes.append("The input has no regions.")
        timeline = make_video_files(
            source.path,
            self.model,
            targets,
            job.crop_paths if source.is_video else {},
            regions=regions,
            style=options.style,
            header=options.header,
            centre_bias=options.centre_bias,
            screen_height=options.screen_height or 0,
            progress=self.progress,
            open_output=partial(self.manifest.open_atomic, origin=source.origin),
        )
        visible_names = {share.name for share in timeline.shares()}
        job.notes += [
            f"Region '{name}' is on no frame. Check its start and end."
            for name in timeline.attention
            if name not in visible_names
        ]


def _find_regions(regions: Sequence[Region], name: str) -> list[Region]:
    if matches := [region for region in regions if region.key == normalise_region_name(name)]:
        return matches
    raise SaliencyError(f"The input has no region '{name}' to keep in the crop.")


def _run_job(writer: _OutputWriter, journal: Journal, job: BatchJob) -> BatchJob:
    """Run `job` unless the journal has its result, and store any failure in `job.error`."""

    def get_journal_key() -> list[object]:
        paths = job.source.path, *job.output_paths
        stamps = [(str(path), get_file_stamp(path)) for path in paths]
        return [job.source.relative_name, job.report_detail, stamps]

    try:
        if job.error:
            raise SaliencyError(job.error)
        # A web page has no file stamp to detect changes, so it is always captured again.
        if not job.source.web_page and (entry := journal.get(get_journal_key())):
            job.summary, job.notes, job.rating, report_entry = entry
            job.report_entry = ReportEntry(*report_entry) if report_entry else None
            return job
        if not job.source.is_video:
            writer.write_image_outputs(job)
        if job.needs_video_pass:
            writer.write_video_outputs(job)
        journal.add(get_journal_key(), [job.summary, job.notes, job.rating, job.report_entry])
    except OSError as error:
        if is_disk_full(error):  # Every other job would fail too.
            raise
        job.error = f"{job.source}: Cannot write {error.filename}: {error.strerror}."
    except OutputConflictError:
        raise
    except SaliencyError as error:
        job.error = f"{job.source}: {str(error).removeprefix(f'{job.source}: ')}"
    return job
