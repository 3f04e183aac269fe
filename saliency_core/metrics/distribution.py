"""Metrics of a predicted map P against a ground-truth density G."""

import numpy as np

from saliency_core.metrics.inputs import (
    Convention,
    MapLike,
    UndefinedScoreError,
    ValidatedMap,
    is_mit,
)
from saliency_core.metrics.kernels import sum_minima, sum_weighted_log_ratios

EPSILON = float(np.finfo(float).eps)
_PYSALIENCY_EPSILON = 2.2204e-16  # Where P is 0, the rounding changes KL's fifth decimal.


def sim(prediction: MapLike, density: MapLike, convention: Convention = "mit") -> float:
    """Compute the similarity, or histogram intersection, of two maps that each sum to 1.

        SIM = Σ min(P, G)

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `SIM`.

    Args:
        prediction: Map P of shape (height, width), at any scale. It is resized to G's size.
        density: Ground-truth density G of shape (height, width), at any scale.
        convention: "mit" subtracts each map's minimum before scaling it; "tuebingen" does not.

    Returns:
        A value from 0 (disjoint) to 1 (identical).

    Raises:
        UndefinedScoreError: If `density` is all zero.
        SaliencyError: If a map is not 2-D and finite or, for "tuebingen", has negative values.
    """
    p, g = _validate_maps(prediction, density)
    from_minimum = is_mit(convention)
    return sum_minima(p.normalise(from_minimum), g.normalise(from_minimum))


def cc(prediction: MapLike, density: MapLike) -> float:
    """Compute Pearson's correlation coefficient of two maps.

        CC = cov(P, G) / (std(P) std(G))

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `CC`.

    Args:
        prediction: Map P of shape (height, width), at any scale. It is resized to G's size.
        density: Ground-truth density G of shape (height, width), at any scale.

    Returns:
        A value from -1 to 1; 0 for a constant prediction.

    Raises:
        UndefinedScoreError: If `density` is constant.
        SaliencyError: If a map is not 2-D and finite.
    """
    p, g = _validate_maps(prediction, density)
    if g.is_constant:
        raise UndefinedScoreError("The ground-truth density is constant.")
    return 0.0 if p.is_constant else p.compute_correlation(g)


def kl(prediction: MapLike, density: MapLike, convention: Convention = "mit") -> float:
    """Compute the Kullback-Leibler divergence of two maps that each sum to 1.

        KL = Σ G ln(ε + G / (P + ε))

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `MIT_KLDiv`.

    Args:
        prediction: Map P of shape (height, width), at any scale. It is resized to G's size.
        density: Ground-truth density G of shape (height, width), at any scale.
        convention: ε is 2**-52 for "mit", and 2.2204e-16 for "tuebingen".

    Returns:
        The divergence in nats, 0 for identical maps. Lower is better.

    Raises:
        UndefinedScoreError: If `density` is all zero.
        SaliencyError: If a map is not 2-D and finite, or has negative values.
    """
    epsilon = EPSILON if is_mit(convention) else _PYSALIENCY_EPSILON
    p, g = (values.normalise() for values in _validate_maps(prediction, density))
    return sum_weighted_log_ratios(g, p, epsilon)


def _validate_maps(prediction: MapLike, density: MapLike) -> tuple[ValidatedMap, ValidatedMap]:
    ground_truth = ValidatedMap.from_array(density, "ground-truth density")
    if ground_truth.is_constant and not ground_truth.maximum:
        raise UndefinedScoreError("The ground-truth density is all zero.")
    return ValidatedMap.from_array(prediction, size=ground_truth.size), ground_truth
