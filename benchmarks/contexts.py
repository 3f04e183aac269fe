"""How far a mean over slots, with one view per slot, is from the mean with all shifted views."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core import Model, Region, read_regions, region_shares
from saliency_core.base.images import get_size, read_image
from saliency_core.contexts.context import get_built_in_path
from saliency_core.contexts.placement import Placement, composite_variant, fit_into_slot
from saliency_core.types import Array

_VARIANTS = {"videos": ("landing-page.jpg", "coffee.jpg"), "shelf": ("astronaut.jpg",)}
_SLOT_COUNTS = (1, 2, 4, 6, 9)
_SUBSET_COUNT = 200  # Random subsets of the slots, for each variant and slot count.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    model, rng = saliency_core.load("fast"), np.random.default_rng(0)
    trials = [
        np.array([*_measure_slots(model, context, variant)])
        for context, variants in _VARIANTS.items()
        for variant in variants
    ]
    for slot_count in _SLOT_COUNTS:
        means = np.array(
            [
                rng.choice(shares, slot_count, replace=False).mean(axis=0)
                for shares in trials
                for _ in range(_SUBSET_COUNT)
            ]
        )
        errors = 100 * np.abs(means[:, 0] / means[:, 1] - 1)
        label = f"{slot_count} slots, a share's change without shifted views"
        yield f"{label}, median", float(np.median(errors)), "%"
        yield f"{label}, 90th percentile", float(np.percentile(errors, 90)), "%"


def _measure_slots(model: Model, context: str, variant: str) -> Iterator[Array]:
    """Yield, per slot, the plain and steadied shares of the variant and of its four quadrants."""
    path = get_built_in_path(context)
    page = read_image(path)
    pixels = read_image(str(files("saliency_app") / "web/examples" / variant))
    width, height = size = get_size(pixels)
    regions = [Region("whole", 0, 0, width, height)] + [
        Region("quadrant", x, y, width / 2, height / 2)
        for x in (0, width / 2)
        for y in (0, height / 2)
    ]
    for slot in read_regions(path.with_suffix(".json")):
        composite, rows = composite_variant(page, slot, pixels), []
        for steady in (False, True):
            prediction = model.predict(composite, steady=steady)
            placement = Placement(fit_into_slot(size, slot), size, prediction)
            shares = region_shares(prediction, map(placement.project_region, regions))
            rows.append([share.attention for share in shares])
        yield np.array(rows)
