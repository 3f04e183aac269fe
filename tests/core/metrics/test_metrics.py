import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from saliency_core import SaliencyError, metrics
from saliency_core.base.images import read_map
from tests.support.metric_cases import CASES_DIRECTORY, read_reference_rows

POINTS = np.array([[1, 2], [5, 3], [6, 1]])
RAMP = np.arange(40.0).reshape(5, 8)


def score_case(case, dtype=float, **options):
    maps = {
        part: read_map(CASES_DIRECTORY / f"{case}.{part}.png").astype(dtype)
        for part in ("prediction", "density", "baseline")
    }
    points = {
        part: np.loadtxt(CASES_DIRECTORY / f"{case}.{part}.csv", delimiter=",", skiprows=1)
        for part in ("fixations", "others")
    }
    return metrics.score(**maps, **points, **options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint16])
@pytest.mark.parametrize("expected", read_reference_rows("expected.csv"))
def test_scores_match_the_mit_benchmark(expected, dtype):
    scores = score_case(expected["case"], dtype)
    tolerances = {
        "auc_judd": float(expected["auc_judd_sd"]) / 3 + 1e-5,
        "auc_borji": 0.004,
        "auc_shuffled": 0.004,
    }
    assert list(scores) == list(metrics.METRICS)
    for name, score in scores.items():
        assert score == pytest.approx(float(expected[name]), abs=tolerances.get(name, 1e-6)), name


@pytest.mark.parametrize("expected", read_reference_rows("tuebingen.csv"))
def test_scores_match_pysaliency(expected):
    scores = score_case(expected["case"], convention="tuebingen")
    for name in expected.keys() - {"case"}:
        assert scores[name] == pytest.approx(float(expected[name]), abs=1e-6), name


def test_information_gain_of_a_density_is_in_bits():
    doubled_left = np.array([[2.0, 1, 0.5, 0.5]])
    gain = metrics.info_gain(doubled_left, [[0, 0]], np.ones((1, 4)), "tuebingen")
    assert gain == pytest.approx(1)


@pytest.mark.parametrize("convention", ["mit", "tuebingen"])
@pytest.mark.parametrize("value", [0, 0.1, 255])
def test_constant_map_scores_at_chance(value, convention):
    truth = RAMP / RAMP.sum()
    scores = metrics.score(
        np.full((3, 3), value),
        fixations=POINTS,
        density=truth,
        others=POINTS + 1,
        baseline=np.ones((5, 8)),
        convention=convention,
    )
    nonzero = truth[truth > 0]
    assert scores == pytest.approx(
        {"nss": 0, "cc": 0, "info_gain": 0, "auc_judd": 0.5, "auc_borji": 0.5, "auc_shuffled": 0.5}
        | {"sim": np.minimum(truth, 1 / 40).sum(), "kl": (nonzero * np.log(nonzero * 40)).sum()}
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fixations": []}, "no fixations"),
        ({"fixations": [[8, 0]]}, "not inside the 8 x 5 frame"),
        ({"fixations": [[-0.5, 0]]}, "not inside"),
        ({"fixations": [[np.nan, 0]]}, "not inside"),
        ({"fixations": POINTS[:, ::-1]}, "not row, column"),
        ({"fixations": RAMP / 40}, "continuous map"),
        ({"fixations": RAMP.astype(np.uint8)}, "continuous map"),
        ({"density": RAMP * 0}, "all zero"),
        ({"density": RAMP * 0 + 1, "names": ["cc"]}, "constant"),
        ({"prediction": RAMP * np.nan, "density": RAMP}, "NaN"),
        ({"prediction": RAMP - 1, "density": RAMP}, "negative"),
        ({"prediction": np.ones((5, 8, 3)), "density": RAMP}, "2-D"),
        ({"density": RAMP, "names": ["nss"]}, "nss requires fixations"),
        ({"density": RAMP, "names": ["auc"]}, "choose from nss"),
        ({"density": RAMP, "convention": "other"}, "mit or tuebingen"),
        ({}, "No metric to compute"),
    ],
)
def test_invalid_input_is_rejected(arguments, message):
    with pytest.raises(SaliencyError, match=message):
        metrics.score(**{"prediction": RAMP} | arguments)


def test_binary_fixation_map_equals_its_coordinates():
    fixated = np.zeros((5, 8), bool)
    fixated[POINTS[:, 1], POINTS[:, 0]] = True
    assert metrics.score(RAMP, fixations=fixated) == metrics.score(RAMP, fixations=POINTS + 0.9)


def test_prediction_is_resized_to_the_frame():
    left_half = np.array([[1.0, 1, 0, 0]])
    assert metrics.score(left_half, fixations=[[10, 50]], frame=(400, 100))["auc_judd"] > 0.6
    assert metrics.cc(left_half, np.kron(left_half, np.ones((9, 50)))) > 0.95


@st.composite
def draw_case(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width = draw(st.integers(4, 30)), draw(st.integers(4, 30))
    levels = draw(st.sampled_from([3, 256, 10**9]))
    predicted, density, baseline = rng.integers(levels, size=(3, height, width)).astype(float)
    fixations, others = rng.integers((width, height), size=(2, draw(st.integers(1, 12)), 2))
    convention = draw(st.sampled_from(["mit", "tuebingen"]))
    return predicted, {
        "density": density,
        "baseline": baseline,
        "fixations": fixations,
        "others": others,
        "convention": convention,
    }


@given(draw_case(), st.sampled_from([2.0**-600, 2.0**-20, 2.0**40]))
def test_scores_are_in_range_and_scale_invariant(case, factor):
    predicted, truth = case
    scores = metrics.score(predicted, **truth)
    assert metrics.score(predicted * factor, **truth) == pytest.approx(scores, abs=1e-9)
    assert all(-1e-9 <= scores[name] <= 1 + 1e-9 for name in scores if name[:3] in ("auc", "sim"))
    assert abs(scores["cc"]) <= 1 + 1e-9
    assert scores["kl"] > -1e-9


@given(draw_case())
def test_scores_are_invariant_to_transposition(case):
    predicted, truth = case
    transposed = truth | {key: truth[key].T for key in ("density", "baseline")}
    transposed |= {key: truth[key][:, ::-1] for key in ("fixations", "others")}
    assert metrics.score(predicted.T, **transposed) == pytest.approx(
        metrics.score(predicted, **truth), abs=1e-9
    )


@given(draw_case())
def test_auc_judd_is_rank_based_and_identical_maps_score_perfectly(case):
    predicted, truth = case
    arguments = truth["fixations"], truth["convention"]
    assert metrics.auc_judd(np.sqrt(predicted) - 5, *arguments) == metrics.auc_judd(
        predicted, *arguments
    )
    assert metrics.score(predicted, density=predicted) == pytest.approx(
        {"sim": 1, "cc": 1, "kl": 0}, abs=1e-9
    )


@given(draw_case(), st.sampled_from([1, 9]), st.sampled_from([0, 1e9]))
def test_optimised_kernels_match_numpy_and_scipy(case, power, offset):
    predicted, truth = case
    predicted = (predicted / predicted.max()) ** power + offset
    x, y = truth["fixations"].T
    area = (
        stats.mannwhitneyu(predicted[y, x], predicted.ravel()).statistic / len(x) / predicted.size
    )
    assert metrics.auc_judd(predicted, truth["fixations"], "tuebingen") == pytest.approx(area)
    correlation = np.corrcoef(predicted.ravel() - offset, truth["density"].ravel())[0, 1]
    assert metrics.cc(predicted, truth["density"]) == pytest.approx(correlation, abs=1e-9)


def test_scores_do_not_depend_on_memory_alignment():
    values, buffer = np.random.default_rng(0).random(6144, np.float32) ** 19, np.empty(6160, "f4")
    scores = []
    for start in range(16):
        (shifted := buffer[start : start + 6144])[:] = values
        scores.append(metrics.score(shifted.reshape(64, 96), density=values.reshape(64, 96)[::-1]))
    assert scores == scores[:1] * 16
