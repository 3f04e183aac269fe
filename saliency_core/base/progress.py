"""Progress reporting that does not depend on a front end."""

from collections.abc import Iterable
from typing import Protocol


class ProgressCallback(Protocol):
    """Wraps `steps` and reports progress as they are consumed. `total` is None if unknown."""

    def __call__[T](
        self, steps: Iterable[T], description: str, total: int | None
    ) -> Iterable[T]: ...


def ignore_progress[T](steps: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    return steps
