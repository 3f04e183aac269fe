"""MIT1003 (Judd et al. 2009) and MIT300 (Judd, Durand and Torralba 2012)."""

from functools import partial
from pathlib import Path

from saliency_core.base.files import find_files
from saliency_core.base.images import IMAGE_SUFFIXES, read_map
from saliency_core.data.datasets.archives import find_subdirectory, require_path
from saliency_core.data.names import find_files_by_name
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 24


def read_mit1003(root: Path) -> list[Sample]:
    stimuli = find_subdirectory(root, "ALLSTIMULI")
    if stimuli is None:
        return []
    maps = find_subdirectory(root, "ALLFIXATIONMAPS") or require_path(root / "ALLFIXATIONMAPS")
    return [
        Sample(
            name,
            path,
            fixation_source=partial(_read_fixations, require_path(maps / f"{name}_fixPts.jpg")),
            map_path=require_path(maps / f"{name}_fixMap.jpg"),
            sigma=_SIGMA,
        )
        for name, path in find_files_by_name(stimuli).items()
    ]


def read_mit300(root: Path) -> list[Sample]:
    stimuli = find_subdirectory(root, "BenchmarkIMAGES")
    # The subdirectories hold example maps, not stimuli.
    images = find_files(stimuli, IMAGE_SUFFIXES, recursive=False) if stimuli else []
    return [Sample(path.stem, path) for path in images]


def _read_fixations(path: Path) -> Fixations:
    return Fixations.from_binary_map(read_map(path) > 127)
