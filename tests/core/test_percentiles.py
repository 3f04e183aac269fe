from dataclasses import replace

import numpy as np
import pytest

import saliency_core
from saliency_core import Prediction, SaliencyError
from saliency_core.base.images import resize_array
from saliency_core.models.storage import (
    compute_weights_hash,
    list_bundled_models,
    resolve_model_directory,
)
from saliency_core.percentiles import (
    PercentileRank,
    compute_edge_density,
    read_reference,
    standings,
)

BLANK = np.full((300, 400, 3), 255, np.uint8)
STRIPES = BLANK * (np.arange(400) % 6 < 3)[:, None]
POINT = np.pad([[1.0]], 20, constant_values=1e-9)


@pytest.mark.parametrize("name", list_bundled_models())
def test_reference_hash_matches_bundled_weights(name):
    stored = read_reference()["focus"].get(name, {}).get("weights")
    assert stored == compute_weights_hash(resolve_model_directory(name)), (
        "run python -m benchmarks.reference"
    )


@pytest.mark.parametrize("among", ["designs", "photographs"])
def test_extreme_images_get_extreme_percentiles(fast, among):
    def compute_percentiles(pixels, grid):
        return [rank.percentile for rank in standings(Prediction(pixels, grid), fast, among)]

    assert compute_percentiles(BLANK, POINT) == [99, 1]
    assert compute_percentiles(STRIPES, np.ones((3, 4))) == [1, 99]


def test_edge_density_does_not_depend_on_the_export_size():
    assert compute_edge_density(resize_array(STRIPES, (1600, 1200))) == pytest.approx(
        compute_edge_density(STRIPES), rel=0.05
    )


def test_low_percentile_is_phrased_from_the_low_end():
    sentence = PercentileRank("focus", 50, 10, "designs").sentence
    assert sentence == "Attention is more spread out than in 90% of designs."


def test_low_edge_density_is_not_called_sparse_or_uncluttered():
    rank = PercentileRank("edge_density", 3, 16, "designs")
    assert rank.label == "Edge density"
    assert rank.sentence == "The share of pixels on an edge is lower than in 84% of designs."


def test_unknown_weights_get_no_focus_percentile(fast):
    prediction = Prediction(STRIPES, POINT)
    for model in (
        replace(fast, compute_weights_hash=lambda: "other"),
        saliency_core.load("centre"),
    ):
        focus, edge_density = standings(prediction, model)
        assert (focus.percentile, edge_density.percentile) == (None, 99)
    with pytest.raises(SaliencyError, match="designs, photographs"):
        standings(prediction, fast, "posters")
