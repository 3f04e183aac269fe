import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from saliency_core import gaze, render
from saliency_core.base.images import encode_image
from tests.support.image_variants import assert_is_map_of, save_image_variants
from tests.support.page_actions import (
    HTML_MARKUP,
    MODEL_NAMES,
    add_image,
    allow_camera,
    click_button,
    decode_pixels,
    download_file,
    drag_mouse,
    draw_region,
    expect_header,
    fetch_pixels,
    fill_header,
    locate_alert,
    open_tab,
    parse_csv,
    save_pdf,
    submit_value,
    upload_files,
)
from tests.support.paths import EXAMPLES

RESULT = "#attention .stage > img"


def test_page_opens_with_an_example_and_no_jargon(laptop):
    expect(laptop.locator("#region-shares")).to_contain_text("Button")
    assert laptop.locator(RESULT).bounding_box()["width"] > 0.65 * 1366
    expect(laptop.locator("#summary")).to_contain_text(re.compile(r"\d+% of designs"))
    expect(laptop.locator("#summary table")).to_have_count(0)  # The regions replace the hotspots.
    assert not re.search(
        "(?<!edge )density|turbo|residual|/ 100", laptop.locator("body").inner_text(), re.I
    )
    click_button(laptop, "photographs")
    expect(laptop.locator("#summary")).to_contain_text("% of photographs")

    click_button(laptop, "Title and notes")
    laptop.get_by_role("textbox", name="Title").fill("Spring campaign")
    laptop.get_by_role("textbox", name="Notes").fill(HTML_MARKUP)
    report = download_file(laptop, "Download report")[1].decode()
    expected = "Spring campaign", "&lt;img src=x", "% of photographs"
    assert [text for text in expected if text not in report] == []

    open_tab(laptop, "All models")
    expect(laptop.locator("#all-models figcaption")).to_contain_text(list(MODEL_NAMES))


def test_preview_and_downloads_match_the_controls(laptop, save_disc_image, fast):
    pending_routes, is_released = [], False
    laptop.route(
        "**/queue/join*",
        lambda route: route.continue_() if is_released else pending_routes.append(route),
    )
    with laptop.expect_request("**/queue/join*"):
        upload_files(laptop, "picture", save_disc_image())
    laptop.get_by_role("radio", name="Spotlight").check()  # While the prediction is pending.
    is_released = True
    for route in pending_routes:
        route.continue_()
    result = laptop.locator(RESULT)
    expect(result).to_have_js_property("naturalWidth", 640)
    expect(result).to_have_attribute("src", re.compile("spotlight"))
    prediction = fast.predict(save_disc_image())
    assert np.abs(fetch_pixels(result) - render.draw_spotlight(prediction)).mean() < 2

    def get_annotation_mask(view):
        name, content = download_file(laptop, "Download this view")
        assert name == f"disc.{view}.jpg"
        return np.abs(decode_pixels(content)[:, :640] - fetch_pixels(result)).max(axis=2) > 60

    for label, view, expected in (
        ("First glance", "first-glance", render.heatmap(gaze.first_glance(prediction))),
        ("Longer look", "longer-look", render.heatmap(gaze.longer_look(prediction))),
        ("Gaze plot", "gaze-plot", gaze.plot(prediction)),
    ):
        laptop.get_by_role("radio", name=label).check()
        expect(result).to_have_attribute("src", re.compile(view))
        assert (
            np.abs(fetch_pixels(result) - decode_pixels(encode_image(expected, ".jpg"))).mean()
            < 0.2
        )
        assert not get_annotation_mask(view).any()
    draw_region(laptop.locator("#attention box-editor"), "Right", (0.5, 0.3), (0.9, 0.7))
    expect(laptop.locator("#region-shares")).to_contain_text("Right")
    expect(laptop.locator("#summary table")).to_have_count(0)
    assert get_annotation_mask("gaze-plot")[240, 316:324].any()

    click_button(laptop, "Model, colours and raw data")
    (row,) = parse_csv(download_file(laptop, "Download regions' figures")[1])
    cells = laptop.locator("#region-shares td")
    expect(cells.nth(2)).to_have_text(f"{float(row['seen_1s']):.0%}")
    expect(cells.last).to_have_text(f"{float(row['first_look_s']):.1f} s")
    name, content = download_file(laptop, "Download numbers")
    assert name == "disc.npy"
    steady_prediction = fast.predict(save_disc_image(), steady=True)  # A region enables `steady`.
    np.testing.assert_allclose(np.load(io.BytesIO(content)), steady_prediction.density, rtol=1e-3)
    assert download_file(laptop, "Download grey map")[0] == "disc.map.png"
    laptop.get_by_role("combobox", name="Model").click()
    laptop.get_by_role("option", name="centre").click()
    expect(laptop.locator("#summary")).to_contain_text("Only the built-in trained models")


def test_long_page_scrolls_at_column_width_beside_the_summary(laptop, tmp_path):
    page = Image.new("RGB", (1440, 4000), "white")
    page.paste(Image.open(EXAMPLES / "landing-page.jpg"), (80, 0))
    page.save(path := tmp_path / "long.png")
    add_image(laptop, path)
    frame, fold = laptop.locator("#attention .frame"), laptop.locator("#attention .fold")

    def get_fold_position():
        return fold.evaluate("fold => 4000 * fold.offsetTop / fold.parentElement.offsetHeight")

    assert frame.bounding_box()["width"] > 850 and get_fold_position() == pytest.approx(900, abs=3)
    frame.evaluate("frame => frame.scrollBy(0, 9000)")
    assert frame.evaluate("frame => frame.scrollTop") > 1500
    expect(laptop.locator("#summary")).to_be_in_viewport()
    laptop.get_by_label("Screen height").fill("1200")
    laptop.keyboard.press("Enter")
    expect(laptop.locator("#summary")).to_contain_text("1200")
    assert get_fold_position() == pytest.approx(1200, abs=3)
    laptop.get_by_label("Screen height").fill("5")
    laptop.keyboard.press("Enter")
    expect(locate_alert(laptop)).to_contain_text("screen height must be at least")
    locate_alert(laptop).get_by_role("button", name="Undo").click()
    expect(laptop.locator("#summary")).to_contain_text("1200")
    expect(laptop.get_by_label("Screen height")).to_have_value("1200")
    laptop.get_by_label("Screen height").fill("0")
    laptop.keyboard.press("Enter")
    expect(frame).to_be_visible()
    expect(fold).to_have_count(0)


def test_invalid_screen_height_stays_correctable_after_a_reload(laptop, save_disc_image):
    add_image(laptop, save_disc_image(size=(400, 600)))
    for value in ("-1", "5"):
        submit_value(laptop.get_by_label("Screen height"), value)
        expect(locate_alert(laptop)).to_contain_text(
            re.compile(rf"{value} is not used\. The screen height must be")
        )
    laptop.reload()
    expect(locate_alert(laptop)).to_contain_text("5 is not used")
    assert download_file(laptop, "Download this view")[0] == "disc.heatmap.jpg"
    locate_alert(laptop).get_by_role("button", name="Undo").click()
    expect(locate_alert(laptop)).to_contain_text("-1 is not used")
    submit_value(laptop.get_by_label("Screen height"), "400")
    expect(laptop.locator("#attention .fold")).to_be_visible()
    expect(locate_alert(laptop)).to_have_count(0)


def test_report_title_and_notes_stay_with_their_image(laptop, save_disc_image, tmp_path):
    click_button(laptop, "Remove landing-page.jpg")
    click_button(laptop, "Title and notes")
    fill_header(laptop, "Client A", "Private budget")  # Before the upload that it is for.
    add_image(
        laptop,
        save_pdf(tmp_path / "deck.pdf", save_disc_image(), save_disc_image((480, 300), "b.png")),
    )
    assert b"Private budget" in download_file(laptop, "Download report")[1]
    submit_value(laptop.get_by_role("spinbutton", name="Page"), "2")
    expect_header(laptop, "", "")
    submit_value(laptop.get_by_role("spinbutton", name="Page"), "1")
    expect_header(laptop, "Client A", "Private budget")
    add_image(laptop, save_disc_image())
    assert not re.search(b"Client A|Private budget", download_file(laptop, "Download report")[1])
    laptop.reload()
    add_image(laptop, tmp_path / "deck.pdf")
    report = download_file(laptop, "Download report")[1]  # With the panel closed.
    assert b"Client A" in report and b"Private budget" in report
    click_button(laptop, "Title and notes")
    expect_header(laptop, "Client A", "Private budget")


def test_default_screen_height_depends_on_the_image(laptop, tmp_path):
    top = Image.open(EXAMPLES / "landing-page.jpg").resize((390, 244))
    for height in (1050, 1700):
        page = Image.new("RGB", (390, height), top.getpixel((0, 0)))
        page.paste(top)
        page.save(tmp_path / f"{height}.png")
    add_image(laptop, tmp_path / "1050.png")  # An advert.
    expect(laptop.get_by_label("Screen height")).to_have_value("0")
    add_image(laptop, tmp_path / "1700.png")  # A phone's page, blank below its first screen.
    expect(laptop.get_by_label("Screen height")).to_have_value("845")
    summary = laptop.locator("#summary")
    expect(summary).to_contain_text(re.compile(r"the first screen gets (9\d|100)%"))
    expect(summary).not_to_contain_text("after scrolling")


def test_slider_reveals_the_original_until_blur(laptop):
    def measure_chroma():  # Measured on the headline, which is black on cream.
        stage = decode_pixels(laptop.locator("#attention .stage").screenshot())
        return np.ptp(stage[200:250, 80:350, :3], axis=2).mean()

    slider = laptop.get_by_role("slider", name="Uncover the original")
    slider.fill("50")
    assert measure_chroma() < 25
    slider.blur()
    assert measure_chroma() > 60


def test_image_variants_match_their_reference_map(laptop, tmp_path, fast):
    click_button(laptop, "Model, colours and raw data")
    for path, reference in save_image_variants(tmp_path / "in").items():
        add_image(laptop, path)
        grey = io.BytesIO(download_file(laptop, "Download grey map")[1])
        assert_is_map_of(grey, reference, fast)


def test_pdf_pages_and_svg_are_rendered(laptop, save_disc_image, tmp_path):
    add_image(
        laptop,
        save_pdf(tmp_path / "deck.pdf", save_disc_image(), save_disc_image((480, 300), "b.png")),
    )
    laptop.get_by_role("radio", name="Original").check()
    draw_region(laptop.locator("#attention box-editor"), "Only on page 1")
    expect(laptop.locator("#region-shares")).to_contain_text("Only on page 1")
    laptop.get_by_role("spinbutton", name="Page").fill("2")
    laptop.keyboard.press("Enter")
    expect(laptop.locator("#attention .box")).to_have_count(0)
    assert fetch_pixels(laptop.locator(RESULT))[600, 960].tolist() == pytest.approx(
        [255, 20, 20], abs=9
    )
    assert download_file(laptop, "Download this view")[0] == "deck-page-2.original.jpg"

    (svg := tmp_path / "logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="400" onload="alert(1)">'
        '<circle cx="150" cy="200" r="50" fill="blue"/></svg>'
    )
    add_image(laptop, svg)
    image = fetch_pixels(laptop.locator(RESULT))
    assert image[len(image) // 2, image.shape[1] // 4, 0] < 9


def test_image_from_clipboard_camera_and_examples(laptop, save_disc_image):
    laptop.context.grant_permissions(["clipboard-read", "clipboard-write"])
    laptop.evaluate(
        """bytes => navigator.clipboard.write([new ClipboardItem(
            {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(save_disc_image().read_bytes()),
    )
    click_button(laptop, "Paste")
    expect(laptop.locator(RESULT)).to_have_js_property("naturalWidth", 640)
    count_active_cameras = allow_camera(laptop)
    for button_name in ("Close", "Take the photo"):
        click_button(laptop, "Camera")
        expect(laptop.get_by_role("button", name="Take the photo")).to_be_enabled()
        assert count_active_cameras() == 1
        click_button(laptop, button_name)
        laptop.wait_for_function("streams.every((stream) => !stream.active)")
    expect(laptop.locator("#picture .files")).to_contain_text("snapshot.jpg")
    click_button(laptop, "coffee")
    expect(laptop.locator(RESULT)).to_have_js_property("naturalWidth", 600)


def test_rejected_upload_keeps_the_current_image(laptop, tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(110 << 20)
    upload_files(laptop, "picture", tmp_path / "huge.jpg")
    expect(locate_alert(laptop)).to_have_text("huge.jpg is larger than the limit of 100 MB.")
    truncated = (EXAMPLES / "coffee.jpg").read_bytes()[:9000]
    for name, content, error in (
        ("notes.jpg", b"hello", "Not a "),
        ("truncated.jpg", truncated, "Damaged image"),
    ):
        upload_files(laptop, "picture", {"name": name, "mimeType": "image/jpeg", "buffer": content})
        expect(locate_alert(laptop)).to_contain_text(f"{name}: {error}")
    for route_pattern, error in (("upload", "could not be sent"), ("queue/join*", "Nothing was")):
        laptop.route(f"**/{route_pattern}", lambda route: route.fulfill(status=503, json={}))
        upload_files(laptop, "picture", EXAMPLES / "rocket.jpg")
        expect(locate_alert(laptop)).to_contain_text(error)
        laptop.unroute_all()
    expect(laptop.locator("#picture .files span")).to_have_text(["landing-page.jpg"])
    expect(laptop.locator("#region-shares")).to_contain_text("Button")
    add_image(laptop, EXAMPLES / "rocket.jpg")


def test_failed_request_offers_a_retry(laptop):
    laptop.route("**/queue/join*", lambda route: route.fulfill(status=503, json={}))
    click_button(laptop, "coffee")
    expect(locate_alert(laptop)).to_contain_text("The server is busy")
    expect(laptop.get_by_text("Error", exact=True).filter(visible=True)).to_have_count(
        laptop.locator(".toast-body").count()
    )
    laptop.unroute("**/queue/join*")
    click_button(laptop, "Try again")
    expect(laptop.locator(RESULT)).to_be_visible()


def test_wide_crop_contains_the_whole_head(laptop):
    click_button(laptop, "astronaut")
    open_tab(laptop, "Crops")
    expect(laptop.locator("#crops figcaption").last).to_contain_text("512 × 288")
    crop = laptop.locator("#crops .box").last.evaluate("node => node.box")
    assert crop["y"] <= 20 and crop["y"] + crop["height"] >= 180  # From her hair to her chin.


def test_downloaded_crops_match_kept_regions_and_drags(laptop, save_disc_image):
    add_image(laptop, save_disc_image((100, 150), size=(1200, 300)))
    draw_region(laptop.locator("#attention box-editor"), "Logo", (0.85, 0.3), (0.95, 0.7))
    open_tab(laptop, "Crops")
    expect(laptop.locator("#crops figcaption b")).to_have_text(["1:1", "9:16", "16:9"])
    editor = laptop.locator("#crops box-editor").first

    def download_square_crop():
        name, content = download_file(laptop, "Download crops")
        archive = zipfile.ZipFile(io.BytesIO(content))
        assert (name, len(archive.namelist())) == ("disc.crops.zip", 3)
        red = decode_pixels(archive.read("disc.crop-300x300.jpg"))[150, :, 0] > 200
        return editor.locator(".box").evaluate("node => node.box.x"), np.flatnonzero(red)

    left, red = download_square_crop()
    assert left + red.mean() == pytest.approx(100, abs=2)
    laptop.locator("#crops").get_by_role("button", name="Logo").click()
    expect(laptop.locator("#crops [aria-pressed=true]")).to_have_text("Logo")
    left, red = download_square_crop()
    assert 835 <= left <= 900 and not red.size
    caption = laptop.locator("#crops figcaption").first
    before, middle = caption.inner_text(), (left + 150) / 1200
    drag_mouse(editor, (middle, 0.5), (200 / 1200, 0.5))
    expect(caption).not_to_have_text(before, use_inner_text=True)
    left, red = download_square_crop()
    assert (left, left + red.mean()) == pytest.approx((50, 100), abs=8)
