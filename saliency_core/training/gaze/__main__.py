"""python -m saliency_core.training.gaze [--data DIRECTORY] [--output FILE] [--timing-only]"""

from pathlib import Path
from typing import Annotated

import typer

from saliency_core import load
from saliency_core.base.arrays import write_arrays
from saliency_core.base.parallel import limit_blas_threads
from saliency_core.data import open_dataset
from saliency_core.gaze.weights import FORMAT_VERSION, WEIGHTS_PATH, read_weights
from saliency_core.training.gaze.recordings import (
    VIEWING_SECONDS,
    read_recordings,
    select_validation_half,
)
from saliency_core.training.gaze.timing import fit_timing
from saliency_core.types import Array


def main(
    data: Path = Path("data"),
    output: Path = WEIGHTS_PATH,
    timing_only: Annotated[
        bool, typer.Option("--timing-only", help="Keep the bundled next-fixation network.")
    ] = False,
) -> None:
    network_weights = dict(read_weights()) if timing_only else _train_network(data)
    model = load("fast")
    recordings = [
        recording
        for study in VIEWING_SECONDS
        for recording in read_recordings(study, select_validation_half(data / study, "fit"), model)
    ]
    with limit_blas_threads():
        write_arrays(output, network_weights | fit_timing(recordings), FORMAT_VERSION)


def _train_network(data: Path) -> dict[str, Array]:
    import torch

    from saliency_core.training.gaze.network import fit_network

    torch.set_num_threads(1)  # The matrices are too small to benefit from more threads.
    model = load("accurate-open")
    recordings = [
        recording
        for study in VIEWING_SECONDS
        for recording in read_recordings(study, open_dataset(data / study), model)
    ]
    with limit_blas_threads():
        return fit_network(recordings)


typer.run(main)
