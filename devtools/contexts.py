"""python -m devtools.contexts: render the built-in contexts, and record their slots."""

import io
import tempfile
from importlib.resources import files
from pathlib import Path

import jinja2
from PIL import Image

from devtools.servers import launch_chromium
from saliency_core.base.files import write_file
from saliency_core.contexts.context import BUILT_IN_CONTEXTS, get_built_in_path
from saliency_core.regions import parse_regions, regions_json

_DESKTOP, _PHONE = (1440, 900, 1), (390, 844, 2)  # Width, height and device scale factor.
_READ_SLOTS = """elements => elements.map((element) => {
  const {x, y, width, height} = element.getBoundingClientRect();
  return {name: element.dataset.slot, x, y, width, height};
})"""


def render_contexts() -> None:
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True)
    directories = {
        "photos": Path(str(files("saliency_app") / "web/examples")).as_uri(),
        "fonts": Path(str(files("font_roboto") / "files")).as_uri(),
    }
    with launch_chromium() as browser, tempfile.TemporaryDirectory() as temp_directory:
        for name in BUILT_IN_CONTEXTS:
            width, height, scale = _PHONE if name == "feed" else _DESKTOP
            page = browser.new_page(
                viewport={"width": width, "height": height}, device_scale_factor=scale
            )
            html = template.render(name=name, **directories)
            page.goto(write_file(Path(temp_directory, f"{name}.html"), html).as_uri())
            path = get_built_in_path(name)
            Image.open(io.BytesIO(page.screenshot())).save(path, quality=88)
            slots = parse_regions(page.eval_on_selector_all("[data-slot]", _READ_SLOTS))
            content = regions_json(slot.scaled(scale, scale) for slot in slots)
            write_file(path.with_suffix(".json"), content)


if __name__ == "__main__":
    render_contexts()
