import numpy as np
import pytest

from saliency_core import SaliencyError
from saliency_core.base.images import resize_array
from saliency_core.base.progress import ignore_progress
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.models.loading import create_model
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.examples import prepare_examples, split_samples
from saliency_core.training.recipe import DataSourceConfig, Recipe, find_recipe
from tests.support.training import CPU


@pytest.mark.parametrize("size", [(320, 180), (90, 70), (1500, 400), (400, 2000)])
def test_training_inputs_match_prediction_inputs(fast, tmp_path, size):
    study = write_simulated_study(tmp_path / "study", 2, size)
    recipe = Recipe.read(find_recipe("fine-tune")).replaced(
        teacher="fast", loss={"distillation": 1}
    )
    dataset = open_dataset(study)
    examples, _ = prepare_examples(recipe, [dataset], ArrayCache(tmp_path), CPU, ignore_progress)
    (sample,), _ = split_samples(dataset, recipe.data[0], include_unlabelled=False)
    network_inputs = []
    spy = create_model(
        "", fast.config, lambda pixels: network_inputs.append(pixels) or np.zeros((4, 4))
    )
    spy.predict(sample.image_path)
    assert len(network_inputs) == (4 if size == (400, 2000) else 1)
    np.testing.assert_array_equal(
        [np.load(example.input_path) for example in examples], network_inputs
    )

    # Each tile's labels lie on its disc, and a tile without gaze has none.
    for example, pixels in zip(examples, network_inputs, strict=True):
        is_disc = (pixels[..., 0] > 190).astype(np.float32)
        if not is_disc.any():
            assert len(example.fixations) < 3
        elif not is_disc[[0, -1]].any():
            density = np.load(example.density_path)
            assert resize_array(is_disc, density.shape[::-1]).flat[density.argmax()] > 0.5
            assert is_disc[*(example.fixations.mean(0)[::-1] * is_disc.shape).astype(int)]


def test_pattern_selects_matching_images(study):
    dataset = open_dataset(study)
    names = [sample.name for sample in dataset]
    source = DataSourceConfig(name="study", pattern="*[12]")
    training, validation = split_samples(dataset, source, include_unlabelled=False)
    expected = [name for name in names if name.endswith(("1", "2"))]
    assert sorted(sample.name for sample in training + validation) == expected != names
    with pytest.raises(SaliencyError, match="matches the pattern 'absent'"):
        split_samples(dataset, source.replaced(pattern="absent"), include_unlabelled=False)
