"""Validation of an event's file arguments: each must be an upload or a data URL."""

import base64
from typing import Any

import gradio as gr

from saliency_app.web import limits, upload_directory
from saliency_core import SaliencyError

FileInput = gr.Image | gr.File | gr.UploadButton

UNKNOWN_FILE_MESSAGE = "The file is not an upload to this server, or has expired. Add it again."
INVALID_DATA_URL_MESSAGE = "The data URL is damaged."


def resolve_file_argument(component: FileInput, value: Any) -> str | list[str] | bytes | None:
    """Return the validated path or paths in `value`, or the bytes of a webcam frame."""
    if value is None:
        return None
    if isinstance(component, gr.Image) and component.streaming:
        return _decode_data_url(_get_file_source(value))
    if isinstance(component, gr.File) and component.file_count == "multiple":
        files = value if isinstance(value, list) else [value]
        if len(files) > limits.MAX_BATCH_FILES:
            raise SaliencyError(
                f"{len(files)} files are more than the limit of {limits.MAX_BATCH_FILES}."
            )
        return [_resolve_path(file) for file in files]
    return _resolve_path(value)


def save_data_url(data_url: str) -> str:
    """Write the content of `data_url` to the upload directory, and return its path."""
    content = _decode_data_url(data_url)
    if len(content) > limits.MAX_FILE_MEGABYTES << 20:
        raise make_size_error()
    return upload_directory.publish_file("image", content)


def make_size_error() -> SaliencyError:
    return SaliencyError(
        f"The request is larger than the limit of {limits.MAX_FILE_MEGABYTES} MB for files "
        f"and {limits.MAX_REQUEST_MEGABYTES} MB for the rest."
    )


def _get_file_source(value: Any) -> str:
    source = isinstance(value, dict) and (value.get("path") or value.get("url"))
    if not isinstance(source, str):
        raise SaliencyError('A file must be an object with an upload\'s "path" or a data "url".')
    return source


def _resolve_path(value: Any) -> str:
    source = _get_file_source(value)
    if source.startswith("data:"):
        return save_data_url(source)
    if not upload_directory.contains_file(source):
        raise SaliencyError(UNKNOWN_FILE_MESSAGE)
    return source


def _decode_data_url(data_url: str) -> bytes:
    if not data_url.startswith("data:"):
        raise SaliencyError(UNKNOWN_FILE_MESSAGE)
    try:
        return base64.b64decode(data_url.partition(",")[2])
    except ValueError as error:
        raise SaliencyError(INVALID_DATA_URL_MESSAGE) from error
