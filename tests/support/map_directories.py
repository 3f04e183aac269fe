"""Directories of precomputed maps for evaluation tests."""

import numpy as np
from PIL import Image

from saliency_core.data import open_dataset


def write_ground_truth_maps(study, directory, encoding="npy"):
    """Save each sample's density as "npy", "log", or a PNG of "uint8" or "uint16"."""
    directory.mkdir(exist_ok=True)
    for sample in open_dataset(study):
        density = sample.density() / sample.density().max() + 0.01
        if encoding in ("npy", "log"):
            np.save(directory / sample.name, np.log(density) if encoding == "log" else density)
        else:
            scaled = density / density.max() * np.iinfo(encoding).max
            Image.fromarray(scaled.round().astype(encoding)).save(directory / f"{sample.name}.png")
    return directory
