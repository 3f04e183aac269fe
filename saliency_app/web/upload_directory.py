"""The server's private directory, which holds uploads and results until they expire."""

import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from saliency_app.web import limits
from saliency_core.base.files import write_file
from saliency_core.base.images import encode_image
from saliency_core.types import Array

_TEMP_DIR_VARIABLE = "GRADIO_TEMP_DIR"  # Gradio stores uploads in it, and serves files from it.
_DIRECTORY_PREFIX = "saliency-page-"
_LOCK_FILE = ".in-use"
_EXAMPLES_DIRECTORY = "examples"

# Stays set after the directory is deleted, so a job that outlives the server writes nowhere else.
_root_directory: Path


@contextmanager
def create_root() -> Iterator[None]:
    """Create the directory inside `GRADIO_TEMP_DIR` or the system's, and delete it on exit."""
    global _root_directory
    configured_parent = os.environ.get(_TEMP_DIR_VARIABLE)
    parent = Path(configured_parent or tempfile.gettempdir()).resolve()
    parent.mkdir(parents=True, exist_ok=True)
    directory = os.environ[_TEMP_DIR_VARIABLE] = tempfile.mkdtemp(
        prefix=_DIRECTORY_PREFIX, dir=parent
    )
    _root_directory = Path(directory)
    try:
        with FileLock(Path(directory, _LOCK_FILE)):
            shutil.copytree(
                Path(__file__).with_name(_EXAMPLES_DIRECTORY), Path(directory, _EXAMPLES_DIRECTORY)
            )
            delete_expired_files()
            yield
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        os.environ[_TEMP_DIR_VARIABLE] = configured_parent or ""


def get_root() -> Path:
    return _root_directory


def list_examples() -> list[Path]:
    """List the example images, without the second variant that only the Compare tab uses."""
    return sorted(
        path for path in (get_root() / _EXAMPLES_DIRECTORY).glob("*.jpg") if path.stem[-2:] != "-b"
    )


def contains_file(name: str) -> bool:
    """Return whether `name` is an upload, a result or an example. No outside path is accessed."""
    path = Path(name)
    with suppress(OSError):  # For example, the name is too long.
        return get_root() in path.parent.parents and ".." not in path.parts and path.is_file()
    return False


def delete_expired_files() -> None:
    """Delete files that would expire before the next cleanup, and killed servers' directories."""
    for path in get_root().glob("*"):
        if path.name not in (_LOCK_FILE, _EXAMPLES_DIRECTORY):
            _delete_if_expired(path)
    enforce_disk_limit()
    for sibling in get_root().parent.glob(f"{_DIRECTORY_PREFIX}*"):
        with suppress(OSError):  # It belongs to another user, or its server holds the lock.
            if sibling != get_root() and (sibling / _LOCK_FILE).exists():
                FileLock(sibling / _LOCK_FILE).acquire(blocking=False).lock.release()
                shutil.rmtree(sibling)


class DiskUsageMonitor:
    """Makes frequent checks cheap, by scanning the directory only after disk usage has grown."""

    def __init__(self) -> None:
        self._min_used_bytes = shutil.disk_usage(get_root()).used

    def enforce_limit(self) -> None:
        disk = shutil.disk_usage(get_root())
        self._min_used_bytes = min(self._min_used_bytes, disk.used)
        if disk.used - self._min_used_bytes > min(limits.MAX_DISK_MEGABYTES << 20, disk.free) / 20:
            enforce_disk_limit()
            self._min_used_bytes = shutil.disk_usage(get_root()).used


def enforce_disk_limit() -> None:
    """Delete the oldest files until the total size is within the limit."""
    files = []
    for parent, _, names in os.walk(get_root()):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):  # The file was renamed during the scan.
                if path.relative_to(get_root()).parts[0] not in (_LOCK_FILE, _EXAMPLES_DIRECTORY):
                    files.append(((stat := path.stat()).st_mtime, stat.st_size, path))
    total_bytes = sum(size for _, size, _ in files)
    max_bytes = min(
        limits.MAX_DISK_MEGABYTES << 20, (total_bytes + shutil.disk_usage(get_root()).free) // 2
    )
    for _, size, path in sorted(files):
        if total_bytes <= max_bytes:
            return
        total_bytes -= size
        with suppress(OSError):
            path.unlink()


def _delete_if_expired(path: Path) -> None:
    with suppress(OSError):  # The path is deleted, in use, or a non-empty directory.
        age = time.time() - path.stat().st_mtime
        is_expired = age > limits.RETENTION_SECONDS - 2 * limits.CLEANUP_INTERVAL_SECONDS
        if path.is_dir():
            for child in path.iterdir():
                _delete_if_expired(child)
            if is_expired:  # A newer directory may be empty because a job has yet to write to it.
                path.rmdir()
        elif is_expired:
            path.unlink()


def allocate_path(name: str) -> Path:
    """Return a path for `name` in a new directory with an unguessable name."""
    directory = get_root() / secrets.token_hex(16)
    directory.mkdir()
    return directory / name


def publish_file(name: str, content: bytes | str) -> str:
    return str(write_file(allocate_path(name), content))


def publish_image(name: str, pixels: Array) -> str:
    return publish_file(f"{name}.jpg", encode_image(pixels, ".jpg"))


def get_url(path: str | Path) -> str:
    return "gradio_api/file=" + quote(Path(path).as_posix())


def strip_server_paths(message: str) -> str:
    """Reduce the paths of uploads and results in `message` to their file names."""
    return re.sub(re.escape(str(get_root())) + r"[/\\]\w+[/\\]", "", message)
