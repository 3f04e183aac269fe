"""The static site in Chromium, without cross-origin isolation."""

from pathlib import Path

import saliency_core
from benchmarks.timing import EXAMPLES, Measurements
from devtools.servers import launch_chromium
from devtools.sites import serve_directory
from devtools.static_sites import INSTRUMENTATION_SCRIPT, build_site, wait_for_density
from saliency_core import metrics
from saliency_core.data import open_dataset

_IMAGES_PER_DATASET = 10
_SECONDS = 10


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    directory, model = build_site(temp_directory), saliency_core.load("fast")
    with serve_directory(directory) as (url, requests), launch_chromium() as browser:
        page = browser.new_page()
        page.add_init_script(INSTRUMENTATION_SCRIPT)
        page.goto(url)
        page.get_by_text("Ready.").wait_for()
        yield "until the model is ready", page.evaluate("performance.now()") / 1000, "s"

        page.click("#camera")
        page.wait_for_function("drawn.length > 30", timeout=120_000)
        page.wait_for_timeout(1000 * _SECONDS)
        frames = page.evaluate(
            f"drawn.filter((time) => time > performance.now() - {1000 * _SECONDS}).length"
        )
        page.click("#camera")
        yield "webcam, 640x480", frames / _SECONDS, "frames/s"
        served_files = (directory / (path.lstrip("/") or "index.html") for path in requests)
        yield (
            "first visit, with the webcam",
            sum(file.stat().st_size for file in served_files) / 1e6,
            "MB",
        )

        image_paths = sorted(EXAMPLES.glob("*.jpg"))
        for name in ("osie", "fiwi", "posters", "charts"):
            samples = open_dataset(data / name).samples[:_IMAGES_PER_DATASET]
            image_paths += [sample.image_path for sample in samples]
        correlations = [
            metrics.cc(
                wait_for_density(page, lambda path=path: page.set_input_files("#file", path)),
                model.predict(path, screen_height=0).density,
            )
            for path in image_paths
        ]
        yield f"lowest CC with Python, of {len(image_paths)} pictures", min(correlations), "CC"
