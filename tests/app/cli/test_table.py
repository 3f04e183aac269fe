"""`saliency table`."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import Result


@pytest.fixture
def results_directory(saliency, study, tmp_path):
    saliency("evaluate", study, "-m", "centre,fast,human", "--metrics", "nss,kl")
    return tmp_path / "results"


def test_tables_contain_means_and_paired_intervals(saliency, results_directory):
    run = saliency("table", results_directory)
    fast, centre = (
        Result.load(results_directory / f"scores/study/{name}.csv") for name in ("fast", "centre")
    )
    rows = pd.read_csv(results_directory / "tables/study.csv").set_index(["model", "metric"])
    assert rows.index.unique("model").tolist() == ["fast", "centre", "human"]
    pairs = centre.scores["nss"] - fast.scores["nss"]
    low, high = stats.bootstrap([pairs], np.mean, method="percentile", rng=1).confidence_interval
    paired = rows.loc["centre", "nss"][["difference", "difference_low", "difference_high"]]
    assert list(paired) == pytest.approx([pairs.mean(), low, high], abs=0.06)
    markdown, latex = (
        (results_directory / f"tables/study.{suffix}").read_text("utf-8")
        for suffix in ("md", "tex")
    )
    assert markdown in run.stdout
    # The best KL is the lowest.
    assert f"**{fast.mean['kl']:.3f}**" in markdown and f"**{centre.mean['kl']:.3f}" not in markdown
    assert rf"\mathbf{{{fast.mean['nss']:.3f}}}" in latex
    # Columns: the image, the ground truth and two models.
    assert Image.open(results_directory / "tables/study.png").width == 4 * 490


def test_small_sample_gets_narrow_interval_warning(saliency, tmp_path):
    for count in (9, 10):
        study = write_simulated_study(tmp_path / f"of{count}", count)
        saliency("evaluate", study, "-m", "centre", "--metrics", "nss")
        run = saliency("table", "results", "--dataset", study.name, "--no-figure")
        assert ("too narrow" in run.stdout) == (count == 9)


def test_options_select_rows_columns_and_images(saliency, results_directory):
    choices = "-m", "centre,fast", "--metrics", "kl", "--against", "fast", "--images", "003"
    assert saliency("table", results_directory, *choices, "-o", "out").returncode == 0
    rows = pd.read_csv(results_directory.parent / "out/study.csv", keep_default_na=False)
    assert rows[["model", "metric", "against"]].to_numpy().tolist() == [
        ["centre", "kl", "fast"],
        ["fast", "kl", ""],
    ]
    assert Image.open(results_directory.parent / "out/study.png").height < 500
    for option in ("--model", "--metrics", "--against", "--images", "--dataset"):
        run = saliency("table", results_directory, option, "absent")
        assert run.returncode == 1 and "absent" in run.stderr


def test_names_are_escaped_and_configurations_get_separate_tables(
    saliency, results_directory, study
):
    saliency("evaluate", study, "-m", "centre", "--sigma", 9, "--name", "wide")
    for suffix in (".csv", ".json"):
        path = results_directory / f"scores/study/fast{suffix}"
        path.rename(path.with_stem("=50%_a&b"))
    saliency("table", results_directory, "--no-figure")
    assert r"=50\%\_a\&b &" in (results_directory / "tables/study.tex").read_text("utf-8")
    assert "'=50%_a&b" in set(pd.read_csv(results_directory / "tables/study.csv").model)
    assert set(pd.read_csv(results_directory / "tables/study.2.csv").model) == {"wide"}


def test_moved_study_needs_data_option_and_edited_tables_are_kept(
    saliency, results_directory, study, tmp_path
):
    shutil.move(study, tmp_path / "elsewhere/study")
    assert "No figure" in saliency("table", results_directory).stderr
    assert saliency("table", results_directory, "--data", "elsewhere").returncode == 0
    assert (results_directory / "tables/study.png").exists()
    (results_directory / "tables/study.tex").write_text("edited")
    assert saliency("table", results_directory).returncode == 1
    assert (results_directory / "tables/study.tex").read_text() == "edited"
