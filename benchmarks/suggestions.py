"""How often suggested regions find the main elements of generated layouts."""

from collections import defaultdict
from io import BytesIO
from pathlib import Path

import numpy as np

from benchmarks.layouts import Layout, generate_layout
from benchmarks.timing import Measurements
from saliency_core.detection.boxes import compute_areas, compute_intersections
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.suggestions import suggest_regions

_SEEDS = range(1000, 1100)  # The detectors were tuned on seeds below 1000.
_MIN_IOU = 0.7
_REGION_COUNT = 4  # One for each kind of element.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    outcomes = defaultdict(list)
    for seed in _SEEDS:
        kind, layout = generate_layout(seed)
        results = score_suggestions(layout, suggest_regions(encode_layout(layout), _REGION_COUNT))
        results[f"main button first, {kind}"] = results["main button first"]
        for measure, is_correct in results.items():
            outcomes[measure].append(is_correct)
    for measure, values in sorted(outcomes.items()):
        yield f"{measure}, of {len(values)}", 100 * np.mean(values), "%"


def encode_layout(layout: Layout) -> bytes:
    """Return `layout` as a JPEG, whose artefacts make edges harder to detect."""
    layout.image.save(buffer := BytesIO(), "JPEG", quality=layout.choose((75, 85, 95)))
    return buffer.getvalue()


def score_suggestions(layout: Layout, regions: list[Region]) -> dict[str, bool]:
    """Return whether each element has a region of its kind that matches its box with a margin."""
    screen_size = ScreenTiling.from_image_size(layout.size).tile_size
    results = {}
    for kind, (left, top, right, bottom) in layout.boxes.items():
        element = Region(kind, left, top, right - left, bottom - top)
        if kind == "Status bar":
            results["status bar left out"] = all(r.y + r.height / 2 > bottom for r in regions)
            continue
        expected = add_margin(element, layout.size, screen_size)
        is_match = [
            r.name.startswith(kind) and _compute_iou(r, expected) >= _MIN_IOU for r in regions
        ]
        results[f"{kind.lower()} found"] = any(is_match)
        if kind == "Button":
            results["main button first"] = any(is_match[:1])
    return results


def _compute_iou(first: Region, second: Region) -> float:
    boxes = np.array([[r.x, r.y, r.x + r.width, r.y + r.height] for r in (first, second)])
    intersection = compute_intersections(boxes, boxes)[0, 1]
    return float(intersection / (compute_areas(boxes).sum() - intersection))
