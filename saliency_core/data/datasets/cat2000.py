"""CAT2000 (Borji and Itti 2015). Stems repeat between categories, so names are CATEGORY/STEM."""

from functools import partial
from pathlib import Path

from saliency_core.base.files import find_files, list_subdirectories
from saliency_core.base.images import IMAGE_SUFFIXES
from saliency_core.data.datasets.archives import find_subdirectory, open_matlab_file, require_path
from saliency_core.data.names import find_maps, index_by_name
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 40


def read_cat2000(root: Path) -> list[Sample]:
    if (train := find_subdirectory(root, "trainSet")) and (
        test := find_subdirectory(root, "testSet")
    ):
        return read_cat2000(train) + read_cat2000(test)
    stimuli, locations = find_subdirectory(root, "Stimuli"), find_subdirectory(root, "FIXATIONLOCS")
    is_test_set = root.name.lower() == "testset"  # Its ground truth is withheld.
    if stimuli is None or not (locations or is_test_set):
        return []
    map_directory = find_subdirectory(root, "FIXATIONMAPS")
    maps = index_by_name(map_directory, find_maps(map_directory)[0]) if map_directory else {}
    images = {
        f"{category.name}/{path.stem}": path
        for category in list_subdirectories(stimuli)
        if category.name != "Output"
        for path in find_files(category, IMAGE_SUFFIXES, recursive=False)
    }
    if locations is None:
        return [Sample(name, path, "test") for name, path in images.items()]
    return [
        Sample(
            name,
            path,
            fixation_source=partial(_read_binary_map, require_path(locations / f"{name}.mat")),
            map_path=maps.get(name),
            sigma=_SIGMA,
        )
        for name, path in images.items()
    ]


def _read_binary_map(path: Path) -> Fixations:
    with open_matlab_file(path) as content:
        (fixated,) = (value for name, value in content.items() if not name.startswith("__"))
        return Fixations.from_binary_map(fixated)
