import shutil

import pytest
import torch

import saliency_core
from saliency_core import SaliencyError
from saliency_core.base.resources import get_resource_path
from saliency_core.data import open_dataset
from saliency_core.evaluation import evaluate
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo
from saliency_core.models.loading import create_model
from saliency_core.models.runtime.torch_runtime import InferenceModule, wrap_for_numpy
from saliency_core.training.module import TrainingModule
from saliency_core.training.recipe import Recipe
from saliency_core.training.run import train
from tests.support.training import CPU


def test_run_inherits_start_from_config_and_resumes_after_its_deletion(study, tmp_path):
    datasets, cache = [open_dataset(study)], tmp_path / "cache"
    first = shutil.copytree(get_resource_path("tests/stored/run/model"), tmp_path / "first")
    values = {"epochs": 1, "start_from": str(first), "data": [{"name": "study"}], "loss": {"kl": 1}}
    fine_tuning = Recipe.from_values(values, "test")
    assert fine_tuning.model == saliency_core.load(first).config
    with pytest.raises(SaliencyError, match=r"Remove the recipe's \[model\] table"):
        TrainingModule(fine_tuning.replaced(start_from="fast"))
    weights = train(fine_tuning, datasets, tmp_path / "run", cache) / storage.WEIGHTS_FILE
    trained = weights.read_bytes()

    # Simulate an upgrade that changes a bundled model.
    changed = fine_tuning.model.replaced(viewing={"blur": 0.1})
    storage.write_model_directory(first, changed, storage.read_model_files(first))
    train(Recipe.from_values(values, "test"), datasets, tmp_path / "run", cache)
    shutil.rmtree(first)
    shutil.rmtree(weights.parent)
    train(fine_tuning, datasets, tmp_path / "run", cache)
    assert weights.read_bytes() == trained

    (card := weights.with_name(storage.CARD_FILE)).write_text("Edited by its owner.")
    train(fine_tuning, datasets, tmp_path / "run", cache)
    assert card.read_text() == "Edited by its owner."


@pytest.mark.parametrize("live", [False, True])
def test_student_learns_from_teacher_with_unlabelled_images(study, tmp_path, fast, live):
    unlabelled = shutil.copytree(study / "images", tmp_path / "unlabelled/images").parent
    model = fast.config.replaced(
        network={
            "architecture": "student",
            "encoder": "mobilenetv4_conv_small_035",
            "channels": 16,
        },
        preprocessing={"width": 128, "height": 96, "multiple": 32},
    )
    # Random initial weights and no gaze loss, so any gain comes from the teacher.
    values = {"epochs": 5, "batch_size": 4, "teacher": "fast", "model": model, "precision": "no"}
    values |= {"data": [{"name": "study"}, {"name": "unlabelled"}], "loss": {"distillation": 1}}
    values |= {"live_teacher": live, "optimiser": {"learning_rate": 0.005}}
    recipe = Recipe.from_values(values, "")
    datasets = [open_dataset(study), open_dataset(unlabelled)]
    model_directory = train(recipe, datasets, tmp_path / "run", tmp_path / "cache")
    torch.manual_seed(recipe.seed)  # Reproduce the run's initial weights.
    untrained = create_model(
        "", model, wrap_for_numpy(InferenceModule(TrainingModule(recipe).network), CPU)
    )
    before, after = (
        evaluate(datasets[0], student, names=["nss"], centre_bias=0).mean["nss"]
        for student in (untrained, saliency_core.load(model_directory))
    )
    assert after > max(before, 0) + 3
    assert LicenseInfo.from_model_directory(model_directory).license == "mit"
