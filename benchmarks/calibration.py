"""Calibration of the density, and the coverage of the ranges outside the data of their fit."""

from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core.data import open_dataset
from saliency_core.evaluation.panels import is_covered, measure_panels, merge_panels
from saliency_core.postprocessing.density import compute_mass_thresholds
from saliency_core.postprocessing.ranges import read_fits

_SHARES = np.arange(1, 10) / 10


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    yield from _measure_density_calibration(data)
    yield from _measure_range_coverage("fast", data)


def _measure_range_coverage(name: str, data: Path) -> Measurements:
    model = saliency_core.load(name)
    half_width = read_fits()[model.compute_weights_hash() or ""]["half_width"]
    for dataset in ("fiwi", "osie", "crowd"):
        shares = merge_panels(measure_panels(model, open_dataset(data / dataset).subset("val")))
        coverage = float(is_covered(shares, half_width).mean())
        yield f"{name} on {dataset}, observed shares within the range", 100 * coverage, "%"


def _measure_density_calibration(data: Path) -> Measurements:
    for name in ("fast", "accurate"):
        model = saliency_core.load(name)
        for dataset in ("osie", "crowd"):
            inside = []
            for sample in open_dataset(data / dataset).subset("val"):
                density = model.predict(sample.image_path).compute_density(sample.frame)
                x, y = sample.fixations.xy.astype(int).T
                inside.append(density[y, x, None] >= compute_mass_thresholds(density, _SHARES))
            for share, observed in zip(_SHARES, np.concatenate(inside).mean(axis=0), strict=True):
                yield (
                    f"{name} on {dataset}, fixations in the {share:.0%} region",
                    100 * observed,
                    "%",
                )
