"""The gain from `saliency adapt` on data sets that a model was not trained on."""

from pathlib import Path

from benchmarks.timing import Measurements
from saliency_core.adaptation import adapt
from saliency_core.data import open_dataset

_HELD_OUT_SPLITS = {"fiwi": "all", "sjtu-tis": "val"}


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    for name, split in _HELD_OUT_SPLITS.items():
        result = adapt(
            open_dataset(data / name).subset(split), "accurate-open", temp_directory / name
        )
        for metric in result.before:
            yield f"{name}, {metric} before", result.before[metric], "score"
            yield f"{name}, {metric} after", result.after[metric], "score"
