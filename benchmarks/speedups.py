"""The slowest features, timed alternately in the working tree and in a baseline commit.

Both run with the working tree's benchmarks and installed packages.
"""

import compileall
import io
import json
import statistics
import subprocess
import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.timing import (
    ROOT,
    Measurements,
    make_environment,
    measure_command,
    run_busy_process,
    run_python,
    save_long_page,
    save_photo,
    write_panning_video,
)

_PACKAGES = "saliency_core", "saliency_app"
_LIBRARY_IMPORTS = "import numpy, cv2, onnxruntime, PIL.Image"
_COST_UNITS = {"time": "s", "peak memory": "MB"}


@dataclass(frozen=True)
class _Comparison:
    trees: dict[str, Path]  # By label: the working tree, then the baseline if there is one.
    temp_directory: Path
    data: Path

    def measure(
        self,
        name: str,
        run: Callable[[Path], Iterable[float]],
        units: dict[str, str] = _COST_UNITS,
        repeat: int = 1,
    ) -> Measurements:
        """Yield the median of each value that `run` returns for a tree, and the trees' ratio."""
        rounds = [[[*run(tree)] for tree in self.trees.values()] for _ in range(repeat)]
        for index, (quantity, unit) in enumerate(units.items()):
            medians = [
                statistics.median(values[index] for values in tree_rounds)
                for tree_rounds in zip(*rounds, strict=True)
            ]
            for label, median in zip(self.trees, medians, strict=True):
                yield f"{name}, {quantity}, {label}", median, unit
            if len(medians) > 1:
                yield f"{name}, {quantity}, ratio", medians[0] / medians[1], "x"

    def measure_command(self, name: str, *arguments: object, repeat: int = 1) -> Measurements:
        """Time a command that writes to a new output directory."""

        def run(tree: Path) -> Iterable[float]:
            return measure_command(*arguments, "-o", mkdtemp(dir=self.temp_directory), tree=tree)

        return self.measure(name, run, repeat=repeat)


def run_suite(
    temp_directory: Path, data: Path, baseline: str | None = None, rows: Iterable[str] = ()
) -> Measurements:
    trees = {"working tree": ROOT}
    if baseline:
        trees[baseline] = _export_commit(baseline, temp_directory / "baseline")
    for tree in trees.values():
        for package in _PACKAGES:
            compileall.compile_dir(tree / package, quiet=1)
    comparison = _Comparison(trees, temp_directory, data.resolve())
    for row in rows or ROWS:
        yield from ROWS[row](comparison)


def _export_commit(commit: str, directory: Path) -> Path:
    content = subprocess.check_output(["git", "archive", commit, *_PACKAGES], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extractall(directory)
    return directory


def _call_in_tree(tree: Path, function: str, *arguments: str) -> list[float]:
    """Return the numbers from a function of `in_python` in a new process, then its peak memory."""
    script = f"from benchmarks.in_python import {function}; print({function}(*{arguments!r}))"
    (_, megabytes), output = run_python("-c", script, tree=tree)
    return [*json.loads(output), megabytes]


def _measure_startup(comparison: _Comparison) -> Measurements:
    photo = save_photo(comparison.temp_directory / "photo.jpg", (1024, 768))

    def run(tree: Path) -> Iterable[float]:
        (import_seconds, import_megabytes), _ = run_python("-c", _LIBRARY_IMPORTS)
        yield from (import_seconds, import_megabytes)
        output_directory = mkdtemp(dir=comparison.temp_directory)
        for arguments in (["predict", photo, "-o", output_directory], ["--help"]):
            seconds, megabytes = measure_command(*arguments, tree=tree)
            yield from (seconds, megabytes, seconds / import_seconds)

    units = {"imports": "s", "imports' peak memory": "MB"}
    for name in ("predict", "--help"):
        units |= {name: "s", f"{name}'s peak memory": "MB", f"{name} over imports": "x"}
    return comparison.measure("start-up", run, units, repeat=7)


def _measure_long_page(comparison: _Comparison) -> Measurements:
    page = save_long_page(comparison.temp_directory / "page.jpg", 40)
    regions = comparison.temp_directory / "regions.csv"
    regions.write_text("name,x,y,width,height\nlogo,40,30,300,200\n")

    def run(tree: Path) -> Iterable[float]:
        arguments = "predict", page, "-o", mkdtemp(dir=comparison.temp_directory), "--outputs"
        overlay = measure_command(*arguments, "overlay", tree=tree)
        report = measure_command(*arguments, "report", "--regions", regions, tree=tree)
        return *overlay, *report, report[0] / overlay[0]

    units = {"overlay": "s", "overlay's peak memory": "MB"}
    units |= {"report": "s", "report's peak memory": "MB", "report over overlay": "x"}
    return comparison.measure("page of 1440x40000", run, units)


def _measure_crop(comparison: _Comparison) -> Measurements:
    photo = save_photo(comparison.temp_directory / "large.jpg", (5160, 3870))
    return comparison.measure(
        "crop of a 20-megapixel file in Python",
        lambda tree: _call_in_tree(tree, "time_two_crops", str(photo)),
        {"first call": "s", "second call": "s", "peak memory": "MB"},
        repeat=3,
    )


def _measure_scanpaths(comparison: _Comparison) -> Measurements:
    arguments = "evaluate", comparison.data / "osie", "--model", "fast", "--scanpaths"
    return comparison.measure_command("evaluate --scanpaths, 100 images", *arguments)


def _measure_clip(comparison: _Comparison) -> Measurements:
    clip = write_panning_video(comparison.temp_directory / "clip.mp4", 4, (480, 360))
    return comparison.measure_command("overlay, 4 s of 480x360", "predict", clip, repeat=3)


def _measure_webcam(comparison: _Comparison) -> Measurements:
    import psutil

    from benchmarks.webcam import measure_frame_rates
    from devtools.servers import launch_chromium, run_web_app

    def run(tree: Path) -> Iterable[float]:
        with (
            run_web_app(**make_environment(tree)) as (url, server),
            launch_chromium() as browser,
        ):
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            page.goto(url)
            page.locator("#attention .box").first.wait_for()
            rates = measure_frame_rates(page, 8)
            return *rates, psutil.Process(server.pid).memory_info().rss / 1e6

    units = {"shown": "frames/s", "sent by the server": "images/s", "server memory": "MB"}
    return comparison.measure("live webcam at 640x480", run, units)


def _measure_busy(comparison: _Comparison) -> Measurements:
    def run(tree: Path) -> Iterable[float]:
        with run_busy_process():
            default_ms, one_thread_ms, megabytes = _call_in_tree(tree, "time_thread_counts")
        return default_ms, one_thread_ms, default_ms / one_thread_ms, megabytes

    units = {"mean": "ms", "one thread": "ms", "over its one-thread time": "x", "peak memory": "MB"}
    return comparison.measure("fast beside a busy process", run, units)


ROWS: dict[str, Callable[[_Comparison], Measurements]] = {
    "startup": _measure_startup,
    "long-page": _measure_long_page,
    "crop": _measure_crop,
    "clip": _measure_clip,
    "webcam": _measure_webcam,
    "busy": _measure_busy,
    "scanpaths": _measure_scanpaths,
}
