import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from saliency_app.outputs.report import to_data_url
from saliency_core import render
from saliency_core.base.images import read_image
from tests.support.media import write_video
from tests.support.page_actions import parse_csv
from tests.support.paths import EXAMPLES


@pytest.fixture
def client(web_server, tmp_path):
    return Client(web_server[0], download_files=tmp_path, analytics_enabled=False, verbose=False)


def test_predict_requires_only_the_image(client, tmp_path, fast):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(EXAMPLES / "coffee.jpg").save(path := tmp_path / "phone.jpg", exif=exif)
    overlay, grey, summary = client.predict(handle_file(path), api_name="/predict")
    assert Image.open(overlay).size == (400, 600)
    assert (
        np.abs(
            np.asarray(Image.open(grey)) - render.draw_grey_map(fast.predict(path)).astype(int)
        ).max()
        <= 1
    )
    assert 0 < summary["focus"] < 100


def test_regions_crops_and_comparisons(client, save_disc_image):
    a, b = handle_file(save_disc_image()), handle_file(save_disc_image((480, 300), "b.png"))
    regions = [{"name": "left", "x": 0, "y": 0, "width": 320, "height": 480}]
    _, (row,) = client.predict(a, b, regions=regions, api_name="/compare")
    assert row["a"] > 0.5 > row["b"] and row["winner"] == 0
    assert (
        client.predict(a, regions=regions, api_name="/predict")[2]["regions"][0]["attention"]
        == row["a"]
    )
    assert Image.open(client.predict(a, "crop", "1:2", api_name="/export")).size == (240, 480)


def test_export_video_returns_regions_and_crops(client, tmp_path):
    clip = handle_file(write_video(tmp_path / "clip.mp4", range(0, 300, 100)))
    regions = [{"name": "disc", "x": 40, "y": 30, "width": 80, "height": 80, "start": 0.15}]
    rows = parse_csv(
        Path(
            client.predict(clip, "regions", regions=regions, api_name="/export_video")
        ).read_bytes()
    )
    assert [float(row["attention: disc"] or 0) > 0.3 for row in rows] == [False, False, True]
    with av.open(client.predict(clip, "crop", "1:1", api_name="/export_video")) as file:
        assert file.streams.video[0].cctx.width == 240


@pytest.mark.parametrize("model", ["itti", "saliency_core/weights/fast"])
def test_unregistered_model_is_rejected(client, save_disc_image, model):
    with pytest.raises(AppError, match="not in the list of choices"):
        client.predict(handle_file(save_disc_image()), model, api_name="/predict")


def test_data_url_is_accepted_and_local_path_is_rejected(web_server, save_disc_image):
    def call_predict(image):
        address = f"{web_server[0]}/gradio_api/call/predict"
        body = json.dumps({"data": [image, "fast", [], "turbo", 0.7]}).encode()
        request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as response:
            event = json.load(response)["event_id"]
        with urllib.request.urlopen(f"{address}/{event}") as response:
            return response.read().decode()

    assert "hotspots" in call_predict({"url": to_data_url(read_image(save_disc_image()))})
    assert "event: error" in call_predict({"path": str(save_disc_image())})


def test_batch_limit_error_names_the_limit(client, save_disc_image):
    with pytest.raises(AppError, match="101 files are more than the limit of 100"):
        client.predict([handle_file(save_disc_image(size=(8, 8)))] * 101, api_name="/batch")


def test_concurrent_clients_get_their_own_results(web_server, save_disc_image, tmp_path):
    def predict_hotspot_x(x):
        client = Client(
            web_server[0], download_files=tmp_path, analytics_enabled=False, verbose=False
        )
        (tmp_path / str(x)).mkdir()
        image = save_disc_image((x, 240), f"{x}/same name.png", (1000, 480))
        return client.predict(handle_file(image), api_name="/predict")[2]["hotspots"][0]["x"]

    x_positions = list(range(70, 950, 44))
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(predict_hotspot_x, x_positions)) == pytest.approx(x_positions, abs=20)


def test_server_listens_on_loopback_only(web_server):
    assert {
        connection.laddr.ip
        for connection in psutil.Process(web_server[1].pid).net_connections()
        if connection.status == "LISTEN"
    } == {"127.0.0.1"}
