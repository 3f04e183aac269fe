"""A pytest plugin: a shared web app server, and browser pages that open it."""

import re

import pytest
from playwright.sync_api import expect

from devtools.servers import run_web_app
from tests.support.media import make_disc_image
from tests.support.page_actions import LAPTOP, MODEL_NAMES, PHONE

_TIMEOUT_MS = 120_000  # Allows for a slow machine. Only a failing test waits this long.
expect.set_options(timeout=_TIMEOUT_MS)


@pytest.fixture(scope="session")
def web_server():
    with run_web_app(SALIENCY_MODELS=",".join(MODEL_NAMES)) as server:
        yield server


@pytest.fixture(scope="module")
def open_app(browser):
    """A generator function that opens the app, reusing one page per device for its cache."""
    pages, errors = {}, []

    def record_external_request(request):
        if re.match(r"https?://(?!127\.0\.0\.1)", request.url):
            errors.append(request.url)

    def create_page(device):
        page = browser.new_page(**device)
        page.set_default_timeout(_TIMEOUT_MS)
        page.on("request", record_external_request)
        page.on("dialog", lambda dialog: errors.append("injected markup was executed"))
        # Gradio leaves a missing camera's error unhandled.
        page.on("pageerror", lambda error: "NotFound" in str(error) or errors.append(error))
        # Playwright's routing would disable the cache.
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.setBlockedURLs", {"urls": ["https://*"]})
        return page

    def open_page(address, device):
        page = pages[id(device)] = pages.get(id(device)) or create_page(device)
        errors.clear()
        page.goto(address)
        expect(page.locator("#attention .box").first).to_be_visible()
        yield page
        page.unroute_all()
        page.context.set_offline(False)
        page.evaluate("sessionStorage.clear(); scrollTo(0, 0)")
        assert errors == []

    return open_page


@pytest.fixture
def laptop(open_app, web_server):
    yield from open_app(web_server[0], LAPTOP)


@pytest.fixture
def phone(open_app, web_server):
    yield from open_app(web_server[0], PHONE)


@pytest.fixture
def save_disc_image(tmp_path):
    def save_image(centre=(160, 140), name="disc.png", size=(640, 480)):
        if not (tmp_path / name).exists():  # The browser may be reading it.
            make_disc_image(centre, size, 28).save(tmp_path / name)
        return tmp_path / name

    return save_image
