"""Teachers: trained models that label images with their priorities and hints (features)."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from saliency_core.models import storage
from saliency_core.models.config import Preprocessing
from saliency_core.models.runtime.torch_runtime import load_network, prepare_for_inference
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.inputs import ImageTile, InputCache
from saliency_core.types import Array


class CachedTeacher:
    """Labels each image once, which is affordable on a CPU. Crops warp the cached labels."""

    def __init__(self, name: str, cache: ArrayCache, device: torch.device) -> None:
        directory = storage.resolve_model_directory(name)
        config = storage.read_config(directory)
        self.input_cache = InputCache(config, cache, device)
        self.network = load_network(config.network, directory / storage.WEIGHTS_FILE).to(device)
        self.weights_hash = storage.compute_weights_hash(directory)

    def store_priorities(self, tile: ImageTile) -> Path:
        """Cache the log priorities of `tile` and return their path."""
        input_path = self.input_cache.store(tile)
        return self.input_cache.cache.store(
            [input_path.name, self.weights_hash],
            lambda: self._predict_from_file(self.network, input_path).mean(axis=0),
        )

    def store_hints(self, tile: ImageTile) -> Path:
        input_path = self.input_cache.store(tile)
        return self.input_cache.cache.store(
            [input_path.name, self.weights_hash, "hints"],
            lambda: self._predict_from_file(self.network.compute_hints, input_path).astype(
                np.float16
            ),
        )

    @torch.inference_mode()
    def _predict_from_file(self, function: Callable[[Tensor], Tensor], input_path: Path) -> Array:
        batch = torch.tensor(np.load(input_path), device=self.input_cache.device)[None]
        return function(batch)[0].cpu().numpy()


class LiveTeacher:
    """Labels each augmented batch, which trains a better student but is slow without a GPU."""

    def __init__(
        self, name: str, student_preprocessing: Preprocessing, device: torch.device
    ) -> None:
        directory = storage.resolve_model_directory(name)
        config = storage.read_config(directory)
        self.preprocessing = config.preprocessing
        self.student_area = student_preprocessing.width * student_preprocessing.height
        self.network = load_network(config.network, directory / storage.WEIGHTS_FILE).to(device)
        self.backbone = prepare_for_inference(self.network.build_backbone(), device)

    @torch.no_grad()
    def label_batch(
        self, pixels: Tensor, priority_shape: Sequence[int], hint_shape: Sequence[int] | None
    ) -> tuple[Tensor, Tensor]:
        """Return priorities of `priority_shape` and hints of `hint_shape`, both (height, width)."""
        height, width = pixels.shape[1:3]
        # Scale the crop to the same share of the teacher's input area as of the student's.
        size = self.preprocessing.get_input_size(
            (width, height), width * height / self.student_area
        )
        features = self.backbone(_resize_maps(pixels.float(), size[::-1]))
        with torch.autocast(pixels.device.type, torch.bfloat16, features.dtype == torch.bfloat16):
            priorities = self.network(features).float().mean(1)
            hints = (
                self.network.compute_hints(features).float()
                if hint_shape
                else priorities.new_empty(0)
            )
        return (
            _resize_maps(priorities[..., None], priority_shape)[..., 0],
            _resize_maps(hints, hint_shape) if hint_shape else hints,
        )


def _resize_maps(maps: Tensor, shape: Sequence[int]) -> Tensor:
    """Resize `maps` of shape (N, height, width, channels) to `shape`, a (height, width)."""
    resized: Tensor = functional.interpolate(maps.permute(0, 3, 1, 2), shape, mode="bilinear")
    return resized.permute(0, 2, 3, 1)
