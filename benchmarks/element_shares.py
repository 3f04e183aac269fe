"""Predicted shares and percentiles of the buttons, headlines and faces in UEyes' `val` split."""

from collections import defaultdict
from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.element_reference import detect_rated_regions, get_format, open_ueyes
from benchmarks.timing import Measurements
from saliency_core.base.images import get_size, read_image
from saliency_core.element_percentiles import guess_format, rank_share
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import compute_attention
from saliency_core.types import Array

_MODELS = ("fast", "accurate-open")
_BLURRED = "blurred fixations"  # What the models are trained to predict, and the reference holds.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    models = [saliency_core.load(name) for name in _MODELS]
    shares = defaultdict(list)  # Rows of the share of fixations, then of each density.
    percentiles = defaultdict(list)
    samples = open_ueyes(data, "val").samples
    for sample in samples:
        image = read_image(sample.image_path)
        densities = {_BLURRED: Prediction(image, sample.density(get_size(image)))}
        densities |= {model.name: model.predict(image) for model in models}
        fixations = sample.relative_fixations() * get_size(image)
        for kind, region in detect_rated_regions(image):
            row = {name: compute_attention(d, [region])[0] for name, d in densities.items()}
            label = f"{kind.split()[-1]}s"
            shares[label].append([_measure_share(region, fixations), *row.values()])
            for name, share in row.items():
                if percentile := rank_share(share, kind, get_format(sample)).percentile:
                    percentiles[f"{label}, {name}"].append(percentile)
                    percentiles[f"all, {name}"].append(percentile)
    for label, rows in sorted(shares.items()):
        observed, blurred, *means = np.mean(rows, axis=0)
        yield f"{label}, count", len(rows), "elements"
        yield f"{label}, observed share", 100 * observed, "%"
        yield f"{label}, share of {_BLURRED}", 100 * blurred, "%"
        for name, mean in zip(_MODELS, means, strict=True):
            yield f"{label}, {name}, predicted share", 100 * mean, "%"
            yield f"{label}, {name}, relative error", 100 * (mean / observed - 1), "%"
            yield f"{label}, {name}, error against {_BLURRED}", 100 * (mean / blurred - 1), "%"
    for label, values in sorted(percentiles.items()):
        yield f"{label}, median percentile", np.median(values), "percentile"
    is_correct = defaultdict(list)
    for sample in samples:
        for label in ("all", get_format(sample)):
            is_correct[label].append(guess_format(sample.frame) == get_format(sample))
    for label, values in sorted(is_correct.items()):
        yield f"format guessed, {label}, of {len(values)}", 100 * np.mean(values), "%"


def _measure_share(region: Region, fixations: Array) -> float:
    offsets = fixations - (region.x, region.y)
    return float(((offsets >= 0) & (offsets < (region.width, region.height))).all(axis=1).mean())
