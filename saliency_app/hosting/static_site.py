"""The files of the static site, which runs the model in the browser."""

from pathlib import Path

import jinja2
import numpy as np

from saliency_app.export.onnx_files import DENSITY_FILE, build_standalone_graphs
from saliency_app.hosting.browser_runtime import fetch_runtime_files
from saliency_core import render
from saliency_core.base.images import MAX_PIXELS
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo
from saliency_core.models.licenses import build_license_files
from saliency_core.models.prediction import Prediction

_SITE_DIRECTORY = Path(__file__).with_name("site")
_MODEL_DIRECTORY = storage.BUNDLED_MODELS_DIRECTORY / "fast"


def build_site_files() -> dict[str, bytes]:
    """Return the content of every file, by its path. README.md configures a static Space."""
    license_info = LicenseInfo.from_model_directory(_MODEL_DIRECTORY)
    template = jinja2.Template((_SITE_DIRECTORY / "index.html").read_text("utf-8"), autoescape=True)
    settings = {"colourTable": _build_colour_table(), "maxPixels": MAX_PIXELS}
    return {
        "index.html": template.render(settings=settings, licence=license_info.summary).encode(),
        **{
            name: (_SITE_DIRECTORY / name).read_bytes()
            for name in ("README.md", "page.js", "worker.js", "style.css")
        },
        DENSITY_FILE: build_standalone_graphs(_MODEL_DIRECTORY)[DENSITY_FILE],
        **fetch_runtime_files(),
        "model-card.txt": (_MODEL_DIRECTORY / storage.CARD_FILE)
        .read_text("utf-8")
        .encode("utf-8-sig"),
        **build_license_files(_MODEL_DIRECTORY),
    }


def _build_colour_table() -> list[int]:
    """Return the heatmap's 256 levels, flattened: premultiplied RGB, and 255 minus alpha."""
    levels = np.arange(256, dtype=np.float32)[None]
    on_black, on_white = (
        render.heatmap(Prediction(np.full((1, 256, 3), shade, np.uint8), levels))[0]
        for shade in (0, 255)
    )
    return np.c_[on_black, (on_white.astype(int) - on_black).max(axis=1)].ravel().tolist()
