"""Each feature as a Python user calls it. Imports are lazy, since their memory is measured."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import saliency_core
from saliency_core import Model
from saliency_core.base.images import read_image
from saliency_core.regions import read_regions, region_shares


def time_feature(feature: Callable[..., object], *arguments: object) -> float:
    model = saliency_core.load()
    start = time.perf_counter()
    feature(model, *arguments)
    return time.perf_counter() - start


def time_two_crops(image_path: str) -> list[float]:
    """Return the seconds of the first crop, which loads the detectors, and of the second."""
    return [time_feature(render_output, Path(image_path), "crop", None) for _ in range(2)]


def time_thread_counts() -> list[float]:
    """Return the mean milliseconds of `fast` with its default thread count, and with one thread."""
    from benchmarks.timing import make_photo, measure_milliseconds

    pixels = make_photo((640, 480))
    default, one_thread = (saliency_core.load("fast", threads=count) for count in (None, 1))
    return measure_milliseconds(
        lambda: default.predict(pixels).density,
        lambda: one_thread.predict(pixels).density,
        calls=20,
        average=statistics.mean,
    )


def render_output(model: Model, image_path: Path, name: str, regions: Path | None) -> None:
    from saliency_app.outputs.image_outputs import OUTPUTS, OutputContext

    boxes = tuple(read_regions(regions)) if regions else ()
    rows = [box.row_span for box in boxes]
    prediction = (
        model.predict(image_path, steady=True, steady_rows=rows)
        if boxes
        else model.predict(image_path)
    )
    OUTPUTS[name].encode(OutputContext(prediction, "", model, regions=boxes))


def compare_in_article(model: Model, paths: list[Path]) -> None:
    saliency_core.compare_in_context(model, paths, "article").verdict()


def compare_variants(model: Model, variants: list[Path], regions: Path) -> None:
    from saliency_app.outputs import report
    from saliency_core import comparison

    first, *others = comparison.predict_alike(model, variants)
    report.render_comparison_report(comparison.compare(first, others, read_regions(regions)), model)


def suggest_image_regions(model: Model, image_path: Path, measure_shares: bool) -> None:
    from saliency_core.suggestions import suggest_regions

    regions = suggest_regions(pixels := read_image(image_path))
    if measure_shares:
        region_shares(model.predict(pixels, steady=True), regions)


def write_video_output(model: Model, source: Path, name: str, output_directory: Path) -> None:
    from saliency_app.outputs.video import make_video_files

    targets, crops = (
        ({}, {"1:1": output_directory / "crop.mp4"})
        if name == "crop"
        else ({name: output_directory / name}, {})
    )
    make_video_files(source, model, targets, crops)


def predict_directory(model: Model, source: Path, output_directory: Path) -> None:
    from saliency_app.outputs import batch

    jobs = batch.plan_jobs([source], output_directory, batch.DEFAULT_OUTPUTS)
    for job in batch.run_jobs(jobs, model, batch.BatchOptions()):
        if job.error:
            raise RuntimeError(job.error)


def import_export_file(
    model: Model, export: Path, stimuli: Path, output_directory: Path, options: dict[str, Any]
) -> None:
    from saliency_core.importing import import_study

    import_study([export], stimuli, output_directory, **options)


def validate_study(model: Model, study: Path) -> None:
    from saliency_core import data, validation

    validation.check_study(data.open_dataset(study))


def write_gaze_outputs(model: Model, study: Path, output_directory: Path) -> None:
    from saliency_app.outputs.recorded_gaze import GazeWriter
    from saliency_core import data, render
    from saliency_core.base.progress import ignore_progress

    writer = GazeWriter(
        output_directory, ("heatmap", "points", "scanpaths"), render.DEFAULT_STYLE, (), None
    )
    writer.write(data.open_dataset(study), (), ignore_progress)


def evaluate_study(
    model: Model, study: Path, source: Any = None, options: dict[str, Any] | None = None
) -> None:
    from saliency_core import data, evaluation

    evaluation.evaluate(data.open_dataset(study), source or model, **options or {})


def adapt_model(model: Model, study: Path, output_directory: Path) -> None:
    from saliency_core import adaptation, data

    adaptation.adapt(data.open_dataset(study), model.name, output_directory)


def export_model(model: Model, output_directory: Path) -> None:
    from saliency_app.export import onnx_files

    onnx_files.export_model(model.name, output_directory)
