"""Confidence intervals and significance tests for means, paired differences and shares."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from saliency_core.types import Array

SIGNIFICANCE_LEVEL = 0.05
_MIN_RELIABLE_COUNT = 10
_RESAMPLE_COUNT = 2000
_BATCH_COUNT = 40  # A single batch would take 2,000 times the scores' memory.

type Interval = tuple[float, float]
# For each subject, the amount inside a region and the total, such as counts of fixations.
type SubjectTotals = Mapping[str, tuple[float, float]]


class Estimate(NamedTuple):
    """A mean, its 95% interval and, for a difference, its two-sided p-value. Undefined is NaN."""

    mean: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)


def bootstrap_interval(values: Array) -> Interval | None:
    """Return the mean's 95% percentile interval, ignoring NaN; None for fewer than two values."""
    rng, values = np.random.default_rng(0), values[~np.isnan(values)]
    if len(values) < 2:
        return None
    shape = _RESAMPLE_COUNT // _BATCH_COUNT, len(values)
    batches = (values[rng.integers(len(values), size=shape)] for _ in range(_BATCH_COUNT))
    low, high = np.percentile([batch.mean(axis=1) for batch in batches], [2.5, 97.5])
    return float(low), float(high)


def compute_paired_p_values(differences: Array) -> Array:
    """Return the paired t-test's p-value along the last axis, ignoring NaN.

    `scipy.stats.ttest_rel` loops over the rows if it omits NaN, and has no result for equal scores.
    """
    from scipy.special import stdtr

    count = np.isfinite(differences).sum(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(differences, axis=-1) / count
        variance = np.nansum((differences - mean[..., None]) ** 2, axis=-1) / (count - 1)
        statistic = np.where(mean == 0, 0, mean / np.sqrt(variance / count))
    return np.where(count > 1, 2 * stdtr(np.maximum(count - 1, 1), -abs(statistic)), np.nan)


def adjust_p_values[K](p_values: Mapping[K, float]) -> dict[K, float]:
    """Apply Holm's (1979) correction for the number of comparisons. NaN is not a comparison."""
    ascending = sorted(
        (k for k, p in p_values.items() if not np.isnan(p)), key=p_values.__getitem__
    )
    adjusted, largest = dict(p_values), 0.0
    for rank, key in enumerate(ascending):
        adjusted[key] = largest = min(1.0, max(largest, (len(ascending) - rank) * p_values[key]))
    return adjusted


def blank_undefined(row: Mapping[str, object]) -> dict[str, object]:
    """Replace NaN in a table's row with an empty cell."""
    return {k: "" if isinstance(v, float) and np.isnan(v) else v for k, v in row.items()}


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def get_interval_caveat(score_count: int) -> str:
    """Return a sentence to append if `score_count` is too small for the bootstrap, else ""."""
    if score_count < 2:
        return " One score gives no interval."
    caveat = " With so few scores, such intervals are too narrow."
    return caveat if score_count < _MIN_RELIABLE_COUNT else ""


def estimate_share(totals: SubjectTotals) -> Estimate:
    """Estimate a pooled share, with a t interval that takes subjects as the sampling units."""
    share, influences = _linearise_share(totals)
    estimate = _estimate_with_t(share, influences, len(influences) - 1)
    return Estimate(share, *np.clip([estimate.low, estimate.high], 0, 1).tolist())


def estimate_share_difference(first: SubjectTotals, second: SubjectTotals) -> Estimate:
    """Estimate the first pooled share minus the second. A subject in both is paired.

    With equal totals this is the paired t-test if all subjects are in both, and has Welch's
    standard error if none is. The degrees of freedom are the smaller side's, which is conservative.
    """
    (first_share, first_terms), (second_share, second_terms) = map(
        _linearise_share, (first, second)
    )
    influences = {
        subject: first_terms.get(subject, 0) - second_terms.get(subject, 0)
        for subject in first_terms | second_terms
    }
    degrees_of_freedom = min(len(first_terms), len(second_terms)) - 1
    estimate = _estimate_with_t(first_share - second_share, influences, degrees_of_freedom)
    low, high = np.clip([estimate.low, estimate.high], -1, 1).tolist()
    return estimate._replace(low=low, high=high)


def _linearise_share(totals: SubjectTotals) -> tuple[float, dict[str, float]]:
    """Return a ratio estimate, and per-subject terms whose squares sum to its variance."""
    totals = {subject: pair for subject, pair in totals.items() if pair[1] > 0}
    inside_sum, total_sum = np.sum(list(totals.values()), axis=0).tolist()
    share, scale = inside_sum / total_sum, np.sqrt(len(totals) / max(len(totals) - 1, 1))
    return share, {
        subject: scale * (inside - share * total) / total_sum
        for subject, (inside, total) in totals.items()
    }


def _estimate_with_t(
    value: float, influences: Mapping[str, float], degrees_of_freedom: int
) -> Estimate:
    from scipy.special import stdtr, stdtrit

    standard_error = float(np.linalg.norm(list(influences.values())))
    # Subjects who all agree, as on a region that none fixated, give no estimate of the variance.
    if degrees_of_freedom < 1 or standard_error < 1e-12:
        return Estimate(value)
    margin = float(stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2)) * standard_error
    p_value = 2 * float(stdtr(degrees_of_freedom, -abs(value) / standard_error))
    return Estimate(value, value - margin, value + margin, p_value)
