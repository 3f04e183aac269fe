"""Named arrays in a safetensors file with a format version."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from safetensors import numpy as safetensors
from safetensors import safe_open

from saliency_core.base.files import write_file
from saliency_core.errors import check_format
from saliency_core.types import Array


@cache
def read_arrays(path: Path, max_version: int) -> Mapping[str, Array]:
    with safe_open(path, "numpy") as file:
        check_format(int(file.metadata()["format"]), max_version, path)
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def write_arrays(path: Path, arrays: Mapping[str, Array], version: int) -> None:
    # safetensors assumes C-contiguous arrays, which `copy` returns.
    copies = {name: array.copy() for name, array in arrays.items()}
    write_file(path, safetensors.save(copies, {"format": str(version)}))
