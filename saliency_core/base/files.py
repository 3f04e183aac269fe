"""Atomic file writes, directory listings, hashes and CSV output."""

import csv
import errno
import hashlib
import io
import json
import os
import re
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from saliency_core.errors import SaliencyError

# Leading apostrophes match too, so that escaping is reversible for every text.
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")
_PARTIAL_NAME = re.compile(r"\.([0-9a-f]{32})-([0-9a-f]{8})[0-9a-f]{8}\.partial(\..*)?")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary path, which replaces `path` if the block succeeds."""
    if _PARTIAL_NAME.fullmatch(path.name):  # An enclosing block does the rename.
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    token = f"{os.getpid():08x}{secrets.token_hex(4)}"
    partial = path.with_name(f".{compute_digest(path.name)}-{token}.partial{path.suffix}")
    try:
        with report_errors_as(path, partial):
            yield partial
            partial.replace(path)
    finally:
        with suppress(OSError):  # The cause of a failed write may also prevent deletion.
            partial.unlink()


@contextmanager
def report_errors_as(path: Path, hidden_path: Path) -> Iterator[None]:
    """Re-raise an `OSError` that names no file, or `hidden_path`, as an error about `path`."""
    try:
        yield
    except OSError as error:
        if not error.filename or Path(str(error.filename)).name == hidden_path.name:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def remove_partial_files(paths: Iterable[Path]) -> None:
    """Delete the temporary files that a killed process left while writing `paths`."""
    digests_by_directory = defaultdict(set)
    for path in paths:
        digests_by_directory[path.parent].add(compute_digest(path.name))
    for directory, digests in digests_by_directory.items():
        for partial in directory.glob(".*.partial*"):
            if (match := _PARTIAL_NAME.fullmatch(partial.name)) and match[1] in digests:
                _remove_if_abandoned(partial, int(match[2], 16))


def _remove_if_abandoned(partial: Path, writer_pid: int) -> None:
    """Keep the file of a concurrent run. On Windows, an open file cannot be deleted."""
    with suppress(PermissionError):
        if os.name == "posix" and writer_pid != os.getpid():
            with suppress(ProcessLookupError, OverflowError):
                os.kill(writer_pid, 0)  # Signal 0 only tests that the process exists.
                return
        partial.unlink(missing_ok=True)


def to_bytes(content: bytes | str) -> bytes:
    # File names in the text may contain surrogates.
    return content.encode(errors="replace") if isinstance(content, str) else content


def write_file(path: Path, content: bytes | str) -> Path:
    write_files({path: content})
    return path


def write_files(contents: Mapping[Path, bytes | str], outdated: Iterable[Path] = ()) -> None:
    """Write temporary files, delete `outdated`, then rename, so a full disk keeps the old files."""
    with ExitStack() as renames:
        # The stack unwinds backwards, so the files appear in the order given.
        for path, content in reversed(list(contents.items())):
            renames.enter_context(atomic_path(path)).write_bytes(to_bytes(content))
        for path in outdated:
            path.unlink(missing_ok=True)


def check_writable(directory: Path) -> None:
    """Create `directory` and test a write, so that a long job fails before it starts."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise SaliencyError(
            f"{directory}: Cannot write to this directory ({error.strerror})."
        ) from error


def csv_text(rows: Iterable[Mapping[str, object]]) -> str:
    """Format rows as CSV.

    Floats have six significant digits. Text that a spreadsheet would evaluate as a formula is
    prefixed with an apostrophe.

    Args:
        rows: Values by column name. The columns are the union of all keys, in order of appearance.

    Returns:
        The header and the rows, with a byte-order mark unless the text is ASCII.
    """
    rows = list(rows)
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writerow({column: _format_cell(column) for column in columns})
    writer.writerows({column: _format_cell(value) for column, value in row.items()} for row in rows)
    table = text.getvalue()
    # Without a byte-order mark, Excel reads UTF-8 in the system's legacy encoding.
    return table if table.isascii() else f"\ufeff{table}"


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and _FORMULA_PREFIX.match(value):
        return f"'{value}"
    return value


def unescape_cell(cell: str) -> str:
    """Remove the apostrophe with which `csv_text` escapes a spreadsheet formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell


def is_hidden(path: Path) -> bool:
    """Return whether `path` is a dotfile or the metadata directory of a macOS archive."""
    return path.name.startswith(".") or path.name == "__MACOSX"


def list_subdirectories(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.is_dir() and not is_hidden(path))


def find_files(directory: Path, suffixes: Collection[str], *, recursive: bool = True) -> list[Path]:
    """Return the sorted, non-hidden files with one of `suffixes`, in any letter case."""
    return sorted(
        path
        for path in (directory.rglob("*") if recursive else directory.glob("*"))
        if path.suffix.lower() in suffixes
        and not any(is_hidden(Path(part)) for part in path.relative_to(directory).parts)
        and path.is_file()
    )


def sanitise_file_name(text: str) -> str:
    """Convert `text` to a single safe path component."""
    return re.sub(r"[^\w.@-]+", "_", text).strip(".") or "unnamed"


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_file_stamp(path: Path) -> str | None:
    """Return the modification time and size as a cache key, or None for a missing file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_mtime_ns} {status.st_size}"


def compute_digest(value: object) -> str:
    """Return a 32-character hash of a JSON-serialisable value."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
