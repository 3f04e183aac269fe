"""Loopback servers for tests and benchmarks, and Chromium as their client."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@contextmanager
def run_web_app(
    arguments=("-m", "saliency_app", "app"), cwd=None, python=sys.executable, **environment
):
    """Run Python with `arguments`, replacing {port} with a free port. Yield (URL, process)."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = [str(argument).replace("{port}", str(port)) for argument in arguments]
    with tempfile.TemporaryDirectory() as upload_directory:
        environment = (
            os.environ
            | {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": upload_directory}
            | environment
        )
        process = subprocess.Popen(
            [python, *arguments], cwd=cwd, env=environment, stdout=subprocess.DEVNULL
        )
        try:
            _wait_for_port(port, process)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()
            process.wait()


def run_dashboard(*arguments):
    return run_web_app(["-m", "saliency_app", "dashboard", "--port", "{port}", *arguments])


def _wait_for_port(port, process):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                time.sleep(1)  # Gradio starts its queue just after it begins to listen.
                return
        if process.poll() is not None:
            break
        time.sleep(0.2)
    raise RuntimeError(f"The web app did not start on port {port}.")


@contextmanager
def launch_chromium():
    """Yield a headless Chromium with a fake camera."""
    arguments = [
        "--use-fake-device-for-media-stream=fps=30",
        "--use-fake-ui-for-media-stream",
        "--disable-gpu",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)
