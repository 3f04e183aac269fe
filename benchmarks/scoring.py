"""The speed of the metrics against pysaliency's, and of a complete evaluation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import (
    Measurements,
    make_photo,
    measure_command,
    measure_milliseconds,
    report_cost,
)
from saliency_core import metrics
from saliency_core.data.sample import blur_fixations
from saliency_core.types import Array

_METRIC_NAMES = ["nss", "auc_judd", "cc", "sim", "kl"]


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    np.trapz = np.trapezoid  # noqa: NPY201 - pysaliency 0.2.22 imports it.
    for size in ((1024, 768), (3200, 2400)):
        predicted = saliency_core.load().predict(make_photo(size)).density.astype(float)
        xy = (np.random.default_rng(0).beta(4, 4, (100, 2)) * size).astype(int)
        ground_truth = blur_fixations(xy, 24, size, size).astype(float)
        with np.errstate(divide="ignore"):
            score_ms, *pysaliency_times = measure_milliseconds(
                partial(
                    metrics.score,
                    predicted,
                    fixations=xy,
                    density=ground_truth,
                    names=_METRIC_NAMES,
                ),
                _make_pysaliency_model_call(predicted, xy, ground_truth),
                partial(_call_pysaliency_functions, predicted, xy, ground_truth),
                rounds=5,
                calls=5 if size[0] < 2000 else 1,
            )
        label = "five metrics, {}x{}".format(*size)
        yield label, score_ms, "ms"
        for api, reference_ms in zip(
            ("model API", "bare functions"), pysaliency_times, strict=True
        ):
            yield f"{label}, pysaliency's {api}", reference_ms, "ms"
            yield f"{label}, times faster than its {api}", reference_ms / score_ms, "x"

    if (data / "mit1003").is_dir():
        cost = measure_command(
            "evaluate", data / "mit1003", "--model", "fast", "--results", temp_directory
        )
        yield from report_cost("evaluate mit1003", cost)
    else:
        print(f"Skipped: {data / 'mit1003'} does not exist.")


def _make_pysaliency_model_call(
    predicted: Array, xy: Array, ground_truth: Array
) -> Callable[[], list[float]]:
    """Score through pysaliency's model API, its only one with AUC-Judd. Setup is not timed."""
    import pysaliency

    class FixedMapModel(pysaliency.SaliencyMapModel):
        def __init__(self, values: Array) -> None:
            super().__init__()
            self.values = values

        def _saliency_map(self, stimulus: Array) -> Array:
            return self.values

    stimuli = pysaliency.Stimuli([np.zeros(predicted.shape, np.uint8)])
    fixations = pysaliency.Fixations.create_without_history(*xy.T, np.zeros(len(xy), int))
    model, ground_truth_model = FixedMapModel(predicted), FixedMapModel(ground_truth)
    return lambda: [
        model.NSS(stimuli, fixations),
        model.AUC_Judd(stimuli, fixations),
        model.CC(stimuli, ground_truth_model),
        model.SIM(stimuli, ground_truth_model),
        model.KLDiv(stimuli, ground_truth_model),
    ]


def _call_pysaliency_functions(predicted: Array, xy: Array, ground_truth: Array) -> list[float]:
    """Score with its cheapest calls: the ROC kernel omits AUC-Judd's jitter and negative set."""
    from pysaliency import metrics, roc

    x, y = xy.T
    return [
        metrics.NSS(predicted, x, y).mean(),
        roc.general_roc(predicted[y, x], predicted.ravel(), judd=1)[0],
        metrics.CC(predicted, ground_truth),
        metrics.SIM(predicted, ground_truth),
        metrics.MIT_KLDiv(predicted, ground_truth),
    ]
