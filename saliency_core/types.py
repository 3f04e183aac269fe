"""Type aliases for arrays and sizes."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Size = tuple[int, int]  # width, height
