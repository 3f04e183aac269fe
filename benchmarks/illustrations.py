"""python -m benchmarks.illustrations: render docs/designers.md's images and the screenshot."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import saliency_core
from devtools.servers import launch_chromium, run_web_app
from saliency_app.outputs.annotation import annotate_shares
from saliency_app.outputs.report import ReportHeader, render_comparison_report
from saliency_core import gaze, render
from saliency_core.base.files import write_file
from saliency_core.base.images import encode_image, get_size, limit_size, read_image, resize_array
from saliency_core.comparison import compare, predict_alike
from saliency_core.regions import read_regions
from saliency_core.types import Array

_EXAMPLES, _IMAGE_DIRECTORY = Path("saliency_app/web/examples"), Path("docs/pictures")
_NAMES = ["landing-page.jpg", "landing-page-b.jpg"]
_WIDTH = 820


def main() -> None:
    model = saliency_core.load("fast")
    first, second = predict_alike(model, [_EXAMPLES / name for name in _NAMES])
    regions = [replace(region, picture=None) for region in read_regions(_EXAMPLES / "regions.json")]
    _save_image("designers-drafts", _join_horizontally(first.image, second.image))
    _save_image("designers-regions", annotate_shares(render.heatmap(first), first, regions))
    glance = render.heatmap(gaze.first_glance(first))
    _save_image("designers-gaze", _join_horizontally(gaze.plot(first, regions), glance))

    result, header = compare(first, second, regions, _NAMES), ReportHeader("Which button?")
    with launch_chromium() as browser:
        page = browser.new_page(viewport={"width": _WIDTH, "height": 600})
        page.set_content(render_comparison_report(result, model, header=header))
        end = page.get_by_text("What changed").evaluate("heading => heading.offsetTop")
        _save_image("designers-report", read_image(page.screenshot(full_page=True))[:end])

    with run_web_app() as (url, _), launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.goto(url, timeout=0)
        page.locator("#attention .box").first.wait_for(timeout=0)
        page.wait_for_function("[...document.images].every((image) => image.complete)")
        page.wait_for_timeout(2000)  # The result fades in.
        page.screenshot(path=_IMAGE_DIRECTORY.with_name("screenshot.jpg"), quality=88)


def _join_horizontally(left: Array, right: Array) -> Array:
    return np.hstack([left, np.full((len(left), 40, 3), 255, np.uint8), right])


def _save_image(name: str, pixels: Array) -> None:
    width, height = get_size(pixels)
    resized = resize_array(
        pixels, limit_size((width, height), _WIDTH * max(width, height) // width)
    )
    write_file(_IMAGE_DIRECTORY / f"{name}.jpg", encode_image(resized, ".jpg"))


if __name__ == "__main__":
    main()
