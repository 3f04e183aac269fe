import pytest

from saliency_core import SaliencyError, gaze, render
from saliency_core.postprocessing.geometry import Region
from tests.support.gaze_predictions import LEFT, RIGHT, make_peaked_prediction


def make_square_region(centre, side=160):
    return Region("", centre[0] - side / 2, centre[1] - side / 2, side, side)


def test_seen_share_increases_with_time_attention_and_area():
    regions = [
        make_square_region(LEFT),
        make_square_region(LEFT, 60),
        make_square_region(RIGHT),
        make_square_region((700, 520)),
    ]
    strong, part, weak, empty = gaze.sightings(
        make_peaked_prediction(LEFT, RIGHT, heights=[3, 1]), regions
    )
    assert 0 < weak.seen[1] < weak.seen[3] < weak.seen[5] < 1
    for seconds in gaze.REPORTED_SECONDS:
        assert strong.seen[seconds] > max(part.seen[seconds], weak.seen[seconds])
        assert weak.seen[seconds] > 3 * empty.seen[seconds]
    assert strong.first_look < weak.first_look < empty.first_look < 5
    assert list(strong.as_row()) == ["seen_1s", "seen_3s", "seen_5s", "first_look_s"]


def test_region_outside_image_is_refused():
    with pytest.raises(SaliencyError, match="'logo' lies outside"):
        gaze.sightings(make_peaked_prediction(), [Region("logo", 900, 0, 10, 10)])


def test_the_order_is_not_the_ranking_by_attention():
    hotspots = gaze.order(make_peaked_prediction((330, 250), (700, 520), heights=[1, 1.15]))
    assert [round(hotspot.x, -2) for hotspot in hotspots] == [300, 700]
    assert hotspots[0].share < hotspots[1].share


def test_first_glance_is_more_central_than_longer_look():
    prediction = make_peaked_prediction((400, 300), (720, 540))
    first, later = gaze.first_glance(prediction), gaze.longer_look(prediction)
    assert first.density[300, 400] > 1.2 * later.density[300, 400]
    assert all(
        view(first, render.Style()).shape[:2] == (600, 800) for view in render.VIEWS.values()
    )
