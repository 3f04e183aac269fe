"""`Model`, and the `Prediction` that it returns for an image."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from saliency_core.base.images import (
    ImageSource,
    get_size,
    limit_size,
    read_image,
    resize_array,
    scale_to_area,
)
from saliency_core.base.parallel import limit_blas_threads, parallel_map
from saliency_core.errors import SaliencyError
from saliency_core.models.config import ModelConfig
from saliency_core.models.shifts import ShiftAugmentation
from saliency_core.models.tiling import ScreenTiling, blend_tiles
from saliency_core.models.viewing import GRID_AREA, Viewing
from saliency_core.types import Array, Size


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's saliency prediction for one image.

    Attributes:
        image: uint8 RGB, height x width x 3, with the EXIF orientation applied.
        grid: The low-resolution saliency map, not necessarily normalised.
        screen_height: The tile height in pixels if the image was tiled, and otherwise None.
        view_grids: With `steady=True`, one grid per shifted view, views x h x w, each summing to 1.
            `grid` is their mean.
        fold: If the image was tiled, the first screen's height as a fraction of the image's.
        first_screen_view_grids: If the image was tiled, the view grids of the first screen alone.
        compute_weights_hash: The model's function of that name, which selects the fit for the
            regions' ranges. None if `centre_bias` was changed, since the fit then does not apply.
    """

    image: Array = field(repr=False)
    grid: Array = field(repr=False)
    screen_height: int | None = None
    view_grids: Array | None = field(default=None, repr=False)
    fold: float | None = None
    first_screen_view_grids: Array | None = field(default=None, repr=False)
    compute_weights_hash: Callable[[], str | None] | None = field(default=None, repr=False)

    @classmethod
    def from_views(cls, image: Array, view_grids: Array) -> Prediction:
        return cls(
            image, view_grids.mean(axis=0), view_grids=view_grids if len(view_grids) > 1 else None
        )

    @property
    def size(self) -> Size:
        """The image's (width, height) in pixels."""
        return get_size(self.image)

    @property
    def first_screen(self) -> Prediction | None:
        """The prediction for a long page before scrolling, or None if the image was not tiled."""
        if self.fold is None or self.first_screen_view_grids is None:
            return None
        first_screen_image = self.image[: max(1, round(self.fold * len(self.image)))]
        return replace(
            Prediction.from_views(first_screen_image, self.first_screen_view_grids),
            compute_weights_hash=self.compute_weights_hash,
        )

    @cached_property
    def density(self) -> Array:
        """The fixation probability of each pixel: float32, height x width, summing to 1."""
        return self.compute_density(self.size)

    def downscale(self, max_side: int) -> Prediction:
        """Return a copy for display, with the image's longer side at most `max_side` pixels.

        For a long page, `max_side` limits the width, and 10 * `max_side` the height.
        """
        width, height = self.size
        if self.screen_height and height > width:
            max_side = min(max_side * height // width, 10 * max_side)
        return replace(self, image=resize_array(self.image, limit_size(self.size, max_side)))

    def drop_pixels(self) -> Prediction:
        """Return a copy for measurement, with a black image of equal size that uses no memory."""
        return replace(self, image=np.broadcast_to(np.uint8(0), self.image.shape))

    def compute_density(self, size: Size) -> Array:
        """Return the density at `size` (width, height): float32, height x width, summing to 1."""
        density = resize_array(self.grid.astype(np.float32), size)
        density *= np.float32(1 / density.sum(axis=1).sum(dtype=np.float64))
        return density


@dataclass(frozen=True, eq=False)
class Model:
    """A saliency model or baseline. Create one with `load`.

    Attributes:
        name: The display name.
        predict_raw: Maps an RGB image to a low-resolution map: log priorities if `config.viewing`
            is set, and otherwise a saliency map.
        config: The content of config.json, or None for a baseline.
        compute_weights_hash: Returns the SHA-256 of the model's files, or None if it has none.
        directory: The directory from which the model was loaded, if any.
        use_thread_pool: Whether tiles and views are predicted in parallel, which is faster than
            parallelism within each layer.
    """

    name: str
    predict_raw: Callable[[Array], Array] = field(repr=False)
    config: ModelConfig | None = field(default=None, repr=False)
    compute_weights_hash: Callable[[], str | None] = field(default=lambda: None, repr=False)
    directory: Path | None = field(default=None, repr=False)
    use_thread_pool: bool = field(default=False, repr=False)

    def predict(
        self,
        image: ImageSource,
        *,
        centre_bias: float = 1.0,
        screen_height: int | None = None,
        steady: bool = False,
        steady_rows: Sequence[tuple[float, float]] | None = None,
    ) -> Prediction:
        """Predict the fixation density of an image.

        Args:
            image: A path, the bytes of an image file, a PIL image or an RGB array.
            centre_bias: Multiplier of the model's centre bias, from 0 (disabled) to 10.
            screen_height: An image taller than this many pixels is predicted in overlapping tiles
                of this height. With None only long pages are tiled, and with 0 no image is.
            steady: Whether to average over small shifts. This is slower, and makes regions' shares
                stable enough for a comparison to have a winner.
            steady_rows: The (top, bottom) pixel ranges to steady; any range implies `steady`. Other
                tiles of a long page, except the first, are predicted only once.

        Returns:
            The prediction, whose `density` has the image's height x width.

        Raises:
            SaliencyError: If `image` is unreadable, `centre_bias` or `screen_height` is out of
                range, the model has no separate centre bias to scale, or its output is not finite.
        """
        if not 0 <= centre_bias <= 10:
            raise SaliencyError(f"`centre_bias` must be from 0 to 10, not {centre_bias}.")
        if centre_bias != 1 and not self.viewing:
            raise SaliencyError(
                f"Model '{self.name}' has no separate centre bias for `centre_bias` to scale."
            )
        pixels = read_image(image)
        tiling = ScreenTiling.from_image_size(get_size(pixels), screen_height)
        if steady or steady_rows:
            grids = self._predict_shifted_views(pixels, tiling, centre_bias, steady_rows)
        else:
            outputs = self.predict_tiles(pixels, tiling)
            grids = _compute_tile_grids(outputs, tiling, self.viewing, centre_bias)[None]
        compute_hash = self.compute_weights_hash if centre_bias == 1 else None
        if tiling.tile_count == 1:
            return replace(
                Prediction.from_views(pixels, grids[:, 0]), compute_weights_hash=compute_hash
            )
        return replace(
            Prediction.from_views(
                pixels, _merge_tile_grids(grids, tiling, tiling.compute_tile_weights(pixels))
            ),
            screen_height=tiling.tile_size[1],
            fold=tiling.tile_size[1] / tiling.page_height,
            first_screen_view_grids=grids[:, 0].copy(),
            compute_weights_hash=compute_hash,
        )

    @property
    def viewing(self) -> Viewing | None:
        return self.config.viewing if self.config else None

    def predict_tiles(self, pixels: Array, tiling: ScreenTiling) -> Array:
        """Return the raw output for each tile of `pixels`, tiles x h x w."""
        return self._predict_batch([pixels[rows] for rows in tiling.get_row_slices()])

    def _predict_batch(self, images: Sequence[Array]) -> Array:
        is_parallel = self.use_thread_pool and len(images) > 1
        maps = list(
            parallel_map(self.predict_raw, images) if is_parallel else map(self.predict_raw, images)
        )
        size = max(map(get_size, maps))  # A baseline may return a smaller map for a blank tile.
        outputs = np.stack([resize_array(output, size) for output in maps])
        if not np.isfinite(outputs).all():
            raise SaliencyError(
                f"The output of model '{self.name}' is not finite. Check its weights."
            )
        return outputs

    def _predict_shifted_views(
        self,
        pixels: Array,
        tiling: ScreenTiling,
        centre_bias: float,
        steady_rows: Sequence[tuple[float, float]] | None,
    ) -> Array:
        """Return normalised grids, views x tiles x h x w."""
        shifts = ShiftAugmentation.from_config(tiling.tile_size, self.config)

        def predict_tile(rows: slice) -> Array:
            outputs = self._predict_batch([*shifts.generate_views(pixels[rows])])
            shifted = _compute_tile_grids(outputs, tiling, self.viewing, centre_bias)
            return _normalise_grids(shifts.unshift_grids(shifted))

        tiles = tiling.get_row_slices()
        spans = [(0, 1), *([(0, len(pixels))] if steady_rows is None else steady_rows)]
        is_steady = np.array(
            [any(top < rows.stop and rows.start < end for top, end in spans) for rows in tiles]
        )
        steadied = np.stack([predict_tile(rows) for rows in compress(tiles, is_steady)], axis=1)
        if is_steady.all():
            return steadied
        outputs = self._predict_batch([pixels[rows] for rows in compress(tiles, ~is_steady)])
        plain = _compute_tile_grids(outputs, tiling, self.viewing, centre_bias)
        size = get_size(steadied[0, 0])
        grids = np.empty((len(steadied), len(tiles), *size[::-1]), steadied.dtype)
        grids[:, is_steady] = steadied
        grids[:, ~is_steady] = _normalise_grids(np.stack([resize_array(g, size) for g in plain]))
        return grids


def memoise_outputs(model: Model) -> Model:
    """Return a copy of `model` that predicts the unchanged tiles of an edited page only once."""
    outputs: dict[bytes, Array] = {}

    def predict_raw(view: Array) -> Array:
        key = hashlib.sha256(view.tobytes()).digest()
        if key not in outputs:
            outputs[key] = model.predict_raw(view)
        return outputs[key]

    return replace(model, predict_raw=predict_raw)


def compute_image_grid(
    outputs: Array, tiling: ScreenTiling, viewing: Viewing | None, tile_weights: Array | None = None
) -> Array:
    """Return an image's grid from its tiles' raw `outputs`. `tile_weights` defaults to uniform."""
    grids = _compute_tile_grids(outputs, tiling, viewing)
    return _merge_tile_grids(
        grids, tiling, np.ones(tiling.tile_count) if tile_weights is None else tile_weights
    )


def _compute_tile_grids(
    outputs: Array, tiling: ScreenTiling, viewing: Viewing | None, centre_bias: float = 1.0
) -> Array:
    if viewing:
        with limit_blas_threads():
            return viewing.compute_grid(outputs, tiling.tile_size, centre_bias)
    # The offset gives a featureless image a uniform density.
    grids = outputs + np.maximum(outputs.max(axis=(1, 2), keepdims=True) * 1e-6, 1e-20)
    if len(grids) == 1:
        return np.asarray(grids)
    size = scale_to_area(tiling.tile_size, GRID_AREA)
    return _normalise_grids(np.stack([resize_array(grid, size) for grid in grids]))


def _merge_tile_grids(grids: Array, tiling: ScreenTiling, tile_weights: Array) -> Array:
    weighted = grids * tile_weights[:, None, None].astype(grids.dtype)
    return _normalise_grids(blend_tiles(weighted, tiling.count_grid_rows(GRID_AREA)))


def _normalise_grids(grids: Array) -> Array:
    return np.asarray(grids / grids.sum(axis=(-2, -1), keepdims=True))
