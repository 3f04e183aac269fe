"""A disk cache of arrays, keyed by everything that they depend on."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from saliency_core.base.files import atomic_path, compute_digest, remove_partial_files
from saliency_core.types import Array

# Increment when the output of decoding, resizing or feature extraction changes.
_VERSION = 1


class ArrayCache:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def store(self, key: object, compute: Callable[[], Array]) -> Path:
        """Return the path of the array for `key`, calling `compute` on a cache miss."""
        name = compute_digest([_VERSION, key])
        path = self.directory / name[:2] / f"{name}.npy"
        if not path.exists():
            array = compute()
            # Another process may store the same array concurrently and delete this partial file.
            with suppress(FileNotFoundError), atomic_path(path) as partial_path:
                np.save(partial_path, array)
            remove_partial_files([path])
        return path
