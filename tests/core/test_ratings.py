"""Percentiles of elements, and the contrast of texts."""

import json

import numpy as np
import pytest

from saliency_core import Prediction, Region, SaliencyError
from saliency_core.detection.elements import Element, TextLine
from saliency_core.detection.text_style import TextStyle
from saliency_core.element_percentiles import (
    MIN_REFERENCE_COUNT,
    REFERENCE_PATH,
    guess_format,
    rank_share,
)
from saliency_core.ratings import rate_design
from saliency_core.suggestions import DetectedElements

GREY, WHITE = (135, 135, 135), (255, 255, 255)  # 3.6:1.
BUTTON_BOX, OTHER_BOX = np.array([100, 520, 330, 580]), np.array([1200, 30, 1320, 70])
ELEMENTS = DetectedElements(
    [],
    [
        Element("Button", BUTTON_BOX, "Buy"),
        Element("Headline", np.array([100, 300, 500, 400]), "Hi"),
    ],
    [BUTTON_BOX, OTHER_BOX],
    [
        TextLine(np.array([150, 540, 280, 560]), "Buy", TextStyle(GREY, WHITE, 20, False)),
        TextLine(np.array([100, 300, 500, 400]), "Hi", TextStyle(GREY, WHITE, 30, False)),
    ],
    True,
)
UNIFORM = Prediction(np.zeros((900, 1440, 3), np.uint8), np.ones((9, 14)))


def rate_region(region, prediction=UNIFORM):
    return rate_design(prediction, [region], elements=ELEMENTS).regions[0]


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        (Region("Region 1", 100, 520, 230, 60), "main button"),
        (Region("Region 2", 1190, 20, 140, 60), "button"),
        (Region("button", 80, 500, 270, 100), "main button"),
        (Region("hero_CTA", 700, 700, 200, 50), "main button"),
        (Region("signupButton2", 700, 700, 200, 50), "button"),
        (Region("Title", 100, 520, 230, 60), "headline"),
        (Region("Face 2", 700, 100, 90, 90), "face"),
        (Region("Face cream", 700, 100, 90, 90), None),
        (Region("Text: Press the button", 700, 100, 90, 90), None),
        (Region("Left half", 0, 0, 720, 900), None),
    ],
)
def test_kind_comes_from_name_or_covered_element(region, expected):
    rank = rate_region(region).rank
    assert (rank and rank.kind) == expected


def test_percentile_does_not_depend_on_drawn_margin():
    tight, loose = Region("a", 100, 520, 230, 60), Region("b", 60, 490, 310, 120)
    assert rate_region(tight).rank == rate_region(loose).rank


@pytest.mark.parametrize("top", [100, 4000])
def test_long_page_is_ranked_by_one_screen(top):
    image, grid = np.zeros((9000, 1440, 3), np.uint8), np.ones((90, 14))
    page = Prediction(image, grid, 900, fold=0.1, first_screen_view_grids=grid[None, :9])
    rank = rate_region(Region("headline", 700, top, 400, 100), page).rank
    assert rank == rate_region(Region("headline", 700, 100, 400, 100)).rank


def test_percentiles_follow_reference_and_need_enough_elements():
    for design_format, kinds in json.loads(REFERENCE_PATH.read_text())["designs"].items():
        for kind in ("button", "headline", "face"):
            count, quantiles = kinds[kind]["count"], kinds[kind]["quantiles"]
            shares = quantiles[10::25] or [0, 1]
            percentiles = [rank_share(share, kind, design_format).percentile for share in shares]
            assert percentiles == ([21, 71] if count >= MIN_REFERENCE_COUNT else [None, None])


def test_large_text_has_lower_minimum_at_its_pixel_ratio():
    rating = rate_design(UNIFORM, elements=ELEMENTS)
    assert [(t.text, t.min_ratio, t.passes) for t in rating.texts] == [
        ("Buy", 4.5, False),
        ("Hi", 3, True),
    ]
    assert [region.contrast.text for region in rating.regions] == ["Buy", "Hi"]
    assert len(rate_design(UNIFORM, (), "phone", ELEMENTS).failing_texts) == 2


def test_format_is_guessed_from_shape():
    sizes = (390, 844), (1440, 900), (1920, 1040), (1080, 1350), (728, 90)
    assert [guess_format(size) for size in sizes] == ["phone", "web", "desktop", "poster", "poster"]


def test_unknown_format_is_rejected():
    with pytest.raises(SaliencyError, match=r"`design_format` must be one of .* not 'tv'"):
        rate_design(UNIFORM, design_format="tv")
