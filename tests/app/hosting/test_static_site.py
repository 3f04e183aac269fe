"""The static site, which runs the `fast` model in the browser, and its publication."""

import io
import os
import shutil

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from devtools.sites import serve_directory
from devtools.static_sites import INSTRUMENTATION_SCRIPT, NPM, build_site, wait_for_density
from saliency_app.hosting import browser_runtime
from saliency_app.hosting.browser_runtime import ARCHIVE, PACKAGE
from saliency_core import SaliencyError, metrics, render
from saliency_core.base.images import read_image
from saliency_core.hub import is_space_file
from tests.support.helpers import read_directory_contents, run_python
from tests.support.media import make_disc_image
from tests.support.mock_hub import serve_mock_hub
from tests.support.paths import EXAMPLES

PHOTO = EXAMPLES / "coffee.jpg"
TIMEOUT_MS = 60_000
# A cross-origin page with the site in a sandboxed iframe, as the Hub embeds a Space.
IFRAME_HTML = """<iframe src="{}" allow="camera" width=1200 height=700
    sandbox="allow-scripts allow-same-origin allow-downloads"></iframe>"""


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    if not NPM:
        pytest.skip("no npm on PATH, to fetch ONNX Runtime Web")
    return build_site(tmp_path_factory.mktemp("static"))


@pytest.fixture(scope="module")
def browser_session(site_directory, browser, tmp_path_factory):
    """Yield the site's frame, the paths that its server served, and all of the page's requests."""
    outer, requests = tmp_path_factory.mktemp("outer"), []
    with (
        serve_directory(site_directory) as (address, served_paths),
        serve_directory(outer) as (outer_address, _),
    ):
        (outer / "index.html").write_text(IFRAME_HTML.format(address))
        context = browser.new_context()
        context.add_init_script(INSTRUMENTATION_SCRIPT)
        context.on("request", lambda request: requests.append((request.method, request.url)))
        page = context.new_page()
        page.goto(outer_address)
        requests.remove(("GET", f"{outer_address}/"))
        frame = page.frames[1]
        expect(frame.locator("#status")).to_have_text("Ready.", timeout=TIMEOUT_MS)
        yield frame, served_paths, requests
        context.close()


@pytest.fixture
def frame(browser_session):
    return browser_session[0]


def upload_image(frame, path):
    return wait_for_density(frame, lambda: frame.set_input_files("#file", path))


def test_density_matches_python_without_cross_origin_isolation(frame, fast, tmp_path):
    assert frame.evaluate("crossOriginIsolated") is False
    photo, exif = Image.open(PHOTO), Image.Exif()
    exif[0x0112] = 6
    photo.resize((2400, 1500)).save(tmp_path / "turned.jpg", exif=exif)
    transparent_image = photo.convert("RGBA")
    transparent_image.paste((0, 0, 0, 0), (0, 0, 300, 400))
    transparent_image.save(tmp_path / "transparent.png")
    for path in (PHOTO, EXAMPLES / "landing-page.jpg", *tmp_path.iterdir()):
        density, expected = upload_image(frame, path), fast.predict(path).density
        assert density.shape == expected.shape
        assert metrics.cc(density, expected) > 0.99, path.name


def test_download_matches_python_heatmap(frame, fast):
    upload_image(frame, PHOTO)
    with frame.page.expect_download() as download_info:
        frame.click("#download")
    assert download_info.value.suggested_filename == "coffee.overlay.jpg"
    saved = read_image(download_info.value.path()).astype(int)
    assert np.abs(saved - render.heatmap(fast.predict(PHOTO))).mean() < 3
    assert np.abs(saved - read_image(PHOTO)).mean() > 10


@pytest.mark.parametrize(("kind", "centre"), [("paste", (80, 70)), ("drop", (240, 170))])
def test_image_can_be_pasted_or_dropped(frame, kind, centre):
    make_disc_image(centre).save(content := io.BytesIO(), "PNG")
    dispatch_script = """([kind, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "<b>disc</b>.png", {type: "image/png"}));
        const Kind = kind === "paste" ? ClipboardEvent : DragEvent;
        document.body.dispatchEvent(new Kind(kind, {clipboardData: data, dataTransfer: data, bubbles: true}));
    }"""  # noqa: E501
    density = wait_for_density(
        frame, lambda: frame.evaluate(dispatch_script, [kind, [*content.getvalue()]])
    )
    assert np.unravel_index(density.argmax(), density.shape)[::-1] == pytest.approx(centre, abs=15)
    expect(frame.locator("#status")).to_have_text("<b>disc</b>.png")


def test_invalid_file_shows_error_and_next_upload_succeeds(frame, tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    frame.set_input_files("#file", tmp_path / "notes.jpg")
    expect(frame.locator("#problem")).to_contain_text("cannot read notes.jpg")
    make_disc_image((30, 30), (60, 20_000)).save(tmp_path / "long.png")
    assert upload_image(frame, tmp_path / "long.png").sum(dtype=float) == pytest.approx(1, abs=1e-3)
    expect(frame.locator("#status")).to_contain_text("predicted whole")
    expect(frame.locator("#problem")).to_be_empty()


def test_webcam_runs_until_stopped_and_uploads_nothing(browser_session, site_directory):
    frame, served_paths, requests = browser_session
    frame.evaluate("""() => {
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (spec) => window.stream = await open(spec);
        drawn.length = 0;
    }""")
    frame.click("#camera")
    frame.wait_for_function("drawn.length > 10", timeout=TIMEOUT_MS)
    frame.get_by_text("Stop webcam").click()
    assert frame.evaluate("stream.active") is False
    draw_count = frame.evaluate("drawn.length")
    frame.wait_for_timeout(300)
    assert frame.evaluate("drawn.length") == draw_count

    assert {method for method, _ in requests} == {"GET"}
    assert all(address.removeprefix("blob:").startswith(frame.url) for _, address in requests)
    sizes = [(site_directory / (path[1:] or "index.html")).stat().st_size for path in served_paths]
    assert 5e6 < sum(sizes) < 20e6


def test_model_load_failure_shows_cause(site_directory, browser):
    with serve_directory(site_directory) as (address, _), browser.new_page() as page:
        page.route("**/density.onnx", lambda route: route.fulfill(status=503))
        page.goto(address)
        expect(page.locator("#problem")).to_contain_text("did not load (density.onnx: 503)")
        page.unroute_all()
        page.set_input_files("#file", PHOTO)
        expect(page.locator("#heatmap")).to_be_visible(timeout=TIMEOUT_MS)
        page.goto((site_directory / "index.html").as_uri())
        expect(page.locator("#problem")).to_contain_text("needs a web server")


def test_static_space_matches_site_and_publishes_without_torch(site_directory, tmp_path):
    archives = tmp_path / "registry" / PACKAGE / "-"
    shutil.copytree(next(site_directory.parent.rglob(ARCHIVE)).parent, archives)
    script = "import sys; sys.modules['torch'] = None; from saliency_app.cli import main; main()"
    with (
        serve_mock_hub() as hub,
        serve_directory(tmp_path / "registry") as (registry, registry_requests),
    ):
        environment = {
            "HF_ENDPOINT": hub.address,
            "HF_TOKEN": "mock-token",
            "HF_HUB_DISABLE_XET": "1",
            "HF_ASSETS_CACHE": str(tmp_path / "cache"),
            "NPM_CONFIG_REGISTRY": registry,
        }
        command = "publish", "me/app", "--space", "--static"
        run = run_python("-c", script, *command, env=os.environ | environment)
    assert run.stdout == f"{hub.address}/spaces/me/app\n", run.stderr
    assert len(registry_requests) == len([*(tmp_path / "cache").rglob(ARCHIVE)]) == 1
    assert hub.settings["me/app"].items() >= {"sdk": "static", "visibility": "private"}.items()
    files = [*hub.commits["me/app"].values()][-1]
    assert files == read_directory_contents(site_directory)
    assert all(is_space_file(path) for path in files)
    front_matter = yaml.safe_load(files["README.md"].split(b"---")[1])
    assert front_matter["sdk"] == "static"
    assert (
        front_matter["license"]
        == yaml.safe_load(files["model-card.txt"].split(b"---")[1])["license"]
    )
    assert files["LICENSE"].startswith(b"MIT License")
    assert b"Version 2.0, January 2004" in files["LICENSE-PRETRAINED"]


def test_missing_or_modified_runtime_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(browser_runtime, "cached_assets_path", lambda *_: tmp_path)
    (tmp_path / ARCHIVE).write_bytes(b"altered in the cache")
    (tmp_path / PACKAGE / "-").mkdir(parents=True)
    with serve_directory(tmp_path) as (registry, _):
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry)
        with pytest.raises(SaliencyError, match=r"Could not download .*404"):
            browser_runtime.fetch_runtime_files()
        (tmp_path / PACKAGE / "-" / ARCHIVE).write_bytes(b"altered on the way")
        with pytest.raises(SaliencyError, match="wrong checksum"):
            browser_runtime.fetch_runtime_files()


def test_rewriting_site_preserves_user_edits(saliency, tmp_path, monkeypatch):
    monkeypatch.setattr("saliency_app.hosting.static_site.fetch_runtime_files", dict)
    for _ in range(2):
        assert saliency("publish", "me/app", "--space", "--static", "-o", "site").returncode == 0
    (tmp_path / "site/index.html").write_text("mine")
    assert "not an unchanged result" in saliency("publish", "--static", "-o", "site").stderr
    assert (tmp_path / "site/index.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--static"], "Name the repository"),
        (["me/app", "--static", "--model", "paper"], "Give one of"),
        (["--static", "-o", "site", "--public"], "no --public"),
        (["--model", "fast", "-o", "site"], "give --space"),
    ],
)
def test_invalid_option_combinations_fail(saliency, options, message):
    run = saliency("publish", *options)
    assert run.returncode == 1
    assert message in run.stderr
