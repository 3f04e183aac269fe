"""A very thin image needs no more memory than any other image with as many pixels."""

import tracemalloc

import numpy as np
import pytest

from saliency_core import analysis, render
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import region_shares

OPERATIONS = {
    "crop": lambda prediction: analysis.smart_crop(prediction, "1:1", zoom=2),
    "hotspots": analysis.hotspots,
    "regions": lambda prediction: region_shares(prediction, [Region("corner", 0, 0, 2, 2)]),
    **render.VIEWS,
}


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(
    ("shape", "grid_shape"),
    [((3, 60_000), (21, 333)), ((60_000, 3), (16_650, 21)), ((1, 1_000_000), (21, 333))],
)
def test_thin_image_has_bounded_peak_memory(operation, shape, grid_shape):
    values = np.random.default_rng(0).uniform(0.1, 1, grid_shape)
    prediction = Prediction(np.zeros((*shape, 3), np.uint8), values)
    tracemalloc.start()
    try:
        OPERATIONS[operation](prediction)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20e6
