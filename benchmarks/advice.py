"""How often `improve` finds a change with `fast`, and how often `accurate-open` confirms the best.

The designs are generated ones and UEyes' `val` split. The region is the main button, or else the
headline.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import saliency_core
from benchmarks.layouts import generate_layout
from benchmarks.timing import Measurements
from saliency_core.advice import improve
from saliency_core.base.images import read_image
from saliency_core.data import open_dataset
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.regions import region_shares
from saliency_core.suggestions import suggest_regions
from saliency_core.types import Array

_SEEDS = range(100, 130)  # Lower seeds were used in development.

type Design = tuple[Array, list[Region]]  # The first region is the one to improve.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    fast, judge = saliency_core.load("fast"), saliency_core.load("accurate-open")

    def measure_share(pixels: Array, region: Region) -> float:
        return region_shares(judge.predict(pixels), [region])[0].attention

    for label, designs in (("generated", generate_designs()), ("UEyes", read_designs(data))):
        counts = Counter[str]()
        for pixels, regions in designs:
            advice = improve(fast, pixels, regions, regions[0].name)
            counts.update({"all": 1, "editable": advice.is_editable})
            for change in advice.changes[:1]:
                share = measure_share(advice.draw_preview(change), change.region)
                is_confirmed = share > measure_share(pixels, advice.region)
                counts.update({"with a change": 1, "confirmed": is_confirmed})
                counts[f"best change is {change.kind}"] += 1
        for name, count in counts.items():
            yield f"{label}, {name}", count, "designs"


def generate_designs(seeds: range = _SEEDS) -> Iterator[Design]:
    for seed in seeds:
        kind, layout = generate_layout(seed)
        if kind != "long page":
            boxes = {name: layout.boxes.get(name) for name in ("Button", "Headline", "Image")}
            regions = [
                Region(name, *box[:2], box[2] - box[0], box[3] - box[1])
                for name, box in boxes.items()
                if box
            ]
            with_margins = [add_margin(region, layout.size, layout.size) for region in regions]
            yield read_image(layout.image), with_margins


def read_designs(data: Path) -> Iterator[Design]:
    for sample in open_dataset(data / "ueyes").subset("val"):
        pixels = read_image(sample.image_path)
        regions = suggest_regions(pixels, max_count=3)
        if regions and regions[0].name.startswith(("Button", "Headline")):
            yield pixels, regions
