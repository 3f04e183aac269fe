import copy
import pickle
from unittest.mock import Mock

import numpy as np
import pytest

import saliency_core
from saliency_core.motion import StreamPredictor, frame_predictor
from tests.support.clips import (
    UNIFORM_MODEL,
    WIDTH,
    draw_scene,
    load_photo,
    write_two_shots,
)
from tests.support.helpers import run_python
from tests.support.motion_scenes import (
    compute_share,
    draw_moving_left_ball,
    predict_frames,
    predict_redness,
)

LEFT, RIGHT = np.s_[:, : WIDTH // 2], np.s_[:, WIDTH // 2 :]


def get_cut_times(results):
    return [round(result.seconds, 2) for result in results if result.is_cut]


@pytest.mark.parametrize("name", ["fast", "paper"])
def test_moving_object_gets_more_attention_than_identical_static_one(name):
    model = saliency_core.load(name)
    last = predict_frames(draw_moving_left_ball, rate=2, predict=model.predict)[-1]
    assert (
        compute_share(last, LEFT)
        > model.predict(draw_moving_left_ball(1)).density[LEFT].sum() + 0.08
    )
    mirrored = predict_frames(lambda seconds: draw_moving_left_ball(seconds)[:, ::-1])[-1]
    assert compute_share(mirrored, RIGHT) > 0.6


def test_prediction_is_stable_across_frame_rates():
    shares = [
        compute_share(predict_frames(draw_moving_left_ball, rate)[-1], LEFT)
        for rate in (4, 12, 25, 60)
    ]
    assert min(shares) > 0.6
    assert np.ptp(shares) < 0.12


def test_object_tracked_by_camera_gets_attention():
    def draw_tracking_shot(seconds):
        return draw_scene((80, 90), (300 - 60 * seconds, 90), pan=60 * seconds)

    results = predict_frames(draw_tracking_shot)
    assert compute_share(results[-1], LEFT) > 0.6
    assert not get_cut_times(results)


def test_static_frames_keep_image_model_density(fast):
    still = fast.predict(load_photo("coffee")).density
    for result in predict_frames(lambda _: load_photo("coffee"), rate=3, predict=fast.predict):
        assert np.abs(result.prediction.density - still).sum() < 0.02


@pytest.mark.parametrize("rate", [5, 24, 60])
def test_cut_is_detected_on_its_frame_and_resets_state(rate):
    after = draw_scene((240, 40), seed=1)
    results = predict_frames(
        lambda t: draw_moving_left_ball(t) if t < 0.59 else after, rate, seconds=0.8
    )
    first = next(result for result in results if result.seconds >= 0.59)
    assert get_cut_times(results) == [round(first.seconds, 2)]
    assert compute_share(first, RIGHT) == pytest.approx(
        predict_redness(after).density[RIGHT].sum(), abs=0.01
    )


@pytest.mark.parametrize(
    "draw_frame",
    [
        lambda t: (load_photo("coffee") * (1 - 0.8 * t)).astype(np.uint8),
        lambda t: (
            (load_photo("coffee") * (1.6 if 0.5 < t < 0.6 else 1.0)).clip(0, 255).astype(np.uint8)
        ),
        lambda t: draw_scene(pan=300 * t),
    ],
    ids=["fade", "flash", "quick pan"],
)
def test_fade_flash_and_fast_pan_are_not_cuts(draw_frame):
    assert not get_cut_times(predict_frames(draw_frame))


def test_arbitrary_frames_and_timestamps_give_valid_densities():
    rng, stream = np.random.default_rng(0), copy.deepcopy(StreamPredictor())
    timestamps = [5, 5, 5.1, 5.2, 1e6, 3, 3 + 1e-9, 3.1]
    for shape in (1, 1), (2, 900), (900, 2), (48, 64):
        noise = rng.integers(0, 256, (4, *shape, 3), np.uint8)
        for seconds, frame in zip(
            timestamps, [*noise, *[0 * noise[0]] * 2, *noise[:2]], strict=True
        ):
            density = stream.predict(predict_redness, frame, seconds).prediction.density
            assert density.shape == shape
            assert density.min() > 0
            assert density.sum() == pytest.approx(1, abs=1e-3)


def test_a_streams_memory_does_not_grow():
    stream, sizes = StreamPredictor(), []
    for step in range(30):
        stream.predict(predict_redness, draw_moving_left_ball(step / 10), step / 10)
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes) < sizes[2] + 200


def test_zero_centre_bias_reduces_motion_stage_bias():
    def draw_centre_and_side_balls(seconds):
        return draw_scene((160, 60 + 30 * seconds), (40, 60 + 30 * seconds))

    with_bias, without_bias = (
        compute_share(
            predict_frames(draw_centre_and_side_balls, centre_bias=bias)[-1], np.s_[:, 100:]
        )
        for bias in (1, 0)
    )
    assert abs(without_bias - 0.5) < with_bias - 0.5


@pytest.mark.parametrize(("adds_motion", "expected_count"), [(True, 4), (False, 8)])
def test_motion_stage_halves_image_model_calls(adds_motion, expected_count):
    stream, predict = StreamPredictor(adds_motion=adds_motion), Mock(wraps=predict_redness)
    for step in range(16):
        stream.predict(predict, draw_moving_left_ball(step / 30), step / 30)
    assert predict.call_count == expected_count


def test_pipelined_predictions_equal_sequential_ones():
    frames = [(step / 30, draw_moving_left_ball(step / 30)) for step in range(9)]
    frames += [(step / 30, draw_scene((240, 40), seed=1)) for step in range(9, 12)]
    stream = StreamPredictor()
    results = list(StreamPredictor().predict_frames(predict_redness, frames))
    assert get_cut_times(results) == [0.3]
    for result, (seconds, pixels) in zip(results, frames, strict=True):
        expected = stream.predict(predict_redness, pixels, seconds).prediction.grid
        np.testing.assert_array_equal(result.prediction.grid, expected)


def test_baseline_gets_no_motion_stage():
    predict = frame_predictor(UNIFORM_MODEL)
    for step in range(4):
        assert np.ptp(predict(draw_moving_left_ball(step / 10), step / 10).prediction.grid) == 0


def test_predicting_a_video_needs_no_torch(tmp_path):
    code = f"""
import sys, saliency_core
from saliency_core.motion import predict_video
frames = predict_video(saliency_core.load(), {str(write_two_shots(tmp_path / "a.mp4", 3))!r})
print([frame.seconds for frame in frames if frame.is_cut], "torch" in sys.modules)
"""
    run = run_python("-c", code)
    assert run.stdout == "[1.0] False\n", run.stderr
