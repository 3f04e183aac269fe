"""Starting the instrumented web app, and calling its API over HTTP."""

import base64
import time

import httpx
import pytest

from devtools.servers import run_web_app
from tests.support import instrumented_app


def run_instrumented_app(directory):
    return run_web_app(
        [instrumented_app.__file__, directory], GRADIO_TEMP_DIR=str(directory / "temp")
    )


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("The condition was not met within 60 seconds.")


def call_endpoint(server, name, *data):
    response = httpx.post(f"{server.api_url}/call/{name}", json={"data": data}, timeout=60)
    if response.is_error:
        return response.text
    return httpx.get(f"{server.api_url}/call/{name}/{response.json()['event_id']}", timeout=60).text


def call_predict(server, image, regions=()):
    return call_endpoint(server, "predict", image, "centre", regions, "turbo", 0.7)


def to_file_argument(path, size=0):
    return {"url": "data:;base64," + base64.b64encode(path.read_bytes().ljust(size)).decode()}
