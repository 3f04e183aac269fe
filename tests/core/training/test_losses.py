import pytest
import torch

from saliency_core import metrics
from saliency_core.training.data.batches import BatchDataset
from saliency_core.training.losses import compute_losses
from tests.support.training import prepare_training_examples


def test_losses_match_metrics(study, recipe, tmp_path):
    examples = prepare_training_examples(recipe, study, tmp_path)
    batch = BatchDataset(recipe, [examples[:1]], None)[0]
    priority = -torch.rand(1, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    expected = metrics.score(
        priority.exp()[0, 0].numpy(),
        fixations=examples[0].fixations * 32,
        density=batch.density[0].numpy(),
        names=["kl", "cc", "nss"],
        convention="tuebingen",
    )
    losses = compute_losses(recipe, batch, priority, None)
    assert {name: losses[name].item() for name in expected} == pytest.approx(expected, abs=1e-4)


def test_standardised_hint_loss_ignores_shared_mean(cropped_example):
    recipe, example = cropped_example
    recipe = recipe.replaced(loss={"distillation": 1e-9, "hints": 1, "standardise_hints": True})
    features = torch.randn(1, 20, 20, 8, generator=torch.Generator().manual_seed(0))
    batch = BatchDataset(recipe, [[example]], None)[0]._replace(hints=50 + 3 * features)
    viewing = torch.zeros(1, 6)
    matching_loss, constant_loss = (
        compute_losses(recipe, batch, batch.teacher[:, None], viewing, predicted_hints)[
            "loss"
        ].item()
        for predicted_hints in (features, torch.ones_like(features))
    )
    assert (matching_loss, constant_loss) == pytest.approx((0, 1), abs=0.05)
