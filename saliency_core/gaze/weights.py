"""The bundled gaze model weights, which `python -m saliency_core.training.gaze` fits."""

from collections.abc import Mapping
from pathlib import Path

from saliency_core.base.arrays import read_arrays
from saliency_core.types import Array

GazeWeights = Mapping[str, Array]
WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")
FORMAT_VERSION = 2


def read_weights() -> GazeWeights:
    return read_arrays(WEIGHTS_PATH, FORMAT_VERSION)
