"""The policy for overwriting files, and the manifest that it relies on.

Without `overwrite`, an existing file is replaced only if it is this program's unchanged result for
the same input paths. A file that already has the new content is no conflict.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryDirectory

from saliency_core.base.files import atomic_path, compute_digest, hash_file, to_bytes, write_files
from saliency_core.base.journal import append_json_line, read_json_lines
from saliency_core.errors import SaliencyError, check_format

MANIFEST_NAME = ".saliency-files.jsonl"
_FORMAT = 1
_TEXT_PROBE_BYTES = 8000  # Git treats a file as text if this prefix has no NUL byte.


class OutputConflictError(SaliencyError):
    """`path` exists, and may be replaced only with `overwrite`."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} exists, and is not an unchanged result for the same input. "
            "Use `overwrite=True` to replace it, or choose another output name."
        )


class OutputManifest:
    """A hidden file in each output directory, with each result's name, hash and origin.

    A line is appended before its file appears, and earlier lines stay, so a kill at any moment
    leaves no file unlisted. An instance caches what it reads: create one for each command.
    With `dry_run`, `write` and `open_atomic` raise as usual but change nothing.
    """

    def __init__(self, overwrite: bool = False, dry_run: bool = False) -> None:
        self._overwrite, self._dry_run = overwrite, dry_run
        self._get_entries = cache(_read_entries)

    def is_listed(self, path: Path) -> bool:
        """Return whether a result was ever written to `path`, whatever it holds now."""
        return path.name in self._get_entries(path.parent)

    def get_origins(self, path: Path) -> set[str]:
        """Return the origins recorded for the file's content; none unless it is unchanged."""
        entries = self._get_entries(path.parent).get(path.name)
        if not entries or path.is_symlink():
            return set()
        hashes = _hash_existing_file(path)
        return {origin for content_hash, origin in entries if content_hash in hashes}

    def is_result(self, path: Path) -> bool:
        return bool(self.get_origins(path))

    def is_replaceable(self, path: Path, origin: str = "") -> bool:
        """Return whether any content from `origin` may be written to `path`."""
        return self._overwrite or not lexists(path) or origin in self.get_origins(path)

    def check_replaceable(self, *paths: Path, origin: str = "") -> None:
        """Raise `OutputConflictError` unless every path is replaceable."""
        for path in paths:
            if not self.is_replaceable(path, origin):
                self._get_entries.cache_clear()  # A concurrent run may have just written it.
                if not self.is_replaceable(path, origin):
                    raise OutputConflictError(path)

    def check_unedited(self, *paths: Path, origin: str = "") -> None:
        """Raise for an edited result, which is a conflict whatever the new content is."""
        edited = (path for path in paths if self.is_listed(path) and not self.is_result(path))
        self.check_replaceable(*edited, origin=origin)

    def write(
        self,
        contents: Mapping[Path, bytes | str],
        origin: str = "",
        outdated: Collection[Path] = (),
    ) -> None:
        """Write all of `contents` and delete `outdated`, or raise before changing any file."""
        hashes = {path: hashlib.sha256(to_bytes(c)).hexdigest() for path, c in contents.items()}
        differing = [path for path in contents if hashes[path] not in _hash_existing_file(path)]
        self.check_replaceable(
            *differing, *(path for path in outdated if path not in contents), origin=origin
        )
        if not self._dry_run:
            for path, content_hash in hashes.items():
                self._add_entry(path, content_hash, origin)
            write_files(contents, outdated)

    @contextmanager
    def open_atomic(self, path: Path, origin: str = "") -> Iterator[Path]:
        """Yield a temporary path as `atomic_path` does, for content that is not held in memory."""
        with _open_scratch_path(path) if self._dry_run else atomic_path(path) as partial:
            yield partial
            if (content_hash := hash_file(partial)) not in _hash_existing_file(path):
                self.check_replaceable(path, origin=origin)
            if not self._dry_run:
                self._add_entry(path, content_hash, origin)

    def _add_entry(self, path: Path, content_hash: str, origin: str) -> None:
        entries = self._get_entries(path.parent).setdefault(path.name, set())
        if (content_hash, origin) not in entries:
            line = {"format": _FORMAT, "name": path.name, "sha256": content_hash, "origin": origin}
            append_json_line(path.parent / MANIFEST_NAME, line)
            entries.add((content_hash, origin))


def compute_origin(*inputs: Path | str) -> str:
    """Hash a result's input paths and names, so that a shared manifest reveals no paths."""
    names = {str(value.resolve()) if isinstance(value, Path) else value for value in inputs}
    return compute_digest("\n".join(sorted(names)))


def _hash_existing_file(path: Path) -> set[str]:
    """Return the hashes of the file and, for text, of its LF version. Empty if unreadable."""
    try:
        with path.open("rb") as file:
            if b"\0" in (prefix := file.read(_TEXT_PROBE_BYTES)):
                return {hash_file(path)}
            text = prefix + file.read()
    except OSError:
        return set()
    return {hashlib.sha256(variant).hexdigest() for variant in (text, text.replace(b"\r\n", b"\n"))}


@contextmanager
def _open_scratch_path(path: Path) -> Iterator[Path]:
    with TemporaryDirectory() as directory:
        yield Path(directory, path.name)


def _read_entries(directory: Path) -> dict[str, set[tuple[str, str]]]:
    """Return the (hash, origin) pairs of each file name."""
    entries: dict[str, set[tuple[str, str]]] = {}
    for line in read_json_lines(directory / MANIFEST_NAME):
        with suppress(KeyError, TypeError):  # Ignore a damaged line.
            check_format(line["format"], _FORMAT, directory / MANIFEST_NAME)
            entries.setdefault(line["name"], set()).add((line["sha256"], line["origin"]))
    return entries
