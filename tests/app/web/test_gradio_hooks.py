"""The server refuses to start if one of its guards has no effect."""

from contextvars import ContextVar
from unittest.mock import Mock

import pytest
from gradio import route_utils

from saliency_app import web
from saliency_app.web import gradio_hooks
from saliency_core import SaliencyError


@pytest.fixture
def launch_page(monkeypatch, tmp_path):
    """A mock that replaces the launch, and stops `serve` before it opens a port."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    # Restore the original parser after the test.
    monkeypatch.setattr(route_utils, "GradioMultiPartParser", route_utils.GradioMultiPartParser)
    monkeypatch.setattr(web, "_build_page", Mock())
    monkeypatch.setattr(web, "_launch_page", launch := Mock(side_effect=KeyboardInterrupt))
    return launch


def test_server_starts_when_all_guards_are_in_force(launch_page):
    web.serve(["centre"])
    launch_page.assert_called_once()


@pytest.mark.parametrize(
    ("module", "name", "replacement", "expected"),
    [
        (web, "_APP_KWARGS", {}, "route allowlist"),
        (gradio_hooks, "_install_file_validation", Mock(), "file validation"),
        (gradio_hooks, "_install_upload_parser", Mock(), "files-only uploads"),
        (
            gradio_hooks,
            "_install_cancellation_tracking",
            Mock(),
            "event cancellation, job superseding",
        ),
        (gradio_hooks, "cancel_single_event", Mock(), "event cancellation"),
        (gradio_hooks, "LocalContext", Mock(blocks=ContextVar("unset")), "job superseding"),
    ],
)
def test_server_refuses_to_start_without_a_guard(
    monkeypatch, launch_page, module, name, replacement, expected
):
    monkeypatch.setattr(module, name, replacement)
    with pytest.raises(SaliencyError, match=rf"not in force with Gradio [\w.]+: {expected}\. "):
        web.serve(["centre"])
    launch_page.assert_not_called()
