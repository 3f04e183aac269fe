"""The JSON of COCO-FreeView and COCO-Search18: a list of scanpaths."""

import json

import numpy as np

from saliency_core.base.tables import DelimitedFile
from saliency_core.data.coordinates import CoordinateSystem
from saliency_core.data.names import NameIndex
from saliency_core.data.trackers.rows import GazeRows, to_object_array
from saliency_core.data.trackers.table import UnknownTableError
from saliency_core.errors import translate_errors

# Valid for the published images, which are padded to this screen, and for COCO's originals.
_COORDINATE_SYSTEM = CoordinateSystem(screen=(1680, 1050), placement="fit")


def read_coco(file: DelimitedFile, images: NameIndex) -> GazeRows:
    path = file.path
    with translate_errors(path, ValueError, "Invalid JSON ({}).".format):
        scanpaths = json.loads(file.text)
    try:
        counts = [len(scanpath["X"]) for scanpath in scanpaths]
        xy = np.concatenate(
            [np.array([scanpath["X"], scanpath["Y"]], float).T for scanpath in scanpaths]
        )
        # Some scanpaths list more durations than fixations, or fewer.
        durations = [
            (scanpath.get("T", []) + [None] * count)[:count]
            for scanpath, count in zip(scanpaths, counts, strict=True)
        ]
        duration_ms = np.concatenate([np.array(values, float) for values in durations])
        image_names = [
            _match_image(scanpath["name"], scanpath.get("task"), images) for scanpath in scanpaths
        ]
        subjects = [scanpath["subject"] for scanpath in scanpaths]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        problem = "Expected a list of scanpaths, each with name, subject, X and Y."
        raise UnknownTableError(f"{path}: {problem}") from error

    def repeat_per_fixation(values: list[object]) -> np.ndarray:
        return np.repeat(to_object_array([str(value) for value in values]), counts)

    columns = {
        "xy": xy,
        "duration_ms": duration_ms,
        "image": repeat_per_fixation([*image_names]),
        "subject": repeat_per_fixation(subjects),
        "trial": repeat_per_fixation([*range(1, len(scanpaths) + 1)]),
    }
    conditions = {
        key: repeat_per_fixation([scanpath.get(key, "") for scanpath in scanpaths])
        for key, value in scanpaths[0].items()
        if key not in ("name", "subject", "length") and not isinstance(value, list | dict)
    }
    doubt = (
        "each scanpath was stored with its initial fixation, which COCO-FreeView's benchmark "
        "drops; to compare with it, score with `skip_first=1`"
    )
    return GazeRows(path, columns, conditions, "COCO-FreeView", _COORDINATE_SYSTEM, doubts=[doubt])


def _match_image(name: str, task: object, images: NameIndex) -> str:
    """Match `name`, preferring the directory of `task`: several may contain a copy of the image."""
    return images.find(f"{task}/{name}") or min(images.find_candidates(name), default=name)
