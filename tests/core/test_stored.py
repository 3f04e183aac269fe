"""Compatibility with files from the first release of each format. Never regenerate them."""

import shutil
from pathlib import Path

import pytest
import torch

import saliency_core
from saliency_core.data import open_dataset
from saliency_core.evaluation import Result
from saliency_core.evaluation.folder import read_results
from saliency_core.evaluation.locations import load_locations
from saliency_core.evaluation.measures import MEASURES
from saliency_core.training import checkpoints
from saliency_core.training.loop import fit_model
from saliency_core.training.module import TrainingModule, build_optimiser
from saliency_core.training.recipe import Recipe
from tests.support.media import make_disc_image

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("device", [None, "cpu"], ids=["onnx", "torch"])
def test_model_directory_loads(device):
    model = saliency_core.load(STORED / "run/model", device=device)
    density = model.predict(make_disc_image((30, 20), (96, 64), 7)).density
    assert density[10:30, 20:40].sum() == pytest.approx(0.800, abs=0.005)


@pytest.mark.parametrize("path", ["run/last.pt", "format-2.pt"])
def test_checkpoint_restores(path):
    recipe = Recipe.read(STORED / "recipe.toml")
    module = TrainingModule(recipe)
    optimiser = build_optimiser(recipe.optimiser, module)
    trainer_state = checkpoints.restore_checkpoint(
        STORED / path, {"recipe": recipe.to_json()}, {"trainee": module, "optimiser": optimiser}
    )
    assert trainer_state.epoch == len(trainer_state.curves) == 6
    assert {state["step"].item() for state in optimiser.state.values()} == {30}


def test_format_1_run_resumes_despite_removed_recipe_key(study, tmp_path):
    content = torch.load(STORED / "run/last.pt")
    stored_recipe = content["identity"]["recipe"]
    content["identity"]["recipe"] = stored_recipe.replace(
        ',"model"', r',"encoder_from":"a\"b","model"'
    )
    content["position"]["epoch"] = 5
    for name in (checkpoints.LAST_CHECKPOINT, checkpoints.BEST_CHECKPOINT):
        torch.save(content, tmp_path / name)
    recipe = Recipe.read(STORED / "recipe.toml")
    *_, trainer_state = fit_model(recipe, [open_dataset(study)], tmp_path, tmp_path / "cache")
    assert [row["epoch"] for row in trainer_state.curves[-2:]] == [6, 6]
    assert trainer_state.curves[-1]["train_loss"] < trainer_state.curves[0]["train_loss"]


def test_results_load():
    results = read_results(STORED)
    assert results.problems == []
    assert results.scores["study"]["run"].mean["nss"] == pytest.approx(1.6485, abs=1e-4)
    assert len(results.curves["run"]) == 6


def test_format_2_result_loads():
    result = Result.load(STORED / "research/results/scores/imported/centre.json")
    assert result.scores.keys() == MEASURES.keys()
    assert result.mean["next_bits"] == pytest.approx(0.9713, abs=1e-4)
    assert result.provenance.study_options == {"skip_first": 1}
    assert load_locations(result.path) == ("imported", "centre")


def test_imported_study_and_gaze_outputs_load(saliency, tmp_path):
    shutil.copytree(STORED / "research", tmp_path, dirs_exist_ok=True)
    study = open_dataset("imported", where=["task=search"])
    assert study[1].fixations.start_ms.tolist() == [40, 300, 560, 820] * 2
    command = "gaze", "imported", "-o", "gaze", "--outputs", "points"
    assert "other options or filters" in saliency(*command).stderr
    assert saliency(*command, "--first", 2).returncode == 0


def test_format_2_study_and_format_3_result_load():
    study = open_dataset(STORED / "trials/study")
    result = Result.load(STORED / "trials/results/scores/study/centre.json")
    assert [sample.attributes["category"] for sample in study] == ["cat", "dog"]
    assert result.group_by("category").keys() == {"cat", "dog"}
    assert result.mean["nss"] == pytest.approx(0.3255, abs=1e-4)
