"""Paired comparisons of results, and their breakdown by a column of images.csv."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from saliency_core.errors import SaliencyError
from saliency_core.evaluation.intervals import (
    Estimate,
    adjust_p_values,
    bootstrap_interval,
    compute_paired_p_values,
)
from saliency_core.evaluation.results import Result
from saliency_core.types import Array


def estimate_paired_difference(a: Result, b: Result, metric: str) -> Estimate | None:
    """Estimate the mean of `a` minus `b` over the images that both scored; None without any."""
    if metric not in a.scores or metric not in b.scores:
        return None
    first, second = _align_scores([a, b], metric)
    if not np.isfinite(differences := first - second).any():
        return None
    low, high = bootstrap_interval(differences) or (np.nan, np.nan)
    p_value = float(compute_paired_p_values(differences))
    return Estimate(float(np.nanmean(differences)), low, high, p_value)


def compare_all_pairs(results: Mapping[str, Result], metric: str) -> dict[frozenset[str], float]:
    """Return each pair of names' paired p-value, corrected for the number of pairs."""
    names = [name for name, result in results.items() if metric in result.scores]
    scores = _align_scores([results[name] for name in names], metric)
    p_values: dict[frozenset[str], float] = {}
    for index, name in enumerate(names):
        row = compute_paired_p_values(scores[index] - scores[:index])
        pairs = (frozenset((name, other)) for other in names[:index])
        p_values |= dict(zip(pairs, row.tolist(), strict=True))
    return adjust_p_values(p_values)


def group_results(results: Mapping[str, Result], column: str) -> dict[str, dict[str, Result]]:
    """Split results of the same images by `column`, into {value: {name: result}}.

    It is enough that one of `results` has the column, since it may have been added to the study
    after the others were scored.
    """
    sources = [result for result in results.values() if result.find_attribute(column)]
    sources = sources or list(results.values())[:1]  # `get_attribute` then raises.
    first, *others = (
        dict(zip(result.images, result.get_attribute(column), strict=True)) for result in sources
    )
    if any(other != first for other in others):
        raise SaliencyError(
            f"The results disagree on the images' '{column}', because images.csv changed between "
            "them. Evaluate them again."
        )
    groups: dict[str, dict[str, Result]] = {}
    for name, result in results.items():
        labelled = replace(result, attributes={column: [first[image] for image in result.images]})
        for value, group in labelled.group_by(column).items():
            groups.setdefault(value, {})[name] = group
    return groups


def _align_scores(results: list[Result], metric: str) -> Array:
    """Return results x images in name order, so that a table's row order has no effect."""
    images = sorted({image for result in results for image in result.images})
    by_image = (dict(zip(r.images, r.scores[metric], strict=True)) for r in results)
    return np.array([[scores.get(image, np.nan) for image in images] for scores in by_image])
