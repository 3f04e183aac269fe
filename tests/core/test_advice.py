from dataclasses import replace

import numpy as np
import pytest

import saliency_core
from saliency_core import Region, SaliencyError, improve
from saliency_core.base.images import read_image
from tests.support.paths import EXAMPLES, ROOT

DESIGNS = ROOT / "tests/data/designs"
REGIONS = saliency_core.read_regions(DESIGNS / "landing.csv")


def test_each_change_wins_a_comparison_with_its_stated_shares(fast):
    advice = improve(fast, DESIGNS / "landing-pale-button.webp", REGIONS, "CTA")
    shares = [change.attention for change in advice.changes]
    assert 1 <= len(shares) <= 3 and shares == sorted(shares, reverse=True)
    assert len({change.kind for change in advice.changes}) == len(shares)
    assert any(change.losses for change in advice.changes)
    original = fast.predict(advice.image, steady=True)
    for change in advice.changes:
        edited = fast.predict(advice.draw_preview(change), steady=True)
        regions = [*REGIONS, replace(change.region, picture="B")]
        comparison = saliency_core.compare(original, edited, regions)
        row = comparison.region("cta")
        assert (row.winner, row.certainty) == (1, change.certainty)
        expected = pytest.approx([advice.attention, change.attention], rel=1e-4)
        assert [share.attention for share in row.shares] == expected
        for name, before, after in change.losses:
            actual = [share.attention for share in comparison.region(name).shares]
            assert actual == pytest.approx([before, after], abs=0.002)


def test_no_change_is_offered_unless_the_model_predicts_a_gain():
    constant = saliency_core.Model("constant", lambda _: np.ones((30, 40), np.float32))
    advice = improve(constant, DESIGNS / "banner.webp", [Region("cta", 582, 18, 134, 53)], "cta")
    assert not advice.changes and "No change that was tried" in advice.summary


def test_photograph_gets_the_reason(fast):
    advice = improve(fast, EXAMPLES / "astronaut.jpg", [Region("face", 150, 60, 140, 140)], "face")
    assert not advice.changes and "plain background" in advice.summary


def test_long_page_predicts_unchanged_screens_once():
    views = []
    model = saliency_core.Model(
        "dark", lambda view: views.append(hash(view.tobytes())) or 256.0 - view[::16, ::16, 2]
    )
    screen = read_image(DESIGNS / "landing-pale-button.webp")
    page = np.vstack([screen, screen[::-1], screen[:, ::-1]])
    advice = improve(model, page, REGIONS, "cta", screen_height=900)
    assert advice.changes and len(views) == len(set(views))


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        (REGIONS[1:3], "Unknown region 'cta'. The regions are: logo, headline."),
        ([], "The regions are: none."),
        ([Region("cta", 5000, 0, 10, 10)], "lies outside the 1440 x 900 image"),
    ],
)
def test_bad_region_is_refused(fast, regions, message):
    with pytest.raises(SaliencyError, match=message):
        improve(fast, DESIGNS / "landing.webp", regions, "cta")
