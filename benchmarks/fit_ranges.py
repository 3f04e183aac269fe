"""python -m benchmarks.fit_ranges [MODEL...] [--data DIRECTORY] [--image-count N]: fit the ranges.

Run it after a bundled model has changed. A model that is up to date is skipped.
"""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import saliency_core
from saliency_core.base.files import write_file
from saliency_core.data import open_dataset
from saliency_core.evaluation.panels import cross_validate_coverage, fit_half_width, measure_panels
from saliency_core.models.storage import list_bundled_models
from saliency_core.postprocessing.ranges import FITS_PATH, FORMAT_VERSION, read_fits


def main(
    models: Annotated[list[str] | None, typer.Argument()] = None,
    data: Path = Path("data"),
    image_count: Annotated[
        int | None, typer.Option(min=10, help="Of UEyes' val split.", show_default="all")
    ] = None,
) -> None:
    dataset = open_dataset(data / "ueyes").subset("val")
    indices = np.random.default_rng(0).permutation(len(dataset))[:image_count]
    samples, fits = [dataset[index] for index in indices], read_fits()
    for name in models or list_bundled_models():
        model = saliency_core.load(name)
        if not (weights_hash := model.compute_weights_hash()):
            raise typer.BadParameter(f"Model '{name}' has no weights to fit ranges for.")
        if fits.get(weights_hash, {}).get("image_count", 0) >= len(samples):
            continue
        panels = measure_panels(model, samples)
        fits = {key: fit for key, fit in fits.items() if fit["model"] != model.name}
        fits[weights_hash] = {
            "model": model.name,
            "half_width": round(fit_half_width(panels), 4),
            "image_count": len(samples),
            "cross_validated_coverage": round(cross_validate_coverage(panels), 3),
        }
        write_file(FITS_PATH, json.dumps({"format": FORMAT_VERSION, "fits": fits}, indent=1) + "\n")
        print(fits[weights_hash], flush=True)


if __name__ == "__main__":
    typer.run(main)
