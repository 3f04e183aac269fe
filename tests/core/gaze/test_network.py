import numpy as np
import pytest

from saliency_core.gaze import network
from saliency_core.gaze.screen import make_first_screen
from tests.support.gaze_predictions import LEFT, RIGHT, make_peaked_prediction


def test_importance_weights_integrate_to_screen_area():
    screen = make_first_screen(make_peaked_prediction(LEFT, RIGHT, heights=[3, 1]))
    histories = network.FixationHistories.from_paths([screen.to_points(np.array([(50, 50)]))])
    points = network.sample_candidates(screen, histories, 100_000, np.random.default_rng(0))
    weights = np.exp(network.compute_log_importance_weights(screen, histories, points))
    assert weights.mean() == pytest.approx(1, abs=0.02)  # The screen's area.
    assert (weights * (points < 0).all(axis=-1)).mean() == pytest.approx(0.25, abs=0.01)
