import json
import re
from pathlib import Path

import pytest
from PIL import Image

from devtools.servers import CHROMIUM
from tests.support.media import save_disc
from tests.support.page_actions import save_pdf

HEADER = "name,x,y,width,height\n"
COMMAND = "compare", "a.png", "blank.png"


@pytest.fixture(autouse=True)
def input_files(tmp_path):
    save_disc(tmp_path / "a.png")
    Image.new("RGB", (320, 240), (120, 120, 120)).save(tmp_path / "blank.png")
    page = Image.new("RGB", (640, 480), (120, 120, 120))
    page.paste("white", (500, 60, 520, 80))
    page.save(tmp_path / "page.png")
    save_pdf(tmp_path / "two.pdf", tmp_path / "page.png", tmp_path / "page.png")
    (tmp_path / "slots.csv").write_text(HEADER + "<b>,20,20,320,240\nlow,300,280,240,180\n")
    (tmp_path / "off.csv").write_text(HEADER + "edge,600,20,100,100\n")
    (tmp_path / "r.csv").write_text(HEADER + "disc,40,30,80,80\n")


def test_json_report_and_exit_status(saliency):
    options = "--context", "page.png", "--slots", "slots.csv", "--regions", "r.csv", "--json"
    run = saliency(
        *COMMAND, *options, "--regions-b", "r.csv", "--fail-if-worse", "slot", "-o", "r.html"
    )
    result = json.loads(run.stdout)
    slot, disc = result["regions"]
    assert (run.returncode, slot["name"], slot["winner"], disc["winner"]) == (3, "slot", 0, 0)
    assert disc["box"] == [{"x": 40, "y": 30, "width": 80, "height": 80}] * 2
    first, second = (entry["attention"][0] for entry in result["slots"])
    assert slot["attention"][0] == pytest.approx((first + second) / 2)
    report = Path("r.html").read_text("utf-8")
    assert result["verdict"] in report and "<td>&lt;b&gt;</td>" in report


def test_built_in_context_needs_no_slots_or_regions(saliency):
    run = saliency(*COMMAND, "--context", "article", "--model", "centre")
    assert run.returncode == 0 and run.stdout.splitlines()[2].startswith("slot")
    assert "(article), averaged over 2 slots" in run.stderr


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_viewport_applies_to_an_html_context(saliency):
    Path("page.html").write_text("<meta name=viewport content='width=device-width'><h1>News</h1>")
    Path("low.csv").write_text(HEADER + "wide,0,0,5000,100\n")
    run = saliency(*COMMAND, "--context", "page.html", "--slots", "low.csv", "--viewport", "phone")
    width, height = map(int, re.search(r"the (\d+) x (\d+) page", run.stderr).groups())
    assert width < height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--context page.png", "--context needs --slots"),
        ("--slots slots.csv", "--slots needs the page"),
        ("--context page.png --slots off.csv", "outside the 640 x 480 page"),
        ("--context two.pdf --slots slots.csv", "takes one page, but two.pdf has 2"),
        ("--context missing.png --slots slots.csv", "missing.png"),
        ("--context feed --fail-if-worse logo", "no region 'logo'"),
        ("--context feed --screen-height 5", "screen height must be at least"),
        ("--context feed --viewport phone", "--viewport applies only"),
        ("--context page.png --slots slots.csv -o page.png", "is an input"),
    ],
)
def test_invalid_options_are_refused_before_any_prediction(saliency, predicted, options, message):
    run = saliency(*COMMAND, *options.split())
    assert (run.returncode, predicted) == (1, []) and message in run.stderr
