"""The path of a video's crop window."""

import numpy as np
import pytest

from saliency_core.reframing import Reframing
from tests.support.clips import make_peaked_prediction


def compute_windows(frame_predictions, frame=(1600, 900), aspect="9:16"):
    reframing = Reframing(frame, aspect)
    for frame_prediction in frame_predictions:
        reframing.add(frame_prediction)
    return np.array(
        [[(axis.start, axis.stop) for axis in window] for window in reframing.windows()]
    )


@pytest.mark.parametrize("rate", [10, 60])
def test_window_moves_smoothly_within_shot_and_jumps_at_cut(rate):
    times = np.arange(12 * rate) / rate
    positions = np.select([times < 4, times < 8], [0.2, 0.8], 0.3)
    path = compute_windows(
        make_peaked_prediction(x, t, t == 8) for x, t in zip(positions, times, strict=True)
    )
    assert (path[:, 0] == (0, 900)).all()
    assert (np.diff(path[:, 1]) == 506).all()
    centres = path[:, 1].mean(axis=1) / 1600
    assert centres[[rate, 7 * rate, 8 * rate, -1]] == pytest.approx([0.2, 0.8, 0.3, 0.3], abs=0.05)
    assert np.abs(np.diff(centres[: 8 * rate])).max() * rate < 0.6  # Frame widths per second.
    assert np.ptp(centres[8 * rate :]) == 0


def test_window_ignores_outliers_and_jitter():
    positions = np.random.default_rng(0).normal(0.4, 0.02, 150)
    positions[70:78] = 0.9
    assert (
        np.ptp(
            compute_windows(make_peaked_prediction(x, i / 30) for i, x in enumerate(positions)),
            axis=0,
        ).max()
        == 0
    )


def test_portrait_video_is_cropped_vertically():
    assert compute_windows(
        [make_peaked_prediction(0.99, 0, is_portrait=True)], (900, 1600), "16:9"
    ).tolist() == [[[1094, 1600], [0, 900]]]
    assert compute_windows([make_peaked_prediction(0.1, 0)], aspect="16:9").tolist() == [
        [[0, 900], [0, 1600]]
    ]
