"""WCAG's contrast ratio."""

import pytest

from saliency_core.base.colours import compute_contrast_ratio, format_contrast_ratio

WHITE = 255, 255, 255


@pytest.mark.parametrize(
    ("colour", "expected"),  # On white, as WebAIM's contrast checker gives them.
    [((0, 0, 0), 21), (WHITE, 1), ((118, 118, 118), 4.54), ((255, 0, 0), 4), ((0, 0, 255), 8.59)],
)
def test_contrast_ratio_matches_reference_in_either_order(colour, expected):
    assert compute_contrast_ratio(colour, WHITE) == pytest.approx(expected, abs=0.005)
    assert compute_contrast_ratio(WHITE, colour) == compute_contrast_ratio(colour, WHITE)


def test_failing_ratio_is_not_rounded_up_to_minimum():
    assert format_contrast_ratio(compute_contrast_ratio((119, 119, 119), WHITE)) == "4.4:1"
    assert format_contrast_ratio(compute_contrast_ratio((0, 0, 0), WHITE)) == "21.0:1"
