"""python -m benchmarks.reference [MODEL...] [--data DIRECTORY]: write the percentiles' reference.

Run it after a bundled model has changed. A model that is up to date is skipped.
"""

import json
import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import saliency_core
from saliency_core import Model
from saliency_core.base.files import write_file
from saliency_core.base.parallel import parallel_map
from saliency_core.data import open_dataset
from saliency_core.models.storage import list_bundled_models
from saliency_core.percentiles import (
    EDGE_DENSITY_KEY,
    FORMAT_VERSION,
    REFERENCE_PATH,
    REFERENCE_SETS,
    compute_measures,
)

_DATASETS = dict(zip(REFERENCE_SETS, (["ueyes"], ["osie", "crowd", "scene"]), strict=True))
_IMAGE_COUNT = 200  # Per reference set. A percentile's standard error is then at most 3.5 points.
_LEVELS = np.linspace(1, 99, 50)


def main(
    models: Annotated[list[str] | None, typer.Argument()] = None, data: Path = Path("data")
) -> None:
    stored = json.loads(REFERENCE_PATH.read_text()) if REFERENCE_PATH.exists() else {"focus": {}}
    for name in models or list_bundled_models():
        model = saliency_core.load(name, threads=1)
        weights_hash = model.compute_weights_hash()
        if stored["focus"].get(name, {}).get("weights") == weights_hash:
            continue
        quantiles = {
            reference_set: _compute_quantiles(model, data, names)
            for reference_set, names in _DATASETS.items()
        }
        stored[EDGE_DENSITY_KEY] = {
            reference_set: quantiles[reference_set]["edge_density"]
            for reference_set in REFERENCE_SETS
        }
        stored["focus"][name] = {"weights": weights_hash} | {
            key: quantiles[key]["focus"] for key in REFERENCE_SETS
        }
        text = json.dumps(
            {"format": FORMAT_VERSION} | stored | {"pictures": _IMAGE_COUNT}, indent=1
        )
        write_file(REFERENCE_PATH, re.sub(r"\s+(?=[\d\]])", " ", text) + "\n")
        print(f"{name}: done", flush=True)


def _compute_quantiles(model: Model, data: Path, names: list[str]) -> dict[str, list[float]]:
    paths = [
        sample.image_path
        for name in names
        for sample in open_dataset(data / name)
        if sample.split != "test"
    ]
    indices = np.random.default_rng(0).choice(len(paths), _IMAGE_COUNT, replace=False)
    rows = list(parallel_map(lambda index: compute_measures(model.predict(paths[index])), indices))
    return {
        name: np.percentile([row[name] for row in rows], _LEVELS).round(2).tolist()
        for name in rows[0]
    }


if __name__ == "__main__":
    typer.run(main)
