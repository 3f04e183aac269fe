"""Saliency metrics as pure functions. docs/metrics.md gives definitions and edge cases.

In the formulas, P is the prediction, G the ground-truth density and B the baseline. The `mit`
convention follows the MATLAB code of the MIT Saliency Benchmark (Bylinskii et al.,
`cvzoya/saliency`), and `tuebingen` follows pysaliency, the MIT/Tuebingen benchmark's library.
"""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from saliency_core.errors import SaliencyError, format_names
from saliency_core.metrics.distribution import cc, kl, sim
from saliency_core.metrics.inputs import (
    Convention,
    MapLike,
    UndefinedScoreError,
    ValidatedMap,
    is_mit,
    parse_fixations,
)
from saliency_core.metrics.location import auc_borji, auc_judd, auc_shuffled, info_gain, nss
from saliency_core.types import Size

__all__ = [
    "METRICS",
    "Convention",
    "UndefinedScoreError",
    "auc_borji",
    "auc_judd",
    "auc_shuffled",
    "cc",
    "info_gain",
    "kl",
    "nss",
    "score",
    "sim",
]


class Metric(NamedTuple):
    label: str
    function: Callable[..., float]
    required_inputs: tuple[str, ...]  # Parameters of `score`, in `function`'s argument order.
    higher_is_better: bool = True


METRICS = {
    "nss": Metric("NSS", nss, ("fixations", "convention")),
    "sim": Metric("SIM", sim, ("density", "convention")),
    "auc_judd": Metric("AUC-Judd", auc_judd, ("fixations", "convention")),
    "auc_borji": Metric("AUC-Borji", auc_borji, ("fixations", "convention")),
    "auc_shuffled": Metric("Shuffled AUC", auc_shuffled, ("fixations", "others", "convention")),
    "cc": Metric("CC", cc, ("density",)),
    "kl": Metric("KL", kl, ("density", "convention"), higher_is_better=False),
    "info_gain": Metric("Information gain", info_gain, ("fixations", "baseline", "convention")),
}


def validate_metric_names(names: Iterable[str], choices: Collection[str] = METRICS) -> list[str]:
    """Return `names`, which may be a single string, as a list. Raise if one is not in `choices`."""
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in choices]:
        raise SaliencyError(
            f"Unknown metric {format_names(unknown)}; choose from {format_names(choices)}."
        )
    return names


def score(
    prediction: MapLike,
    *,
    fixations: ArrayLike | None = None,
    density: MapLike | None = None,
    others: ArrayLike | None = None,
    baseline: MapLike | None = None,
    names: Iterable[str] | None = None,
    frame: Size | None = None,
    convention: Convention = "mit",
) -> dict[str, float]:
    """Compute several metrics for one saliency map, sharing its validation and statistics.

    Args:
        prediction: Saliency map of shape (height, width), at any scale. It is resized to `frame`.
        fixations: Array (n, 2) of zero-based x, y in pixels of `frame`, or a binary fixation map,
            whose size then replaces `frame`.
        density: Ground-truth density of shape (height, width), for SIM, CC and KL.
        others: Array (m, 2) of other images' fixations in `frame`, for the shuffled AUC.
        baseline: Baseline map of shape (height, width), for the information gain.
        names: Keys of `METRICS`. By default, every metric whose inputs are given.
        frame: (width, height) in pixels. By default the size of `density`, else of `prediction`.
        convention: The benchmark whose definitions apply: "mit" or "tuebingen".

    Returns:
        The scores by metric name, in the order of `names`.

    Raises:
        UndefinedScoreError: If the ground truth is empty or, for CC, constant.
        SaliencyError: If an input is invalid, or a metric is unknown or lacks a required input.
    """
    is_mit(convention)
    if fixations is not None:
        fixations, map_size = parse_fixations(fixations)
        frame = map_size or frame
    if density is not None:
        density = ValidatedMap.from_array(density, "ground-truth density", frame)
        frame = density.size
    inputs = {
        "fixations": fixations,
        "density": density,
        "others": others,
        "baseline": baseline,
        "convention": convention,
    }
    missing = {
        name: [key for key in metric.required_inputs if inputs[key] is None]
        for name, metric in METRICS.items()
    }
    if names is None:
        names = [name for name in METRICS if not missing[name]]
    if not (names := validate_metric_names(names)):
        raise SaliencyError("No metric to compute. Pass fixations, a density or both.")
    for name in names:
        if missing[name]:
            raise SaliencyError(f"Metric {name} requires {' and '.join(missing[name])}.")
    predicted = ValidatedMap.from_array(prediction, size=frame)
    return {
        name: METRICS[name].function(predicted, *map(inputs.get, METRICS[name].required_inputs))
        for name in names
    }
