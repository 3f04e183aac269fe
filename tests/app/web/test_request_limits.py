"""Validation of routes, file arguments and request sizes."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from tests.support.media import write_video
from tests.support.web_requests import call_endpoint, call_predict, to_file_argument

FILE_META = {"meta": {"_type": "gradio.FileData"}}


@pytest.fixture
def mock_site_url():
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()
    assert requested_paths == []


def test_every_event_rejects_files_outside_the_upload_directory(server, tmp_path, mock_site_url):
    private_path = write_video(tmp_path / "private.mp4")
    parent_segments = "/.." * 20
    file_arguments = [
        {"path": str(private_path)},
        {"path": str(tmp_path / "absent.mp4")} | FILE_META,
        {"path": f"{server.upload_root}/examples{parent_segments}{private_path}"} | FILE_META,
        {"path": f"{mock_site_url}{parent_segments}{private_path}", "is_stream": True} | FILE_META,
        {"path": f"{mock_site_url}/a.png"} | FILE_META,
        {"url": f"{mock_site_url}/a.png"},
    ]
    config = httpx.get(f"{server.address}/config").json()
    component_types = {component["id"]: component["type"] for component in config["components"]}
    arguments = [
        (event, input_index)
        for event in config["dependencies"]
        for input_index, component in enumerate(event["inputs"])
        if event["backend_fn"] and component_types[component] in ("image", "file", "uploadbutton")
    ]
    assert {"predict", "export", "compare", "video", "batch"} < {
        e["api_name"] for e, _ in arguments
    }
    errors, session = set(), {"session_hash": "session"}
    with httpx.Client(base_url=server.api_url, timeout=60) as http:
        for event, input_index in arguments:
            for file_argument in file_arguments:
                data = [
                    file_argument if index == input_index else None
                    for index in range(len(event["inputs"]))
                ]
                http.post("/queue/join", json={"data": data, "fn_index": event["id"]} | session)
                events = http.get("/queue/data", params=session).text.split("data: ")[1:]
                errors |= {m["output"]["error"] for m in map(json.loads, events) if "output" in m}
    (error,) = errors
    assert "not an upload to this server" in error and "/" not in error


def test_file_nested_in_another_argument_is_rejected(server, save_image, mock_site_url):
    regions = [{"name": {"path": f"{mock_site_url}/a.png"} | FILE_META}]
    assert "takes none" in call_predict(server, to_file_argument(save_image()), regions)


def test_routes_that_fetch_or_save_are_blocked(server, save_image, mock_site_url):
    routes = [f"{route}{mock_site_url}/a.png" for route in ("file=", "file/", "proxy=")]
    routes += [
        f"file={save_image()}",
        f"file={save_image()}.absent",
        "deep_link?session_hash=session",
    ]
    responses = [httpx.get(f"{server.api_url}/{route}") for route in routes]
    responses += [
        httpx.post(f"{server.api_url}/{r}") for r in ("process_recording", "component_server")
    ]
    assert {(response.status_code, response.json()["detail"]) for response in responses} == {
        (403, "not available")
    }


def test_size_limit_applies_to_data_urls(server, save_image):
    assert "hotspots" in call_predict(server, to_file_argument(save_image(), 4 << 20))
    assert "limit of 4 MB" in call_predict(server, to_file_argument(save_image(), (4 << 20) + 1))
    assert "2 MB for the rest" in call_predict(server, None, ["x" * (3 << 20)])
    frame = {"data": [to_file_argument(save_image(), 2 << 20)]}
    assert httpx.post(f"{server.api_url}/stream/event", json=frame).status_code == 413


def test_upload_with_a_form_field_is_rejected(server):
    response = httpx.post(f"{server.api_url}/upload", data={"notes": "x"}, files={"files": b"x"})
    assert response.status_code == 400


@pytest.mark.parametrize(
    ("header", "start"),
    [({"Content-Length": 1 << 30}, b""), ({"Transfer-Encoding": "chunked"}, b"fffffff\r\n")],
)
def test_oversize_request_is_rejected_before_it_is_fully_read(server, header, start):
    connection = http.client.HTTPConnection(server.address.removeprefix("http://"), timeout=60)
    connection.request("POST", "/gradio_api/call/predict", start and start + bytes(8 << 20), header)
    assert connection.getresponse().status == 413
    connection.close()


def test_model_load_error_hides_the_server_path(server, save_image):
    response = call_endpoint(
        server, "predict", to_file_argument(save_image()), "missing-model", [], "turbo", 0.7
    )
    assert (
        "cannot load the model missing-model" in response and str(server.directory) not in response
    )
