import pytest

from saliency_core.training.recipe import Recipe, find_recipe
from tests.support.tiny_models import READOUT, use_tiny_backbone, write_model
from tests.support.training import prepare_training_examples, write_tiny_recipe


@pytest.fixture
def recipe(tmp_path):
    return write_tiny_recipe(tmp_path)


@pytest.fixture
def readout_teacher(tmp_path):
    with use_tiny_backbone(tmp_path / "hub"):
        yield write_model(tmp_path / "teacher", READOUT)


@pytest.fixture
def cropped_example(study, tmp_path):
    """Return a student's recipe with tilted and stretched crops, and one of its examples."""
    recipe = Recipe.read(find_recipe("fast")).replaced(
        teacher="fast",
        live_teacher=False,
        data=[{"name": "study"}],
        loss={"distillation": 1},
        augmentation={"flip": True, "crop": 0.7, "tilt": 9, "stretch": 0.3},
    )
    example, *_ = prepare_training_examples(recipe, study, tmp_path)
    return recipe, example
