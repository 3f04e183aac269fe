"""Stability of shares and verdicts under small page shifts, and sensitivity to real changes."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core import Model, render
from saliency_core.base.images import encode_image, get_size, read_image, resize_array
from saliency_core.comparison import Comparison, Variant, compare
from saliency_core.data import Sample, open_dataset
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import region_shares
from saliency_core.types import Array

_BUTTON_SIZE = np.array([160, 48])
_MAIN_ELEMENT_SIZE = np.array([240, 120])
_SHIFT_COUNTS = {"fast": 3, "accurate-open": 1}  # For each page.
_BUTTON_COUNT = 8  # For each page.
_MIN_SHIFT, _MAX_SHIFT = 4, 12
_FADED_CONTRAST = 0.15


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    pages = open_dataset(data / "fiwi").subset("val")
    for name, shift_count in _SHIFT_COUNTS.items():
        model = saliency_core.load(name)
        results: dict[str, list[float]] = {}
        for page_index, page in enumerate(pages):
            for key, value in _run_trials(
                model, page, shift_count, np.random.default_rng(page_index)
            ):
                results.setdefault(key, []).append(100 * value)
        for key, values in results.items():
            label = f"{name}, {key}"
            if "share's change" in key:
                yield f"{label}, median", float(np.median(values)), "%"
                yield f"{label}, 90th percentile", float(np.percentile(values, 90)), "%"
            else:
                yield label, float(np.mean(values)), "%"


def _run_trials(
    model: Model, page: Sample, shift_count: int, rng: np.random.Generator
) -> Iterator[tuple[str, float]]:
    pixels = read_image(page.image_path)
    size = np.array(get_size(pixels))
    # Centre the buttons on fixations, so that they cover content.
    centres = rng.choice(page.relative_fixations(), _BUTTON_COUNT, replace=False) * size
    buttons = [
        _make_region(f"button {index}", centre, _BUTTON_SIZE, size)
        for index, centre in enumerate(centres)
    ]
    plain, steady = model.predict(pixels), model.predict(pixels, steady=True)
    before = region_shares(plain, buttons)

    for _ in range(shift_count):
        angle, length = rng.uniform(0, 2 * np.pi), rng.uniform(_MIN_SHIFT, _MAX_SHIFT)
        x, y = round(length * np.cos(angle)), round(length * np.sin(angle))
        translation = np.array([[1, 0, x], [0, 1, y]], float)
        shifted = cv2.warpAffine(
            pixels, translation, get_size(pixels), borderMode=cv2.BORDER_REPLICATE
        )
        moved = [Region(box.name, box.x + x, box.y + y, *_BUTTON_SIZE) for box in buttons]
        for original, changed in zip(
            before, region_shares(model.predict(shifted), moved), strict=True
        ):
            yield "plain share's change", abs(changed.attention / original.attention - 1)
        shifted_prediction = model.predict(shifted, steady=True)
        for row in Comparison(
            [Variant("", steady, buttons), Variant("", shifted_prediction, moved)]
        ).regions:
            original, changed = row.shares_by_variant.values()
            yield "steadied share's change", abs(changed.attention / original.attention - 1)
            yield "a winner against the shifted page", row.winner is not None
        for row, expected in zip(
            compare(steady, shifted_prediction, buttons).regions, moved, strict=True
        ):
            followed = row.shares[1]
            is_found = followed and math.dist(followed.region.corners, expected.corners) < 5
            yield "a box follows the shift", bool(is_found)
            yield "a winner against it, with followed boxes", row.winner is not None
        change = render.compute_significant_change(steady, shifted_prediction)
        yield (
            "attention that the difference map shows as moved by a shift",
            np.abs(change).sum() / 2,
        )

    resaved = model.predict(encode_image(pixels, ".jpg"), steady=True)
    for row in compare(steady, resaved, buttons).regions:
        yield "a winner against the page saved as JPEG", row.winner is not None
    doubled = model.predict(resize_array(pixels, tuple((2 * size).tolist())), steady=True)
    for row in compare(steady, doubled, buttons).regions:
        yield "a winner against the page at twice the size", row.winner is not None

    ground_truth = page.density(get_size(pixels))
    assert ground_truth is not None
    peak = cv2.minMaxLoc(cv2.blur(ground_truth, _MAIN_ELEMENT_SIZE.tolist()))[3]
    main_region = _make_region("main", np.array(peak), _MAIN_ELEMENT_SIZE, size)
    faded = model.predict(_fade_region(pixels, main_region), steady=True)
    (row,) = Comparison(
        [Variant("", steady, [main_region]), Variant("", faded, [main_region])]
    ).regions
    yield "wins against the page with its main element faded", row.winner == 0
    change = render.compute_significant_change(steady, faded)
    yield "attention that the difference map shows as moved by fading", np.abs(change).sum() / 2


def _make_region(name: str, centre: Array, sides: Array, page: Array) -> Region:
    """Return a region far enough from the page's edges to stay inside under any shift."""
    corner = (centre - sides / 2).clip(_MAX_SHIFT, page - sides - _MAX_SHIFT).astype(int)
    return Region(name, *corner.tolist(), *sides.tolist())


def _fade_region(pixels: Array, box: Region) -> Array:
    result = pixels.copy()
    patch = result[int(box.y) : int(box.y + box.height), int(box.x) : int(box.x + box.width)]
    patch[:] = _FADED_CONTRAST * patch + (1 - _FADED_CONTRAST) * np.median(patch, axis=(0, 1))
    return result
