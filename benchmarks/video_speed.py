"""Speed and memory of video prediction. The `page` suite measures the webcam."""

from itertools import count
from pathlib import Path

from benchmarks.timing import (
    Measurements,
    make_photo,
    measure_command,
    measure_milliseconds,
    report_cost,
    write_panning_video,
)
from saliency_core import load
from saliency_core.motion import frame_predictor


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    output_arguments = "-o", temp_directory / "out"
    for seconds in (6, 60):
        clip = write_panning_video(temp_directory / f"{seconds}.mp4", seconds)
        yield from report_cost(
            f"overlay, {seconds} s of 720p at 30 frames/s",
            measure_command("predict", clip, *output_arguments),
        )
    extra_arguments = "--outputs", "density,report", "--crop", "9:16"
    yield from report_cost(
        "density, report and 9:16 crop, 60 s",
        measure_command("predict", clip, *output_arguments, *extra_arguments),
    )

    fast, pixels, clock = load("fast"), make_photo((640, 480)), count(0, 0.1)
    predict = frame_predictor(fast)
    static_ms, motion_ms = measure_milliseconds(
        lambda: fast.predict(pixels), lambda: predict(pixels, next(clock))
    )
    yield "a 640x480 frame, picture model alone", static_ms, "ms"
    yield "a 640x480 frame, with the motion stage", motion_ms, "ms"
