"""No command opens a connection or stores a device id, unless it downloads, captures or uploads."""

import os
import socketserver
import threading
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from gradio_client import Client, handle_file

from devtools.servers import run_dashboard, run_web_app
from saliency_app.cli import COMMANDS
from saliency_core.data.simulated import write_simulated_export, write_simulated_study
from tests.support.helpers import TINY_RECIPE, run_python
from tests.support.media import write_video
from tests.support.paths import EXAMPLES, ROOT

# Python code that bypasses the proxy is blocked and logged by this audit hook.
SITECUSTOMIZE = """
import socket, sys

def block_remote_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and arguments[0].type == socket.SOCK_STREAM:
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open({log_path!r}, "a") as log:
            print(event, host, file=log)
        raise OSError("blocked by the test")

sys.addaudithook(block_remote_hosts)
"""
RUN_COMMANDS = """
import sys
from saliency_app.cli import build_app

for command in sys.argv[1:]:
    assert not build_app(command.split())(command.split(), standalone_mode=False), command
"""
BATCH_COMMANDS = (
    "predict study/images/000.png a.svg a.mp4 -o maps --outputs overlay,report",
    "compare study/images/000.png study/images/001.png --suggest-regions -o comparison.html",
    "improve study/images/000.png --regions r.csv --region disc -o advice",
    "import export/report.tsv --stimuli export/stimuli -o imported"
    " --screen 1280x1024 --placement centre",
    "gaze imported -o gaze",
    "evaluate study --model fast,centre --metrics nss -o results",
    "table results",
    "adapt study -o adapted",
    "export fast -o exported",
    "publish --space -o space",
    "train tiny.toml --data .",
    "ablate ablation.toml --data .",
)
SERVER_COMMANDS = ("app", "dashboard")


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Give subprocesses an empty home directory, and a proxy that logs and drops each request."""
    home, log_path = tmp_path / "home", tmp_path / "connections.log"
    home.mkdir()
    log_path.touch()
    (home / "sitecustomize.py").write_text(SITECUSTOMIZE.format(log_path=str(log_path)))

    class ProxyHandler(socketserver.StreamRequestHandler):
        def handle(self):
            with log_path.open("ab") as log:
                log.write(self.rfile.readline())

    # Inherited variables would hide a leak: ONNX Runtime has no telemetry if it detects CI.
    for name in os.environ.keys() - {"PATH", "SYSTEMROOT", "OMP_NUM_THREADS"}:
        monkeypatch.delenv(name)
    with socketserver.TCPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_address[1]}")
        for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
            monkeypatch.setenv(name, str(home))
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(home), str(ROOT)]))
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield SimpleNamespace(
            get_connections=lambda: log_path.read_text().splitlines(),
            # ONNX Runtime first uploads after 10 s, but creates this file at import.
            find_device_ids=lambda: list(home.rglob("deviceid")),
        )
        proxy.shutdown()


def test_fixture_detects_connections_and_device_ids(network):
    script = """
import contextlib, socket, urllib.request, onnxruntime
with contextlib.suppress(OSError):
    urllib.request.urlopen("http://proxied.invalid")
with contextlib.suppress(OSError):
    socket.create_connection(("direct.invalid", 80))
"""
    run = run_python("-c", script)
    assert run.returncode == 0, run.stderr
    expected = {"GET http://proxied.invalid HTTP/1.1", "socket.getaddrinfo direct.invalid"}
    assert expected <= set(network.get_connections())
    assert network.find_device_ids()


def test_import_disables_onnx_runtime_telemetry(network):
    run = run_python("-c", "import saliency_core.detection")
    assert run.returncode == 0, run.stderr
    assert network.find_device_ids() == []


def test_benchmark_imports_onnx_runtime_after_saliency_core(network):
    script = "import sys, unittest.mock as m; sys.modules['torch'] = m.MagicMock()"
    run = run_python("-c", f"{script}; import benchmarks.unisal, onnxruntime")
    assert run.returncode == 0, run.stderr
    assert network.find_device_ids() == []


def test_events_are_disabled_if_onnx_runtime_was_imported_first():
    script = "import onnxruntime as ort; ort.disable_telemetry_events = lambda: print('disabled')"
    assert run_python("-c", f"{script}; import saliency_core").stdout == "disabled\n"


def test_batch_commands_open_no_connection(network, tmp_path):
    tested_names = {command.split()[0] for command in BATCH_COMMANDS + SERVER_COMMANDS}
    assert tested_names == {name for commands in COMMANDS.values() for name in commands}
    write_simulated_study(tmp_path / "study")
    write_simulated_export(tmp_path / "export", image_count=2)
    write_video(tmp_path / "a.mp4", times=[0, 100])
    (tmp_path / "a.svg").write_text('<svg width="64" height="48"><circle r="20"/></svg>')
    (tmp_path / "r.csv").write_text("name,x,y,width,height\ndisc,10,10,30,30\n")
    recipe = TINY_RECIPE.replace("epochs = 8", "epochs = 1")
    (tmp_path / "tiny.toml").write_text(recipe)
    (tmp_path / "ablation.toml").write_text(f'seeds = [0]\nscenarios = ["S2"]\n[base]{recipe}')
    run = run_python("-c", RUN_COMMANDS, *BATCH_COMMANDS, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert network.get_connections() == network.find_device_ids() == []


def test_web_app_opens_no_connection(network, tmp_path, monkeypatch):
    # For this process only, whose Client would contact the Hub.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    with run_web_app(SALIENCY_MODELS="fast") as (address, _):
        client = Client(address, download_files=tmp_path, analytics_enabled=False, verbose=False)
        client.predict(handle_file(EXAMPLES / "coffee.jpg"), "fast", api_name="/predict")
    assert client.config["analytics_enabled"] is False
    assert network.get_connections() == network.find_device_ids() == []


def open_websocket(address, origin):
    """Return the status of a WebSocket handshake with the dashboard."""
    headers = {
        "Origin": origin,
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    connection = HTTPConnection(address.removeprefix("http://"), timeout=60)
    connection.request("GET", "/_stcore/stream", headers=headers)
    return connection.getresponse().status


def test_dashboard_opens_no_connection(network):
    with run_dashboard() as (address, _):
        assert open_websocket(address, origin=address) == 101
    assert network.get_connections() == network.find_device_ids() == []


def test_dashboard_does_not_look_up_its_external_address(network):
    with run_dashboard() as (address, _):
        assert open_websocket(address, origin="http://other.invalid") == 403
    assert network.get_connections() == []
