"""`--by` in `saliency evaluate` and `saliency table`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from saliency_core.evaluation import Result

CATEGORIES = ["web"] * 6 + ["=poster"] * 5 + [""]


@pytest.fixture
def categorised_study(study):
    rows = (f"{index:03},{value},{index % 2}\n" for index, value in enumerate(CATEGORIES))
    (study / "images.csv").write_text("image,Category,nss\n" + "".join(rows))
    return study


def test_evaluate_breaks_scores_down_and_stores_the_columns(saliency, categorised_study):
    command = "evaluate", categorised_study, "-m", "centre", "--metrics", "nss", "--by"
    groups = json.loads(saliency(*command, "category", "--json").stdout)["groups"]
    saved = Result.load("results/scores/study/centre.csv")
    assert saved.attributes["Category"] == CATEGORIES
    assert groups["web"]["mean"]["nss"] == pytest.approx(saved.scores["nss"][:6].mean(), abs=1e-5)
    assert (groups["(blank)"]["images"], groups["(blank)"]["interval"]) == (1, {"nss": None})
    assert list(saved.group_by("nss")) == ["0", "1"]
    printed = saliency(*command, "category").stdout.splitlines()
    assert "none" in next(line for line in printed if line.startswith("(blank)"))


def test_unknown_column_is_rejected_and_nothing_is_saved(saliency, categorised_study):
    run = saliency("evaluate", categorised_study, "-m", "centre", "--by", "colour")
    assert "no column 'colour'. Choose from Category" in run.stderr
    assert not Path("results/scores").exists()


def test_table_corrects_for_the_comparisons_of_all_groups(saliency, categorised_study):
    saliency("evaluate", categorised_study, "-m", "itti,centre", "--metrics", "nss,cc")
    (categorised_study / "images.csv").unlink()
    run = saliency("table", "results", "--by", "category", "--no-figure", "--against", "centre")
    assert "Holm's correction for 4 comparisons" in run.stdout
    assert "nan" not in run.stdout + Path("results/tables/study.by-category.tex").read_text("utf-8")
    rows = pd.read_csv("results/tables/study.by-category.csv")
    assert set(rows.group) == {"web", "'=poster", "(blank)"}
    assert rows.p_holm.min() == pytest.approx(4 * rows.p_value.min(), rel=1e-4)
    scores = (
        Result.load(f"results/scores/study/{n}.csv").scores["nss"] for n in ("itti", "centre")
    )
    expected = stats.ttest_rel(*(values[:6] for values in scores)).pvalue
    row = rows.set_index(["group", "model", "metric"]).loc["web", "itti", "nss"]
    assert row.p_value == pytest.approx(expected, rel=1e-4)
    assert "no column 'colour'" in saliency("table", "results", "--by", "colour").stderr
