"""A complete training run: from a recipe and data sets to a model directory."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.torch
from accelerate.state import PartialState

from saliency_core.adaptation import ViewingObservation, fit_viewing
from saliency_core.base.files import check_writable
from saliency_core.base.images import get_size
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.data import Dataset, open_dataset
from saliency_core.errors import SaliencyError
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo, format_trained_card
from saliency_core.models.config import ModelConfig
from saliency_core.models.runtime.torch_runtime import InferenceModule, wrap_for_numpy
from saliency_core.models.runtime.tracing import write_linked_graph
from saliency_core.models.viewing import Viewing
from saliency_core.training.checkpoints import (
    BEST_CHECKPOINT,
    LAST_CHECKPOINT,
    Record,
    read_checkpoint,
)
from saliency_core.training.data.examples import TrainingExample
from saliency_core.training.data.pop_out import GENERATOR_VERSION, write_pop_out_dataset
from saliency_core.training.loop import CURVES_FILE, fit_model
from saliency_core.training.module import TrainingModule
from saliency_core.training.recipe import DataSourceConfig, Recipe
from saliency_core.validation import check_study, require_image_dataset

DEFAULT_CACHE_DIRECTORY = Path("runs/cache")
_DEFAULT_DESCRIPTION = """# Saliency model ({})

Predicts where people look in a picture. Load it with `saliency_core.load(DIRECTORY)`."""


def open_recipe_datasets(
    recipe: Recipe,
    data: str | Path,
    dataset_paths: Sequence[str | Path] | None = None,
    cache: str | Path = DEFAULT_CACHE_DIRECTORY,
    on_warning: Callable[[str], None] = lambda warning: None,
) -> tuple[Recipe, list[Dataset]]:
    """Open and validate the data sets for `recipe`, and generate its pop-out images.

    Args:
        recipe: The recipe that names the data sets.
        data: The directory that contains one subdirectory per data set.
        dataset_paths: Data sets to use instead of the recipe's.
        cache: The directory for generated data sets.
        on_warning: Called with each warning from validation.

    Returns:
        The recipe, with `data` replaced if `dataset_paths` is given, and its data sets in order.

    Raises:
        SaliencyError: If a data set is missing, invalid or contains videos.
    """

    def open_validated(directory: str | Path) -> Dataset:
        dataset = open_dataset(Path(directory))
        require_image_dataset(dataset)
        for warning in check_study(dataset):
            on_warning(f"{dataset.name}: {warning}")
        return dataset

    def open_source(source: DataSourceConfig) -> Dataset:
        if not source.generated:
            return open_validated(Path(data, source.name))
        directory = Path(cache, f"pop-out-v{GENERATOR_VERSION}-{source.generated}")
        return open_dataset(write_pop_out_dataset(directory, source.generated))

    if dataset_paths:
        datasets = [open_validated(path) for path in dataset_paths]
        sources = [{"name": dataset.name} for dataset in datasets]
        return recipe.replaced(data=sources), datasets
    stored_names = [source.name for source in recipe.data if not source.generated]
    if missing := [name for name in stored_names if not Path(data, name).is_dir()]:
        raise SaliencyError(
            f"{data} lacks the recipe's data sets {', '.join(missing)}. Set `data` to the "
            "directory that contains them, or give other data sets with `dataset_paths`."
        )
    return recipe, [open_source(source) for source in recipe.data]


def train(
    recipe: Recipe,
    datasets: Sequence[Dataset],
    run_directory: str | Path,
    cache_directory: str | Path,
    *,
    workers: int = 0,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Path | None:
    """Train a model, or resume the run in `run_directory`, and save its best epoch.

    Args:
        recipe: The training configuration.
        datasets: One data set for each entry of `recipe.data`, in the same order.
        run_directory: Receives the checkpoints, curves.csv and the model.
        cache_directory: Holds preprocessed inputs and targets. Runs may share it.
        workers: The number of data loader processes; 0 loads in the training process.
        overwrite: Whether a new run may replace files that this program did not write.
        progress: Wraps each long loop, such as an epoch's batches.

    Returns:
        The model directory, `run_directory`/model, which `saliency_core.load` accepts. In
        distributed training, processes other than the main one return None.

    Raises:
        SaliencyError: If a data set has no usable images, the weights become non-finite, or
            `run_directory` contains foreign files or a run with another recipe or other data.
    """
    run_directory, cache_directory = Path(run_directory), Path(cache_directory)
    _claim_run_directory(run_directory, overwrite)
    recipe = _restore_inherited_config(recipe, run_directory)
    parents = recipe.start_from, recipe.teacher
    license_info = LicenseInfo.merge(
        [recipe.terms, *(_read_license(model) for model in parents if model)]
    )
    module, validation, state = fit_model(
        recipe, datasets, run_directory, cache_directory, workers=workers, progress=progress
    )
    if not PartialState().is_main_process:
        return None
    model_directory = run_directory / "model"
    # Never rewrite a finished run's model: the user may have edited or exported it.
    if not (model_directory / storage.CONFIG_FILE).exists():
        config = _fit_default_viewing(recipe, module, validation)
        card = build_model_card(recipe, license_info, state.curves)
        files: dict[str, bytes | str] = {
            storage.WEIGHTS_FILE: _serialise_weights(module),
            storage.CARD_FILE: card,
        }
        storage.write_model_directory(model_directory, config, files)
    if not (model_directory / storage.ONNX_FILE).exists():
        write_linked_graph(model_directory)
    return model_directory


def _claim_run_directory(run_directory: Path, overwrite: bool) -> None:
    """Check that the directory is a run's or is free. A run writes a checkpoint before all else."""
    if checkpoint_paths := [
        run_directory / name
        for name in (LAST_CHECKPOINT, BEST_CHECKPOINT)
        if (run_directory / name).exists()
    ]:
        read_checkpoint(checkpoint_paths[0])
        return
    check_writable(run_directory)
    paths = [
        run_directory / CURVES_FILE,
        *(run_directory / "model" / name for name in storage.MODEL_FILES),
    ]
    OutputManifest(overwrite).write({}, compute_origin(run_directory), outdated=paths)


def _restore_inherited_config(recipe: Recipe, run_directory: Path) -> Recipe:
    """Restore the model config that a resumed run inherited, in case `start_from` has changed."""
    with suppress(SaliencyError):  # If the starting model is gone, the recipe has its own config.
        start = recipe.start_from if (run_directory / LAST_CHECKPOINT).exists() else None
        if start and recipe.model == storage.resolve_config(start):
            model = json.loads(
                read_checkpoint(run_directory / LAST_CHECKPOINT)["identity"]["recipe"]
            )["model"]
            model["network"]["architecture"] = recipe.model.network.architecture
            return recipe.replaced(model=model)
    return recipe


def build_model_card(recipe: Recipe, license_info: LicenseInfo, curves: list[Record]) -> str:
    description = recipe.description or _DEFAULT_DESCRIPTION.format(
        recipe.model.network.architecture
    )
    best_row = min(curves, key=lambda row: row["val_loss"])
    names = [source.name for source in recipe.data]
    return format_trained_card(
        description, license_info, names, recipe.epochs, best_row, recipe.to_json(indent=1)
    )


def _read_license(model: str) -> LicenseInfo:
    try:
        model_directory = storage.resolve_model_directory(model)
    except SaliencyError:  # A run can resume after its starting model is deleted.
        text = f"The terms of `{model}`, whose card could not be read, apply too."
        return LicenseInfo(license="other", license_name="inherited", text=text)
    return LicenseInfo.from_model_directory(model_directory)


def _fit_default_viewing(
    recipe: Recipe, module: TrainingModule, validation: list[TrainingExample]
) -> ModelConfig:
    """Fit the default viewing to validation images: a network is overconfident on training ones."""
    if recipe.model.viewing is None:
        return recipe.model
    predictor = module.network if recipe.caches_features else InferenceModule(module.network)
    network = wrap_for_numpy(predictor, module.viewing.device)
    examples = [
        example for example in validation if recipe.data[example.source_index].default_viewing
    ] or validation
    counts = Counter(example.source_index for example in examples)
    learned_viewings = [Viewing.from_vector(vector) for vector in module.viewing.numpy(force=True)]
    # Blur is fitted to fixations, and to the ground truth maps only if no example has any.
    has_fixations = any(len(example.fixations) for example in examples)
    observations = [
        ViewingObservation(
            np.array(network(np.load(example.input_path)), ndmin=3).mean(0, keepdims=True),
            get_size(ground_truth),
            ground_truth,
            example.fixations,
            1 / counts[example.source_index],
            learned_viewings[example.source_index].blur
            if has_fixations and not len(example.fixations)
            else None,
        )
        for example in examples
        if example.density_path and np.ptp(ground_truth := np.load(example.density_path))
    ]
    return recipe.model.replaced(
        viewing=fit_viewing(observations, recipe.model.viewing),
        dataset_viewing={
            source.name: viewing
            for source, viewing in zip(recipe.data, learned_viewings, strict=True)
        },
    )


def _serialise_weights(module: TrainingModule) -> bytes:
    """Store kernels as float16. Vectors stay float32: batch norm variances can overflow."""
    state = module.network.cpu().state_dict()
    return safetensors.torch.save(
        {
            name: (value.half() if value.ndim > 1 else value).contiguous()
            for name, value in state.items()
        }
    )
