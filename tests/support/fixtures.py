"""Fixtures that all tests share."""

import subprocess
import sys

import pytest
from hypothesis import settings

import saliency_core
from devtools.servers import CHROMIUM, launch_chromium
from saliency_app.cli import main
from saliency_core.data.simulated import write_simulated_study
from tests.support.paths import REAL_DATA

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def study(tmp_path):
    return write_simulated_study(tmp_path / "study")


@pytest.fixture(scope="session")
def fast():
    return saliency_core.load("fast")


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the eye-tracking data sets are not beside the checkout")
    return REAL_DATA


@pytest.fixture
def predicted(monkeypatch):
    """Record the images that `Model.predict` receives in this process."""
    images, predict = [], saliency_core.Model.predict

    def record_predict(self, image, **options):
        images.append(image)
        return predict(self, image, **options)

    monkeypatch.setattr(saliency_core.Model, "predict", record_predict)
    return images


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    with launch_chromium() as instance:
        yield instance


@pytest.fixture
def saliency(monkeypatch, capsys, tmp_path):
    """Return a function that runs the command line in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["saliency", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code, *capsys.readouterr())

    return run_cli
