from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from saliency_core.base.images import encode_image, get_size, read_image, resize_array
from saliency_core.detection.boxes import compute_iou
from saliency_core.detection.matching import SearchImage, locate_boxes
from saliency_core.regions import read_regions
from tests.support.paths import EXAMPLES

DESIGNS = Path(__file__).parents[2] / "data/designs"
BOX = (30, 90, 170, 150)  # Around a button at (40, 100).


def draw_page(*buttons, texts=(), photo=None):
    """Draw (label, x, y, colour) buttons, (text, x, y, size) texts and an example photograph."""
    image = Image.new("RGB", (480, 320), "white")
    draw = ImageDraw.Draw(image)
    for label, x, y, colour in buttons:
        draw.rounded_rectangle((x, y, x + 120, y + 40), 6, colour)
        draw.text((x + 60, y + 20), label, "white", ImageFont.load_default(18), "mm")
    for text, x, y, size in texts:
        draw.text((x, y), text, "black", ImageFont.load_default(size))
    if photo:
        image.paste(Image.open(EXAMPLES / photo).resize((160, 120)), (300, 20))
    return np.asarray(image)


def locate_all(boxes, *images):
    source, target = (SearchImage(get_size(pixels), pixels.copy) for pixels in images)
    return locate_boxes(boxes, source, target)


def locate_box(box, *images):
    return locate_all([box], *images)[0]


@pytest.mark.parametrize("colour", ["orangered", "navy", "#ccc"])
def test_box_follows_moved_and_recoloured_button(colour):
    before, after = (
        draw_page(("Buy now", 40, 100, "orangered")),
        draw_page(("Buy now", 300, 250, colour)),
    )
    assert locate_box(BOX, before, after) == pytest.approx((290, 240, 430, 300), abs=3)


def test_swapped_buttons_of_one_style_are_distinguished():
    before = draw_page(("Buy now", 40, 100, "navy"), ("Sign in", 240, 100, "navy"))
    after = draw_page(("Sign in", 40, 100, "navy"), ("Buy now", 240, 100, "navy"))
    assert locate_box(BOX, before, after) == pytest.approx((230, 90, 370, 150), abs=3)


@pytest.mark.parametrize(
    ("sibling_label", "sibling_y"), [("Buy now", 200), ("Sign in", 200), ("Sign in", 100)]
)
def test_removed_button_is_not_confused_with_a_sibling(sibling_label, sibling_y):
    before = draw_page(("Buy now", 40, 100, "navy"), (sibling_label, 40, 200, "navy"))
    assert locate_box(BOX, before, draw_page((sibling_label, 40, sibling_y, "navy"))) is None


def test_replaced_content_keeps_its_box():
    before = draw_page(("Buy now", 40, 100, "navy"), photo="coffee.jpg")
    after = draw_page(("Order", 40, 100, "green"), photo="astronaut.jpg")
    boxes = [BOX, (290, 10, 470, 150)]
    assert locate_all(boxes, before, after) == boxes


def test_rewrapped_text_is_found_by_its_words():
    before = draw_page(texts=[("Fresh coffee every week", 20, 20, 28)])
    after = draw_page(texts=[("Fresh coffee", 250, 200, 32), ("every week", 250, 238, 32)])
    assert locate_box((10, 12, 335, 62), before, after) == pytest.approx(
        (240, 193, 440, 283), abs=14
    )


def test_rescaled_jpeg_keeps_exactly_the_scaled_box():
    page = draw_page(("Buy now", 40, 100, "navy"))
    export = read_image(encode_image(resize_array(page, (960, 640)), ".jpg"))
    assert locate_box(BOX, page, export) == tuple(2 * side for side in BOX)


def test_blank_box_and_layout_area_stay_in_position():
    boxes = [(300, 10, 400, 60), (0, 0, 240, 320)]
    before, after = draw_page(("Buy", 40, 100, "navy")), draw_page(("Buy", 280, 100, "navy"))
    assert locate_all(boxes, before, after) == boxes


def test_elements_are_followed_between_adverts_of_different_shapes():
    boxes = [region.corners for region in read_regions(DESIGNS / "advert.csv")]
    located = locate_all(boxes, *(read_image(DESIGNS / n) for n in ("advert.png", "banner.webp")))
    for box, expected in zip(located, read_regions(DESIGNS / "banner.csv"), strict=True):
        assert compute_iou(np.array(box), np.array(expected.corners)) > 0.8, expected.name
