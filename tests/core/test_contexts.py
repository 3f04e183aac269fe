"""Comparison in context, with a model whose map is the image's redness."""

import numpy as np
import pytest
from PIL import Image

from saliency_core import Model, Region, SaliencyError, compare_in_context, region_shares
from saliency_core.base.images import read_alpha, read_image, read_image_size, resize_array
from saliency_core.contexts import BUILT_IN_CONTEXTS, MAX_SLOTS
from saliency_core.contexts.context import create_context, get_built_in_path, select_built_in_slots
from saliency_core.contexts.placement import composite_variant
from saliency_core.regions import read_regions

GREY, RED, GREEN = (90, 90, 90), (250, 90, 90), (0, 200, 0)
SLOTS = [Region("left", 20, 20, 120, 60), Region("right", 220, 120, 60, 60)]


def predict_redness(pixels):
    small = resize_array(pixels, (80, 60)).astype(np.float32)
    return (small[..., 0] - small[..., 1]).clip(0) + 5


MODEL = Model("redness", predict_redness)


def make_page(height=240):
    page = np.full((height, 320, 3), GREY, np.uint8)
    page[20:80, 20:140] = page[120:180, 220:280] = GREEN
    return page


def make_variant(colour=RED):
    """Return 80 x 40 pixels, with `colour` in the right half."""
    pixels = np.full((40, 80, 3), 200, np.uint8)
    pixels[:, 40:] = colour
    return pixels


def test_variant_is_fitted_and_replaces_only_its_slot():
    page, expected = make_page(), make_page()
    expected[120:180, 220:280] = GREY
    expected[135:165, 220:280] = RED
    variant = np.full((40, 80, 3), RED, np.uint8)
    np.testing.assert_array_equal(composite_variant(page, SLOTS[1], variant), expected)
    np.testing.assert_array_equal(page, make_page())


@pytest.mark.parametrize("as_file", [False, True])
def test_transparent_pixels_show_the_page_background(as_file, tmp_path):
    source = np.zeros((60, 120, 4), np.uint8)
    source[:, 40:80], source[:, 80:] = (*RED, 128), (*RED, 255)
    if as_file:
        Image.fromarray(source).save(tmp_path / "variant.png")
        source = tmp_path / "variant.png"
    composite = composite_variant(make_page(), SLOTS[0], read_image(source), read_alpha(source))
    np.testing.assert_allclose(composite[50, [40, 80, 120]], [GREY, (170, 90, 90), RED], atol=1)


def test_shares_and_timings_are_means_over_the_slots():
    regions = [Region("red", 40, -10, 100, 100)]  # Clipped to the variant's right half.
    result = compare_in_context(MODEL, [make_variant()] * 2, make_page(), SLOTS, regions)
    boxes = Region("red", 80, 20, 60, 60), Region("red", 250, 135, 30, 30)
    expected = [
        region_shares(
            MODEL.predict(composite_variant(make_page(), slot, make_variant()), steady=True), [box]
        )[0]
        for slot, box in zip(SLOTS, boxes, strict=True)
    ]
    share = result.region("red").shares[0]
    assert share.region == regions[0]
    assert expected[0].attention > 1.5 * expected[1].attention
    assert share.attention == pytest.approx(np.mean([item.attention for item in expected]))
    assert share.sighting.seen[3] == pytest.approx(np.mean([e.sighting.seen[3] for e in expected]))
    first_looks = sorted(item.sighting.first_look for item in expected)
    assert first_looks[0] < share.sighting.first_look < first_looks[1]


def test_identical_variants_and_double_size_export_tie():
    variant, dull = make_variant(), make_variant(GREY)
    doubled = variant.repeat(2, axis=0).repeat(2, axis=1)
    result = compare_in_context(MODEL, [variant, dull, variant, doubled], make_page(), SLOTS)
    (row,) = result.regions
    assert (row.name, row.leading_variants, row.winner) == ("slot", [0, 2, 3], None)
    assert row.shares[0] == row.shares[2]
    assert row.shares[3].attention == pytest.approx(row.shares[0].attention, rel=0.02)


def test_slot_region_stays_first_and_user_region_is_renamed():
    regions = [Region("Slot", 0, 0, 10, 10), Region("logo", 40, 0, 40, 40)]
    images = [make_variant()] * 2
    result = compare_in_context(MODEL, images, make_page(), SLOTS, regions, main_region="logo")
    assert [row.name for row in result.regions] == ["slot", "logo", "Slot (region)"]
    assert result.regions[0].shares[0].region.corners == (0, 0, 80, 40)
    assert "“logo”" in result.verdict()


def test_long_page_predicts_unchanged_tiles_once():
    views = []
    model = Model("counting", lambda view: views.append(view.shape) or predict_redness(view))
    page = np.random.default_rng(0).integers(80, 100, (480, 320, 3), np.uint8)
    slots = [SLOTS[0], Region("bottom", 20, 400, 120, 60)]
    result = compare_in_context(model, [make_variant()] * 2, page, slots, screen_height=240)
    assert len(views) == 2 * 7 * (3 + 2)  # Variants x views x (tiles + changed tiles).
    (top,), (bottom,) = result.variants[0].slot_shares
    share = result.regions[0].shares[0]
    assert bottom.first_screen is None
    assert share.first_screen.attention == pytest.approx(top.first_screen.attention / 2)
    assert share.sighting.first_look == pytest.approx(top.sighting.first_look)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slots": None}, "`context` needs `slots`"),
        ({"slots": []}, "1 to 30 slots, not 0"),
        ({"slots": SLOTS[:1] * (MAX_SLOTS + 1)}, "1 to 30 slots, not 31"),
        ({"slots": [Region("edge", 300, 0, 40, 40)]}, "'edge'.* outside the 320 x 240 page"),
        ({"slots": [Region("edge", 0, -5, 40, 40)]}, "'edge'.* outside"),
        ({"slots": [Region("thin", 0, 0, 40, 0.3)]}, "'thin' must be at least"),
        ({"regions": [Region("far", 200, 0, 9, 9)]}, "'far' lies outside the 80 x 40 variant"),
        ({"main_region": "logo"}, "Unknown region 'logo'. The regions are: slot"),
        ({"images": [make_variant()] * 9}, "2 to 8 variants"),
    ],
)
def test_invalid_input_is_refused_before_any_prediction(options, message, predicted):
    arguments = {"images": [make_variant()] * 2, "context": make_page(), "slots": SLOTS} | options
    with pytest.raises(SaliencyError, match=message):
        compare_in_context(MODEL, **arguments)
    assert not predicted


@pytest.mark.parametrize("name", BUILT_IN_CONTEXTS)
def test_built_in_slots_are_valid(name):
    path = get_built_in_path(name)
    slots = read_regions(path.with_suffix(".json"))
    assert create_context(name, path, read_image_size(path), slots).slots == slots


@pytest.mark.parametrize(
    ("sizes", "expected_widths"),
    [
        ([(728, 90), (1456, 180)], [728, 728]),
        ([(336, 280)] * 2, [300, 300]),
        ([(120, 600)] * 2, [160]),
        ([(728, 90), (300, 250)], [728, 728, 300, 300]),
    ],
)
def test_article_uses_the_slots_that_match_the_variants(sizes, expected_widths):
    slots = select_built_in_slots(get_built_in_path("article"), sizes)
    assert [slot.width for slot in slots] == expected_widths
