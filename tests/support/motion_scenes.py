"""Helpers that run the motion stage on synthetic scenes."""

import numpy as np

from saliency_core import Prediction
from saliency_core.motion import StreamPredictor
from tests.support.clips import (
    draw_scene,
)


def predict_redness(pixels):
    """A fast image model that gives every red ball the same saliency."""
    return Prediction(pixels, (pixels[..., 0] > pixels[..., 2]).astype(np.float32) + 0.01)


def predict_frames(draw_frame, rate=15, seconds=1, predict=predict_redness, **options):
    stream, times = StreamPredictor(**options), np.arange(round(seconds * rate) + 1) / rate
    return [stream.predict(predict, draw_frame(time), time) for time in times]


def draw_moving_left_ball(seconds):
    return draw_scene((80, 60 + 30 * seconds), (240, 90))


def compute_share(result, window):
    return result.prediction.density[window].sum()
