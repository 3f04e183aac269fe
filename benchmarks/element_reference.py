"""python -m benchmarks.element_reference [--data DIRECTORY]: write the elements' reference.

It comes from recorded gaze, so it changes only with the detectors. This takes about 10 minutes.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from saliency_core.base.files import write_file
from saliency_core.base.images import get_size, read_image
from saliency_core.data import Dataset, Sample, open_dataset
from saliency_core.data.filters import filter_dataset
from saliency_core.data.options import FixationFilters
from saliency_core.detection.elements import INPUT_AREA, ElementDetector
from saliency_core.element_percentiles import (
    FORMAT_LABELS,
    FORMAT_VERSION,
    MAIN_BUTTON,
    MIN_REFERENCE_COUNT,
    REFERENCE_PATH,
    DesignFormat,
)
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.ratings import label_kinds
from saliency_core.regions import compute_attention
from saliency_core.suggestions import make_regions
from saliency_core.types import Array

_IMAGE_COUNT = 120  # Per format, from the `train` split. `val` is left for `element_shares`.
_STORED_AREA = 640 * 400  # Detection at the images' own size takes a third of the time.
_KINDS = (MAIN_BUTTON, "button", "headline", "face")
_LEVELS = np.linspace(1, 99, 50)
_FIRST_LOOK_MS = 101  # An earlier fixation was in progress at onset.


def main(data: Path = Path("data")) -> None:
    samples = sorted(open_ueyes(data, "train"), key=lambda sample: sample.name)
    designs = {}
    for design_format in FORMAT_LABELS:
        shares = defaultdict(list)
        for sample in [s for s in samples if get_format(s) == design_format][:_IMAGE_COUNT]:
            image = read_image(sample.image_path)
            observed = Prediction(image, sample.density(get_size(image)))
            for kind, region in detect_rated_regions(image, _STORED_AREA):
                shares[kind] += compute_attention(observed, [region])
        shares["button"] += shares[MAIN_BUTTON]
        designs[design_format] = {kind: _summarise_shares(shares[kind]) for kind in _KINDS}
    stored = {"format": FORMAT_VERSION, "images_per_format": _IMAGE_COUNT, "designs": designs}
    text = json.dumps(stored, indent=1)
    write_file(REFERENCE_PATH, re.sub(r"\s+(?=[\d\]])", " ", text) + "\n")


def open_ueyes(data: Path, split: str) -> Dataset:
    """Open a split, without the fixations that were in progress at onset."""
    dataset = open_dataset(data / "ueyes").subset(split)
    return filter_dataset(dataset, FixationFilters(from_ms=_FIRST_LOOK_MS))


def get_format(sample: Sample) -> DesignFormat:
    return sample.attributes["category"].replace("mobile", "phone")


def detect_rated_regions(
    image: Array, input_area: int = INPUT_AREA
) -> Iterator[tuple[str, Region]]:
    """Return the kind and the box, with its margin, of the buttons, headline and faces."""
    size = get_size(image)
    elements = ElementDetector(image, size, input_area).find_main_elements()
    return zip(label_kinds(elements), make_regions(elements, size, size), strict=True)


def _summarise_shares(shares: list[float]) -> dict[str, object]:
    quantiles = np.percentile(shares, _LEVELS) if len(shares) >= MIN_REFERENCE_COUNT else []
    return {"count": len(shares), "quantiles": [float(f"{value:.3g}") for value in quantiles]}


if __name__ == "__main__":
    typer.run(main)
