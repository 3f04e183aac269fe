import numpy as np

from saliency_core import gaze
from saliency_core.postprocessing.geometry import Region
from tests.support.gaze_predictions import LEFT, RIGHT, make_peaked_prediction


def test_a_path_has_an_arrow_towards_each_later_disc():
    grey = np.full((600, 800), 128, np.uint8)
    marked = (gaze.draw_path(grey, [LEFT, RIGHT], [1000, 100]) != 128).any(axis=2).sum(axis=0)
    assert marked[200] > 2 * marked[600] > 0  # The discs follow the durations.
    assert marked[570:590].max() > 1.5 * marked[235:400].max() > 0
    assert (grey == 128).all()


def test_plot_has_one_disc_per_region_in_order_of_first_look():
    prediction = make_peaked_prediction((100, 100), (300, 100), (500, 100), (400, 400))
    regions = [Region("clipped", 700, 500, 400, 400), Region("headline", 50, 50, 500, 100)]
    clipped, headline = gaze.sightings(prediction, regions)
    assert headline.first_look < clipped.first_look
    expected = gaze.draw_path(prediction.image, [(299.5, 99.5), (749.5, 549.5)])
    np.testing.assert_array_equal(gaze.plot(prediction, regions), expected)
