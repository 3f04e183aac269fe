"""Stop signals, and the cleanup that follows them."""

import os
import signal
from functools import partial
from unittest.mock import Mock

import pytest
from gradio_client import Client, handle_file

from saliency_app.web.shutdown import exit_on_stop_signal
from tests.support.instrumented_app import SLOW_SIZE
from tests.support.media import write_video
from tests.support.web_requests import run_instrumented_app, wait_until


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP"])
def test_stop_signal_deletes_all_files(request, tmp_path, signal_name):
    # The server would inherit an ignored SIGHUP from tests that run under nohup.
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, previous_handler))
    clip = write_video(tmp_path / "clip.mp4", range(0, 100_000, 100), SLOW_SIZE, audio_codec=None)
    with run_instrumented_app(tmp_path) as (address, process):
        client = Client(address, analytics_enabled=False, verbose=False)
        client.submit(handle_file(clip), api_name="/video")
        wait_until((tmp_path / "predicted").exists)
        process.send_signal(signal.Signals[signal_name])
        assert process.wait(60) == 0
    # Gradio creates this empty directory for every app.
    assert {path.name for path in (tmp_path / "temp").rglob("*")} <= {"vibe_edit_history"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_repeated_stop_signal_does_not_abort_cleanup(request, signal_name):
    number, steps = signal.Signals[signal_name], []
    unhandled = Mock()
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, unhandled)))
    with exit_on_stop_signal():
        try:
            signal.raise_signal(number)
            steps.append("serve")
        finally:
            signal.raise_signal(number)
            steps.append("clean up")
    assert steps == ["clean up"] and signal.getsignal(number) is unhandled


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
def test_sighup_stays_ignored_under_nohup(request):
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, previous_handler))
    with exit_on_stop_signal():
        handler = signal.getsignal(signal.SIGHUP)
    assert handler == signal.SIG_IGN
