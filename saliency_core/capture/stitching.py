"""A screenshot of a whole web page, stitched from strips that are taken while it is scrolled.

A single full-page screenshot lacks whatever the page renders only inside the viewport, and
whatever scrolls inside an element.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from playwright.sync_api import JSHandle, Page
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from saliency_core.base.images import read_image, resize_array
from saliency_core.errors import SaliencyError
from saliency_core.types import Array

type Box = tuple[float, float, float, float]  # x, y, width, height

MAX_HEIGHT = 30_000
_LOAD_TIMEOUT_MS = 3000
# Returns an object that controls the page's main scroll container: the document, or an element
# that covers half of the viewport while the document hardly scrolls.
_CREATE_SCROLLER = """() => {
  const listElements = (root = document) => [...root.querySelectorAll("*")].flatMap(
    element => element.shadowRoot ? [element, ...listElements(element.shadowRoot)] : element);
  const contains = (ancestor, node) =>
    Boolean(node) && (node === ancestor || contains(ancestor, node.parentNode ?? node.host));
  const setStyle = (element, properties) => Object.entries(properties).forEach(
    ([name, value]) => element.style?.setProperty(name, value, "important"));
  const sleep = duration => new Promise(resolve => setTimeout(resolve, duration));
  const root = document.scrollingElement ?? document.documentElement;
  const getRange = element =>
    Math.max(0, element.scrollHeight - (element === root ? innerHeight : element.clientHeight));
  const getVisibleRect = element => {
    const box = element.getBoundingClientRect();
    const [left, top] = [box.left + element.clientLeft, box.top + element.clientTop];
    return [Math.max(left, 0), Math.max(top, 0), Math.min(left + element.clientWidth, innerWidth),
            Math.min(top + element.clientHeight, innerHeight)].map(Math.round);
  };
  const isMainContent = element => {
    const [left, top, right, bottom] = getVisibleRect(element);
    return getRange(root) < innerHeight / 2
      && Math.max(right - left, 0) * (bottom - top) >= innerWidth * innerHeight / 2
      && element.checkVisibility({visibilityProperty: true, opacityProperty: true});
  };

  // These change the page's height or scroll offset while it is scrolled.
  for (const element of listElements()) {
    const {contentVisibility, scrollSnapType} = getComputedStyle(element);
    if (contentVisibility === "auto")
      setStyle(element, {"content-visibility": "visible", contain: "content"});
    if (scrollSnapType !== "none") setStyle(element, {"scroll-snap-type": "none"});
  }
  // The body's overflow applies to the viewport, unless the root element sets its own.
  const hasRootOverflow = getComputedStyle(document.documentElement).overflow !== "visible";
  const container = listElements()
    .filter(element => /auto|scroll/.test(getComputedStyle(element).overflowY))
    .filter(element => element !== document.body || hasRootOverflow)
    .filter(isMainContent)
    .reduce((best, element) => getRange(element) > getRange(best) ? element : best, root);

  setStyle(container, {"overflow-anchor": "none"});

  return {
    contains: element => container === root || contains(container, element),
    isMainContent,
    getGeometry: () => [
      innerWidth, innerHeight,
      container === root ? Math.max(0, root.scrollWidth - innerWidth) : 0,
      container === root ? 0 : getRange(root),
      getRange(container),
      ...(container === root ? [0, 0, innerWidth, innerHeight] : getVisibleRect(container)),
    ],
    async scrollTo(top) {
      container.scrollTo({top, behavior: "instant"});
      await sleep(100);
      return Math.round(container.scrollTop);
    },
    // Scripts animate by changing attributes. Some never stop, hence the limit of 1 s.
    async waitForScriptAnimations() {
      let isChanging = true;
      const observer = new MutationObserver(() => isChanging = true);
      observer.observe(document, {subtree: true, attributes: true});
      for (let attempt = 0; isChanging && attempt < 20; attempt++) {
        isChanging = false;
        await sleep(50);
      }
      observer.disconnect();
    },
    // Otherwise each strip would repeat them. Fixed backgrounds stay behind their text.
    unpinElements() {
      for (const element of listElements()) {
        const {position, zIndex} = getComputedStyle(element);
        if (position === "sticky") setStyle(element, {position: "relative", inset: "auto"});
        if (position !== "fixed" || zIndex < 0 || contains(element, container)) continue;
        // Smooth-scrolling libraries move the whole page inside a fixed wrapper.
        const contentHeight = element.firstElementChild?.offsetHeight ?? 0;
        const isWrapper = container === root && contentHeight >= root.scrollHeight - 1;
        if (!isWrapper) setStyle(element, {opacity: "0", transition: "none"});
      }
    },
  };
}"""
_GET_VISIBLE_BOXES = """(elements, scroller) => elements.flatMap((element, index) => {
  const {x, y, width, height} = element.getBoundingClientRect();
  const isVisible = element.checkVisibility({visibilityProperty: true, opacityProperty: true});
  return isVisible ? [[index, scroller.contains(element), x, y, width, height]] : [];
})"""
_ARE_IMAGES_LOADED = "() => [...document.images].every(i => i.complete || !i.checkVisibility())"
_IS_SCROLLABLE = "() => document.scrollingElement?.scrollHeight > innerHeight * 1.1"


@dataclass(frozen=True)
class _Geometry:
    """In CSS pixels. `left` to `bottom` bound the visible part of the scroll container."""

    viewport_width: int
    viewport_height: int
    # How far the document exceeds the viewport, other than by the container's scroll range.
    overflow_x: int
    overflow_y: int
    scroll_range: int
    left: int
    top: int
    right: int
    bottom: int

    @property
    def visible_height(self) -> int:
        return self.bottom - self.top

    @property
    def end_row(self) -> int:
        """The row of the stitched image at which the container's content ends."""
        return self.bottom + self.scroll_range


def stitch_page(page: Page, selectors: Sequence[str]) -> tuple[Array, list[list[Box]]]:
    """Return the page's image, and for each CSS selector its visible boxes, in document order."""
    scroller = page.evaluate_handle(_CREATE_SCROLLER)
    _refuse_main_iframe(page, scroller)
    geometry = _load_lazy_content(page, scroller)
    matches: list[list[tuple[int, Box]]] = [[] for _ in selectors]

    def collect_boxes(start_row: int, end_row: int, scroll_offset: int) -> None:
        # An element is measured in the strip that has its centre, as others may not reveal it.
        for selector, selector_matches in zip(selectors, matches, strict=True):
            boxes = page.locator(f"css={selector}").evaluate_all(_GET_VISIBLE_BOXES, scroller)
            for index, is_scrolled, x, y, width, height in boxes:
                if is_scrolled:
                    y += scroll_offset
                    if start_row <= min(max(y + height / 2, 0), geometry.end_row - 1) < end_row:
                        selector_matches.append((index, (x, y, width, height)))
                elif start_row == 0:
                    y += geometry.scroll_range if round(y) >= geometry.bottom else 0
                    selector_matches.append((index, (x, y, width, height)))

    first_screen = _capture_viewport(page, geometry)
    collect_boxes(0, geometry.bottom, 0)
    strips, row = [first_screen[: geometry.bottom]], geometry.bottom
    # Reveal effects start inside the container's edges, so a strip keeps clear of them.
    margin = geometry.visible_height // 6
    columns = slice(geometry.left, geometry.right)
    while row < geometry.end_row:
        offset = _scroll_to(scroller, row - geometry.top - margin)
        scroller.evaluate("scroller => scroller.waitForScriptAnimations()")
        scroller.evaluate("scroller => scroller.unpinElements()")
        # A header that collapses on scrolling shortens the page.
        scroll_range = min(geometry.scroll_range, _read_geometry(scroller).scroll_range)
        geometry = replace(geometry, scroll_range=scroll_range)
        offset = min(offset, scroll_range)
        end_row = geometry.bottom + offset - (margin if offset < scroll_range - 1 else 0)
        if row >= geometry.end_row - 1:
            break
        if not geometry.top + offset <= row < end_row:
            raise SaliencyError(f"The page prevents scrolling to {row} pixels from its top.")
        # A sidebar beside the container continues with its last row.
        strip = strips[0][-1:].repeat(end_row - row, axis=0)
        viewport = _capture_viewport(page, geometry)
        strip[:, columns] = viewport[row - offset : end_row - offset, columns]
        collect_boxes(row, end_row, offset)
        strips.append(strip)
        row = end_row
    image = np.vstack([*strips, first_screen[geometry.bottom :]])
    ordered_boxes = [[box for _, box in sorted(selector_matches)] for selector_matches in matches]
    return _append_overflow(page, geometry, image), ordered_boxes


def _refuse_main_iframe(page: Page, scroller: JSHandle) -> None:
    for frame in page.main_frame.child_frames:
        is_main_content = scroller.evaluate(
            "(scroller, element) => scroller.isMainContent(element)", frame.frame_element()
        )
        if is_main_content and frame.evaluate(_IS_SCROLLABLE):
            raise SaliencyError("The page scrolls inside an <iframe>. Capture the iframe's URL.")


def _load_lazy_content(page: Page, scroller: JSHandle) -> _Geometry:
    """Scroll to the end and back, and return the final geometry."""
    offset = 0
    while offset < (geometry := _read_geometry(scroller)).scroll_range:
        offset += geometry.visible_height
        _scroll_to(scroller, offset)
    _scroll_to(scroller, 0)
    with suppress(PlaywrightTimeoutError):
        page.wait_for_function(_ARE_IMAGES_LOADED, timeout=_LOAD_TIMEOUT_MS)
    scroller.evaluate("scroller => scroller.waitForScriptAnimations()")
    return _read_geometry(scroller)


def _read_geometry(scroller: JSHandle) -> _Geometry:
    geometry = _Geometry(*scroller.evaluate("scroller => scroller.getGeometry()"))
    if max(geometry.viewport_width + geometry.overflow_x, geometry.end_row) > MAX_HEIGHT:
        raise SaliencyError(f"The page is longer than the limit of {MAX_HEIGHT:,} pixels.")
    if geometry.visible_height <= 0:
        raise SaliencyError("The page removed its scroll container during the capture.")
    return geometry


def _scroll_to(scroller: JSHandle, offset: int) -> int:
    """Return the offset that the container reached."""
    return scroller.evaluate("(scroller, offset) => scroller.scrollTo(offset)", offset)


def _capture_viewport(page: Page, geometry: _Geometry) -> Array:
    # A phone zooms out of a wide page, whose detail then needs the device's resolution.
    is_zoomed_out = geometry.viewport_width > page.evaluate("screen.width")
    content = page.screenshot(animations="disabled", scale="device" if is_zoomed_out else "css")
    return resize_array(read_image(content), (geometry.viewport_width, geometry.viewport_height))


def _append_overflow(page: Page, geometry: _Geometry, image: Array) -> Array:
    """Add the part of the document that vertical scrolling of the container does not show."""
    if not (geometry.overflow_x or geometry.overflow_y):
        return image
    # This resizes the window, which disturbs the page, so it comes last.
    document = read_image(page.screenshot(full_page=True, animations="disabled", scale="css"))
    if geometry.overflow_y:
        return np.vstack([image, document[geometry.viewport_height :, : geometry.viewport_width]])
    rows = np.arange(len(image)).clip(max=len(document) - 1)
    return np.hstack([image, document[rows, geometry.viewport_width :]])
