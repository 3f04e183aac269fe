"""Fixtures for a web app with small limits and an instrumented model."""

from types import SimpleNamespace

import pytest
from gradio_client import Client

from tests.support.instrumented_app import SMALL_SIZE
from tests.support.media import make_disc_image
from tests.support.page_actions import LAPTOP
from tests.support.web_requests import run_instrumented_app


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    (directory / "predicted").touch()
    with run_instrumented_app(directory) as (address, _):
        (upload_root,) = directory.glob("temp/saliency-page-*")
        yield SimpleNamespace(
            address=address,
            api_url=f"{address}/gradio_api",
            directory=directory,
            upload_root=upload_root,
            count_predictions=lambda size: (
                (directory / "predicted").read_text().split().count(str(size[0]))
            ),
        )


@pytest.fixture
def client(server, tmp_path):
    return Client(server.address, download_files=tmp_path, analytics_enabled=False, verbose=False)


@pytest.fixture
def page(open_app, server):
    yield from open_app(server.address, LAPTOP)


@pytest.fixture
def save_image(tmp_path):
    def save_file(size=SMALL_SIZE):
        make_disc_image((30, 30), size).save(path := tmp_path / f"{size[0]}.png")
        return path

    return save_file
