"""The timeline chart."""

from saliency_app.outputs.video_report import render_timeline
from saliency_core.motion import FramePrediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.timelines import Timeline
from tests.support.clips import make_peaked_prediction


def test_chart_size_is_bounded_for_long_video():
    timeline = Timeline([Region("a", 0, 0, 50, 10)], (100, 10))
    frame_prediction = make_peaked_prediction(0.3, 0)
    for step in range(5000):
        timeline.add(FramePrediction(frame_prediction.prediction, step / 2, False))
    assert len(render_timeline(timeline)) < 15_000
