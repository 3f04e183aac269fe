import numpy as np
import pytest

from saliency_core import Prediction, SaliencyError, gaze
from saliency_core.gaze import network
from saliency_core.gaze.screen import make_first_screen, softmax
from saliency_core.gaze.weights import read_weights
from tests.support.gaze_predictions import LEFT, RIGHT, make_peaked_prediction


def compute_left_share(density):
    return density[:, : density.shape[1] // 2].sum()


@pytest.mark.parametrize("last", [LEFT, RIGHT, (400, 500)])
def test_next_fixation_on_uniform_map_is_near_last_fixation(last):
    density = Prediction(
        make_peaked_prediction().image,
        gaze.next_fixation(make_peaked_prediction(), [(300, 200), last]),
    ).density
    x, y = last
    assert density[y - 100 : y + 100, x - 100 : x + 100].sum() > 3 * 200**2 / (800 * 600)


def test_next_fixation_prefers_unvisited_peak():
    prediction, top = make_peaked_prediction(LEFT, RIGHT, (400, 80)), (400, 80)
    after_left = gaze.next_fixation(prediction, [LEFT, (210, 340), (180, 270), top, (420, 110)])
    after_right = gaze.next_fixation(prediction, [RIGHT, (590, 340), (620, 270), top, (420, 110)])
    assert compute_left_share(after_left) < compute_left_share(after_right)


@pytest.mark.parametrize("offset", [-20, 20])
def test_next_fixation_follows_constant_tracker_offset(offset):
    centres = [(150, 150), (650, 150), (400, 300), (150, 450), (650, 450)]
    prediction, history = (
        make_peaked_prediction(*centres, radius=14),
        np.add(centres[:4] * 2, (offset, 0)),
    )
    row = Prediction(prediction.image, gaze.next_fixation(prediction, history)).density[450]
    assert row[650 + offset] > 1.2 * row[650 - offset]


@pytest.mark.parametrize("history", [[], [LEFT, RIGHT]])
def test_initial_central_fixation_is_optional(history):
    prediction = make_peaked_prediction(LEFT, RIGHT)
    with_centre = gaze.next_fixation(prediction, [(400, 300), *history])
    np.testing.assert_allclose(gaze.next_fixation(prediction, history), with_centre)


def test_next_fixation_is_independent_of_resolution():
    prediction, history = make_peaked_prediction(LEFT, RIGHT), np.array([LEFT, (333, 111)])
    small = gaze.next_fixation(prediction.downscale(400), history / 2)
    np.testing.assert_allclose(small, gaze.next_fixation(prediction, history), rtol=1e-3)


@pytest.mark.parametrize("history", [[1, 2], [[1, 2, 3]], [[np.nan, 1]], [[1], [1, 2]], "abc"])
def test_a_malformed_history_is_refused(history):
    with pytest.raises(SaliencyError, match="finite x and y"):
        gaze.next_fixation(make_peaked_prediction(), history)


def test_first_sampled_fixations_follow_next_fixation():
    prediction = make_peaked_prediction(LEFT, RIGHT, heights=[1, 2])
    first_fixations = np.array([path.xy[0] for path in gaze.scanpaths(prediction, 600, seconds=1)])
    expected = compute_left_share(gaze.next_fixation(prediction, []))
    assert (first_fixations[:, 0] < 400).mean() == pytest.approx(expected, abs=0.06)


def test_scanpaths_are_reproducible_with_plausible_timing():
    prediction = make_peaked_prediction(LEFT, RIGHT)
    rows = [gaze.scanpath_rows(gaze.scanpaths(prediction, seed=seed), "a") for seed in (1, 1, 2)]
    assert rows[0] == rows[1] != rows[2]
    assert 2.5 < len(rows[0]) / 20 / 5 < 4.5  # Fixations a second.
    for path in gaze.scanpaths(prediction):
        ends = path.start_ms + path.duration_ms
        assert (ends[:-1] < path.start_ms[1:]).all() and ends[-1] <= 5000


@pytest.mark.parametrize("options", [{"viewers": 0}, {"seconds": 1e9}, {"seed": -1}])
def test_out_of_range_scanpath_options_are_refused(options):
    with pytest.raises(SaliencyError, match=next(iter(options))):
        gaze.scanpaths(make_peaked_prediction(), **options)


@pytest.mark.parametrize("last", [(0, 0), (0.3, -0.2), (-0.57, 0.43)])
def test_interpolated_grid_is_close_to_scoring_every_cell(last):
    screen = make_first_screen(make_peaked_prediction(LEFT, RIGHT))
    histories = network.FixationHistories.from_paths([np.array([(0, 0), (-0.2, 0.1), last])])
    arguments = read_weights(), screen, histories
    expected = softmax(network.compute_point_logits(*arguments, screen.cell_centres[None]))
    actual = softmax(network.compute_grid_logits(*arguments))
    assert np.sum(expected * np.log2(expected / actual)) < 0.01  # KL divergence, in bits.


def test_batched_histories_give_the_same_densities_as_single_ones():
    prediction = make_peaked_prediction(LEFT, RIGHT)
    path = np.random.default_rng(0).uniform(0, prediction.size, (20, 2))
    histories = [path[:count] for count in range(len(path))]
    np.testing.assert_allclose(
        list(gaze.paths.predict_next_fixations(prediction, histories)),
        [gaze.next_fixation(prediction, history) for history in histories],
        rtol=1e-3,
    )
