"""User actions on the web app's page, for Playwright tests."""

import base64
import csv
import io
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

HTML_MARKUP = "<img src=x onerror=alert(1)>"
MODEL_NAMES = "fast", "spectral-residual", "centre"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def upload_files(page, tab_name, files):
    page.locator(f"#{tab_name} input[type=file]").set_input_files(files)


def add_image(page, path):
    """Upload `path` to the Picture tab, and wait until it is displayed."""
    upload_files(page, "picture", path)
    page.wait_for_function(
        "name => document.querySelector('#attention box-editor')?.data.key.includes('/' + name)",
        arg=path.name,
    )


def drop_file(page, path):
    page.evaluate(
        """([name, content]) => {
          const dataTransfer = new DataTransfer();
          const bytes = Uint8Array.from(atob(content), (c) => c.charCodeAt());
          dataTransfer.items.add(new File([bytes], name));
          document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [path.name, base64.b64encode(path.read_bytes()).decode()],
    )


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def click_button(page, name):
    page.get_by_role("button", name=name).click()


def choose_model(page, name="spectral-residual"):
    """Select a model in the tab's collapsed panel. The default is the fastest with `steady`."""
    click_button(page, re.compile("^Model"))
    page.get_by_role("combobox", name="Model").click()
    page.get_by_role("option", name=name).click()


def submit_value(field, value):
    field.fill(value)
    field.press("Enter")


def fill_header(page, title, notes):
    page.get_by_role("textbox", name="Title").fill(title)
    page.get_by_role("textbox", name="Notes").fill(notes)


def expect_header(page, title, notes):
    expect(page.get_by_role("textbox", name="Title")).to_have_value(title)
    expect(page.get_by_role("textbox", name="Notes")).to_have_value(notes)


def locate_alert(page):
    return page.locator("p[role=alert]:visible")


def decode_pixels(content):
    return np.asarray(Image.open(io.BytesIO(content))).astype(int)


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def fetch_pixels(image):
    expect(image).to_be_visible()
    return decode_pixels(image.page.request.get(image.evaluate("image => image.src")).body())


def download_file(page, name, role="button"):
    with page.expect_download() as download:
        page.get_by_role(role, name=name).click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def download_regions(page):
    return json.loads(download_file(page, "Save regions")[1])["regions"]


def load_regions(page, path):
    with page.expect_file_chooser() as chooser:
        click_button(page, "Load regions")
    chooser.value.set_files(path)


def get_point(element, x_fraction, y_fraction):
    box = element.bounding_box()
    return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]


def drag_mouse(element, start, end):
    """Drag between two points, given as fractions of the element's size."""
    element.scroll_into_view_if_needed()
    mouse, start, end = element.page.mouse, get_point(element, *start), get_point(element, *end)
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=3)
    mouse.up()


def draw_region(editor, name, start=(0.5, 0.002), end=(-0.01, 1.01)):
    """Draw and name a region, by default over the left half."""
    drag_mouse(editor, start, end)
    editor.page.keyboard.type(name)
    editor.page.keyboard.press("Enter")


def swipe_screen(page, start, end):
    session = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(start, end, 8).tolist()):
        event_type = "touchMove" if step else "touchStart"
        session.send(
            "Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [{"x": x, "y": y}]}
        )
    page.wait_for_timeout(200)  # Without a pause, the gesture is a fling that keeps scrolling.
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def allow_camera(page):
    """Record camera streams, and return a function that counts the active ones."""
    page.evaluate("""() => {
      const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
      window.streams = [];
      devices.getUserMedia = async (options) => streams[streams.push(await open(options)) - 1];
    }""")
    return lambda: page.evaluate("streams.filter((stream) => stream.active).length")


def save_pdf(path, *image_paths):
    first, *rest = (Image.open(image_path) for image_path in image_paths)
    first.save(path, save_all=True, append_images=rest)
    return path
