"""Validation of uploads before they join a tab's files, so that a rejected one changes nothing."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from saliency_app.web import components as ui
from saliency_app.web import limits, memory, upload_directory
from saliency_app.web.tab_state import TabState
from saliency_core import SaliencyError
from saliency_core.base.images import DocumentPage, pages_of, read_image
from saliency_core.base.video import VideoSource

# Takes the upload and the tab's other files, and raises SaliencyError to reject it.
type UploadValidator = Callable[[Path, list[str]], object]


def validate_uploads(
    state: TabState, uploads: TabState, validate: UploadValidator
) -> tuple[list[str], list[SaliencyError]]:
    """Return the files of `uploads` that may join `state`, and an error for each of the others."""
    accepted: list[str] = []
    errors = []
    for file, path in zip(uploads.files, uploads.resolve_paths(), strict=True):
        try:
            validate(path, [other for other in (*state.files, *accepted) if other != file])
        except SaliencyError as error:
            errors.append(error)
        else:
            accepted.append(file)
    return accepted, errors


def validate_image(path: Path, _other_files: list[str]) -> None:
    """Decode the first page: a header does not reveal truncation or an unsupported SVG feature."""
    _decode_page(pages_of(path)[0])


def validate_video(path: Path, _other_files: list[str]) -> None:
    open_video(path)


def validate_batch_size(path: Path, other_files: list[str]) -> None:
    """Check only the page count, because an unreadable file gets a row in the batch's results."""
    paths = [path, *(upload_directory.get_root() / file for file in other_files)]
    page_count = sum(
        _count_pages(file) for file in paths if upload_directory.contains_file(str(file))
    )
    if page_count > limits.MAX_BATCH_FILES:
        raise SaliencyError(
            f"{path}: the batch would have {page_count} pictures, "
            f"and the limit is {limits.MAX_BATCH_FILES}."
        )


def open_video(path: Path) -> VideoSource:
    """Check `path` against `limits.VIDEO`. This decodes one frame, within the memory bound."""
    return memory.bound_memory(VideoSource, lambda *_: limits.VIDEO.max_pixels)(path, limits.VIDEO)


@ui.bound_by_file_size
def _decode_page(page: DocumentPage) -> None:
    read_image(page)


@lru_cache(1000)  # An upload's path contains the hash of its content.
def _count_pages(path: Path) -> int:
    return len(pages_of(path))
