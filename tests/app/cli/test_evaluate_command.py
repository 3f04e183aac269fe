"""`saliency evaluate`."""

import json

from PIL import Image

import saliency_core
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import evaluate
from saliency_core.evaluation.folder import read_results
from tests.support.faults import count_journal_entries, kill_command_when
from tests.support.helpers import read_directory_contents


def test_killed_evaluation_resumes(saliency, tmp_path, predicted):
    study = write_simulated_study(tmp_path / "study", 300)
    command = "evaluate", study, "--model", "fast"
    kill_command_when(
        lambda: count_journal_entries(tmp_path / "results") > 20, *command, cwd=tmp_path
    )
    assert read_results(tmp_path / "results").scores == {}
    assert saliency(*command).returncode == 0
    assert len(predicted) <= 280
    saliency(*command, "-o", "whole")
    assert read_directory_contents(tmp_path / "results") == read_directory_contents(
        tmp_path / "whole"
    )


def test_sigma_option_overrides_stored_maps(saliency, study):
    expected = evaluate(open_dataset(study, sigma=9), saliency_core.load("centre"), names=["cc"])
    (study / "maps").mkdir()
    for sample in open_dataset(study):
        Image.linear_gradient("L").save(study / f"maps/{sample.name}.png")
    command = "evaluate", study, "-m", "centre", "--metrics", "cc", "--json"
    stored, blurred = (
        json.loads(saliency(*command, *extra_options).stdout)
        for extra_options in ([], ["--sigma=9"])
    )
    assert blurred["mean"] == expected.mean != stored["mean"]
    assert (blurred["sigma"], blurred["study_options"]) == (9, {"sigma": 9})


def test_default_output_in_clone_avoids_bundled_results(saliency, study, tmp_path):
    (tmp_path / "saliency_core").mkdir()
    (tmp_path / "saliency_core/__init__.py").touch()
    assert saliency("evaluate", study, "-m", "centre").returncode == 0
    assert not (tmp_path / "results").exists()
    assert (tmp_path / "runs/results/scores/study/centre.csv").exists()
