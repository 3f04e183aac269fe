from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from saliency_core.evaluation import Result
from saliency_core.evaluation.comparisons import compare_all_pairs, estimate_paired_difference
from saliency_core.evaluation.intervals import (
    adjust_p_values,
    bootstrap_interval,
    estimate_share,
    estimate_share_difference,
)


def test_bootstrap_interval_matches_scipy():
    values = np.random.default_rng(1).exponential(size=200)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=2).confidence_interval
    assert bootstrap_interval(values) == pytest.approx(tuple(expected), abs=0.015)


def test_paired_difference_aligns_scores_by_image_name():
    a = Result(None, ["x", "y", "z"], {"nss": np.array([3.0, 5, 9]), "cc": np.ones(3)}, {})
    b = Result(None, ["y", "x", "w"], {"nss": np.array([4.0, 2, 0])}, {})
    assert estimate_paired_difference(a, b, "nss") == (1, 1, 1, 0)
    assert estimate_paired_difference(a, b, "cc") is None
    assert estimate_paired_difference(a, replace(b, images=["u", "v", "w"]), "nss") is None


def test_holm_correction_matches_reference_values():
    # R: p.adjust(c(0.01, 0.04, 0.03, 0.005, NA), "holm")
    adjusted = adjust_p_values(dict(enumerate([0.01, 0.04, 0.03, 0.005, np.nan])))
    assert list(adjusted.values()) == pytest.approx([0.03, 0.06, 0.06, 0.02, np.nan], nan_ok=True)


def test_pairwise_p_values_are_corrected_paired_t_tests():
    scores = np.random.default_rng(0).normal([[0], [0.1], [2]], 1, (3, 8))
    results = {
        n: Result(None, list("stuvwxyz"), {"nss": v}, {})
        for n, v in zip("abc", scores, strict=True)
    }
    expected = {
        frozenset((a, b)): stats.ttest_rel(
            results[a].scores["nss"], results[b].scores["nss"]
        ).pvalue
        for a, b in ("ab", "ac", "bc")
    }
    smallest = min(expected, key=expected.get)
    assert compare_all_pairs(results, "nss")[smallest] == pytest.approx(3 * expected[smallest])
    assert estimate_paired_difference(results["a"], results["a"], "nss").p_value == 1


def test_share_intervals_match_t_tests_over_subjects():
    first, second = np.array([2, 5, 4, 7, 3]), np.array([1, 4, 1, 5, 3])

    def make_totals(counts, subjects):
        return {subject: (count, 10) for subject, count in zip(subjects, counts, strict=True)}

    totals = make_totals(first, "abcde")
    expected = stats.ttest_1samp(first / 10, 0).confidence_interval()
    assert estimate_share(totals)[:3] == pytest.approx((0.42, *expected))
    paired = stats.ttest_rel(first / 10, second / 10)
    assert estimate_share_difference(totals, make_totals(second, "abcde")) == pytest.approx(
        (0.14, *paired.confidence_interval(), paired.pvalue)
    )
    statistic = stats.ttest_ind(first, second, equal_var=False).statistic
    unpaired = estimate_share_difference(totals, make_totals(second, "vwxyz"))
    assert unpaired.p_value == pytest.approx(2 * stats.t.sf(statistic, 4))
    assert not estimate_share({"a": (3, 10)}).has_interval
