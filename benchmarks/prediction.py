"""Prediction from Python and from the command line."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import saliency_core
from benchmarks import unisal
from benchmarks.in_python import time_thread_counts
from benchmarks.timing import (
    Measurements,
    make_photo,
    measure_command,
    measure_milliseconds,
    report_cost,
    run_busy_process,
    save_photo,
)


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    pixels = make_photo((640, 480))

    def make_predict_call(model: saliency_core.Model) -> Callable[[], object]:
        return lambda: model.predict(pixels).density

    fast = make_predict_call(saliency_core.load("fast"))
    peers = map(make_predict_call, (unisal.load_model(), unisal.load_model(on_onnx_runtime=True)))
    fast_ms, torch_ms, onnx_ms = measure_milliseconds(fast, *peers, calls=20)
    yield "fast, 640x480 array to density", fast_ms, "ms"
    yield "unisal, 640x480 array to density", torch_ms, "ms"
    yield "unisal on ONNX Runtime, 640x480 array to density", onnx_ms, "ms"
    yield "fast, times faster than UNISAL", torch_ms / fast_ms, "x"
    yield "fast, times faster than UNISAL on ONNX Runtime", onnx_ms / fast_ms, "x"

    for state, load_context in (("idle", nullcontext), ("beside a busy process", run_busy_process)):
        with load_context():
            default_ms, single_thread_ms = time_thread_counts()
        yield f"fast, {state}, mean", default_ms, "ms"
        yield f"fast with one thread, {state}, mean", single_thread_ms, "ms"
        yield f"fast, {state}, over its one-thread time", default_ms / single_thread_ms, "x"

    for name in saliency_core.available_models()[1:]:
        (time,) = measure_milliseconds(make_predict_call(saliency_core.load(name)), rounds=1)
        yield f"{name}, 640x480 array to density", time, "ms"

    output_arguments = "-o", temp_directory / "out"
    for label, size in (
        ("1024x768", (1024, 768)),
        ("24 megapixels", (6000, 4000)),
    ):
        path = save_photo(temp_directory / "photo.jpg", size)
        yield from report_cost(
            f"predict, {label}", measure_command("predict", path, *output_arguments, repeat=5)
        )
    image_count = 400
    for seed in range(image_count):
        save_photo(temp_directory / f"images/{seed}.jpg", (1024, 768), seed)
    yield (
        f"predict, {image_count} JPEGs of 1024x768",
        image_count / measure_command("predict", temp_directory / "images", *output_arguments)[0],
        "images/s",
    )
