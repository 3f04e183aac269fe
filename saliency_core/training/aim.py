"""python -m saliency_core.training.aim [--data DIRECTORY] [--output FILE]

Fit the `aim` baseline's independent components to OSIE's training images, without gaze data.
"""

from pathlib import Path

import numpy as np
import typer

from saliency_core.base.arrays import write_arrays
from saliency_core.base.images import read_image
from saliency_core.data import open_dataset
from saliency_core.models.baselines import aim
from saliency_core.types import Array

_PATCHES_PER_IMAGE = 80
_COMPONENT_COUNT = 25
_STEP_COUNT, _LEARNING_RATE = 300, 0.3


def fit_independent_components(patches: Array, count: int) -> Array:
    """Return `count` filters as columns: infomax (Bell and Sejnowski 1995) after PCA whitening."""
    centred = patches - patches.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(patches))
    whitening = axes[:, -count:] / np.sqrt(variances[-count:])
    whitened, identity = centred @ whitening, np.eye(count, dtype=patches.dtype)
    unmixing = identity.copy()
    for _ in range(_STEP_COUNT):
        sources = whitened @ unmixing
        unmixing += (
            _LEARNING_RATE * unmixing @ (identity - sources.T @ np.tanh(sources) / len(patches))
        )
    return np.asarray(whitening @ unmixing)


def main(data: Path = Path("data"), output: Path = aim.BASIS_PATH) -> None:
    rng, patches = np.random.default_rng(0), []
    for sample in open_dataset(data / "osie").subset("train"):
        grid = aim.extract_colour_patches(read_image(sample.image_path))
        patches.append(
            rng.choice(grid.reshape(-1, grid.shape[-1]), _PATCHES_PER_IMAGE, replace=False)
        )
    filters = fit_independent_components(np.concatenate(patches), _COMPONENT_COUNT)
    write_arrays(output, {"filters": filters}, aim.FORMAT)


if __name__ == "__main__":
    typer.run(main)
