"""Summary tables of saved results, for the dashboard and the notebooks. Requires pandas."""

import warnings
from itertools import permutations

import pandas as pd
from scipy import stats

from saliency_core.evaluation.discovery import group_comparable
from saliency_core.evaluation.folder import ResultsDirectory, read_published
from saliency_core.evaluation.intervals import Estimate, adjust_p_values
from saliency_core.evaluation.measures import MEASURES
from saliency_core.evaluation.results import TABLE_8, Result

MEASURED, PUBLISHED = "measured", "published"
MODULES = {
    "stages": "convolution stage",
    "inception_modules": "inception module",
    "residual_modules": "residual module",
}


def leaderboard(results: ResultsDirectory, dataset: str) -> pd.DataFrame:
    """Tabulate the measured and the published mean scores on one data set.

    Args:
        results: The output of `read_results`.
        dataset: A data set's name, such as "mit1003".

    Returns:
        A row for each model, with `origin` "measured" and then "published", and a column for each
        metric. Measured rows have 95% intervals in METRIC_low and METRIC_high, and are comparable
        only if they have the same `scoring`.
    """
    rows = []
    for scoring, group in group_comparable(results.scores.get(dataset, {})).items():
        for name, result in group.items():
            row = {"model": name, "origin": MEASURED, **flatten_scores(result), "scoring": scoring}
            rows.append(row | {"source": "", "note": "; ".join(result.provenance.notes)})
    published = read_published("scores")
    published = published[published.dataset == dataset.lower()].drop(columns="dataset")
    rows += published.assign(origin=PUBLISHED).to_dict("records")
    table = pd.DataFrame(rows).dropna(axis="columns", how="all")
    leading_columns = [name for name in ("model", "origin", *MEASURES) if name in table]
    return table[list(dict.fromkeys([*leading_columns, *table]))]


def flatten_scores(result: Result) -> dict[str, float]:
    """Return each mean under its metric, and its interval as METRIC_low and METRIC_high."""
    row = result.mean
    for metric, interval in result.interval.items():
        row |= dict(zip((f"{metric}_low", f"{metric}_high"), interval or (), strict=False))
    return row


def by_scenario(runs: pd.DataFrame) -> pd.DataFrame:
    """Average the base recipe's ablation runs over their seeds.

    Args:
        runs: A table from `read_results().ablation`.

    Returns:
        A row for each scenario of the paper's Table 8, with each measure's mean, its standard
        deviation as MEASURE_sd, and the number of `seeds`.
    """
    grouped = runs[runs.variant == TABLE_8].drop(columns="seed").groupby("scenario", sort=False)
    deviations = grouped.std(numeric_only=True).add_suffix("_sd")
    return grouped.mean(numeric_only=True).join(deviations).assign(seeds=grouped.size())


def format_modules(scenario: pd.Series) -> str:
    """Format a scenario's module counts, as "3 stages, 1 inception, 0 residual"."""
    return "{:g} stages, {:g} inception, {:g} residual".format(*scenario[list(MODULES)])


def effects(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Estimate the effect of each added module and of each recipe variant.

    Args:
        runs: A table from `read_results().ablation`.
        measure: A column of `runs`, such as "cc".

    Returns:
        A row for each change, with the `difference` of the means and Welch's 95% interval over
        seeds as `low` and `high`. `p_holm` is its `p_value` with Holm's correction for all rows.
        These are NaN if either side has only one seed.

    Raises:
        KeyError: If `measure` is not a column of `runs`.
    """
    scores = dict(iter(runs.groupby(["scenario", "variant"], sort=False)[measure]))
    rows = []
    for (before, old), (after, new) in permutations(by_scenario(runs)[list(MODULES)].iterrows(), 2):
        if (new >= old).all() and (new - old).sum() == 1:
            added = (new - old).idxmax()
            detail = f"{MODULES[added]}s from {old[added]:g} to {new[added]:g}"
            labels = f"one more {MODULES[added]}", f"{before} to {after}", detail
            estimate = estimate_seed_difference(scores[after, TABLE_8], scores[before, TABLE_8])
            rows.append((*labels, format_modules(old), *estimate))
    rows.sort(key=lambda row: row[0])
    for (scenario, variant), variant_scores in scores.items():
        if variant != TABLE_8 and (scenario, TABLE_8) in scores:
            estimate = estimate_seed_difference(variant_scores, scores[scenario, TABLE_8])
            rows.append(("variant", variant, "training recipe", scenario, *estimate))
    columns = ["change", "step", "what", "starting_from", "difference", "low", "high", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_holm=pd.Series(adjust_p_values(table.p_value.to_dict()), dtype=float))


def estimate_seed_difference(first: pd.Series, second: pd.Series) -> Estimate:
    """Return the difference of the means, with Welch's 95% interval and p-value."""
    # SciPy warns of precision loss if one side has zero variance, but its interval is correct.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = stats.ttest_ind(first.dropna(), second.dropna(), equal_var=False)
        low, high = test.confidence_interval()
    return Estimate(first.mean() - second.mean(), low, high, test.pvalue)


def beside_table_8(runs: pd.DataFrame) -> pd.DataFrame:
    """Join an ablation's means with the paper's Table 8.

    Args:
        runs: A table from `read_results().ablation`.

    Returns:
        A row for each scenario in both, with columns published_MEASURE and measured_MEASURE.
        The measured loss and accuracy depend on the recipe's class weight and training sets, so
        they do not compare with the published ones.
    """
    published = read_published("ablation").set_index("scenario").drop(columns="source")
    own_columns = "val_background_accuracy", "val_balanced_accuracy", "val_balanced_accuracy_sd"
    measured = by_scenario(runs).filter([*published, *own_columns])
    published = published.rename(
        columns=lambda name: name if name == "description" else f"published_{name}"
    )
    return published.join(measured.add_prefix("measured_"), how="inner")
