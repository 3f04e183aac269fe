import numpy as np
import pytest

from saliency_core import Prediction, analysis
from tests.support.gaussian_predictions import ONE_PEAK, TWO_PEAKS
from tests.support.gaze_predictions import make_peaked_prediction

UNIFORM = Prediction(ONE_PEAK.image, np.ones((3, 4)))


def test_hotspots_are_ranked_by_share():
    first, second = analysis.hotspots(TWO_PEAKS)
    assert (first.x, first.y, second.x, second.y) == pytest.approx((300, 200, 100, 100), abs=2)
    assert (first.share, second.share) == pytest.approx((0.7 - 0.125, 0.3 - 0.125), abs=0.01)
    assert analysis.hotspots(UNIFORM) == []


@pytest.mark.parametrize(("spacing", "expected_count"), [(95, 1), (160, 3)])
def test_peaks_with_shallow_saddles_are_one_hotspot(spacing, expected_count):
    centres = [(400 + spacing * offset, 300) for offset in (-1, 0, 1)]
    hotspots = analysis.hotspots(make_peaked_prediction(*centres, heights=[0.9, 0.9, 1]))
    assert len(hotspots) == expected_count
    assert hotspots[0].x == pytest.approx(400 + spacing, abs=10)
    assert sum(hotspot.share for hotspot in hotspots) == pytest.approx(0.75, abs=0.01)
