"""The time that gaze outputs add to a prediction, at a typical size and ten times it."""

from functools import partial
from pathlib import Path

import saliency_core
from benchmarks.timing import Measurements, make_photo, measure_milliseconds
from saliency_core import Prediction, gaze
from saliency_core.postprocessing.geometry import Region


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    model = saliency_core.load("fast")
    for width, height in ((1920, 1080), (6000, 3400)):
        prediction = model.predict(make_photo((width, height)))
        (time,) = measure_milliseconds(
            partial(compute_all_gaze_outputs, prediction), rounds=2, calls=5
        )
        yield f"20 regions, plot, both heatmaps and 20 scanpaths, {width}x{height}", time, "ms"
    history = gaze.scanpaths(prediction, viewers=1, seconds=3)[0].xy
    yield (
        "next fixation",
        *measure_milliseconds(lambda: gaze.next_fixation(prediction, history)),
        "ms",
    )


def compute_all_gaze_outputs(prediction: Prediction) -> None:
    gaze.sightings(
        prediction, [Region("", 90 * index, 50 * index, 200, 100) for index in range(20)]
    )
    for function in (gaze.plot, gaze.first_glance, gaze.longer_look, gaze.scanpaths):
        function(prediction)
