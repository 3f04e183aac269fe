"""OSIE (Xu et al. 2014)."""

from pathlib import Path

import numpy as np

from saliency_core.data.datasets.archives import (
    find_subdirectory,
    from_one_based,
    open_matlab_file,
    to_records,
)
from saliency_core.data.names import find_files_by_name
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 24


def read_osie(root: Path) -> list[Sample]:
    stimuli, eye_directory = find_subdirectory(root, "stimuli"), find_subdirectory(root, "eye")
    if stimuli is None or eye_directory is None:
        return []
    with open_matlab_file(eye_directory / "fixations.mat") as content:
        fixations = {
            Path(entry["img"]).stem: Fixations.from_scanpaths(
                [
                    from_one_based(np.column_stack([subject["fix_x"], subject["fix_y"]]))
                    for subject in to_records(entry["subjects"])
                ]
            )
            for entry in to_records(content["fixations"])
        }
    return [
        Sample(name, path, fixation_source=fixations.get(name), sigma=_SIGMA)
        for name, path in find_files_by_name(stimuli).items()
    ]
