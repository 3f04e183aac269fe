"""Metrics of a predicted map P against fixations.

Where the reference code draws random numbers, these return the expected value, so scores are
deterministic. A pixel that is fixated twice counts once for "mit" and twice for "tuebingen".
"""

import numpy as np
from numpy.typing import ArrayLike

from saliency_core.metrics.distribution import EPSILON
from saliency_core.metrics.inputs import (
    Convention,
    MapLike,
    UndefinedScoreError,
    ValidatedMap,
    get_pixel_indices,
    is_mit,
    parse_fixations,
)
from saliency_core.metrics.kernels import count_ranks_sorted
from saliency_core.types import Array

_CHANCE_AUC = 0.5


def nss(prediction: MapLike, fixations: ArrayLike, convention: Convention = "mit") -> float:
    """Compute the normalised scanpath saliency.

        NSS = mean over fixations of (P - mean(P)) / std(P)

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `NSS`.

    Args:
        prediction: Map P of shape (height, width), at any scale.
        fixations: Array (n, 2) of zero-based x, y in P's pixels, or a binary fixation map.
        convention: The variance divides by N - 1 for "mit", and by N for "tuebingen".

    Returns:
        The score in standard deviations; 0 is chance, and the score of a constant map.

    Raises:
        UndefinedScoreError: If there are no fixations.
        SaliencyError: If P is not 2-D and finite, or a fixation is outside it.
    """
    p, fixated = _validate_inputs(prediction, fixations, convention)
    if p.is_constant:
        return 0.0
    std = p.compute_std(ddof=1 if is_mit(convention) else 0)
    return (float(p.flat[fixated].mean(dtype=float)) - p.mean) / std


def auc_judd(prediction: MapLike, fixations: ArrayLike, convention: Convention = "mit") -> float:
    """Compute the area under the ROC curve of fixated pixels against the other pixels.

        AUC = ∫ TPR d(FPR), by trapezoids, with a threshold at each fixation's value

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `general_roc`.

    Args:
        prediction: Map P of shape (height, width). Only the order of its values matters.
        fixations: Array (n, 2) of zero-based x, y in P's pixels, or a binary fixation map.
        convention: For "mit", unfixated pixels are the negatives and ties are in random order.
            "tuebingen" is the exact area, with all pixels as negatives and ties counting half.

    Returns:
        A value from 0 to 1; 0.5 is chance, and the score of a constant map.

    Raises:
        UndefinedScoreError: If there are no fixations or, for "mit", every pixel is fixated.
        SaliencyError: If P is not 2-D and finite, or a fixation is outside it.
    """
    p, fixated = _validate_inputs(prediction, fixations, convention)
    if p.is_constant:
        return _CHANCE_AUC
    if not is_mit(convention):
        return _compute_exact_auc(p.flat[fixated], p)
    if not (negative_count := p.pixel_count - len(fixated)):
        raise UndefinedScoreError("Every pixel is fixated, so there are no negatives.")
    thresholds = np.sort(p.flat[fixated])
    true_positive_rate = np.arange(1, len(fixated) + 1) / len(fixated)
    false_positive_rate = 1 - _count_unfixated_below(thresholds, p)[::-1] / negative_count
    return _integrate_roc(false_positive_rate, true_positive_rate)


def auc_borji(prediction: MapLike, fixations: ArrayLike, convention: Convention = "mit") -> float:
    """Compute the area under the ROC curve of fixated pixels against uniformly drawn pixels.

        AUC = ∫ TPR d(FPR), by trapezoids, with thresholds at tenths of P's range

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.).

    Args:
        prediction: Map P of shape (height, width), at any scale.
        fixations: Array (n, 2) of zero-based x, y in P's pixels, or a binary fixation map.
        convention: The Tuebingen benchmark has no such metric, so "tuebingen" differs only in
            counting repeated fixations.

    Returns:
        A value from 0 to 1; 0.5 is chance, and the score of a constant map.

    Raises:
        UndefinedScoreError: If there are no fixations.
        SaliencyError: If P is not 2-D and finite, or a fixation is outside it.
    """
    p, fixated = _validate_inputs(prediction, fixations, convention)
    return _compute_stepped_auc(p, positives=p.flat[fixated], negatives=p)


def auc_shuffled(
    prediction: MapLike, fixations: ArrayLike, others: ArrayLike, convention: Convention = "mit"
) -> float:
    """Compute the AUC with other images' fixations as negatives, which cancels the centre bias.

        sAUC = ∫ TPR d(FPR), with P at `fixations` as positives and P at `others` as negatives

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and pysaliency's `general_roc`.

    Args:
        prediction: Map P of shape (height, width), at any scale.
        fixations: Array (n, 2) of zero-based x, y in P's pixels, or a binary fixation map.
        others: Array (m, 2) of x, y in the same frame. Repeated rows count in both conventions,
            because they come from different images.
        convention: "mit" uses the thresholds of `auc_borji`; "tuebingen" is the exact area.

    Returns:
        A value from 0 to 1; 0.5 is chance, and the score of a constant map.

    Raises:
        UndefinedScoreError: If `fixations` or `others` is empty.
        SaliencyError: If P is not 2-D and finite, or a fixation is outside it.
    """
    p, fixated = _validate_inputs(prediction, fixations, convention)
    label = "other images' fixations"
    shuffled = get_pixel_indices(parse_fixations(others, label)[0], p.size, label)
    positives, negatives = p.flat[fixated], ValidatedMap(p.flat[None, shuffled], label)
    if is_mit(convention):
        return _compute_stepped_auc(p, positives, negatives)
    return _compute_exact_auc(positives, negatives)


def info_gain(
    prediction: MapLike, fixations: ArrayLike, baseline: MapLike, convention: Convention = "mit"
) -> float:
    """Compute the information gain over a baseline, with each map scaled to sum to 1.

        IG = mean over fixations of log2(ε + P) - log2(ε + B), where ε = 2**-52

    Source: the MIT Saliency Benchmark's code (Bylinskii et al.), and the MIT/Tuebingen benchmark.

    Args:
        prediction: Map P of shape (height, width), at any scale.
        fixations: Array (n, 2) of zero-based x, y in P's pixels, or a binary fixation map.
        baseline: Map B of shape (height, width), such as a centre bias. It is resized to P's size.
        convention: "mit" subtracts each map's minimum first. Use "tuebingen" for true densities.

    Returns:
        Bits per fixation; positive if P predicts the fixations better than B.

    Raises:
        UndefinedScoreError: If there are no fixations.
        SaliencyError: If a map is not 2-D and finite or, for "tuebingen", has negative values; or
            if a fixation is outside P.
    """
    p, fixated = _validate_inputs(prediction, fixations, convention)
    b = ValidatedMap.from_array(baseline, "baseline", p.size)

    def compute_log_likelihood(density: ValidatedMap) -> float:
        origin, scale = density.get_normalisation(from_minimum=is_mit(convention))
        probabilities = (density.flat[fixated].astype(float) - origin) * scale
        return float(np.log2(EPSILON + probabilities).mean())

    return compute_log_likelihood(p) - compute_log_likelihood(b)


def _validate_inputs(
    prediction: MapLike, fixations: ArrayLike, convention: Convention
) -> tuple[ValidatedMap, Array]:
    """Return the prediction in the fixations' frame, and the flat indices of the fixations."""
    xy, frame = parse_fixations(fixations)
    p = ValidatedMap.from_array(prediction, size=frame)
    indices = get_pixel_indices(xy, p.size)
    return p, np.unique(indices) if is_mit(convention) else indices


def _count_unfixated_below(sorted_fixated: Array, p: ValidatedMap) -> Array:
    """Return the expected number of unfixated pixels that rank below each fixated value."""
    below, tied = p.count_ranks(sorted_fixated)
    fixated_below, fixated_tied = count_ranks_sorted(sorted_fixated, sorted_fixated)
    # In a random order, k tied fixations split the tied unfixated pixels into k + 1 equal parts.
    tie_fraction = (np.arange(len(sorted_fixated)) - fixated_below + 1) / (fixated_tied + 1)
    return below - fixated_below + tie_fraction * (tied - fixated_tied)


def _compute_exact_auc(positives: Array, negatives: ValidatedMap) -> float:
    below, tied = negatives.count_ranks(positives)
    return float((below + tied / 2).mean() / negatives.pixel_count)


def _compute_stepped_auc(p: ValidatedMap, positives: Array, negatives: ValidatedMap) -> float:
    if p.is_constant:
        return _CHANCE_AUC
    # The offset makes a value that equals a threshold reach it despite rounding.
    steps = np.linspace(1, 0, 11) - 1e-12
    thresholds = (p.minimum + steps * p.value_range).astype(positives.dtype)
    true_positive_rate = (positives >= thresholds[:, None]).mean(axis=1)
    false_positive_rate = 1 - negatives.count_ranks(thresholds)[0] / negatives.pixel_count
    return _integrate_roc(false_positive_rate, true_positive_rate)


def _integrate_roc(false_positive_rate: Array, true_positive_rate: Array) -> float:
    return float(np.trapezoid(np.r_[0, true_positive_rate, 1], np.r_[0, false_positive_rate, 1]))
