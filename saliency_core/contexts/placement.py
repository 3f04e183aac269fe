"""Compositing a variant into each slot of a context, and predicting the page."""

from dataclasses import dataclass, replace

import numpy as np

from saliency_core.base.images import ImageSource, get_size, read_alpha, read_image, resize_array
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.contexts.context import Context
from saliency_core.models.prediction import Model, Prediction, memoise_outputs
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Array, Size

_DISPLAY_SIDE = 1400
_BORDER_WIDTH = 4  # In pixels, of the band around a slot that gives its background colour.


@dataclass(frozen=True, eq=False)
class Placement:
    """The prediction of a page with one variant in one slot."""

    box: Region  # The variant's extent, in the page's pixels.
    variant_size: Size
    prediction: Prediction  # Without pixels.

    def project_region(self, region: Region) -> Region:
        """Clip `region` to the variant, and convert it to the page's pixels."""
        corners = np.reshape(region.corners, (2, 2)).clip(0, self.variant_size)
        scaled = corners / self.variant_size * (self.box.width, self.box.height)
        x, y = (scaled[0] + (self.box.x, self.box.y)).tolist()
        width, height = (scaled[1] - scaled[0]).tolist()
        return replace(region, x=x, y=y, width=width, height=height)


def predict_placements(
    model: Model,
    variant: ImageSource,
    context: Context,
    centre_bias: float = 1.0,
    progress: ProgressCallback = ignore_progress,
) -> tuple[list[Placement], Array]:
    """Predict the page once per slot, with `variant` in it and the other slots unchanged.

    Returns the placements, and for display the downscaled page with `variant` in the first slot.
    """
    page, pixels, alpha = read_image(context.image), read_image(variant), read_alpha(variant)
    if ScreenTiling.from_image_size(context.size, context.screen_height).tile_count > 1:
        model = memoise_outputs(model)
    size, display_images = get_size(pixels), []

    def predict_placement(slot: Region) -> Placement:
        prediction = model.predict(
            composite_variant(page, slot, pixels, alpha),
            centre_bias=centre_bias,
            screen_height=context.screen_height,
            steady=True,  # A mean over slots does not replace it. See benchmarks/contexts.py.
        )
        if slot is context.slots[0]:
            display_images.append(prediction.downscale(_DISPLAY_SIDE).image)
        else:
            prediction = _drop_view_grids(prediction)
        return Placement(fit_into_slot(size, slot), size, prediction.drop_pixels())

    slots = progress(context.slots, "Predicting", len(context.slots))
    return [*map(predict_placement, slots)], display_images[0]


def fit_into_slot(size: Size, slot: Region) -> Region:
    """Return the largest whole-pixel box with the aspect ratio of `size`, centred in `slot`."""
    scale = min(slot.width / size[0], slot.height / size[1])
    width, height = (max(1, round(side * scale)) for side in size)
    x, y = slot.x + (slot.width - width) // 2, slot.y + (slot.height - height) // 2
    return Region(slot.name, x, y, width, height)


def composite_variant(
    page: Array, slot: Region, pixels: Array, alpha: Array | None = None
) -> Array:
    """Return a copy of `page` with `slot` erased, and `pixels` fitted into it.

    `pixels` and `alpha` are the results of `read_image` and `read_alpha`.
    """
    background = _estimate_background(page, slot)
    composite = page.copy()
    _crop_box(composite, slot)[:] = background
    target = _crop_box(composite, fit_into_slot(get_size(pixels), slot))
    target[:] = resize_array(pixels, get_size(target))
    if alpha is not None:
        # `read_image` composited on white, so exchange that white for `background`.
        transparency = 1 - resize_array(alpha, get_size(target))[..., None] / np.float32(255)
        target[:] = np.rint(target - transparency * (255 - background)).clip(0, 255)
    return composite


def _crop_box(pixels: Array, box: Region, margin: int = 0) -> Array:
    left, top, right, bottom = map(int, box.corners)
    return pixels[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin]


def _estimate_background(page: Array, slot: Region) -> Array:
    """Return the median colour just outside `slot`, or white if it covers the whole page."""
    is_outside = np.ones(page.shape[:2], bool)
    _crop_box(is_outside, slot)[:] = False
    border = _crop_box(page, slot, _BORDER_WIDTH)[_crop_box(is_outside, slot, _BORDER_WIDTH)]
    return np.asarray(np.median(border, axis=0) if len(border) else (255, 255, 255), np.uint8)


def _drop_view_grids(prediction: Prediction) -> Prediction:
    """Keep only the means of the views. Only a difference map needs the individual grids."""
    grids = prediction.first_screen_view_grids
    mean_grid = None if grids is None else grids.mean(axis=0, keepdims=True)
    return replace(prediction, view_grids=None, first_screen_view_grids=mean_grid)
