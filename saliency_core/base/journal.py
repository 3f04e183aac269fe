"""An append-only log of a job's finished items, from which an interrupted job resumes."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from saliency_core.base.files import compute_digest, report_errors_as

_FORMAT = 1
_APPEND_LOCK = threading.Lock()  # On Windows, concurrent appends can overwrite each other.


def read_json_lines(path: Path) -> Iterator[Any]:
    """Yield the values in `path`, skipping lines that a kill or a full disk truncated."""
    with suppress(FileNotFoundError, NotADirectoryError), report_errors_as(path.parent, path):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)


def append_json_line(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with _APPEND_LOCK, report_errors_as(path.parent, path), path.open("ab") as file:
        file.write(b"\n" + json.dumps(value).encode())


class Journal:
    """A mapping of JSON-serialisable keys and values. If `path` is None, nothing is stored."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._previous_entries: dict[str, Any] = dict(read_json_lines(path)) if path else {}

    def get(self, key: object) -> Any:
        """Return the value that an earlier run stored for `key`, or None."""
        return self._previous_entries.get(compute_digest(key))

    def add(self, key: object, value: object) -> None:
        if self._path:
            append_json_line(self._path, [compute_digest(key), value])


@contextmanager
def open_journal(directory: Path | None, job: object) -> Iterator[Journal]:
    """Open a hidden journal in `directory`, and delete it if the block succeeds.

    `job` identifies the journal, and must hold everything that the results depend on.
    """
    path = directory and directory / f".resume-{compute_digest([_FORMAT, job])}.jsonl"
    yield Journal(path)
    if path:
        path.unlink(missing_ok=True)
