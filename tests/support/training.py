"""Helpers for the tests of training."""

import csv

import torch

from saliency_core.base.progress import ignore_progress
from saliency_core.data import open_dataset
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.examples import prepare_examples
from saliency_core.training.recipe import Recipe
from tests.support.helpers import TINY_RECIPE

CPU = torch.device("cpu")


def write_tiny_recipe(directory):
    """Write tiny.toml to `directory` and return the parsed recipe."""
    (directory / "tiny.toml").write_text(TINY_RECIPE)
    return Recipe.read(directory / "tiny.toml")


def prepare_training_examples(recipe, study, cache_directory):
    cache = ArrayCache(cache_directory)
    return prepare_examples(recipe, [open_dataset(study)], cache, CPU, ignore_progress)[0]


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))
