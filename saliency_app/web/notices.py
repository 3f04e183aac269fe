"""Formatting a `SaliencyError` for display on the page."""

import html

import gradio as gr

from saliency_app.web import upload_directory
from saliency_core import SaliencyError


def format_notice(error: SaliencyError) -> str:
    """Return the message as a sentence, without server paths."""
    message = upload_directory.strip_server_paths(str(error)).removesuffix(".")
    starts_with_file_name = "." in message.split()[0]
    return (message if starts_with_file_name else message[0].upper() + message[1:]) + "."


def to_gradio_error(error: SaliencyError) -> gr.Error:
    """Return an error that Gradio sends to the client, HTML-escaped and without server paths."""
    message = html.escape(upload_directory.strip_server_paths(str(error)), quote=False)
    return gr.Error(message, print_exception=False)
