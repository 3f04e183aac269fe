"""Latency of a filter change on each dashboard page, at one and ten times the bundled results."""

import shutil
import statistics
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page

from benchmarks.timing import Measurements, monitor_memory
from devtools.servers import launch_chromium, run_dashboard
from saliency_core.base.resources import get_resource_path

# The URL path of each view, and the label of the control to change.
_VIEWS = {
    "leaderboard": ("?dataset=mit1003", "Rank by"),
    "compare": ("compare?dataset=mit1003", "Metric"),
    "images": ("images?dataset=mit1003", "Sort by score"),
    "ablation scenarios": ("ablation", "Measure"),
    "ablation effects": ("ablation?view=Effect+of+each+change", "Measure"),
    "training": ("training", "Measure"),
    "speed": ("speed", "Metric"),
}
# From the click to the frame after the script has ended.
_TIME_CHANGE = """() => {
  window.elapsed = new Promise((resolve) => {
    let start;
    document.addEventListener("pointerdown", () => { start = performance.now(); }, true);
    const app = document.querySelector(".stApp");
    new MutationObserver(() => {
      if (!start || app.dataset.testScriptState !== "notRunning") return;
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(app, {attributeFilter: ["data-test-script-state"]});
  });
}"""


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    for label, results in (
        ("today's", get_resource_path("results")),
        ("ten times the", _replicate_results(temp_directory)),
    ):
        with (
            run_dashboard(results, "--data", data) as (url, server),
            launch_chromium() as browser,
        ):
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            with monitor_memory(server.pid) as megabytes:
                for name, (path, control) in _VIEWS.items():
                    page.goto(f"{url}/{path}")
                    times = [
                        _time_filter_change(page, control, option_index)
                        for option_index in (1, 2, 3)
                    ]
                    yield f"{name}, {label} results", statistics.median(times), "s"
            yield f"peak memory, {label} results", max(megabytes), "MB"


def _time_filter_change(page: Page, control: str, option_index: int) -> float:
    page.get_by_text("Download CSV").first.wait_for(timeout=180_000)
    page.wait_for_timeout(1000)
    page.get_by_role("combobox", name=control).click()
    choice = page.get_by_role("option").nth(option_index)
    choice.wait_for()
    page.evaluate(_TIME_CHANGE)
    choice.click()
    return page.evaluate("window.elapsed") / 1000


def _replicate_results(temp_directory: Path) -> Path:
    """Copy the bundled results with ten times the models, training runs and seeds."""
    directory = Path(shutil.copytree(get_resource_path("results"), temp_directory / "results"))
    for path in [*directory.glob("scores/*/[!.]*"), *directory.glob("training/*")]:
        for copy_index in range(1, 10):
            copy_function = shutil.copytree if path.is_dir() else shutil.copy
            copy_function(path, path.with_stem(f"{path.stem}-{copy_index}"))
    for path in directory.glob("ablation/**/*.csv"):
        table = pd.read_csv(path)
        copies = [table.assign(seed=table.seed + 100 * copy_index) for copy_index in range(10)]
        pd.concat(copies).to_csv(path, index=False)
    return directory
