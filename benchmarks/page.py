"""The web page, in Chromium and through its API."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import Page

from benchmarks.timing import Measurements, measure_command, save_photo
from benchmarks.webcam import measure_frame_rates
from devtools.servers import launch_chromium, run_web_app
from saliency_core.types import Size

# Measured in the page, from file selection until a result image is decoded.
_TIME_UPLOAD = """(selector) => {
  window.elapsed = new Promise((resolve) => {
    let start;
    document.addEventListener("change", () => { start = performance.now(); }, true);
    document.addEventListener("load", ({target}) => {
      if (start && target.matches?.(selector)) resolve(performance.now() - start);
    }, true);
  });
}"""
# Adds a region, so that the first response includes a verdict.
_MARK_FIRST_VARIANT = """() => {
  const store = TabStore.all.compare;
  store.add = (files) => {
    store.state.boxes[files[0]] = [{name: "Cup", x: 500, y: 300, width: 400, height: 300}];
    return TabStore.prototype.add.call(store, files);
  };
}"""
_TWO_MEGAPIXELS = 1632, 1224
_RESULTS = {
    "Picture": "#attention .stage > img",
    "Compare": "#differences img",
    "Batch": "#batch-result img",
}
_SERVE_WITH_WORKERS = (
    "from saliency_core.base import parallel; parallel.WORKER_COUNT = {};"
    "from saliency_app.web import serve; serve()"
)


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    yield from measure_browser(temp_directory)
    yield from measure_concurrent_clients(temp_directory)
    for workers in (2, 8):
        yield from measure_large_images(temp_directory, workers)


def measure_browser(temp_directory: Path, repeat: int = 5) -> Measurements:
    seeds = count()  # Unique images, since the page caches predictions.

    def write_photos(photo_count: int, size: Size, suffix: str = ".jpg") -> list[Path]:
        directory = Path(mkdtemp(dir=temp_directory))
        return [
            save_photo(directory / f"{index}{suffix}", size, next(seeds))
            for index in range(photo_count)
        ]

    with run_web_app() as (url, _), launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1000})

        def measure_median_upload(tab: str, *files: Any) -> float:
            times = (_time_upload(page, url, tab, write_photos(*files)) for _ in range(repeat))
            return statistics.median(times)

        for label, size in (("2", _TWO_MEGAPIXELS), ("20", (5160, 3870))):
            yield (
                f"upload to heatmap, {label} megapixels",
                measure_median_upload("Picture", 1, size),
                "s",
            )
        for suffix in (".jpg", ".png"):
            seconds = measure_median_upload("Compare", 2, _TWO_MEGAPIXELS, suffix)
            yield f"upload to verdict, two {suffix} of 2 megapixels", seconds, "s"
        for label, size in (("640x480", (640, 480)), ("2 megapixels", _TWO_MEGAPIXELS)):
            files, case = write_photos(100, size), f"batch of 100, {label}"
            page_seconds = _time_upload(page, url, "Batch", files)
            command_seconds, _ = measure_command(
                "predict", files[0].parent, "-o", mkdtemp(dir=temp_directory)
            )
            yield f"{case}: on the page", page_seconds, "s"
            yield f"{case}: on the command line", command_seconds, "s"
            yield f"{case}: page over command line", page_seconds / command_seconds, "times"
        frame_rate, overlay_rate = measure_frame_rates(page, 40)
        yield "live webcam at 640x480", frame_rate, "frames/s"
        yield "live webcam at 640x480, new overlays", overlay_rate, "images/s"


def measure_concurrent_clients(temp_directory: Path) -> Measurements:
    with run_web_app() as (url, process):
        clients = [
            Client(url, download_files=False, analytics_enabled=False, verbose=False)
            for _ in range(20)
        ]
        photos = [
            save_photo(temp_directory / f"{seed}.jpg", (640, 480), seed) for seed in range(20)
        ]

        def send_requests(client: Client, photo: Path) -> None:
            for _ in range(25):
                client.predict(handle_file(photo), api_name="/predict")

        start = time.perf_counter()
        for request_count in range(500, 2001, 500):
            with ThreadPoolExecutor(len(clients)) as pool:
                list(pool.map(send_requests, clients, photos))
            yield (
                f"server memory after {request_count} requests",
                psutil.Process(process.pid).memory_info().rss / 1e6,
                "MB",
            )
        yield (
            "/predict from 20 clients, 640x480",
            request_count / (time.perf_counter() - start),
            "requests/s",
        )


def measure_large_images(temp_directory: Path, workers: int, mode: str = "RGB") -> Measurements:
    """Submit eight images at the size limit concurrently, then time a small one."""
    large = temp_directory / f"large-{mode}.png"
    small = save_photo(temp_directory / "small.jpg", (640, 480))
    if not large.exists():
        Image.new(mode, (15000, 10000), "teal").save(large, compress_level=1)
    with run_web_app(["-c", _SERVE_WITH_WORKERS.format(workers)]) as (url, process):
        memory = psutil.Process(process.pid).memory_info
        client = Client(url, download_files=False, analytics_enabled=False, verbose=False)
        jobs = [client.submit(handle_file(large), api_name="/predict") for _ in range(8)]
        peak, latency = 0, None
        while not all(job.done() for job in jobs):
            peak = max(peak, memory().rss)
            if latency is None and peak > 1e9:
                start = time.perf_counter()
                client.predict(handle_file(small), api_name="/predict")
                latency = time.perf_counter() - start
            time.sleep(0.01)
        assert all(job.result() for job in jobs) and latency
        case = f"eight 150-megapixel pictures, {workers} workers"
        yield f"{case}: peak memory", peak / 1e6, "MB"
        yield f"{case}: memory afterwards", memory().rss / 1e6, "MB"
        yield f"{case}: a small picture meanwhile", latency, "s"


def _time_upload(page: Page, url: str, tab: str, files: list[Path]) -> float:
    page.goto(url)
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.locator("#attention .box").first.wait_for()
    page.get_by_role("tab", name=tab, exact=True).click()
    if tab == "Compare":
        page.locator(_RESULTS[tab]).wait_for()  # Wait for the example's result.
        page.evaluate(_MARK_FIRST_VARIANT)
    page.wait_for_timeout(1000)  # Until the browser is idle.
    page.evaluate(_TIME_UPLOAD, _RESULTS[tab])
    page.locator(f"#{tab.lower()} input[type=file]").set_input_files(files)
    return page.evaluate("window.elapsed") / 1000
