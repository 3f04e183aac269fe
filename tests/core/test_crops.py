import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saliency_core import Prediction, SaliencyError, analysis, crops
from saliency_core.base.images import read_image
from saliency_core.crops import (
    _compute_candidate_shares,
    make_crop,
    parse_aspects,
    smart_crop,
    smart_crops,
)
from saliency_core.postprocessing.geometry import Region
from tests.support.gaussian_predictions import TWO_PEAKS
from tests.support.paths import EXAMPLES, ROOT

UNIFORM = Prediction(np.full((300, 400, 3), 128, np.uint8), np.ones((3, 4)))


def compute_kept_fraction(crop, left, top, right, bottom):
    """Return the fraction of a box that is inside `crop`."""
    inside = np.zeros((2000, 2000), bool)
    crop.apply(inside)[:] = True
    return inside[top:bottom, left:right].mean()


def test_a_head_is_kept_whole_with_its_hair(fast):
    prediction = fast.predict(EXAMPLES / "astronaut.jpg")
    for crop in smart_crops(prediction, ["9:16", "16:9", "2:1"]):
        assert compute_kept_fraction(crop, 150, 15, 305, 180) == 1


def test_headline_is_whole_unless_that_loses_most_attention():
    page = read_image(EXAMPLES / "landing-page.jpg")
    # By attention alone, a square would take the photo and the headline's last word.
    grid = np.full((80, 128), 1e-4)
    grid[24:38, 44:52] = grid[34:42, 108:116] = 1
    square, narrow = smart_crops(Prediction(page, grid), ["1:1", "1:2"])
    assert compute_kept_fraction(square, 70, 240, 525, 290) == 1
    # The headline does not fit, but avoiding it would lose most of the attention.
    assert narrow.share > 0.45


def test_object_detected_as_text_and_face_does_not_move_the_crop():
    page = read_image(ROOT / "tests/data/designs/landing.webp")
    # The cup on the right has enough attention for a crop of it to be a candidate.
    grid = np.full((90, 144), 1e-4)
    grid[30:40, 15:35], grid[40:50, 95:115] = 1, 0.85
    crop = smart_crop(Prediction(page, grid), "1:1")
    assert compute_kept_fraction(crop, 100, 298, 540, 580) == 1


def test_illegible_line_does_not_move_the_crop(monkeypatch):
    monkeypatch.setattr(crops, "detect_text_lines", lambda *_: np.empty((0, 4)))
    expected = smart_crop(TWO_PEAKS, "1:2")
    false_lines = np.array([[180.0, 100, 320, 300]])  # As text, it would be kept whole.
    monkeypatch.setattr(crops, "detect_text_lines", lambda *_: false_lines)
    assert smart_crop(TWO_PEAKS, "1:2") == expected


def test_regions_are_kept_or_the_crop_is_refused():
    corner, opposite_corner = Region("logo", 380, 280, 99, 99), Region("price", 0, 0, 20, 20)
    assert (
        compute_kept_fraction(smart_crop(UNIFORM, "1:1", zoom=3, keep=[corner]), 380, 280, 400, 300)
        == 1
    )
    with pytest.raises(SaliencyError, match=r"300 x 300 pixels, but keeping .* takes 400 x 300"):
        smart_crop(UNIFORM, "1:1", keep=[corner, opposite_corner])
    with pytest.raises(SaliencyError, match="outside the image"):
        smart_crop(UNIFORM, "1:1", keep=[Region("gone", 400, 0, 9, 9)])


@given(st.floats(-999, 999), st.floats(-999, 999), st.integers(1, 400), st.integers(1, 300))
def test_manual_crop_is_clamped_without_resizing(x, y, width, height):
    crop = make_crop(UNIFORM, x, y, width, height)
    assert crop.apply(UNIFORM.image).shape == (height, width, 3)
    assert crop.share == pytest.approx(width * height / 120_000, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:1,9:16", ["1:1", "9:16"]),
        ("16 x 9; 4:5, 32:18", ["16x9", "4:5"]),
        ("1,91:1", ["1,91:1"]),
        ("16:9,2", ["16:9", "2"]),
        ("16:9,1.5", ["16:9", "1.5"]),
        ("2,16:9", ["2", "16:9"]),
        ("1.5,2", ["1.5", "2"]),
        ("2,1.5", ["2", "1.5"]),
        ("1, 2", ["1", "2"]),
        ("4:5,1,91:1,3:1", ["4:5", "1,91:1", "3:1"]),
    ],
)
def test_parse_aspects_splits_and_deduplicates(text, expected):
    assert parse_aspects(text) == expected


@pytest.mark.parametrize("text", ["1,5", "1,3:1", "16:9,1,5"])
def test_ambiguous_comma_in_aspect_list_is_refused(text):
    with pytest.raises(SaliencyError, match="Ambiguous aspect ratio '1,"):
        parse_aspects(text)


def test_smart_crop_keeps_the_most_attention():
    crop = analysis.smart_crop(TWO_PEAKS, "1:2")
    assert (crop.width, crop.height, crop.y) == (150, 300, 0)
    assert crop.x == pytest.approx(225, abs=8)
    assert crop.share == pytest.approx(0.7, abs=0.01)
    zoomed = analysis.smart_crop(TWO_PEAKS, 1, zoom=5)
    assert (zoomed.x, zoomed.y, zoomed.width) == pytest.approx((270, 165, 60), abs=5)  # Headroom.
    with pytest.raises(SaliencyError, match="16:9"):
        analysis.smart_crop(TWO_PEAKS, "wide")


def test_candidate_shares_equal_the_shares_of_their_crops():
    grid = np.random.default_rng(0).uniform(0, 1, (30, 40))
    prediction = Prediction(np.zeros((900, 1200, 3), np.uint8), grid)
    offsets = [np.array([0, 333, 700]), np.array([0, 500])]
    expected = [
        [make_crop(prediction, x, y, 500, 400).share for y in offsets[1]] for x in offsets[0]
    ]
    shares = _compute_candidate_shares(prediction, (500, 400), offsets)
    assert shares == pytest.approx(np.array(expected), abs=1e-4)
