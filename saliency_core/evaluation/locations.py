"""The local paths of a result's data set and model.

Results get shared and paths are private, so the paths are stored in a hidden file beside them.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from saliency_core.base.journal import append_json_line, read_json_lines
from saliency_core.errors import check_format
from saliency_core.models.loading import available_models

LOCATIONS_FILE = ".saliency-places.jsonl"
_FORMAT_VERSION = 1


class InputLocations(NamedTuple):
    dataset: str = ""
    source: str = ""  # A model's name, directory or Hub id, or a directory of maps.


def resolve_model_location(model: str) -> str:
    """Make `model` absolute if it is a directory, so that any working directory can load it."""
    is_directory = model not in available_models() and Path(model).is_dir()
    return str(Path(model).resolve()) if is_directory else model


def save_locations(result_path: Path, locations: InputLocations) -> None:
    if load_locations(result_path) != locations:
        entry = {"format": _FORMAT_VERSION, "name": result_path.stem, **locations._asdict()}
        append_json_line(result_path.parent / LOCATIONS_FILE, entry)


def load_locations(result_path: Path) -> InputLocations:
    """Return the locations last saved for a result; empty strings if there are none."""
    locations, path = InputLocations(), result_path.parent / LOCATIONS_FILE
    for entry in read_json_lines(path):
        with suppress(KeyError, TypeError):  # Skip malformed entries.
            check_format(entry["format"], _FORMAT_VERSION, path)
            if entry["name"] == result_path.stem:
                locations = InputLocations(*(str(entry[key]) for key in InputLocations._fields))
    return locations
