"""Screenshots of web pages, with regions from CSS selectors.

This module opens any URL or file, so a server must never pass it untrusted input.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from saliency_core.base.files import sanitise_file_name
from saliency_core.base.images import get_size
from saliency_core.errors import SaliencyError, format_names, get_first_line, require_extra
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.regions import MAX_REGIONS, make_region_names_unique
from saliency_core.types import Array, Size

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Playwright

    from saliency_core.capture.stitching import Box

VIEWPORTS = {"desktop": (1440, 900), "phone": (390, 844)}
_BROWSER_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
_PHONE_DEVICE = "Pixel 7"  # For its user agent, by which some sites choose their layout.
_NETWORK_IDLE_TIMEOUT_MS = 3000


@dataclass(frozen=True, eq=False)
class Capture:
    """A captured web page.

    Attributes:
        image: The whole page, as uint8 RGB of shape (height, width, 3).
        regions: The visible elements that match the selectors, in image pixels, with a margin of
            1% of the screen's longer side.
        screen_height: The viewport's height in image pixels, for `Model.predict`.
        stem: A file name stem for outputs.
    """

    image: Array = field(repr=False)
    regions: list[Region]
    screen_height: int
    stem: str


def is_web_page(source: str | Path) -> bool:
    return _is_url(source) or Path(source).suffix.lower() in (".html", ".htm")


def get_output_stem(source: str | Path) -> str:
    """Return a file name stem for `source`, without a URL's credentials, query or fragment."""
    if not _is_url(source):
        return Path(source).stem
    host_and_path = re.sub(r"^\w+://([^/?#]*@)?|[?#].*", "", str(source))
    return sanitise_file_name(re.sub(r"\.html?$", "", host_and_path.rstrip("/")))[:100]


def capture(
    source: str | Path, viewport: str = "desktop", selectors: Sequence[str] = ()
) -> Capture:
    """Take a full-page screenshot with Chromium.

    Args:
        source: An HTML file or an http(s) URL.
        viewport: "desktop" (1440 x 900) or "phone" (390 x 844).
        selectors: Elements to return as regions, each as "CSS" or "NAME=CSS".

    Returns:
        The page's image, regions and viewport height.

    Raises:
        SaliencyError: If Chromium is unavailable, `viewport` is unknown, the page cannot be loaded
            or captured whole, or a selector matches no visible element or more than `MAX_REGIONS`.
    """
    if viewport not in VIEWPORTS:
        raise SaliencyError(
            f"`viewport` must be one of {format_names(VIEWPORTS)}, not '{viewport}'."
        )
    if not (_is_url(source) or Path(source).is_file()):
        raise SaliencyError(f"{source}: No such file. A URL starts with http:// or https://.")
    require_extra("capture", "Capturing a web page")
    from playwright.sync_api import Error, sync_playwright

    from saliency_core.capture.stitching import stitch_page

    named_selectors = [_split_selector(selector) for selector in selectors]
    with sync_playwright() as playwright, _launch_browser(playwright) as browser:
        width, height = VIEWPORTS[viewport]
        device = playwright.devices[_PHONE_DEVICE] if viewport == "phone" else {}
        screen = {"width": width, "height": height}
        size_options = {"viewport": screen, "screen": screen}
        try:
            page = browser.new_page(**device | size_options, accept_downloads=False)
            _load_page(page, str(source) if _is_url(source) else Path(source).resolve().as_uri())
            image, matches = stitch_page(page, [css for _, css in named_selectors])
            # A phone zooms out of a page without a mobile layout, which enlarges the viewport.
            screen_height = page.evaluate("innerHeight")
            size = get_size(image)
            regions = [
                add_margin(region, size, (size[0], screen_height))
                for (name, css), boxes in zip(named_selectors, matches, strict=True)
                for region in _build_regions(name, css, boxes, size)
            ]
        except (Error, SaliencyError) as error:
            cause = re.sub(r"^\w+\.\w+: | at \w+://.*", "", get_first_line(error))
            raise SaliencyError(f"{source}: {cause}") from error
    return Capture(image, make_region_names_unique(regions), screen_height, get_output_stem(source))


def _is_url(source: str | Path) -> bool:
    return str(source).lower().startswith(("http://", "https://"))


def _launch_browser(playwright: Playwright) -> Browser:
    from playwright.sync_api import Error

    executable_path = next(filter(None, map(shutil.which, _BROWSER_EXECUTABLES)), None)
    # Playwright disables the sandbox by default. Chromium refuses to start with it as root.
    is_root = sys.platform != "win32" and os.geteuid() == 0
    try:
        return playwright.chromium.launch(
            executable_path=executable_path, chromium_sandbox=not is_root
        )
    except Error as error:
        if "sandboxing failed" in str(error):
            raise SaliencyError(
                "Chromium could not start its sandbox. Allow unprivileged user namespaces, or put "
                "a Chromium or Chrome with the setuid sandbox on PATH."
            ) from error
        raise SaliencyError(
            f"Chromium did not start ({get_first_line(error)}). "
            "To install it, run: playwright install chromium"
        ) from error


def _load_page(page: Page, url: str) -> None:
    from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

    response = page.goto(url)
    if response and not response.ok:
        raise SaliencyError(f"The server returned {response.status} {response.status_text}.")
    with suppress(PlaywrightTimeoutError):  # Some pages never reach network idle.
        page.wait_for_load_state("networkidle", timeout=_NETWORK_IDLE_TIMEOUT_MS)


def _split_selector(selector: str) -> tuple[str, str]:
    """Return the region name and the CSS of "NAME=CSS" or "CSS"."""
    # CSS has an equals sign only inside brackets.
    match = re.fullmatch(r"([^=\[(]+)=(.+)", selector)
    name, css = match.groups() if match else (selector, selector)
    return name.strip(), css.strip()


def _build_regions(name: str, css: str, boxes: Sequence[Box], size: Size) -> list[Region]:
    regions = [Region(name, *box) for box in boxes if min(box[2:]) > 0]
    regions = [region for region in regions if region.overlaps_image(size)]
    if not regions:
        raise SaliencyError(f"No visible element matches the selector '{css}'.")
    if len(regions) > MAX_REGIONS:
        raise SaliencyError(f"'{css}' matches {len(regions)} elements. The limit is {MAX_REGIONS}.")
    return regions
