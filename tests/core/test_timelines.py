"""Regions' attention over time."""

import pytest

from saliency_core.postprocessing.geometry import Region
from saliency_core.timelines import Timeline
from tests.support.clips import make_peaked_prediction


def test_region_mean_is_weighted_by_frame_duration():
    regions = Region("Left", 0, 0, 50, 10, end=5), Region("left", 25, 0, 25, 10, end=5)
    timeline = Timeline(regions, (100, 10))
    for seconds, x in (0, 0.3), (1, 0.8), (4, 0.8), (5, 0.3), (6, 0.3):
        timeline.add(make_peaked_prediction(x, seconds))
    (share,) = timeline.shares()
    assert (share.name, share.seconds, share.peak_at) == ("Left", 5, 0)
    assert (share.attention, share.area, share.peak) == pytest.approx((0.2, 0.5, 1), abs=0.01)
