import sys
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import BrowserType
from playwright.sync_api import Error as PlaywrightError

from devtools.servers import CHROMIUM
from devtools.sites import serve_directory
from saliency_core import SaliencyError
from saliency_core.capture import capture, get_output_stem, is_web_page

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
MOBILE_VIEWPORT_TAG = '<meta name="viewport" content="width=device-width">'
DESKTOP_MARGIN = 14
PAGE = """<style>
  html { scroll-behavior: smooth } body { margin: 0; height: 3000px }
  a, img { position: absolute; width: 100px; height: 40px }
  a { left: 300px; top: 200px; background: #f00 } img { left: 20px; top: 2900px }
  @media (max-width: 500px) { a { left: 20px } }
</style>
<a data-do="buy"></a><a style="top: 1500px"></a><a style="visibility: hidden"></a>
<a style="left: -999px"></a><img loading="lazy" src="blue.png">"""


@pytest.fixture
def site_directory(tmp_path):
    (tmp_path / "shop.html").write_text(f"<!doctype html>{MOBILE_VIEWPORT_TAG}{PAGE}")
    (tmp_path / "old page.html").write_text(f"<!doctype html>{PAGE}")
    Image.new("RGB", (9, 9), "blue").save(tmp_path / "blue.png")
    return tmp_path


def get_median_colour(captured, region):
    """Return the colour inside the region's margin."""
    x, y, width, height = map(round, region.box.values())
    inner = captured.image[y : y + height, x : x + width][height // 4 : -height // 4]
    return np.median(inner, axis=(0, 1)).tolist()


def capture_html(tmp_path, html, selectors=(), viewport="desktop"):
    (tmp_path / "a.html").write_text(f"<!doctype html>{MOBILE_VIEWPORT_TAG}{html}")
    return capture(tmp_path / "a.html", viewport, selectors)


def find_rows(image, colour):
    return np.flatnonzero((image == colour).all(axis=2).any(axis=1)).tolist()


@needs_chromium
@pytest.mark.parametrize(
    ("viewport", "screen", "left"), [("desktop", (1440, 900), 300), ("phone", (390, 844), 20)]
)
def test_a_page_is_captured_whole_with_its_regions(site_directory, viewport, screen, left):
    with serve_directory(site_directory) as (base_url, _):
        captured = capture(f"{base_url}/shop.html", viewport, ["link = a", "[data-do=buy]", "img"])
    assert (captured.image.shape, captured.screen_height) == ((3000, screen[0], 3), screen[1])
    assert [
        (region.name, region.x + region.width / 2, region.y + region.height / 2)
        for region in captured.regions
    ] == [
        ("link", left + 50, 220),
        ("link 2", left + 50, 1520),
        ("[data-do=buy]", left + 50, 220),
        ("img", 70, 2920),
    ]
    margin = round(max(screen) / 100)
    assert {(r.width, r.height) for r in captured.regions} == {(100 + 2 * margin, 40 + 2 * margin)}
    colours = [get_median_colour(captured, region) for region in captured.regions]
    assert colours == [[255, 0, 0]] * 3 + [[0, 0, 255]]


@needs_chromium
def test_regions_align_on_zoomed_out_phone_page(site_directory):
    captured = capture(site_directory / "old page.html", "phone", ["a"])
    assert [get_median_colour(captured, region) for region in captured.regions] == [[255, 0, 0]] * 2
    assert captured.screen_height / captured.image.shape[1] == pytest.approx(844 / 390, abs=0.01)


@needs_chromium
def test_http_and_selector_errors_name_their_cause(site_directory):
    (site_directory / "empty.html").write_text("<p hidden>")
    with serve_directory(site_directory) as (base_url, _):
        for name, selectors, message in (
            ("gone.html", [], r"gone\.html: The server returned 404"),
            ("empty.html", ["p"], "No visible element matches the selector 'p'"),
            ("empty.html", ["p[["], r"selector.*p\[\["),
        ):
            with pytest.raises(SaliencyError, match=message):
                capture(f"{base_url}/{name}", selectors=selectors)


@needs_chromium
def test_content_rendered_only_in_the_viewport_is_captured(tmp_path):
    html = """<style>
      body { margin: 0 } section { height: 100vh } div { height: 200px; background: #f00 }
      header { position: sticky; top: 0; height: 100px; background: #00f }
      footer { position: fixed; bottom: 0; width: 100%; height: 300px; background: #0f0 }
      #observed, #listening { opacity: 0; transition: opacity 9s }
      #timeline { animation: appear linear both; animation-timeline: view();
                  animation-range: entry }
      @keyframes appear { from { opacity: 0 } }
    </style>
    <header></header><section></section><footer></footer>
    <div id=observed></div><div id=listening></div><div id=timeline></div><section></section>
    <article style="content-visibility: auto; contain-intrinsic-size: 9px"><div></div></article>
    <script>
      new IntersectionObserver(([entry]) => observed.style.opacity = +entry.isIntersecting)
        .observe(observed);
      onscroll = () => listening.style.opacity = +(listening.getBoundingClientRect().y < 780);
    </script>"""
    captured = capture_html(tmp_path, html, ["div", "footer"])
    assert captured.image.shape == (2700, 1440, 3)
    assert find_rows(captured.image, (255, 0, 0)) == [*range(1000, 1600), *range(2500, 2700)]
    assert find_rows(captured.image, (0, 0, 255)) == [*range(100)]
    assert find_rows(captured.image, (0, 255, 0)) == [*range(600, 900)]
    assert [region.y + DESKTOP_MARGIN for region in captured.regions] == [
        1000,
        1200,
        1400,
        2500,
        600,
    ]


@needs_chromium
def test_page_that_scrolls_inside_an_element_is_captured_whole(tmp_path):
    html = """<style>
      body { position: fixed; inset: 0; margin: 0; display: grid;
             grid-template: 100px minmax(0, 1fr) 50px / 200px 1fr }
      header, footer { grid-column: span 2; background: #00f } a { display: block; height: 40px }
      nav a { margin-top: 500px; background: #0f0 } main a { background: #f00 }
      main { overflow: auto; scroll-snap-type: y mandatory }
      section { height: 700px; scroll-snap-align: start }
    </style>
    <header></header><nav><a></a></nav>
    <main><section><a></a></section><section><a></a></section><section><a></a></section></main>
    <footer></footer>"""
    captured = capture_html(tmp_path, html, ["a", "footer"])
    assert (captured.image.shape, captured.screen_height) == ((2250, 1440, 3), 900)
    expected_rows = [top + row for top in (100, 800, 1500) for row in range(40)]
    assert find_rows(captured.image, (255, 0, 0)) == expected_rows
    assert find_rows(captured.image, (0, 255, 0)) == [*range(600, 640)]
    assert find_rows(captured.image, (0, 0, 255)) == [*range(100), *range(2200, 2250)]
    assert [region.y + DESKTOP_MARGIN for region in captured.regions] == [600, 100, 800, 1500, 2200]


@needs_chromium
def test_wide_page_that_shortens_on_scrolling_is_captured_whole(tmp_path):
    html = """<body style="margin: 0"><header id=bar style="height: 100px"></header>
    <div style="margin-top: 1000px; width: 1600px; height: 50px; background: #f00"></div>
    <script>onscroll = () => bar.style.height = scrollY ? "60px" : "100px"</script>"""
    image = capture_html(tmp_path, html).image
    assert image.shape == (1110, 1600, 3)
    assert (image[-50:] == (255, 0, 0)).all()


@needs_chromium
def test_page_that_a_script_moves_in_a_fixed_wrapper_is_captured_whole(tmp_path):
    html = """<body style="margin: 0; height: 1200px">
    <div style="position: fixed; inset: 0; overflow: hidden"><main id=content>
      <div style="height: 1100px"></div><div style="height: 100px; background: #f00"></div>
    </main></div><script>onscroll = () => content.style.translate = `0 ${-scrollY}px`</script>"""
    image = capture_html(tmp_path, html, viewport="phone").image
    assert find_rows(image, (255, 0, 0)) == [*range(1100, 1200)]


@needs_chromium
@pytest.mark.parametrize(
    ("html", "message"),
    [
        ("<iframe width=1400 height=850 srcdoc='<p style=height:3000px>'></iframe>", "<iframe>"),
        ("<p style=height:2000px><script>onscroll = () => scrollTo(0, 0)</script>", "prevents"),
        ("<main style=height:99vh;overflow:auto><p style=height:40000px>", "limit of 30,000"),
    ],
    ids=["iframe", "locked", "too long"],
)
def test_page_that_cannot_be_captured_whole_is_refused(tmp_path, html, message):
    with pytest.raises(SaliencyError, match=message):
        capture_html(tmp_path, html)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no root user")
@pytest.mark.parametrize(("user_id", "expected"), [(0, False), (1000, True)])
def test_sandbox_is_enabled_except_as_root(site_directory, monkeypatch, user_id, expected):
    launch = Mock(side_effect=PlaywrightError("Chromium sandboxing failed!"))
    monkeypatch.setattr(BrowserType, "launch", launch)
    monkeypatch.setattr("os.geteuid", lambda: user_id)
    with pytest.raises(SaliencyError, match="could not start its sandbox"):
        capture(site_directory / "shop.html")
    launch.assert_called_once_with(executable_path=CHROMIUM, chromium_sandbox=expected)


def test_source_detection_output_stem_and_argument_validation(tmp_path):
    assert is_web_page("HTTP://127.0.0.1/a.png") and is_web_page(tmp_path / "a.HTM")
    assert not is_web_page("http.png")
    assert get_output_stem("http://me:secret@127.0.0.1:81/a/b.html?key=1#c") == "127.0.0.1_81_a_b"
    with pytest.raises(SaliencyError, match="No such file"):
        capture(tmp_path / "a.html")
    with pytest.raises(SaliencyError, match="desktop, phone"):
        capture(tmp_path / "a.html", "watch")
