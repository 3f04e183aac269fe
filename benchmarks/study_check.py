"""False rejection and detection rates of study validation, with simulated coordinate faults."""

import time
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import Measurements
from devtools.faulty_studies import (
    COORDINATE_FAULTS,
    DATASETS_WITH_FIXATIONS,
    apply_fault,
    draw_subsets,
    is_rejected,
)
from saliency_core.data import open_dataset

_OTHER_DATASETS = ("salicon-part", "sjtu-tis", "cat2000-small", "omron-crops", "clips")
SIZES = ((1, 15), (3, 1), (3, 5), (10, 1), (24, 15))  # Image and subject counts.
_VALID_SUBSET_COUNT = 20


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    datasets = {
        name: open_dataset(data / name) for name in (*DATASETS_WITH_FIXATIONS, *_OTHER_DATASETS)
    }
    for name, dataset in datasets.items():
        dataset = replace(dataset, samples=[sample for sample in dataset if sample.split != "test"])
        start = time.process_time()
        yield f"{name}, refused", is_rejected(dataset), "studies"
        yield f"{name}, checked in", time.process_time() - start, "s"
    held_out = [datasets[name].subset("val") for name in DATASETS_WITH_FIXATIONS]
    for size in SIZES:
        label = "{} pictures, {} viewers".format(*size)
        valid_rejections = [
            is_rejected(subset) for subset in draw_subsets(held_out, *size, _VALID_SUBSET_COUNT)
        ]
        yield (
            f"{label}, honest, refused of {len(valid_rejections)}",
            sum(valid_rejections),
            "studies",
        )
        for name, fault in COORDINATE_FAULTS.items():
            faulty_rejections = [
                is_rejected(apply_fault(subset, fault))
                for subset in draw_subsets(held_out, *size, 2)
            ]
            yield (
                f"{label}, {name}, refused of {len(faulty_rejections)}",
                sum(faulty_rejections),
                "studies",
            )
