"""Training examples: the inputs, targets and teacher labels of samples, cached on disk."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import torch
from accelerate.state import PartialState

from saliency_core.adaptation import FITTING_AREA
from saliency_core.base.files import hash_file
from saliency_core.base.images import scale_to_area
from saliency_core.base.progress import ProgressCallback
from saliency_core.data import Dataset, Sample
from saliency_core.errors import SaliencyError
from saliency_core.models.config import ModelConfig
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.inputs import ImageTile, InputCache, split_into_tiles
from saliency_core.training.data.teacher import CachedTeacher
from saliency_core.training.recipe import DataSourceConfig, Recipe
from saliency_core.types import Array, Size

_VALIDATION_SHARE = 0.1
# A tile below this share of its page's mean density has too little gaze to train on.
_MIN_DENSITY_RATIO = 0.1


@dataclass(frozen=True)
class TrainingExample:
    source_index: int  # Into `recipe.data`.
    size: Size  # The network's input size.
    input_path: Path
    density_path: Path | None
    fixations: Array  # Shape (N, 2): x and y from 0 to 1 across the tile.
    uses_teacher: bool
    teacher_path: Path | None  # None with a live teacher.
    hints_path: Path | None


def get_target_size(model: ModelConfig, input_size: Size) -> Size:
    """Return the size of the grid on which losses are computed."""
    return scale_to_area(input_size, FITTING_AREA) if model.viewing else input_size


def split_samples(
    dataset: Dataset, source: DataSourceConfig, include_unlabelled: bool
) -> tuple[list[Sample], list[Sample]]:
    """Split `dataset` into training and validation samples, independently of the seed."""
    matching = [sample for sample in dataset if fnmatchcase(sample.name, source.pattern)]
    if not matching:
        raise SaliencyError(f"No image in {dataset.name} matches the pattern '{source.pattern}'.")
    usable = [
        sample
        for sample in matching
        if sample.split != "test" and (sample.has_density or include_unlabelled)
    ]
    if not usable:
        raise SaliencyError(
            f"{dataset.name} has no training images. It needs maps, or fixations and a sigma, "
            "outside its test split."
        )
    usable.sort(key=lambda sample: hashlib.sha256(sample.name.encode()).digest())
    labelled = [sample for sample in usable if sample.has_density]
    validation = [sample for sample in labelled if sample.split == "val"]
    validation = validation or labelled[: math.ceil(len(labelled) * _VALIDATION_SHARE)]
    held_out = {sample.name for sample in validation}
    training = [
        sample for sample in usable if sample.name not in held_out and sample.split != "val"
    ]
    return (
        training[: math.ceil(len(training) * source.fraction)],
        validation[: source.validation_limit],
    )


def prepare_examples(
    recipe: Recipe,
    datasets: Sequence[Dataset],
    cache: ArrayCache,
    device: torch.device,
    progress: ProgressCallback,
) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """Return the training and validation examples, caching their inputs and labels."""
    input_cache = InputCache(recipe.model, cache, device, recipe.caches_features)
    teacher = None
    if recipe.teacher and not recipe.live_teacher:
        teacher = CachedTeacher(recipe.teacher, cache, device)

    def build_examples(index: int, sample: Sample, uses_teacher: bool) -> Iterator[TrainingExample]:
        labeller = teacher if uses_teacher else None
        for tile in split_into_tiles(sample):
            size = input_cache.get_input_size(tile)
            density = _store_density(tile, get_target_size(recipe.model, size), cache)
            if density or uses_teacher:
                yield TrainingExample(
                    index,
                    size,
                    input_cache.store(tile),
                    density,
                    _get_tile_fixations(tile),
                    uses_teacher,
                    labeller.store_priorities(tile) if labeller else None,
                    labeller.store_hints(tile) if labeller and recipe.loss.hints else None,
                )

    def build_split(
        jobs: list[tuple[int, Sample, bool]], description: str
    ) -> list[TrainingExample]:
        # Each process starts with its own shard, and later reads the others' from the cache.
        state = PartialState()
        order = sorted(
            range(len(jobs)), key=lambda i: (i - state.process_index) % state.num_processes
        )
        by_job = {
            i: list(build_examples(*jobs[i])) for i in progress(order, description, len(jobs))
        }
        return [example for i in range(len(jobs)) for example in by_job[i]]

    training, validation = [], []
    for index, (dataset, source) in enumerate(zip(datasets, recipe.data, strict=True)):
        uses_teacher = bool(recipe.teacher) and source.taught
        training_samples, held_out = split_samples(dataset, source, include_unlabelled=uses_teacher)
        training += [(index, sample, uses_teacher) for sample in training_samples]
        # Gaze selects the best epoch, unless the loss uses only the teacher.
        validation += [
            (index, sample, uses_teacher and not recipe.loss.uses_gaze) for sample in held_out
        ]
    if not training or not validation:
        raise SaliencyError("Training requires at least one training and one validation image.")
    return build_split(training, "Training images"), build_split(validation, "Validation images")


def _get_tile_fixations(tile: ImageTile) -> Array:
    top, height = np.divide([tile.rows.start, tile.tiling.tile_size[1]], tile.tiling.page_height)
    points = (tile.sample.relative_fixations() - (0, top)) / (1, height)
    return np.asarray(points[(points[:, 1] >= 0) & (points[:, 1] <= 1)])


def _store_density(tile: ImageTile, size: Size, cache: ArrayCache) -> Path | None:
    """Cache the tile's ground truth density. Return None if it has none or too little gaze."""
    sample = tile.sample
    if not sample.has_density:
        return None
    key: list[object] = (
        ["map", hash_file(sample.map_path)]
        if sample.map_path
        else [
            hashlib.sha256(sample.relative_fixations().tobytes()).hexdigest(),
            sample.sigma,
            sample.frame,
        ]
    )
    path = cache.store([*key, size, *tile.key_suffix], lambda: _compute_tile_density(tile, size))
    return path if not tile.key_suffix or np.load(path).any() else None


def _compute_tile_density(tile: ImageTile, size: Size) -> Array:
    scale = size[1] / tile.tiling.tile_size[1]
    page_density = tile.sample.density((size[0], round(tile.tiling.page_height * scale)))
    if page_density is None or not np.isfinite(page_density).all() or page_density.min() < 0:
        raise SaliencyError(f"{tile.sample.map_path}: A map must be finite and non-negative.")
    top = min(round(tile.rows.start * scale), len(page_density) - size[1])
    tile_density = page_density[top : top + size[1]]
    return np.asarray(
        tile_density * (tile_density.mean() >= _MIN_DENSITY_RATIO * page_density.mean())
    )
