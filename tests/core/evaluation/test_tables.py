import numpy as np
import pandas as pd
import pytest
from scipy import stats

from saliency_core.evaluation import tables
from saliency_core.evaluation.folder import read_results


def test_effects_pair_scenarios_that_differ_by_one_module():
    runs, *_ = read_results().ablation.values()
    effects = tables.effects(runs, "cc").set_index("step")
    steps = effects[effects.change == "one more residual module"].index
    assert set(steps) == {
        "S2 to S8",
        "S8 to S9",
        "S9 to S10",
        "S5 to S11",
        "S6 to S12",
        "S7 to S13",
    }
    assert effects.loc["S8 to S11", "what"] == "inception modules from 0 to 1"
    old, new = (runs[runs.scenario == name].cc for name in ("S2", "S5"))
    expected = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    assert tuple(effects.loc["S2 to S5", ["low", "high"]]) == pytest.approx(tuple(expected))


def test_effect_has_an_interval_when_one_side_has_zero_variance():
    fixed_columns = {"variant": "table-8", "inception_modules": 0, "residual_modules": 0}
    runs = pd.DataFrame(
        fixed_columns | {"scenario": f"S{stages}", "stages": stages, "seed": seed, "cc": cc}
        for stages, values in {1: [0.5] * 3, 2: [0.6, 0.7, 0.9], 3: [0.8]}.items()
        for seed, cc in enumerate(values)
    )
    interval, one_seed = tables.effects(runs, "cc")[["low", "high"]].to_numpy()
    expected = stats.ttest_1samp([0.1, 0.2, 0.4], 0).confidence_interval()
    assert tuple(interval) == pytest.approx(tuple(expected))
    assert np.isnan(one_seed).all()
