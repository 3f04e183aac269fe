"""Timing and memory helpers, and test images, shared by the suites."""

import os
import statistics
import subprocess
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from saliency_core.base.parallel import CORE_COUNT
from saliency_core.types import Array, Size

Measurements = Iterator[tuple[str, float, str]]
RunCost = tuple[float, float]  # Seconds and peak megabytes.
ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "saliency_app/web/examples"
_VECTOR_INSTRUCTIONS = "avx2 avx_vnni avx512_f avx512_vnni avx512_bf16 amx_bf16 neon bf16 sve sme"


def describe_processor() -> Measurements:
    """Yield the row that names the CPU, which comes first in a table of timings."""
    import torch

    capabilities = torch.cpu.get_capabilities()
    instruction_sets = " ".join(
        name for name in _VECTOR_INSTRUCTIONS.split() if capabilities.get(name)
    )
    yield (
        f"CPU: {capabilities.get('cpu_name') or capabilities['architecture']} ({instruction_sets})",
        CORE_COUNT,
        "cores",
    )


@contextmanager
def run_busy_process() -> Iterator[None]:
    """Keep one core busy with another process during the block."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def make_photo(size: Size, seed: int = 0) -> Array:
    """Return a photo with sensor noise, so that it decodes and encodes as slowly as a real one."""
    pixels = np.asarray(Image.open(EXAMPLES / "coffee.jpg").resize(size), np.int16)
    noise = np.random.default_rng(seed).integers(-6, 7, pixels.shape, np.int16)
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def save_photo(path: Path, size: Size, seed: int = 0) -> Path:
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(make_photo(size, seed)).save(path, quality=90)
    return path


def save_long_page(path: Path, screen_count: int) -> Path:
    """Save a page of `screen_count` screens of 1440 x 1000 pixels."""
    with Image.open(EXAMPLES / "landing-page.jpg") as screen:
        Image.fromarray(np.tile(screen.resize((1440, 1000)), (screen_count, 1, 1))).save(path)
    return path


def write_panning_video(path: Path, seconds: int, size: Size = (1280, 720)) -> Path:
    import av

    image = make_photo(size)
    with av.open(str(path), "w") as file:
        options = {"preset": "veryfast"}
        stream = file.add_stream("libx264", 30, options, width=size[0], height=size[1])
        for index in range(30 * seconds):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(image, 4 * index, axis=1))))
        file.mux(stream.encode())
    return path


def measure_milliseconds(
    *functions: Callable[[], object],
    rounds: int = 10,
    calls: int = 10,
    average: Callable[[list[float]], float] = statistics.median,
) -> list[float]:
    """Return each function's average time. Calls are interleaved to share changes in load."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(rounds):
        for function, function_times in zip(functions, times, strict=True):
            function_times += timeit.repeat(function, number=1, repeat=calls + 1)[1:]
    return [1000 * average(function_times) for function_times in times]


@contextmanager
def monitor_memory(process_id: int) -> Iterator[list[float]]:
    """Yield a list that collects the process's resident megabytes while the block runs."""
    process, stop_event, readings = psutil.Process(process_id), threading.Event(), [0.0]

    def poll_memory() -> None:
        with suppress(psutil.Error):
            while not stop_event.wait(0.005):
                readings.append(process.memory_info().rss / 1e6)

    thread = threading.Thread(target=poll_memory)
    thread.start()
    try:
        yield readings
    finally:
        stop_event.set()
        thread.join()


def make_environment(tree: Path) -> dict[str, str]:
    """Return the variables with which Python imports the product from `tree`."""
    # Without PYTHONSAFEPATH, the working directory would take precedence.
    return {"PYTHONPATH": f"{tree}{os.pathsep}{ROOT}", "PYTHONSAFEPATH": "1"}


def run_python(*arguments: object, tree: Path = ROOT) -> tuple[RunCost, str]:
    """Run `python ARGUMENTS` on the source in `tree`, and return its cost and standard output."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | make_environment(tree),
    )
    with monitor_memory(process.pid) as megabytes:
        stdout, stderr = process.communicate()
    if process.returncode:
        raise RuntimeError(stderr.decode())
    return (time.perf_counter() - start, max(megabytes)), stdout.decode(errors="replace")


def measure_command(*arguments: object, repeat: int = 1, tree: Path = ROOT) -> RunCost:
    """Run `saliency ARGUMENTS` and return its median wall-clock seconds and peak megabytes."""
    costs = [run_python("-m", "saliency_app", *arguments, tree=tree)[0] for _ in range(repeat)]
    seconds, megabytes = zip(*costs, strict=True)
    return statistics.median(seconds), max(megabytes)


def report_cost(name: str, cost: RunCost) -> Measurements:
    yield name, cost[0], "s"
    yield f"{name}, peak memory", cost[1], "MB"
