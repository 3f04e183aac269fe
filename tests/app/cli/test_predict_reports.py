"""The ratings and the combined report of `saliency predict`."""

import json
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from devtools.text_images import draw_line
from saliency_app.outputs import batch, batch_report
from tests.support.helpers import read_directory_contents
from tests.support.media import save_disc
from tests.support.page_actions import parse_csv, save_pdf
from tests.support.paths import ROOT

DESIGNS = ROOT / "tests/data/designs"
REPORT_OPTIONS = "-o", "out", "--outputs", "report"


@pytest.fixture
def detection_shapes(monkeypatch):
    """Replace the slow text detector with one that finds nothing, and record its inputs."""
    shapes = []

    def record_shape(pixels, input_width):
        shapes.append(pixels.shape[:2])
        return np.empty((0, 4))

    monkeypatch.setattr("saliency_core.detection.elements.detect_text_lines", record_shape)
    return shapes


def read_report(path):
    return BeautifulSoup(Path(path).read_text("utf-8"), "html.parser")


def test_illegible_label_is_reported_everywhere(saliency):
    image, regions = DESIGNS / "landing-illegible-button.webp", DESIGNS / "landing.csv"
    run = saliency("predict", image, *REPORT_OPTIONS, "--regions", regions, "--suggest-regions")
    assert "1.0:1 < " in run.stdout
    cta, logo, headline, _, photo, suggested, *_ = parse_csv(
        Path(f"out/{image.stem}.regions.csv").read_bytes()
    )
    assert suggested["name"].startswith("Button: Start free")
    for row in (cta, suggested):
        assert (row["kind"], row["format"], row["contrast_passes"]) == (
            "main button",
            "web",
            "False",
        )
        assert 1 <= float(row["contrast"]) < 1.1
    assert cta["percentile"] == suggested["percentile"] != ""
    assert (headline["kind"], headline["contrast_passes"]) == ("headline", "True")
    assert logo["percentile"] == photo["contrast"] == ""
    conclusion = read_report(f"out/{image.stem}.report.html").select_one(".conclusion")
    assert "has a contrast of 1.0:1" in conclusion.text


def test_detection_runs_once_and_only_when_needed(saliency, tmp_path, detection_shapes):
    image = save_disc(tmp_path / "a.png")
    assert (saliency("predict", image, "-o", "out").stdout, detection_shapes) == ("", [])
    Path("r.csv").write_text("name,x,y,width,height\nheadline,40,30,80,80\n")
    options = "--regions", "r.csv", "--suggest-regions", "--format", "poster", "--json"
    (row,) = json.loads(saliency("predict", image, *REPORT_OPTIONS, *options).stdout)["regions"]
    assert (row["kind"], row["format"], len(detection_shapes)) == ("headline", "poster", 1)
    assert "applies only to" in saliency("predict", image, "-o", "out", "--format", "web").stderr


def test_report_of_long_page_searches_first_screen_only(saliency, tmp_path, detection_shapes):
    saliency("predict", save_disc(tmp_path / "a.png"), *REPORT_OPTIONS, "--screen-height", 120)
    assert detection_shapes == [(120, 320)]


def test_region_below_fold_gets_contrast_of_its_text(saliency, tmp_path):
    page = Image.new("RGB", (480, 960), "white")
    page.paste(draw_line((118, 118, 118), (255, 255, 255), 24)[0], (0, 720))
    page.save("page.png")
    Path("r.csv").write_text("name,x,y,width,height\nlink,10,725,220,50\n")
    options = "-m", "centre", "--regions", "r.csv", "--screen-height", 120, "--json"
    (row,) = json.loads(saliency("predict", "page.png", "-o", "out", *options).stdout)["regions"]
    assert row["contrast"] == pytest.approx(4.54, abs=0.01)


def test_document_has_one_report_with_summary_first(saliency, tmp_path, detection_shapes):
    save_pdf(tmp_path / "deck.pdf", *[save_disc(tmp_path / "a.png")] * 2)
    assert saliency("predict", "deck.pdf", *REPORT_OPTIONS).returncode == 0
    assert list(read_directory_contents(tmp_path / "out")) == ["deck.report.html"]
    titles = [title.text for title in read_report("out/deck.report.html")("h2")]
    assert titles[:3] == ["Summary", "deck.pdf, page 1", "deck.pdf, page 2"]


def test_batch_report_lists_failures_and_is_protected(saliency, tmp_path, detection_shapes):
    for name in ("a&amp;.png", "b.png"):
        save_disc(tmp_path / name)
    Path("broken.png").write_text("not an image")
    command = "predict", "a&amp;.png", "broken.png", "b.png", *REPORT_OPTIONS
    for _ in range(2):
        assert "exists" not in saliency(*command).stderr
    report = read_report("out/report.html")
    assert [link.text for link in report.select("#summary a")] == ["a&amp;.png", "b.png"]
    assert "Not done: broken.png" in report.text
    Path("out/report.html").write_text("edited")
    assert "--overwrite" in saliency(*command).stderr
    assert (Path("out/report.html").read_text(), len(detection_shapes)) == ("edited", 4)


def test_resumed_batch_reports_every_image(saliency, tmp_path, monkeypatch, detection_shapes):
    paths = [save_disc(tmp_path / name) for name in ("a.png", "b.png")]
    monkeypatch.setattr(batch_report, "_MAX_FULL_COUNT", 1)
    model, jobs = (
        batch.Model("grey", lambda p: p[..., 0] / 255),
        batch.plan_jobs(paths, tmp_path, ["report"]),
    )
    interrupted = batch.run_jobs(jobs, model, batch.BatchOptions(), journal_directory=tmp_path)
    next(interrupted), next(interrupted), interrupted.close()
    resumed = batch.plan_jobs(paths, tmp_path, ["report"])
    list(batch.run_jobs(resumed, model, batch.BatchOptions(), journal_directory=tmp_path))
    batch.write_report(tmp_path / "report.html", resumed, model, batch.EMPTY_HEADER, False)
    image_counts = [len(article("img")) for article in read_report("report.html")("article")]
    assert (image_counts, len(detection_shapes)) == ([1, 1], 2)
