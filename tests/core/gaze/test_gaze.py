import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saliency_core import Prediction, gaze
from saliency_core.postprocessing.geometry import Region
from tests.support.gaze_predictions import make_peaked_prediction
from tests.support.helpers import run_python


@pytest.fixture(scope="module")
def long_page(fast):
    pixels = np.full((4000, 1280, 3), 255, np.uint8)
    for top in (300, 1500, 3300):
        pixels[top : top + 120, 500:700] = np.random.default_rng(0).integers(0, 255, (120, 200, 3))
    return fast.predict(pixels)


@settings(max_examples=20)
@given(
    size=st.sampled_from([(1, 1), (1, 3000), (3000, 1), (7, 5), (640, 480), (300, 700)]),
    history=st.lists(st.tuples(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4)), max_size=40),
    power=st.sampled_from([0, 1, 200]),
)
def test_arbitrary_size_and_history_give_valid_outputs(size, history, power):
    grid = np.random.default_rng(0).random((9, 12)) ** power
    prediction = Prediction(np.zeros((*size[::-1], 3), np.uint8), grid)
    density = gaze.next_fixation(prediction, history)
    assert density.min() > 0 and density.sum() == pytest.approx(1, abs=1e-4)
    assert gaze.first_glance(prediction).density.sum() == pytest.approx(1, abs=1e-4)
    (timing,) = gaze.sightings(prediction, [Region("", 0, 0, *size)])
    assert timing.seen[1] > 0.999 and 0.2 < timing.first_look < 0.5
    (path,) = gaze.scanpaths(prediction, viewers=1, seconds=1)
    assert ((path.xy >= 0) & (path.xy < size)).all()
    assert gaze.plot(prediction).shape[2] == 3


def test_uniform_map_has_no_order_and_an_unmarked_plot():
    assert gaze.order(make_peaked_prediction()) == []
    assert (gaze.plot(make_peaked_prediction()) == 128).all()


def test_a_long_page_is_seen_a_screen_at_a_time(long_page):
    fold = long_page.screen_height
    assert gaze.first_glance(long_page).density[:fold].sum() > 0.99
    assert all((path.xy[:, 1] < fold).all() for path in gaze.scanpaths(long_page, 3))
    density = gaze.next_fixation(long_page, [(600, 350), (600, 3350)])
    assert density[len(density) * 7 // 10 :].sum() > 0.9
    regions = [Region("", 450, top - 50, 300, 220) for top in (300, 3300)]
    above, below = gaze.sightings(long_page, regions)
    assert above.seen[5] > 0.8
    assert (below.seen, below.first_look) == ({1: 0, 3: 0, 5: 0}, None)
    screens = [hotspot.y // fold for hotspot in gaze.order(long_page)]
    assert screens == sorted(screens) and screens[0] == 0 < screens[-1]


def test_gaze_imports_neither_torch_nor_scipy():
    code = (
        "import sys, numpy; from saliency_core import Prediction, gaze;"
        "gaze.scanpaths(Prediction(numpy.zeros((9, 9, 3)), numpy.ones((3, 3))));"
        "assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    assert run_python("-c", code).returncode == 0
