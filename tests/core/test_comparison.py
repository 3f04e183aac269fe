import numpy as np
import pytest

from saliency_core import Prediction, SaliencyError, load, render
from saliency_core.base.images import encode_image, read_image, resize_array
from saliency_core.comparison import (
    Comparison,
    Variant,
    assign_regions,
    choose_screen_heights,
    compare,
    create_search_image,
    format_percent,
    predict_alike,
)
from saliency_core.postprocessing.geometry import Region
from tests.support.paths import EXAMPLES

BUTTON = Region("Button", 64, 530, 268, 72)
LEFT = Region("left", 0, 0, 200, 300)


def make_split_prediction(share, spread=0.02):
    """Return a prediction with shifted views, whose left side has `share` of the attention."""
    views = np.full((3, 6, 8), 1e-9)
    views[..., 1] = (share + spread * np.array([[-1], [0], [1]])) / 6
    views[..., -2] = 1 / 6 - views[..., 1]
    return Prediction.from_views(np.full((300, 400, 3), 128, np.uint8), views)


@pytest.fixture(scope="module")
def landing_predictions(fast):
    """Predict the example page: unchanged, shifted down by 8 pixels, and with a faded button."""
    page = read_image(EXAMPLES / "landing-page.jpg")
    faded, button = page.copy(), np.s_[525:606, 60:336]
    faded[button] = 0.1 * page[button] + 0.9 * page[0, 0]
    return predict_alike(fast, [page, np.vstack([page[:8], page[:-8]]), faded])


def test_shift_is_a_tie_and_faded_button_loses(landing_predictions):
    page, shifted, faded = landing_predictions
    for overrides in ([], [Region("button", 64, 538, 268, 72, "B")]):
        assert compare(page, shifted, [BUTTON, *overrides]).regions[0].winner is None
    assert compare(page, faded, [BUTTON]).regions[0].winner == 0
    assert compare(faded, page, [BUTTON]).regions[0].winner == 1


def test_the_difference_map_shows_a_change_and_not_a_shift(landing_predictions):
    shifted, faded = (
        difference.astype(int)
        for difference in compare(landing_predictions[0], landing_predictions[1:]).differences()
    )
    assert np.ptp(shifted, axis=2).max() < 16
    red, _, blue = faded[566, 190]
    assert blue > red + 40


@pytest.mark.parametrize(
    ("shares", "winner", "sentence"),
    [
        ([0.2, 0.5], 1, "B (b) clearly gives “left” the most attention: 50%, against 20% in A."),
        ([0.5, 0.3], 0, "A (a) probably gives “left” the most attention: 50%, against 30% in B."),
        ([0.5, 0.6], None, "It is too close to call: “left” gets 50% in A and 60% in B."),
        ([0.7, 0.2, 0.5], 0, "70%, against 50% in C, the next best."),
        ([0.2, 0.5, 0.51], None, "50% in B and 51% in C, ahead of A."),
    ],
)
def test_verdict_names_winner_or_tie(shares, winner, sentence):
    first, *others = map(make_split_prediction, shares)
    result = compare(first, others, [LEFT], list("abc")[: len(shares)])
    assert result.regions[0].winner == winner
    assert result.verdict().endswith(sentence)


def test_same_design_at_2x_as_jpeg_has_no_winner(fast, landing_predictions):
    page = landing_predictions[0]
    export = fast.predict(encode_image(resize_array(page.image, (2560, 1600)), ".jpg"), steady=True)
    regions = [BUTTON, Region("Headline", 54, 222, 486, 170), Region("Logo", 54, 30, 230, 60)]
    assert {row.outcome for row in compare(page, export, regions).regions} == {"too close to call"}


def test_region_does_not_win_by_what_the_main_region_loses():
    predictions = make_split_prediction(0.6), make_split_prediction(0.2)
    regions = [LEFT, Region("right", 200, 0, 200, 300)]
    result = compare(*predictions, regions)
    assert [(row.name, row.winner) for row in result.regions] == [("left", 0), ("right", None)]
    assert result.verdict("right").endswith("“right” only gains what “left” loses.")
    result = compare(*predictions, regions, main_region="RIGHT")
    assert [(row.name, row.winner) for row in result.regions] == [("right", 1), ("left", None)]
    with pytest.raises(SaliencyError, match="Unknown region 'top'"):
        compare(*predictions, regions, main_region="top")


def test_unmeasured_variant_is_named_and_prevents_a_winner():
    low, high = make_split_prediction(0.1), make_split_prediction(0.9)
    result = Comparison([Variant("a", low, [LEFT]), Variant("b", high, [LEFT]), Variant("c", low)])
    assert (result.regions[0].winner, result.regions[0].outcome) == (None, "not measured in C")
    assert "not measured in C (c)" in result.verdict()


def test_percentages_have_a_decimal_only_below_one():
    shares = 0, 0.0001, 0.0042, 0.0096, 0.098
    assert [*map(format_percent, shares)] == ["0%", "<0.1%", "0.4%", "1%", "10%"]


def test_there_is_no_verdict_without_steadying_or_a_pair_of_boxes():
    low, high = make_split_prediction(0.1), make_split_prediction(0.9)
    unsteadied = compare(Prediction(low.image, low.grid), high, [LEFT])
    unpaired = Comparison([Variant("a", low), Variant("b", high, [LEFT])])
    for result in (unsteadied, unpaired):
        assert result.as_dict()["regions"][0]["winner"] is None
        assert "no verdict" in result.verdict()
    assert unpaired.as_dict()["regions"][0]["attention"] == [None, pytest.approx(0.9)]
    assert "no verdict" in compare(low, high).verdict()
    for count in (0, 8):
        with pytest.raises(SaliencyError, match="2 to 8 variants"):
            compare(low, [high] * count)


def test_variant_specific_regions_override_scaled_shared_regions():
    logo, footer = Region("logo", 10, 20, 30, 40), Region("foot", 0, 280, 99, 20)
    shifted, third = Region(" LEFT", 9, 9, 9, 9, "new.png"), Region("Logo", 1, 1, 9, 9, "c")
    sizes = [(400, 300), (800, 900), (400, 200)]
    images = [create_search_image(size, np.zeros((*size[::-1], 3), np.uint8)) for size in sizes]
    assert assign_regions(
        [LEFT, logo, footer, shifted, third], ["old", "in/new.png", "x"], images
    ) == [
        [LEFT, logo, footer],
        [shifted, logo.scaled(2, 2), footer.scaled(2, 2)],
        [third, LEFT],
    ]
    # A file's name comes before a variant's letter.
    named = Region("logo", 1, 1, 9, 9, "b")
    assert assign_regions([named], ["b.png", "a.png"], images[:2]) == [[named], []]


def test_heatmaps_share_one_colour_scale():
    result = compare(make_split_prediction(0.98), make_split_prediction(0.49))
    strong, weak = result.draw_heatmaps(render.Style(opacity=1))
    assert strong[150, 75] == pytest.approx(render.get_palette("turbo")[255].astype(int), abs=8)
    assert weak[150, 75] == pytest.approx(render.get_palette("turbo")[127].astype(int), abs=8)
    wide = Prediction(np.zeros((300, 500, 3), np.uint8), np.ones((3, 5)))
    assert compare(make_split_prediction(0.5), wide).differences() == [None]
    assert result.heatmaps[1].shape == result.differences()[0].shape == (300, 400, 3)


def test_variant_with_dropped_pixels_matches_full_size_variant(fast):
    predictions = [fast.predict(EXAMPLES / f"landing-page{suffix}.jpg") for suffix in ("", "-b")]
    full_size = Comparison([Variant("", prediction, [BUTTON]) for prediction in predictions])
    pixel_free = Comparison(
        [
            Variant("", prediction.drop_pixels(), [BUTTON], prediction.downscale(400).image)
            for prediction in predictions
        ]
    )
    assert pixel_free.as_dict() == full_size.as_dict()
    np.testing.assert_array_equal(pixel_free.heatmaps, full_size.draw_heatmaps(max_side=400))
    np.testing.assert_array_equal(pixel_free.differences(), full_size.differences(400))


def test_variants_across_long_page_threshold_use_same_tiling():
    assert choose_screen_heights([(1280, 3200), (1280, 3201), (2560, 900)]) == [800, 800, 1600]
    assert choose_screen_heights([(1280, 3200), (1280, 800)]) == [0, 0]
    page = np.full((3201, 1280, 3), 250, np.uint8)
    page[:800] = page[2300:3100] = read_image(EXAMPLES / "landing-page.jpg")
    (row,) = compare(*predict_alike(load("spectral-residual"), [page[:-1], page]), [BUTTON]).regions
    for compared in (row, row.first_screen):
        assert compared.shares[0].attention == pytest.approx(
            compared.shares[1].attention, rel=0.005
        )
