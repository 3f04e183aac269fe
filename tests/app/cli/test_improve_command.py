import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.support.page_actions import save_pdf
from tests.support.paths import ROOT

DESIGNS = ROOT / "tests/data/designs"
ARGUMENTS = "improve", "page.webp", "--regions", "r.csv", "--region"


@pytest.fixture(autouse=True)
def design_files(tmp_path):
    shutil.copy(DESIGNS / "landing-pale-button.webp", tmp_path / "page.webp")
    (tmp_path / "r.csv").write_text((DESIGNS / "landing.csv").read_text().replace("cta", "<b>cta"))


def test_json_lists_previews_and_a_later_run_removes_them(saliency):
    result = json.loads(saliency(*ARGUMENTS, "<b>cta", "-o", "out", "--json").stdout)
    assert result["region"] == "<b>cta" and result["changes"]
    report = Path("out/page.advice.html").read_text("utf-8")
    assert "&lt;b&gt;cta" in report and "<b>cta" not in report and "not tested" in report
    for number, change in enumerate(result["changes"], start=1):
        assert Path(change["image"]) == Path(f"out/page.change-{number}.png")
        assert Image.open(change["image"]).size == (1440, 900)
        assert change["attention"] >= 1.25 * result["attention"]
        assert [*change["box"]] == ["x", "y", "width", "height"]

    Path("r.csv").write_text("name,x,y,width,height\ncup,950,250,200,150\n")
    assert "No change can be sketched" in saliency(*ARGUMENTS, "cup", "-o", "out").stdout
    assert not [*Path("out").glob("*.png")]


def test_report_names_no_local_directory(saliency, tmp_path):
    options = "--regions", "r.csv", "--region", "logo", "-o", "out", "--model", "centre"
    saliency("improve", tmp_path / "page.webp", *options)
    report = Path("out/page.advice.html").read_text("utf-8")
    assert "page.webp" in report and tmp_path.name not in report


def test_unrelated_file_is_kept(saliency):
    Path("page.change-3.png").write_text("mine")
    run = saliency(*ARGUMENTS, "logo", "-o", ".", "--model", "centre")
    assert run.returncode == 1 and "--overwrite" in run.stderr
    assert Path("page.change-3.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("page.webp --regions r.csv --region buton", "Unknown region 'buton'"),
        ("page.webp --region logo", "--regions FILE"),
        ("page.webp --regions r.csv --region logo --title T", "--title needs an output"),
        ("two.pdf --regions r.csv --region logo", "from 1 to 2: --page N"),
        ("two.pdf --regions r.csv --region logo --page 3", "from 1 to 2: --page N"),
        ("missing.png --regions r.csv --region logo", "missing.png"),
    ],
)
def test_bad_input_is_refused(saliency, tmp_path, arguments, message):
    save_pdf(tmp_path / "two.pdf", *[tmp_path / "page.webp"] * 2)
    run = saliency("improve", *arguments.split())
    assert run.returncode == 1 and message in run.stderr
