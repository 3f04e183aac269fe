import numpy as np
import pytest

from saliency_core import SaliencyError
from saliency_core.base.images import read_image
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.suggestions import suggest_regions
from tests.support.paths import EXAMPLES, ROOT

DESIGNS = ROOT / "tests/data/designs"


def assert_regions_match(regions, expected_boxes):
    """Compare names in order, and boxes with those drawn 10 pixels outside each element."""
    assert [region.name for region in regions] == list(expected_boxes)
    for region in regions:
        assert list(region.box.values()) == pytest.approx(expected_boxes[region.name], abs=15)


def test_main_button_precedes_larger_tiles_on_cluttered_page():
    regions = suggest_regions(DESIGNS / "landing-cluttered.webp", max_count=3)
    expected_boxes = {
        "Button: Start free trial": [90, 510, 250, 80],
        "Headline: Fresh coffee,": [90, 288, 342, 132],
        "Image": [790, 180, 560, 540],
    }
    assert_regions_match(regions, expected_boxes)


def test_phone_screen_has_whole_button_and_price_but_no_status_bar():
    regions = suggest_regions(DESIGNS / "phone.png")
    expected_boxes = {
        "Button: Add to basket": [10, 740, 370, 76],
        "Headline: House Espresso": [10, 430, 239, 52],
        "Price: $14.90": [10, 474, 93, 48],
        "Image": [10, 90, 370, 340],
    }
    assert_regions_match(regions[:4], expected_boxes)
    assert min(region.y for region in regions) > 40


def test_first_screen_precedes_more_prominent_elements_below_it():
    pale, orange = (read_image(EXAMPLES / f"landing-page{suffix}.jpg") for suffix in ("-b", ""))
    page = np.vstack([pale[::2, ::2], orange[200:620, :640]])
    button, headline = suggest_regions(page, max_count=2, screen_height=400)
    assert (button.name, headline.name) == ("Button: Book a visit", "Headline: Take a friend")
    assert (button.y, headline.y) == pytest.approx((260, 111), abs=6)


def test_a_face_is_found_far_down_a_page():
    page = np.full((1100, 512, 3), 255, np.uint8)
    page[550:1062] = read_image(EXAMPLES / "astronaut.jpg")
    (face,) = (region for region in suggest_regions(page) if region.name.startswith("Face"))
    assert list(face.box.values()) == pytest.approx([167, 604, 114, 134], abs=15)


@pytest.mark.parametrize("shape", [(1, 1), (90, 120), (2, 3000), (3000, 2)])
def test_blank_image_has_no_suggestions(shape):
    assert suggest_regions(np.zeros(shape, np.uint8)) == []


def test_max_count_below_one_is_refused():
    with pytest.raises(SaliencyError, match="`max_count` must be at least 1"):
        suggest_regions(np.zeros((9, 9), np.uint8), max_count=0)


@pytest.mark.parametrize("scale", [1, 2])
def test_margin_scales_with_screen_and_is_clipped_to_image(scale):
    element = Region("logo", 4, 50, 100, 20).scaled(scale, scale)
    padded = add_margin(element, (1000 * scale, 5000 * scale), (1000 * scale, 600 * scale))
    assert padded == Region("logo", 0, 40, 114, 40).scaled(scale, scale)
