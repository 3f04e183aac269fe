"""DUT-OMRON (Yang et al. 2013)."""

from functools import partial
from pathlib import Path

import numpy as np

from saliency_core.base.files import list_subdirectories
from saliency_core.data.datasets.archives import find_subdirectory, open_matlab_file, require_path
from saliency_core.data.names import find_files_by_name
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 16


def read_dut_omron(root: Path) -> list[Sample]:
    stimuli = find_subdirectory(root, "DUT-OMRON-image")
    if stimuli is None:
        return []
    # The fixations are a separate archive, which may unpack into a wrapper directory.
    candidates = (find_subdirectory(parent, "mat") for parent in [root, *list_subdirectories(root)])
    mat_directory = next(filter(None, candidates), None) or require_path(root / "mat")
    return [
        Sample(
            name,
            path,
            fixation_source=partial(_read_fixations, require_path(mat_directory / f"{name}.mat")),
            sigma=_SIGMA,
        )
        for name, path in find_files_by_name(stimuli).items()
    ]


def _read_fixations(path: Path) -> Fixations:
    with open_matlab_file(path) as content:
        rows = np.asarray(content["s"], dtype=float).reshape(-1, 3)
    rows = rows[rows[:, 2] != 0]  # The row of subject 0 holds the image size.
    return Fixations(rows[:, :2], rows[:, 2].astype(int))
