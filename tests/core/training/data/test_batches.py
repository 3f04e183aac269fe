from dataclasses import replace

import numpy as np
import torch

from saliency_core.training.data.batches import BatchDataset
from saliency_core.training.losses import compute_losses
from tests.support.training import prepare_training_examples


def test_augmentation_aligns_image_density_and_fixations(study, recipe, tmp_path):
    examples = prepare_training_examples(recipe, study, tmp_path)
    batch = BatchDataset(recipe, [examples * 3], [0])[0]
    disc = (batch.inputs[..., 0] > 190).float()
    cells = torch.stack(torch.meshgrid(torch.arange(32), torch.arange(32), indexing="ij"))
    centres = [
        (weights[:, None] * cells).sum((2, 3)) / weights.sum((1, 2))[:, None]
        for weights in (disc, batch.density, batch.fixations)
    ]
    assert (centres[0] - centres[1]).abs().max() < 1.5
    assert (centres[1] - centres[2]).abs().max() < 0.7
    assert not batch.valid.all()

    # Predictions in the padding that rotation introduces do not affect the loss.
    priority = -torch.rand(len(disc), 1, 32, 32, generator=torch.Generator().manual_seed(0))
    losses = [
        compute_losses(recipe, batch, variant, None)["loss"]
        for variant in (priority, priority.where(batch.valid[:, None], -9))
    ]
    torch.testing.assert_close(*losses)


def test_augmentation_aligns_hints_with_image(study, recipe, tmp_path):
    recipe = recipe.replaced(
        model=recipe.model.replaced(preprocessing={"width": 96, "height": 64, "keep_aspect": False})
    )
    example, *_ = prepare_training_examples(recipe, study, tmp_path)
    # The image and the hints, at different resolutions, both encode pixel coordinates.
    for path, (width, height), dtype in (
        (example.input_path, (96, 64), np.uint8),
        (tmp_path / "hints.npy", (14, 9), np.float16),
    ):
        x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
        np.save(path, (255 * np.dstack([x, y, x])).round().astype(dtype))
    batch = BatchDataset(recipe, [[replace(example, hints_path=tmp_path / "hints.npy")] * 12], [0])[
        0
    ]
    cells = batch.inputs.float().reshape(12, 4, 16, 6, 16, 3).mean((2, 4))
    inside = batch.valid.reshape(12, 4, 16, 6, 16).all(4).all(2)
    assert inside.sum() > 100
    assert (cells - batch.hints)[inside].abs().max() < 4


def test_labels_align_with_crop_beyond_image_edge(cropped_example, tmp_path):
    recipe, example = cropped_example
    recipe = recipe.replaced(augmentation=recipe.augmentation.replaced(crop=1, tilt=45))
    example = replace(example, hints_path=tmp_path / "hints.npy")
    for path, (width, height), shape, dtype in (
        (example.input_path, example.size, [3], np.uint8),
        (example.teacher_path, (56, 42), [], np.float32),
        (example.hints_path, (28, 21), [200], np.float16),
    ):
        ramp = 255 * (np.arange(width) + 0.5) / width
        np.save(path, np.broadcast_to(ramp[:, None], [*shape, width, height]).T.astype(dtype))
    batch = BatchDataset(recipe, [[example] * 12], [0])[0]
    assert batch.valid.all()
    assert not batch.density.any()
    image = batch.inputs[..., 0].float()
    for labels in (batch.teacher, batch.hints[..., 0], batch.hints[..., -1]):
        resized_image = torch.nn.functional.interpolate(
            image[:, None], labels.shape[1:], mode="bilinear"
        )
        assert (resized_image[:, 0] - labels).abs().max() < 6


def test_mixed_crop_contains_another_image(cropped_example, tmp_path):
    recipe, example = cropped_example
    examples = [replace(example, input_path=tmp_path / f"{grey}.npy") for grey in (0, 200)]
    for grey_example in examples:
        np.save(
            grey_example.input_path,
            np.full((*example.size[::-1], 3), int(grey_example.input_path.stem), np.uint8),
        )
    for mix in (0, 1):
        recipe = recipe.replaced(live_teacher=True, augmentation={"crop": 1, "mix": mix})
        first = BatchDataset(recipe, [examples], [0])[0].inputs[0]
        assert len(first.unique()) == 1 + mix


def test_steps_group_batches_of_similar_size(cropped_example):
    recipe, example = cropped_example
    batches = BatchDataset(recipe, [[example]] * 41, [0])
    assert batches.group_into_steps(1) == [[index] for index in range(41)]
    steps = batches.group_into_steps(2)
    assert sorted(index for step in steps for index in step) == list(range(41))
    sizes = [[batches[index].inputs.numel() for index in step] for step in steps]
    imbalance = sum(max(step) - min(step) for step in sizes)
    assert imbalance <= max(map(max, sizes)) - min(map(min, sizes))
