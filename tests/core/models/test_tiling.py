from dataclasses import replace

import numpy as np
import pytest

import saliency_core
from saliency_core import analysis
from saliency_core.base.images import read_image
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import compute_above_fold_share, region_shares
from tests.support.media import make_disc_image
from tests.support.paths import EXAMPLES

FIRST_SCREEN = read_image(EXAMPLES / "landing-page.jpg")
BUTTON, FOOTER = Region("button", 64, 530, 268, 72), Region("footer", 0, 7800, 1280, 200)


@pytest.fixture(scope="module")
def page():
    """One screen of content, a long stretch of plain bands, and a footer."""
    page = np.full((8000, 1280, 3), FIRST_SCREEN[0, 0])
    page[:800], page[3000:5000], page[7800:7900] = FIRST_SCREEN, (30, 60, 120), FIRST_SCREEN[:100]
    return page


@pytest.mark.parametrize("name", ["fast", "spectral-residual"])
def test_attention_follows_content(page, name):
    prediction = saliency_core.load(name).predict(page)
    assert prediction.density[1200:7400].sum() < 0.02
    assert all(spot.y < 800 or spot.y > 7800 for spot in analysis.hotspots(prediction))
    button, footer = region_shares(prediction, [BUTTON, FOOTER])
    assert button.attention > footer.attention > 0.002
    assert compute_above_fold_share(prediction) == pytest.approx(
        prediction.density[:800].sum(), abs=0.01
    )


def test_first_screen_statistics_match_standalone_prediction(fast, page):
    prediction = fast.predict(page[:1200], screen_height=800, steady=True)
    (standalone,) = region_shares(fast.predict(FIRST_SCREEN, steady=True), [BUTTON])
    button, below = region_shares(prediction, [BUTTON, Region("below", 0, 800, 99, 99)])
    first_screen_share = replace(button.first_screen, sighting=button.sighting)
    assert first_screen_share.get_statistics() == pytest.approx(standalone.get_statistics())
    assert (below.first_screen, below.as_row()["first_look_s"]) == (None, None)
    assert prediction.downscale(320).first_screen.size == (320, 200)


def test_content_at_page_bottom_receives_attention(fast, page):
    assert fast.predict(page[::-1]).density[7000:].sum() > 0.3


def test_a_blank_page_has_a_density(fast):
    density = fast.predict(np.full((2000, 200, 3), 255, np.uint8)).density
    assert density.min() > 0 and density.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("size", "expected_height"),
    [
        ((1440, 9000), 900),
        ((390, 5000), 845),
        ((750, 9000), 1625),
        ((1170, 9000), 2535),
        ((300, 1050), 1050),  # Adverts.
        ((600, 2100), 2100),
        ((120, 600), 600),
        ((1170, 2532), 2532),  # A phone's screenshot.
        ((2000, 3000), 3000),
    ],
)
def test_default_tile_height(size, expected_height):
    assert ScreenTiling.from_image_size(size).tile_size == (size[0], expected_height)


def test_long_page_is_tiled_by_screen_height(fast):
    page = np.vstack([make_disc_image((300, 450), (1440, 900), 40)] * 10)
    prediction = fast.predict(page)
    assert prediction.screen_height == 900
    screens = prediction.density.reshape(10, 900, 1440)
    assert (np.diff(screens.sum(axis=(1, 2))[:-1]) < 0).all()
    for tile in screens:
        assert np.unravel_index(tile.argmax(), tile.shape) == pytest.approx((450, 300), abs=40)
    assert fast.predict(page, screen_height=0).screen_height is None
    assert fast.predict(page[:2532, :1170]).screen_height is None  # A phone's screenshot.
