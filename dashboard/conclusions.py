"""The paper's conclusions from its Table 8, tested against an ablation's runs."""

import pandas as pd

from dashboard.widgets import escape_markdown
from saliency_core.evaluation import tables
from saliency_core.evaluation.intervals import SIGNIFICANCE_LEVEL
from saliency_core.evaluation.results import TABLE_8

_BEST_SCENARIO = "S13"
# For each kind of module, the paper's claim and the count up to which one more should help.
_CLAIMS = {
    "stages": ("Three stages are best; four and five are worse", 3),
    "inception_modules": ("Inception modules help, and three are best", 3),
    "residual_modules": ("One residual module helps; more hurt", 1),
}
_UNTESTED = "Not tested"


def list_conclusions(runs: pd.DataFrame) -> list[tuple[str, str, str]]:
    """Return each claim with its verdict and its evidence in Markdown, judged by CC over seeds."""
    runs = runs[runs.variant == TABLE_8]
    effects, scenarios = tables.effects(runs, "cc"), tables.by_scenario(runs)
    conclusions = []
    for column, (claim, best_count) in _CLAIMS.items():
        steps = effects[effects.change == f"one more {tables.MODULES[column]}"]
        counts = [scenarios.loc[step.rpartition(" to ")[2], column] for step in steps.step]
        conclusions.append((claim, *_judge_steps(steps.assign(modules=counts), best_count)))
    return [*conclusions, (f"{_BEST_SCENARIO} is best", *_judge_best_scenario(runs))]


def _judge_steps(steps: pd.DataFrame, best_count: int) -> tuple[str, str]:
    if (steps := steps.dropna(subset="p_value")).empty:
        return _UNTESTED, "It needs scenarios that differ by one such module, with two seeds each."
    is_measurable = steps.p_value < SIGNIFICANCE_LEVEL
    agrees = (steps.difference > 0) == (steps.modules <= best_count)
    if (is_measurable & ~agrees).any() or not is_measurable.any():
        verdict = "Not supported"
    else:
        # The claim also covers the counts that these runs lack.
        is_complete = {best_count, min(best_count + 1, 3)} <= set(steps.modules)
        verdict = "Supported" if is_measurable.all() and is_complete else "Partly supported"
    evidence = (
        f"{rows.difference.mean():+.3f} from {count - 1:g} to {count:g} "
        f"({_describe_significance(is_measurable[rows.index])})"
        for count, rows in steps.groupby("modules")
    )
    return verdict, f"CC changes by {', '.join(evidence)}."


def _describe_significance(is_measurable: pd.Series) -> str:
    if is_measurable.all():
        return "measurable"
    count = is_measurable.sum()
    return f"measurable in {count} of {len(is_measurable)} pairs" if count else "not measurable"


def _judge_best_scenario(runs: pd.DataFrame) -> tuple[str, str]:
    scores = {str(name): cc for name, cc in runs.groupby("scenario", sort=False).cc if len(cc) > 1}
    if (best := scores.pop(_BEST_SCENARIO, None)) is None or not scores:
        return _UNTESTED, f"It needs {_BEST_SCENARIO} and another scenario, with two seeds each."
    differences = {
        name if name.isalnum() else escape_markdown(name): tables.estimate_seed_difference(cc, best)
        for name, cc in scores.items()
    }
    if better := [name for name, difference in differences.items() if difference.low > 0]:
        return "Not supported", f"Measurably better: {', '.join(better)}."
    if tied := [name for name, difference in differences.items() if not difference.high < 0]:
        return "Consistent", f"None is measurably better. Not measurably worse: {', '.join(tied)}."
    return "Supported", "Every other scenario is measurably worse."
