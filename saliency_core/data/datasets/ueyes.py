"""UEyes (Jiang, Leiva, Tavakoli, Houssel, Kylmälä and Oulasvirta 2023)."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np

from saliency_core.base.files import find_files
from saliency_core.base.images import read_image_size
from saliency_core.base.tables import read_table
from saliency_core.data.datasets.archives import find_subdirectory, require_path
from saliency_core.data.datasets.native import SPLIT_ALIASES
from saliency_core.data.names import NameIndex, find_files_by_name
from saliency_core.data.options import TableOptions
from saliency_core.data.sample import Fixations, Sample
from saliency_core.data.trackers import convert_to_image_fixations, read_gaze_rows
from saliency_core.data.trackers.rows import concatenate_rows, group_indices, to_object_array
from saliency_core.errors import SaliencyError
from saliency_core.types import Size

_SCREEN = 1920, 1200
_SIGMA = 40  # In screen pixels, so each frame is the image's size on the screen.
_LOG_NAME = re.compile(r"\d+_(kh\d+)_fixations\.csv")
_COLUMNS = {"image": "Image Name", "category": "Category", "block": "Block", "split": "Train/Test"}


def read_ueyes(root: Path) -> list[Sample]:
    if (log_directory := find_subdirectory(root, "eyetracker_logs")) is None:
        return []
    files = find_files_by_name(find_subdirectory(root, "images") or require_path(root / "images"))
    list_path = root / "info.csv" if (root / "info.csv").exists() else root / "image_types.csv"
    table, names = read_table(require_path(list_path), _COLUMNS, {}), NameIndex(files)
    blocks = table.parse_numbers(["block"])[:, 0]  # Some are written as 3,00E+01.
    frames: dict[str, Size] = {}
    # Each log covers many images, so all logs are read when the first fixations are needed.
    load_logs = cache(partial(_read_logs, log_directory, frames))
    samples = {}
    for row, listed_name in enumerate(table.columns["image"]):
        if (name := names.find(listed_name)) is None:
            raise table.make_error(row, f"'{listed_name}' is missing from images/.")
        width, height = read_image_size(files[name])
        scale = min(_SCREEN[0] / width, _SCREEN[1] / height)
        frames[name] = max(round(width * scale), 1), max(round(height * scale), 1)
        samples[name] = Sample(
            name,
            files[name],
            SPLIT_ALIASES.get(table.columns["split"][row].lower()),
            partial(_get_fixations, load_logs, name),
            sigma=_SIGMA,
            declared_frame=frames[name],
            attributes={"category": table.columns["category"][row], "block": f"{blocks[row]:g}"},
        )
    return list(samples.values())


def _get_fixations(load_logs: Callable[[], dict[str, Fixations] | str], name: str) -> Fixations:
    if isinstance(fixations := load_logs(), str):
        raise SaliencyError(fixations)
    return fixations[name]


def _read_logs(directory: Path, frames: Mapping[str, Size]) -> dict[str, Fixations] | str:
    """Return the fixations by image, or an error message, which unlike an exception is cached."""
    names = NameIndex(frames)
    options = TableOptions(screen="{}x{}".format(*_SCREEN), placement="fit")
    parts = []
    for path in find_files(directory, {".csv"}):
        if log_name := _LOG_NAME.fullmatch(path.name.lower()):
            try:
                part = read_gaze_rows(path, names, options, is_only_file=False)
            except SaliencyError as error:
                return str(error)
            if len(part):
                part.columns["subject"] = to_object_array([log_name[1]] * len(part))
                convert_to_image_fixations(part, frames.__getitem__, options)
                parts.append(part)
    if not parts:
        return f"{directory} has no BB_khNNN_fixations.csv with fixations on the listed images."
    rows = concatenate_rows(parts)
    indices = group_indices(rows.columns["image"])
    return {name: rows.to_fixations(indices.get(name, np.empty(0, int))) for name in frames}
