"""Bruce and Tsotsos 2006: saliency as the self-information of a patch within its image.

Patches are encoded as independent components, so their probability is a product of histograms.
"""

from pathlib import Path

import cv2
import numpy as np

from saliency_core.base.arrays import read_arrays
from saliency_core.models.baselines.filters import extract_patches, to_float_rgb
from saliency_core.types import Array

BASIS_PATH = Path(__file__).with_name(
    "aim.safetensors"
)  # From `python -m saliency_core.training.aim`.
FORMAT = 1
_AREA, _PATCH_SIZE = 320 * 240, 7
_BIN_COUNT, _BIN_SIGMA = 256, 2
_MIN_RANGE = 1  # Of the histograms, so that rounding errors fall into a single bin.


def predict_aim(pixels: Array) -> Array:
    filters = read_arrays(BASIS_PATH, FORMAT)["filters"]
    components = np.tensordot(filters, extract_colour_patches(pixels), (0, 2))
    components -= components.min(axis=(1, 2), keepdims=True)
    components *= (_BIN_COUNT - 1) / max(components.max(), _MIN_RANGE)
    information = np.zeros(components.shape[1:], np.float32)
    for bins in components.round().astype(np.uint8):
        counts = np.bincount(bins.ravel()).astype(np.float32)
        information -= np.log(cv2.GaussianBlur(counts, (0, 0), _BIN_SIGMA).ravel()[bins])
    # No patch is centred in the border, so pad it with the minimum.
    return np.pad(information - information.min(), _PATCH_SIZE // 2)


def extract_colour_patches(pixels: Array) -> Array:
    return extract_patches(to_float_rgb(pixels, _AREA), _PATCH_SIZE)
