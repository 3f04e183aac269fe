"""Inputs of a network's trainable layers, preprocessed as for prediction and cached on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch

from saliency_core.base.files import hash_file
from saliency_core.base.images import read_image, read_image_size
from saliency_core.data import Sample
from saliency_core.models import build_network
from saliency_core.models.config import ModelConfig
from saliency_core.models.runtime.torch_runtime import has_fast_bfloat16, wrap_for_numpy
from saliency_core.models.tiling import ScreenTiling
from saliency_core.training.data.cache import ArrayCache
from saliency_core.types import Array, Size


@dataclass(frozen=True)
class ImageTile:
    """A whole image, or one screen of a long page."""

    sample: Sample
    image_hash: str
    tiling: ScreenTiling
    rows: slice

    @property
    def key_suffix(self) -> list[int]:
        """The part of a cache key that distinguishes this tile from the image's other tiles."""
        return [self.rows.start, self.rows.stop] if self.tiling.tile_count > 1 else []

    def read_pixels(self) -> Array:
        return _read_image_cached(self.sample.image_path, self.image_hash)[self.rows]


def split_into_tiles(sample: Sample) -> list[ImageTile]:
    image_hash = hash_file(sample.image_path)
    tiling = ScreenTiling.from_image_size(read_image_size(sample.image_path))
    return [ImageTile(sample, image_hash, tiling, rows) for rows in tiling.get_row_slices()]


@lru_cache(maxsize=1)
def _read_image_cached(path: Path, content_hash: str) -> Array:
    """Decode a page once for all its tiles. `content_hash` invalidates the cache entry."""
    return read_image(path)


class InputCache:
    """Caches resized pixels or, with `as_features`, the frozen backbone's features."""

    def __init__(
        self, model: ModelConfig, cache: ArrayCache, device: torch.device, as_features: bool = True
    ) -> None:
        self.model, self.cache, self.device, self.as_features = model, cache, device, as_features

    def get_input_size(self, tile: ImageTile) -> Size:
        return self.model.preprocessing.get_input_size(tile.tiling.tile_size)

    def store(self, tile: ImageTile) -> Path:
        key = [tile.image_hash, *tile.key_suffix, self.get_input_size(tile)]

        def read_resized() -> Array:
            return self.model.preprocessing.resize_image(tile.read_pixels())

        if not (self.as_features and (features := self.model.network.frozen_features)):
            return self.cache.store(key, read_resized)
        return self.cache.store(
            [*key, *features, has_fast_bfloat16(self.device)],
            lambda: self._backbone(read_resized()).astype(np.float16),
        )

    @cached_property
    def _backbone(self) -> Callable[[Array], Array]:
        return wrap_for_numpy(build_network(self.model.network).build_backbone(), self.device)
