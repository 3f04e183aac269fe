"""Time and memory of every feature through each interface, at a typical size and ten times it."""

import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from benchmarks import in_python
from benchmarks.timing import (
    EXAMPLES,
    Measurements,
    RunCost,
    measure_command,
    monitor_memory,
    report_cost,
    save_long_page,
    save_photo,
    write_panning_video,
)
from devtools.servers import run_web_app
from saliency_app.outputs.image_outputs import OUTPUTS, REGION_OUTPUTS
from saliency_core.base.files import csv_text, write_file
from saliency_core.data.simulated import write_simulated_export
from saliency_core.evaluation import HUMAN, MapFolder

_REGIONS = [{"name": "logo", "x": 40, "y": 30, "width": 300, "height": 200}]
# These outputs cost the same as another one that is timed.
_REDUNDANT_OUTPUTS = "spotlight", "log-density", "region-file", "longer-look"
_ABLATION = """seeds = [0]
scenarios = ["S13"]
base.epochs = 1
base.data = [{ name = "study" }]
base.model.network = { architecture = "paper", width = 0.25 }
base.model.preprocessing = { width = 64, height = 64, keep_aspect = false }
base.loss.cross_entropy = 1
"""


class BenchmarkCase(NamedTuple):
    name: str
    python: list[Any] | None  # A function of `in_python`, and its arguments.
    command: list[Any] | None
    page: list[Any] | None = None  # An endpoint, and its arguments.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    with run_web_app() as (url, server):
        client = Client(url, download_files=temp_directory, analytics_enabled=False, verbose=False)
        client.predict(
            handle_file(save_photo(temp_directory / "first.jpg", (64, 64))), api_name="/predict"
        )
        for case in chain(_generate_cases(temp_directory, 1), _generate_cases(temp_directory, 10)):
            if case.python:
                yield from report_cost(f"{case.name}, Python", _measure_python_call(*case.python))
            if case.command:
                yield from report_cost(f"{case.name}, command", measure_command(*case.command))
            if case.page:
                yield from report_cost(
                    f"{case.name}, page", _measure_api_call(client, server.pid, *case.page)
                )


def _generate_cases(temp_directory: Path, scale: int) -> Iterator[BenchmarkCase]:
    """Yield the cases in order: one may read the output of an earlier one."""

    def make_directory() -> Path:
        return Path(mkdtemp(dir=temp_directory))

    for generate in (_generate_image_cases, _generate_video_cases, _generate_study_cases):
        yield from generate(make_directory, scale)
    if scale == 1:
        yield BenchmarkCase(
            "export",
            [in_python.export_model, make_directory()],
            ["export", "fast", "-o", make_directory()],
        )
        yield BenchmarkCase("static site", None, ["publish", "--static", "-o", make_directory()])


def _generate_image_cases(
    make_directory: Callable[[], Path], scale: int
) -> Iterator[BenchmarkCase]:
    regions = write_file(make_directory() / "regions.json", json.dumps(_REGIONS))

    def make_output_case(label: str, image_path: Path, name: str) -> BenchmarkCase:
        """Pass regions only to outputs that show them, since they require a slower prediction."""
        shows_regions = name in (*REGION_OUTPUTS, "report", "summary")
        return BenchmarkCase(
            label,
            [in_python.render_output, image_path, name, regions if shows_regions else None],
            [
                "predict",
                image_path,
                "-o",
                make_directory(),
                "--outputs",
                name,
                *["--regions", regions] * shows_regions,
            ],
            ["/export", handle_file(image_path), name, "1:1", "fast", _REGIONS * shows_regions],
        )

    size, area = (round(1632 * scale**0.5), round(1224 * scale**0.5)), f"{2 * scale} megapixels"
    variants = [save_photo(make_directory() / f"{seed}.jpg", size, seed) for seed in range(8)]
    for name in (name for name in OUTPUTS if name not in _REDUNDANT_OUTPUTS):
        yield make_output_case(f"{name}, {area}", variants[0], name)
    for count in (2, 8):
        yield BenchmarkCase(
            f"compare {count}, {area}",
            [in_python.compare_variants, variants[:count], regions],
            [
                "compare",
                *variants[:count],
                "--regions",
                regions,
                "-o",
                make_directory() / "report.html",
            ],
            ["/compare", *map(handle_file, variants[:2]), "fast", _REGIONS] if count == 2 else None,
        )

    design = make_directory() / "design.jpg"
    page = save_long_page(make_directory() / "page.jpg", 4 * scale)
    length = f"1440x{4000 * scale}"
    with Image.open(EXAMPLES / "landing-page.jpg") as screen:
        screen.resize(size).save(design, quality=90)
    for name in ("overlay", "report"):
        yield make_output_case(f"long page's {name}, {length}", page, name)
    yield BenchmarkCase(
        f"compare 2 in an article, {area}",
        [in_python.compare_in_article, variants[:2]],
        ["compare", *variants[:2], "--context", "article"],
    )
    yield BenchmarkCase(
        f"suggested regions' shares, {area}",
        [in_python.suggest_image_regions, design, True],
        ["predict", design, "-o", make_directory(), "--outputs", "regions", "--suggest-regions"],
    )
    yield BenchmarkCase(
        f"long page's suggested regions, {length}",
        [in_python.suggest_image_regions, page, False],
        None,
    )


def _generate_video_cases(
    make_directory: Callable[[], Path], scale: int
) -> Iterator[BenchmarkCase]:
    video = write_panning_video(make_directory() / "clip.mp4", scale)
    for name in ("report", "crop"):
        yield BenchmarkCase(
            f"video's {name}, {scale} s of 720p",
            [in_python.write_video_output, video, name, make_directory()],
            ["predict", video, "-o", make_directory(), "--outputs", name],
            ["/export_video", handle_file(video), name, "1:1"],
        )
    study = _write_video_study(make_directory(), video, scale)
    yield BenchmarkCase(
        f"evaluate a video, {scale} s of 720p",
        [in_python.evaluate_study, study],
        ["evaluate", study, "--model", "fast", "-o", make_directory()],
    )


def _write_video_study(directory: Path, video: Path, seconds: int) -> Path:
    write_file(directory / "videos/clip.mp4", video.read_bytes())
    write_file(directory / "dataset.json", '{"sigma": 30}')
    points = np.random.default_rng(0).normal((640, 360), 80, (16, 4 * seconds, 2)).round()
    fixations = (
        {"video": "clip", "subject": subject, "x": x, "y": y}
        | {"start_ms": 250 * index, "duration_ms": 250}
        for subject, path in enumerate(points)
        for index, (x, y) in enumerate(path)
    )
    return write_file(directory / "fixations.csv", csv_text(fixations)).parent


def _generate_study_cases(
    make_directory: Callable[[], Path], scale: int
) -> Iterator[BenchmarkCase]:
    study = make_directory() / "study"
    maps = make_directory()
    results = make_directory()
    images = f"{10 * scale} images"
    export_directory = write_simulated_export(make_directory(), 10 * scale)
    export, stimuli = export_directory / "report.tsv", export_directory / "stimuli"
    options = {"sigma": 24, "screen": "1280x1024", "placement": "centre"}
    flags = [f"--{key}={value}" for key, value in options.items()]
    yield BenchmarkCase(
        f"import, {images}",
        [in_python.import_export_file, export, stimuli, make_directory(), options],
        ["import", export, "--stimuli", stimuli, *flags, "-o", study],
    )
    yield BenchmarkCase(f"study check, {images}", [in_python.validate_study, study], None)
    yield BenchmarkCase(
        f"gaze, {images}",
        [in_python.write_gaze_outputs, study, make_directory()],
        ["gaze", study, "-o", make_directory()],
    )
    yield BenchmarkCase(
        f"folder, {images}",
        [in_python.predict_directory, stimuli, make_directory()],
        ["predict", stimuli, "-o", maps],
        ["/batch", [*map(handle_file, stimuli.iterdir())]],
    )
    evaluations: dict[str, tuple[list[Any], list[Any]]] = {
        "evaluate": ([], ["-m", "fast"]),
        "human ceiling": ([HUMAN], ["-m", HUMAN]),
        "evaluate a folder of maps": ([MapFolder(maps)], ["--predictions", maps]),
        "evaluate own maps": ([None, {"own_maps": True}], ["-m", "fast", "--own-maps"]),
        "evaluate scanpaths": ([None, {"scanpaths": True}], ["-m", "fast", "--scanpaths"]),
    }
    for name, (call_arguments, command_arguments) in evaluations.items():
        yield BenchmarkCase(
            f"{name}, {images}",
            [in_python.evaluate_study, study, *call_arguments],
            ["evaluate", study, *command_arguments, "--name", name, "-o", results],
        )
    yield BenchmarkCase(f"table of {len(evaluations)} results, {images}", None, ["table", results])
    yield BenchmarkCase(
        f"adapt, {images}",
        [in_python.adapt_model, study, make_directory()],
        ["adapt", study, "-o", make_directory()],
    )
    study_arguments = ["--dataset", study, "--cache", make_directory()]
    recipe = make_directory() / "ablation.toml"
    for name, command_line in (
        ("fine-tune for an epoch", ["train", "fine-tune", "--epochs", 1]),
        ("ablate one run", ["ablate", write_file(recipe, _ABLATION), "--work", make_directory()]),
    ):
        yield BenchmarkCase(
            f"{name}, {images}", None, [*command_line, *study_arguments, "-o", make_directory()]
        )


def _measure_python_call(*call: Any) -> RunCost:
    """Measure a call in a new process, excluding the time to load the model."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with monitor_memory(pool.submit(os.getpid).result()) as megabytes:
            seconds = pool.submit(in_python.time_feature, *call).result()
        return seconds, max(megabytes)


def _measure_api_call(client: Client, server: int, endpoint: str, *arguments: Any) -> RunCost:
    """Measure an API call, including upload and download. The memory is the whole server's."""
    with monitor_memory(server) as megabytes:
        start = time.perf_counter()
        client.predict(*arguments, api_name=endpoint)
        return time.perf_counter() - start, max(megabytes)
