"""A URL's password, query and fragment stay out of everything that a command prints or writes."""

import json
from pathlib import Path

import numpy as np
import pytest

from saliency_core import SaliencyError, capture
from tests.support.helpers import read_directory_contents
from tests.support.media import make_disc_image

URLS = [f"http://me:SECRET@127.0.0.1/shop?token=SECRET&v={number}#SECRET" for number in (1, 2)]


@pytest.fixture(autouse=True)
def mock_capture(monkeypatch):
    def capture_disc(address, viewport, selectors):
        if "missing" in address:
            raise SaliencyError(f"{address}: the server answered 404")
        return capture.Capture(np.asarray(make_disc_image((80, 70))), [], 240, "shop")

    monkeypatch.setattr(capture, "capture", capture_disc)


@pytest.mark.parametrize(
    "command",
    ["compare -o out/ab.html --json", "predict -o out --outputs report --table out/all.csv"],
)
@pytest.mark.parametrize(("page", "exit_status"), [("shop", 0), ("missing", 1)])
def test_url_secrets_are_neither_printed_nor_written(saliency, command, page, exit_status):
    run = saliency(*command.split(), "-m", "centre", *(url.replace("shop", page) for url in URLS))
    output = (run.stdout + run.stderr).encode() + b"".join(
        read_directory_contents(Path("out")).values()
    )
    assert run.returncode == exit_status
    assert f"127.0.0.1/{page}".encode() in output
    assert b"SECRET" not in output


def test_region_may_name_a_variant_by_its_query(saliency):
    image_url = URLS[1].replace("me:SECRET@", "")
    rows = f"name,x,y,width,height,picture\nbox,0,0,20,20,\nbox,110,70,100,100,{image_url}\n"
    Path("regions.csv").write_text(rows)
    run = saliency("compare", *URLS, "-m", "centre", "--regions", "regions.csv", "--json")
    assert json.loads(run.stdout)["regions"][0]["winner"] == 1
    assert "SECRET" not in run.stdout + run.stderr
