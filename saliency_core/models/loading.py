"""Loading a model by name, path or Hub id."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.base.parallel import CORE_COUNT
from saliency_core.base.progress import ProgressCallback
from saliency_core.errors import require_extra
from saliency_core.models import BASELINES, storage
from saliency_core.models.config import ModelConfig
from saliency_core.models.prediction import Model
from saliency_core.types import Array

DEFAULT_MODEL = "fast"


def load(
    model: str | Path = DEFAULT_MODEL,
    *,
    device: str | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Model:
    """Load a model or baseline for prediction.

    A model with a model.onnx runs on ONNX Runtime unless `device` is set. Others run in torch.

    Args:
        model: A name from `available_models()`, a model or training run directory, or a Hugging
            Face Hub id (owner/name or owner/name@revision).
        device: A torch device such as "cuda". In torch, the default is a GPU if there is one.
        threads: The maximum number of CPU threads per prediction; by default, one per core. In
            torch, the limit applies to the whole process.
        progress: Receives the first download of a backbone, in megabytes, and may be advanced from
            a download thread. By default, the Hub's progress bar is shown on the terminal.

    Returns:
        The model.

    Raises:
        SaliencyError: If `model` is unknown, its files are invalid, a download fails, or it needs
            torch and torch is not installed.
    """
    if model in BASELINES:
        return Model(str(model), resolve_name(BASELINES[str(model)]))
    directory = storage.resolve_model_directory(model)
    config = storage.read_config(directory)
    if use_onnx := device is None and (directory / storage.ONNX_FILE).is_file():
        from saliency_core.models.runtime.onnx_runtime import load_onnx_network

        network = load_onnx_network(directory, threads, progress)
    else:
        require_extra("torch", f"The model '{model}'")
        network = _load_torch_network(directory, config, device, threads, progress)
    name = storage.get_model_name(model)
    loaded = create_model(name, config, network, partial(storage.compute_weights_hash, directory))
    return replace(loaded, directory=directory, use_thread_pool=use_onnx and threads is None)


def create_model(
    name: str,
    config: ModelConfig,
    network: Callable[[Array], Array],
    compute_weights_hash: Callable[[], str | None] = lambda: None,
) -> Model:
    """Create a `Model` from `network`, a function from a resized image to log priorities."""

    def predict_raw(pixels: Array) -> Array:
        maps = [
            network(config.preprocessing.resize_image(pixels, scale)) for scale in config.scales
        ]
        priority: Array = np.mean(
            [resize_array(scale_map, get_size(maps[0])) for scale_map in maps], axis=0
        )
        return priority if config.viewing else np.exp(priority)

    return Model(name, predict_raw, config, compute_weights_hash)


def available_models() -> list[str]:
    """List the built-in models.

    Returns:
        Names that `load` accepts: the default model, the other bundled models, then the baselines.
    """
    return [
        *sorted(storage.list_bundled_models(), key=lambda name: name != DEFAULT_MODEL),
        *BASELINES,
    ]


def _load_torch_network(
    directory: Path,
    config: ModelConfig,
    device: str | None,
    threads: int | None,
    progress: ProgressCallback | None,
) -> Callable[[Array], Array]:
    import torch

    from saliency_core.models.networks.pretrained import get_backbone_repository
    from saliency_core.models.pretrained_weights import fetch_pretrained_weights
    from saliency_core.models.runtime.torch_runtime import (
        InferenceModule,
        load_network,
        select_device,
        wrap_for_numpy,
    )

    torch.set_num_threads(threads or min(torch.get_num_threads(), CORE_COUNT))
    network = load_network(config.network, directory / storage.WEIGHTS_FILE)
    if repository := get_backbone_repository(config.network):
        fetch_pretrained_weights(repository, progress)
    return wrap_for_numpy(
        InferenceModule(network), torch.device(device) if device else select_device()
    )
