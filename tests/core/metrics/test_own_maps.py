import runpy

import numpy as np
import pytest
from scipy import ndimage

from saliency_core import metrics
from saliency_core.base.images import read_map, resize_array
from saliency_core.metrics import own_maps
from tests.support.metric_cases import CASES_DIRECTORY, read_reference_rows


@pytest.mark.parametrize("expected", read_reference_rows("own-maps.csv"))
def test_own_maps_match_pysaliency(expected):
    generator = runpy.run_path(str(CASES_DIRECTORY / "own_maps.py"))
    density, average, truth, fixations, others = generator["read_case"](expected["case"])
    shuffled = own_maps.for_shuffled_auc(density, average)
    blurred = own_maps.for_cc_and_kl(density, generator["SIGMA"])
    sparse = own_maps.for_sim(density, generator["SIGMA"], generator["FIXATION_COUNT"])
    x, y = fixations.T
    for name, score, tolerance in (
        ("rank_at_fixations", own_maps.for_auc(density)[y, x].mean(), 1e-4),
        ("shuffled_rank_at_fixations", shuffled[y, x].mean(), 1e-4),
        ("auc_shuffled", metrics.auc_shuffled(shuffled, fixations, others, "tuebingen"), 1e-6),
        ("cc", metrics.cc(blurred, truth), 1e-5),
        ("kl", metrics.kl(blurred, truth, "tuebingen"), 1e-5),
        # pysaliency searches for this map with random numbers.
        ("sim", metrics.sim(sparse, truth, "tuebingen"), 0.005),
        ("expected_sim", generator["compute_expected_sim"](sparse, density), 0.002),
    ):
        assert score == pytest.approx(float(expected[name]), abs=tolerance), name
    assert (
        generator["compute_expected_sim"](blurred, density)
        < float(expected["expected_sim"]) - 0.002
    )


def test_wide_blur_on_a_coarse_grid_matches_scipy():
    density = resize_array(
        read_map(CASES_DIRECTORY / "smooth.prediction.png").astype(float), (500, 370)
    )
    exact = ndimage.gaussian_filter(density / density.sum(), 30, mode="constant")
    assert metrics.sim(own_maps.for_cc_and_kl(density, 30), exact, "tuebingen") > 0.998


@pytest.mark.parametrize("sigma", [0.01, 2, 500])
@pytest.mark.parametrize("count", [1, 100, 1e6])
@pytest.mark.parametrize("density", [np.ones((30, 40)), np.eye(1200)[615].reshape(30, 40)])
def test_own_maps_of_extreme_densities_are_valid(density, sigma, count):
    for values in (own_maps.for_sim(density, sigma, count), own_maps.for_cc_and_kl(density, sigma)):
        assert values.shape == density.shape and 0 <= values.min() <= values[15, 15] > 0
    assert len(np.unique(own_maps.for_auc(density))) == len(np.unique(density))
