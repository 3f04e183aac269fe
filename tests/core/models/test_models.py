"""The contract that every built-in model and baseline satisfies."""

import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

import saliency_core
from saliency_core import SaliencyError, analysis
from saliency_core.base.images import read_image
from saliency_core.models import storage
from saliency_core.models.runtime import torch_runtime
from tests.support.media import make_disc_image
from tests.support.paths import EXAMPLES

PORTRAIT = EXAMPLES / "astronaut.jpg"


@pytest.fixture(scope="module", params=saliency_core.available_models())
def model(request):
    try:
        return saliency_core.load(request.param)
    except SaliencyError as error:
        if "Could not download" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (333, 500), (3000, 40), (2, 700)])
def test_density_is_positive_and_normalised(model, size):
    noise = np.random.default_rng(0).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    for pixels in (noise, np.zeros_like(noise)):
        density = model.predict(pixels).density
        assert (density.dtype, density.shape) == (np.float32, size[::-1])
        assert density.sum(dtype=float) == pytest.approx(1, abs=1e-5)
        assert density.min() > 0


@pytest.mark.parametrize(("x", "y"), [(80, 70), (240, 160)])
def test_density_peaks_on_single_disc(model, x, y):
    density = model.predict(make_disc_image((x, y))).density
    row, column = np.unravel_index(density.argmax(), density.shape)
    expected = (160, 120) if model.name == "centre" else (x, y)
    assert np.hypot(column - expected[0], row - expected[1]) < 15


def test_face_share_exceeds_uniform_share(model):
    face_share = model.predict(PORTRAIT).density[60:190, 160:290].sum()
    uniform_share = 130**2 / 512**2
    assert face_share > (0.25 if model.config else 1.1 * uniform_share)


@pytest.mark.parametrize("model", ["fast", "accurate", "accurate-open"], indirect=True)
def test_colour_singleton_is_top_hotspot_and_blank_image_has_low_focus(model):
    image = Image.new("RGB", (700, 500), "white")
    assert analysis.focus_score(model.predict(image)) < 50
    for x, y in itertools.product(range(50, 700, 100), range(50, 500, 100)):
        ImageDraw.Draw(image).circle((x, y), 22, "red" if (x, y) == (550, 350) else "green")
    first, *_ = analysis.hotspots(model.predict(image))
    assert (first.x, first.y) == pytest.approx((550, 350), abs=25)


@pytest.mark.parametrize("model", storage.list_bundled_models(), indirect=True)
def test_bundled_graph_matches_torch(model, monkeypatch):
    monkeypatch.setattr(torch_runtime, "has_fast_bfloat16", lambda device: False)
    torch_model = saliency_core.load(model.name, device="cpu")
    for pixels in (read_image(PORTRAIT), read_image(PORTRAIT)[:100]):
        expected = torch_model.predict(pixels).density
        assert np.abs(model.predict(pixels).density - expected).max() < 1e-3 * expected.max()
