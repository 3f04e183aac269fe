import numpy as np
import pytest

from saliency_core.data.trackers.fixation_detection import detect_fixations


@pytest.mark.parametrize("rate", [30, 120, 1000])
def test_detection_tolerates_any_rate_noise_and_blinks(rate):
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.8, 1.2, 2 * rate)) * 1000 / rate
    times = times[(times < 1700) & ((times < 1200) | (times > 1400))]
    xy = np.array([(0, 0), (200, 0), (200, 150)])[np.searchsorted([400, 900], times)]
    spans = detect_fixations(times, xy + random.normal(0, 2, xy.shape), 40)
    detected = [(times[span][0], times[span][-1]) for span in spans]
    expected = [(0, 400), (400, 900), (900, 1200), (1400, 1700)]
    np.testing.assert_allclose(detected, expected, atol=1200 / rate)
