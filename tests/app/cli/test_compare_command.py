import json
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from devtools.servers import CHROMIUM
from tests.support.media import make_disc_image, save_disc
from tests.support.paths import EXAMPLES

HEADER = "name,x,y,width,height,picture\n"


@pytest.fixture
def disc_files(tmp_path):
    """Write r.csv, a.png with a disc in its region, and b.png with the disc faded beside others."""
    save_disc(tmp_path / "a.png")
    faded = make_disc_image((240, 160))
    for centre in ((240, 60), (160, 130)):
        ImageDraw.Draw(faded).circle(centre, 14, (255, 20, 20))
    ImageDraw.Draw(faded).circle((80, 70), 14, (136, 120, 120))
    faded.save(tmp_path / "b.png")
    (tmp_path / "r.csv").write_text(HEADER + "disc [b],40,30,80,80\nfloor,0,220,320,20\n")


def test_box_follows_its_element_or_is_not_measured(saliency, disc_files, tmp_path):
    save_disc(tmp_path / "moved.png", (240, 160))
    Image.new("RGB", (320, 240), (120, 120, 120)).save("blank.png")
    arguments = "compare", "a.png", "moved.png", "blank.png", "--regions", "r.csv", "--json"
    result = json.loads(saliency(*arguments).stdout)
    disc = result["regions"][0]
    assert disc["box"][1] == pytest.approx({"x": 200, "y": 120, "width": 80, "height": 80}, abs=2)
    assert (disc["box"][2], disc["attention"][2], disc["winner"]) == (None, None, None)
    assert "not measured in C (blank.png)" in result["verdict"]
    run = saliency(*arguments, "--fail-if-worse", "disc [b]")
    assert run.returncode == 1 and "blank.png has no region" in run.stderr


def test_verdict_is_printed_first_and_included_in_report(saliency, disc_files):
    run = saliency("compare", "b.png", "a.png", "--regions", "r.csv", "-o", "ab.html")
    verdict, header, row, *_ = run.stdout.splitlines()
    assert verdict.startswith("B (a.png) clearly gives “disc [b]” the most attention")
    assert (header.split()[:3], row.split()[-1], run.returncode) == (["Region", "A", "B"], "B", 0)
    assert verdict in Path("ab.html").read_text("utf-8")


def test_fail_if_worse_exits_with_status_3(saliency, disc_files):
    def run_check(*variants, region="DISC [B]"):
        options = "--regions", "r.csv", "--json", "--fail-if-worse", region
        return saliency("compare", *variants, *options)

    worse = run_check("a.png", "a.png", "b.png")
    result = json.loads(worse.stdout)
    assert (worse.returncode, result["variants"]) == (3, ["a.png", "a.png", "b.png"])
    timing_keys = "seen_1s", "seen_3s", "seen_5s", "first_look_s"
    assert list(result["regions"][0]) == [
        "name",
        "attention",
        "low",
        "high",
        *timing_keys,
        "box",
        "winner",
        "certainty",
    ]
    assert result["regions"][0]["seen_1s"][0] > 2 * result["regions"][0]["seen_1s"][2]
    assert result["regions"][0]["low"][0] > result["regions"][0]["high"][2]
    assert run_check("b.png", "a.png").returncode == run_check("a.png", "a.png").returncode == 0
    for error in (run_check("a.png", "b.png", region="dsic"), run_check("a.png", "absent.png")):
        assert (error.returncode, error.stdout) == (1, "")


@pytest.mark.parametrize("first", ["a.png", "old/b.png"])
def test_regions_b_is_equivalent_to_picture_column(saliency, disc_files, tmp_path, first):
    save_disc(tmp_path / "old/b.png")
    save_disc(tmp_path / "new/b.png", (240, 160))
    Path("own.csv").write_text(HEADER + "Disc[b],200,120,80,80\n")
    Path("both.csv").write_text(Path("r.csv").read_text() + "Disc[b],200,120,80,80,new/b.png\n")
    separate, combined = (
        json.loads(saliency("compare", first, "new/b.png", "--json", "--regions", *files).stdout)
        for files in (["r.csv", "--regions-b", "own.csv"], ["both.csv"])
    )
    disc, floor = separate["regions"]
    assert separate == combined
    assert separate["variants"] == [first, "new/b.png" if "old" in first else "b.png"]
    assert min(disc["attention"]) > 0.3 > max(floor["attention"])


def test_a_documents_pages_are_variants(saliency, tmp_path):
    first, second = make_disc_image((80, 70)), make_disc_image((240, 160))
    first.save(tmp_path / "deck.pdf", append_images=[second], save_all=True)
    (tmp_path / "r.csv").write_text(HEADER + "top,0,0,9999,240\n")
    result = json.loads(saliency("compare", "deck.pdf", "--regions", "r.csv", "--json").stdout)
    assert result["variants"] == ["deck.pdf, page 1", "deck.pdf, page 2"]
    assert result["regions"][0]["winner"] == 0


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_selectors_define_regions_per_html_variant(saliency, tmp_path):
    for name, top, colour in (("a.html", 300, "#fdfdfd"), ("b.html", 200, "red")):
        style = f"position:absolute;top:{top}px;left:99px;width:160px;height:60px"
        (tmp_path / name).write_text(
            '<meta name="viewport" content="width=device-width"><h1>Welcome</h1>'
            f'<div id="buy" style="{style};background:{colour}"></div>'
        )
    options = "--viewport", "phone", "--select", "Buy=#buy"
    run = saliency("compare", "a.html", "b.html", *options, "--json")
    assert [(row["name"], row["winner"]) for row in json.loads(run.stdout)["regions"]] == [
        ("Buy", 1)
    ]
    assert saliency("predict", "b.html", "-o", "out", *options).returncode == 0
    assert Image.open("out/b.png").size == (390, 844)
    assert "\nBuy,91,192,176,76," in Path("out/b.regions.csv").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("a.png --json", "2 to 8 variants, not 1"),
        ("a.png " * 9 + "--json", "not 9"),
        ("a.png b.png", "--regions FILE"),
        ("a.png b.png --json --title T", "--title needs a report"),
        ("a.png b.png --json --select h1", "--select applies only"),
        ("a.png b.png --json --viewport phone", "--viewport applies only"),
        ("a.png b.png --json --fail-if-worse disc", "has no region 'disc'"),
        ("a.png b.png --regions other.csv", "for c.png, and for no input"),
    ],
)
def test_invalid_arguments_fail_before_prediction(
    saliency, disc_files, predicted, command, message
):
    Path("other.csv").write_text(HEADER + "disc,1,2,30,40,c.png\n")
    run = saliency("compare", *command.split())
    assert (run.returncode, run.stderr.count("\n"), predicted) == (1, 1, [])
    assert message in run.stderr


def test_suggestions_are_saved_and_passed_to_a_comparison(saliency):
    variants = EXAMPLES / "landing-page.jpg", EXAMPLES / "landing-page-b.jpg"
    saliency("predict", variants[0], "-o", "out", "--suggest-regions", "--outputs", "region-file")
    run = saliency("compare", *variants, "--regions", "out/landing-page.regions.json", "--json")
    button = json.loads(run.stdout)["regions"][0]
    assert button["name"] == "Button: Book a visit"
    orange_share, pale_share = button["attention"]
    assert orange_share > pale_share > 0.01
