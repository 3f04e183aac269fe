import os
from dataclasses import replace

import numpy as np
import pytest
import torch

from saliency_core import SaliencyError
from saliency_core.base.images import read_image, resize_array
from saliency_core.base.resources import get_resource_path
from saliency_core.data import open_dataset
from saliency_core.models.runtime.torch_runtime import wrap_for_numpy
from saliency_core.training.loop import fit_model
from saliency_core.training.module import TrainingModule
from saliency_core.training.recipe import Recipe, find_recipe
from saliency_core.training.run import open_recipe_datasets
from tests.support.helpers import run_python
from tests.support.paths import EXAMPLES
from tests.support.tiny_models import STUDENT
from tests.support.training import CPU


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_interrupted_run_resumes_to_identical_weights(study, recipe, tmp_path, optimiser):
    recipe = recipe.replaced(epochs=3, optimiser=recipe.optimiser.replaced(name=optimiser))
    datasets, cache = [open_dataset(study)], tmp_path / "cache"

    def interrupt_second_epoch(steps, description, total):
        for index, step in enumerate(steps):
            if description == "Epoch 2/3" and index == 2:
                raise KeyboardInterrupt
            yield step

    random_state = torch.get_rng_state()
    uninterrupted, _, expected = fit_model(recipe, datasets, tmp_path / "whole", cache)
    assert torch.equal(random_state, torch.get_rng_state())
    with pytest.raises(KeyboardInterrupt):
        fit_model(
            recipe,
            datasets,
            tmp_path / "run",
            cache,
            checkpoint_seconds=0,
            progress=interrupt_second_epoch,
        )
    assert torch.load(tmp_path / "run/last.pt")["position"]["step"] == 2
    resumed, _, state = fit_model(recipe, datasets, tmp_path / "run", cache)
    torch.testing.assert_close(resumed.state_dict(), uninterrupted.state_dict(), rtol=0, atol=0)
    assert [row | {"seconds": 0} for row in state.curves] == [
        row | {"seconds": 0} for row in expected.curves
    ]
    with pytest.raises(SaliencyError, match="differs in its recipe"):
        fit_model(recipe.replaced(seed=1), datasets, tmp_path / "run", cache)


def test_fine_tuning_preserves_pretrained_output(study, tmp_path):
    values = {"epochs": 1, "batch_size": 2, "start_from": "fast", "loss": {"kl": 1}}
    values |= {"data": [{"name": "study"}], "optimiser": {"learning_rate": 1e-6}}
    module, *_ = fit_model(
        Recipe.from_values(values, ""), [open_dataset(study)], tmp_path / "run", tmp_path
    )
    before, after = (
        wrap_for_numpy(network, CPU)(resize_array(read_image(EXAMPLES / "coffee.jpg"), (192, 128)))
        for network in (TrainingModule(Recipe.from_values(values, "")).network, module.network)
    )
    assert np.abs(after - before).max() < 0.05 * np.ptp(before)
    with pytest.raises(SaliencyError, match="Remove freeze_batch_norm = false"):
        TrainingModule(Recipe.from_values(values | {"freeze_batch_norm": False}, ""))


def test_distributed_processes_shard_data_and_synchronise_weights(readout_teacher, study, tmp_path):
    # The hint head does not contribute to the loss of a batch without teacher labels.
    recipe = Recipe(
        epochs=1,
        batch_size=1,
        teacher=str(readout_teacher),
        data=[{"name": "study", "taught": False}],
        model={
            "network": STUDENT,
            "preprocessing": {"width": 96, "height": 64, "multiple": 32},
            "viewing": {},
        },
        loss={"kl": 1, "distillation": 1, "hints": 1},
    )
    (tmp_path / "recipe.json").write_text(recipe.model_dump_json())
    script = get_resource_path("tests/support/train_in_two_processes.py")
    run = run_python(
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        script,
        tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    assert run.returncode == 0, run.stderr
    first, second = (torch.load(tmp_path / f"process-{rank}.pt") for rank in (0, 1))
    assert len(first["batches"]) == len(second["batches"]) == 5
    assert len({*first["batches"], *second["batches"]}) == 10
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert (first["saved"], second["saved"]) == (["best.pt", "last.pt"], [])


def test_hint_loss_trains_only_unfrozen_layers(readout_teacher, study, tmp_path):
    recipe = Recipe.read(find_recipe("fast")).replaced(
        epochs=8,
        batch_size=2,
        start_from="fast",
        pretrained_encoder=False,
        teacher=str(readout_teacher),
        hint_layer=16,
        frozen=["encoder.conv_stem", "encoder.blocks.[23].*.dw_*.conv"],
        optimiser={"learning_rate": 4e-4},
        data=[{"name": "study"}],
        loss={"distillation": 1e-9, "hints": 1},
        augmentation={},
    )
    subset = replace(open_dataset(study), samples=open_dataset(study).samples[:4])
    module, _, state = fit_model(recipe, [subset], tmp_path / "run", tmp_path / "cache")
    assert state.curves[-1]["train_loss"] < 0.9 * state.curves[0]["train_loss"]
    before = TrainingModule(Recipe.read(find_recipe("fine-tune"))).network.encoder
    after = module.network.encoder
    assert torch.equal(before.conv_stem.weight, after.conv_stem.weight)
    assert not torch.equal(before.blocks[1][0].conv.weight, after.blocks[1][0].conv.weight)
    for change, message in (
        ({"frozen": ["encoder.stem"]}, "no layer 'encoder.stem'"),
        ({"teacher": "fast"}, "requires a readout"),
    ):
        with pytest.raises(SaliencyError, match=message):
            TrainingModule(recipe.replaced(**change))


def test_source_without_own_viewing_keeps_configured_viewing(study, recipe, tmp_path):
    recipe = recipe.replaced(
        epochs=1,
        model=recipe.model.replaced(viewing={"blur": 0.05}),
        loss={"kl": 1},
        data=[{"name": "study"}, {"name": "pop-out", "generated": 4, "own_viewing": False}],
    )
    sources = open_recipe_datasets(recipe, tmp_path, cache=tmp_path / "cache")
    module, *_ = fit_model(*sources, tmp_path / "run", tmp_path / "cache")
    first_is_unchanged, second_is_unchanged = (
        module.viewing.detach().numpy() == recipe.model.viewing.to_vector()
    )
    assert second_is_unchanged.all() and not first_is_unchanged.any()


def test_divergence_error_names_learning_rate(study, recipe, tmp_path):
    recipe = recipe.replaced(optimiser={"name": "sgd", "learning_rate": 1e30})
    with pytest.raises(SaliencyError, match=r"Lower optimiser.learning_rate \(1e\+30\)"):
        fit_model(recipe, [open_dataset(study)], tmp_path / "run", tmp_path / "cache")
    assert not list((tmp_path / "run").iterdir())
