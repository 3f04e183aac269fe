"""Run by test_loop.py under torchrun: train, and record this process's batches and saves."""

import os
import sys
from pathlib import Path
from unittest import mock

import torch

from saliency_core.data import open_dataset
from saliency_core.training import loop
from saliency_core.training.recipe import Recipe

directory = Path(sys.argv[1])
recipe = Recipe.read(directory / "recipe.json")
batches = []


def record_batches(steps, description, total):
    for step in steps:
        if description.startswith("Epoch"):
            batches.append(step.inputs.numpy().tobytes().hex())
        yield step


with (
    mock.patch.object(loop, "save_checkpoint", wraps=loop.save_checkpoint) as save,
    mock.patch.object(loop, "ignore_progress", record_batches),
):
    datasets = [open_dataset(directory / "study")]
    module, *_ = loop.fit_model(
        recipe, datasets, directory / "run", directory / "cache", progress=record_batches
    )
saved = [call.args[0].name for call in save.call_args_list]
record = {"batches": batches, "weights": module.state_dict(), "saved": saved}
torch.save(record, directory / f"process-{os.environ['RANK']}.pt")
