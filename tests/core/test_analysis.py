import numpy as np
import pytest

from saliency_core import Prediction, analysis
from tests.support.gaussian_predictions import ONE_PEAK, SIGMA

UNIFORM = Prediction(ONE_PEAK.image, np.ones((3, 4)))


def test_focus_score_matches_its_formula():
    half_area = np.pi * SIGMA**2 * 2 * np.log(2) / 120_000
    assert analysis.focus_score(ONE_PEAK) == pytest.approx(100 * (1 - 2 * half_area), abs=0.05)
    assert analysis.focus_score(UNIFORM) == pytest.approx(0, abs=0.01)
