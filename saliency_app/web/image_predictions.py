"""Cached image predictions."""

import threading
from collections.abc import Callable, Hashable
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from saliency_app.web import components as ui
from saliency_app.web import jobs, limits, prediction_cache, upload_directory
from saliency_core import Model, Prediction
from saliency_core.base.images import DocumentPage, get_size, read_image
from saliency_core.models.shifts import ShiftAugmentation
from saliency_core.models.tiling import ScreenTiling
from saliency_core.types import Array, Size


@dataclass(frozen=True, eq=False)
class CachedImage:
    """A prediction whose image pixels stay on disk."""

    page: DocumentPage
    model: Model
    prediction: Prediction  # Full size, without pixels.
    preview_path: Path
    preview_size: Size
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return self.prediction.size

    @property
    def is_tall(self) -> bool:
        return self.size[1] > self.size[0]

    @property
    def byte_count(self) -> int:
        return prediction_cache.count_grid_bytes(self.prediction)

    @property
    def oldest_file(self) -> Path:
        return self.preview_path

    def load_preview(self) -> Prediction:
        return replace(self.prediction, image=read_image(self.preview_path))

    def load_full_size(self) -> Prediction:
        return replace(self.prediction, image=read_image(self.page))

    def memoise[T](self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return `function(self, *arguments)`, computed once. The result must contain no pixels.

        Files that it publishes are newer than `oldest_file`, so they outlive this entry.
        """
        # Key other images by path, so that this entry does not keep them in memory.
        key = (
            function,
            *(
                argument.preview_path if isinstance(argument, CachedImage) else argument
                for argument in arguments
            ),
        )
        if key not in self._memo:
            self._memo[key] = function(self, *arguments)
        return self._memo[key]


def get_or_predict_image(
    page: DocumentPage, model: Model, screen_height: int | None, steady: bool = True
) -> CachedImage:
    key = page, model, screen_height, steady
    return prediction_cache.get_or_create_entry(key, lambda: _predict_image(*key))


@ui.bound_by_file_size
def _predict_image(
    page: DocumentPage, model: Model, screen_height: int | None, steady: bool
) -> CachedImage:
    pixels = read_image(page)
    tiling = ScreenTiling.from_image_size(get_size(pixels), screen_height)
    view_count = (
        len(ShiftAugmentation.from_config(tiling.tile_size, model.config).offsets) if steady else 1
    )
    reporting_model = _add_progress_reporting(model, tiling.tile_count * view_count, page.name)
    prediction = reporting_model.predict(pixels, screen_height=screen_height, steady=steady)
    preview = prediction.downscale(limits.DISPLAY_SIDE).image
    path = Path(upload_directory.publish_image("picture", preview))
    return CachedImage(page, model, prediction.drop_pixels(), path, get_size(preview))


def _add_progress_reporting(model: Model, run_count: int, name: str) -> Model:
    """Return a copy of `model` that reports progress and checks for cancellation at each run."""
    steps = iter(
        jobs.make_progress_callback(f"Predicting {name}", limits.PROGRESS_DELAY_SECONDS)(
            count(), name, run_count
        )
    )
    request_context, lock = copy_context(), threading.Lock()  # Views run in several threads.

    def predict_raw(view: Array) -> Array:
        with lock:
            request_context.run(next, steps)
        return model.predict_raw(view)

    return replace(model, predict_raw=predict_raw)
