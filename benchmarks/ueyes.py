"""UEyes' test split by the protocol of the published rows, overall and for each category.

Unlike `saliency evaluate`, that protocol repeats the edge values when it blurs the fixations.
"""

import csv
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import saliency_core
from benchmarks import unisal
from benchmarks.timing import Measurements
from saliency_core import metrics
from saliency_core.data import Sample, open_dataset
from saliency_core.data.sample import count_points
from saliency_core.types import Array

_MODELS = ("accurate-open", "fast", "accurate", "paper")
_METRICS = ("cc", "nss", "sim", "kl")


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    samples = open_dataset(data / "ueyes").subset("test").samples
    with (data / "ueyes/images.csv").open(newline="") as file:
        category_by_image = {row["image"]: row["category"] for row in csv.DictReader(file)}
    categories = np.array([category_by_image[sample.name] for sample in samples])
    densities = [_blur_fixations(sample) for sample in samples]
    for model in (*map(saliency_core.load, _MODELS), unisal.load_model()):
        scores = [
            metrics.score(
                model.predict(sample.image_path).compute_density(sample.frame),
                fixations=sample.fixations.xy,
                density=density,
                names=_METRICS,
                convention="tuebingen",
            )
            for sample, density in zip(samples, densities, strict=True)
        ]
        for metric in _METRICS:
            values = np.array([score[metric] for score in scores])
            yield f"{model.name}, all, {metric}", values.mean(), "score"
            for category in np.unique(categories):
                mean = values[categories == category].mean()
                yield f"{model.name}, {category}, {metric}", mean, "score"


def _blur_fixations(sample: Sample) -> Array:
    counts = count_points(sample.relative_fixations(), sample.frame)
    return gaussian_filter(counts, sample.sigma, mode="nearest")
