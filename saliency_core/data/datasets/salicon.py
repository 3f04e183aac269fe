"""SALICON (Jiang et al. 2015)."""

import re
from functools import partial
from pathlib import Path

from saliency_core.base.files import find_files
from saliency_core.base.images import IMAGE_SUFFIXES
from saliency_core.base.manifest import OutputManifest
from saliency_core.data.datasets.archives import (
    find_subdirectory,
    from_one_based,
    open_matlab_file,
    to_records,
)
from saliency_core.data.names import MAP_SUFFIXES
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 19
_SPLITS = ("train", "val", "test")
_NATIVE_TABLE = re.compile(r"(images|fixations)\.(csv|tsv|txt)")
_STEM = re.compile(r"COCO_(train|val|test)2014_\d{12}")


def read_salicon(root: Path) -> list[Sample]:
    # These tables identify the native layout, even if the images are from COCO.
    if any(_NATIVE_TABLE.fullmatch(path.name.lower()) for path in root.iterdir()):
        return []

    # The map and fixation archives, and some image archives, unpack to train/, val/ and test/.
    split_directories = [
        directory for split in _SPLITS if (directory := find_subdirectory(root, split))
    ]

    def find_by_stem(
        name: str, suffixes: frozenset[str], split_suffixes: frozenset[str]
    ) -> dict[str, Path]:
        named_paths = (
            find_files(parent, suffixes) if (parent := find_subdirectory(root, name)) else []
        )
        split_paths = [
            path
            for directory in split_directories
            for path in find_files(directory, split_suffixes)
        ]
        return {path.stem: path for path in [*split_paths, *named_paths]}

    images = find_by_stem("images", IMAGE_SUFFIXES, frozenset([".jpg"]))
    if not any(map(_STEM.fullmatch, images)):
        return []
    fixation_paths = find_by_stem("fixations", frozenset([".mat"]), frozenset([".mat"]))
    manifest = OutputManifest()
    map_paths = find_by_stem("maps", MAP_SUFFIXES, frozenset([".png"]))
    maps = {stem: path for stem, path in map_paths.items() if not manifest.is_result(path)}
    return [
        Sample(
            stem,
            path,
            split=match[1],
            # The test split's files contain no fixations.
            fixation_source=partial(_read_fixations, fixation_paths[stem])
            if stem in fixation_paths and match[1] != "test"
            else None,
            map_path=maps.get(stem),
            sigma=_SIGMA,
        )
        for stem, path in images.items()
        if (match := _STEM.fullmatch(stem))
    ]


def _read_fixations(path: Path) -> Fixations:
    with open_matlab_file(path) as content:
        subjects = to_records(content["gaze"])
        return Fixations.from_scanpaths(
            [from_one_based(subject["fixations"]) for subject in subjects]
        )
