"""Helpers shared by the readers of publishers' archives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from saliency_core.base.files import list_subdirectories
from saliency_core.errors import SaliencyError, get_first_line, translate_errors
from saliency_core.types import Array


def find_subdirectory(directory: Path | None, name: str) -> Path | None:
    """Find `name` case-insensitively. If it is nested as name/name, return the innermost."""
    children = list_subdirectories(directory) if directory else []
    match = next((path for path in children if path.name.lower() == name.lower()), None)
    return match and (find_subdirectory(match, name) or match)


def require_path(path: Path) -> Path:
    if not path.exists():
        raise SaliencyError(f"{path} is missing. Unpack all of the data set's archives.")
    return path


@contextmanager
def open_matlab_file(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a .mat file's variables. Any exception in the block becomes a `SaliencyError`."""
    from scipy.io import loadmat

    def describe_error(error: Exception) -> str:
        return f"Not the publisher's MATLAB file ({type(error).__name__}: {get_first_line(error)})."

    require_path(path)
    # SciPy raises almost any exception type for a corrupt file.
    with translate_errors(path, Exception, describe_error):
        yield loadmat(path, simplify_cells=True)


def to_records(value: Any) -> list[Any]:
    """Convert a MATLAB struct array to a list. SciPy unwraps arrays of length 1."""
    return [value] if isinstance(value, dict) else list(value)


def from_one_based(xy: Any) -> Array:
    """Convert from MATLAB coordinates, whose first pixel covers [0.5, 1.5), to [0, 1)."""
    return np.asarray(xy, dtype=float).reshape(-1, 2) - 0.5
