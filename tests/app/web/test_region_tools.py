import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.page_actions import (
    HTML_MARKUP,
    add_image,
    click_button,
    download_file,
    download_regions,
    drag_mouse,
    draw_region,
    get_point,
    load_regions,
    locate_alert,
    open_tab,
    swipe_screen,
)

EDITOR, BOX = "#attention box-editor", "#attention .box"


def download_single_box(page):
    (region,) = download_regions(page)
    return [region[side] for side in ("x", "y", "width", "height")]


def test_draw_move_resize_and_rename_by_mouse_and_keyboard(laptop, save_disc_image, fast):
    add_image(laptop, save_disc_image())
    editor, box = laptop.locator(EDITOR), laptop.locator(BOX)
    expect(box).to_have_count(0)  # The example's boxes do not apply to the new image.
    draw_region(editor, HTML_MARKUP, (0.1, 0.1), (0.5, 0.5))
    expect(laptop.locator("#region-shares td").first).to_contain_text(HTML_MARKUP)
    share_text = box.locator("b").inner_text()
    expect(laptop.locator("#region-shares")).to_contain_text(share_text)
    expected = fast.predict(save_disc_image(), steady=True).density[48:240, 64:320].sum()
    assert float(share_text.rstrip("%")) == pytest.approx(100 * expected, abs=1)
    assert b"&lt;img src=x" in download_file(laptop, "Download report")[1]

    drag_mouse(editor, (0.3, 0.3), (0.55, 0.55))
    drag_mouse(editor, (0.748, 0.748), (0.9, 0.6))
    before = download_single_box(laptop)
    assert before == pytest.approx([224, 168, 352, 120], abs=3)
    box.focus()
    for key in ("ArrowLeft", "Shift+ArrowDown", "Enter", "A", "Enter"):
        laptop.keyboard.press(key)
    expect(laptop.locator("#region-shares td").first).to_contain_text("1. A ")
    changes = [new - old for new, old in zip(download_single_box(laptop), before, strict=True)]
    assert changes[0] == -changes[3] < 0 == changes[1] == changes[2]
    box.press("Delete")
    expect(laptop.locator("#region-shares td")).to_have_count(0)
    laptop.keyboard.press("Control+z")
    expect(laptop.locator("#region-shares td").first).to_contain_text("1. A ")


def test_touch_scrolls_unless_it_starts_on_the_selected_box(phone, save_disc_image):
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    expect(phone.get_by_role("tab")).to_have_count(9)  # No tab is hidden in the overflow menu.
    add_image(phone, save_disc_image())
    editor, box = phone.locator(EDITOR), phone.locator(BOX)
    click_button(phone, "Add region")
    x, y, width, height = download_single_box(phone)
    phone.evaluate("scrollTo(0, 0)")
    swipe_screen(phone, get_point(box, 0.5, 0.5), get_point(box, 0.5, -3))
    assert phone.evaluate("scrollY") > 30
    swipe_screen(phone, get_point(editor, 0.1, 0.9), get_point(editor, 0.1, 0.7))
    assert download_single_box(phone) == [x, y, width, height]

    box.tap()
    start = get_point(box, 0.5, 0.5)
    swipe_screen(phone, start, (start[0], start[1] - editor.bounding_box()["height"] / 4))
    swipe_screen(phone, get_point(box, 1, 1), get_point(editor, 0.9, 0.9))
    assert download_single_box(phone) == pytest.approx([x, y - 120, 576 - x, 432 - y + 120], abs=4)


def test_regions_are_suggested_saved_loaded_and_sent_to_other_tabs(
    laptop, save_disc_image, tmp_path
):
    click_button(laptop, "Clear regions")
    expect(laptop.locator(BOX)).to_have_count(0)
    click_button(laptop, "Suggest regions")
    expect(laptop.locator("#region-shares")).to_contain_text(re.compile("Book a visit", re.I))
    box_count = laptop.locator(BOX).count()
    name, content = download_file(laptop, "Save regions")
    (saved_path := tmp_path / name).write_bytes(content)
    click_button(laptop, "Clear regions")
    load_regions(laptop, saved_path)
    expect(laptop.locator(BOX)).to_have_count(box_count)

    add_image(laptop, save_disc_image())
    (table_path := tmp_path / "far.csv").write_text("name;x;y;width;height\nFar;5000;0;10;10\n")
    load_regions(laptop, table_path)
    expect(locate_alert(laptop)).to_contain_text("'Far' lies outside")
    draw_region(laptop.locator(EDITOR), "Left")
    click_button(laptop, "Compare versions")
    expect(laptop.locator("#variant-A")).to_contain_text("disc.png")
    expect(laptop.locator("#variant-A .box input")).to_have_value("Left")
    open_tab(laptop, "Picture")
    click_button(laptop, "Use regions in Batch")
    expect(laptop.locator("#batch-result")).to_contain_text("Regions: Left")


def test_state_stored_by_an_earlier_release_is_restored(laptop):
    file = "examples/coffee.jpg"
    box = {
        "name": "Cup",
        "x": 10,
        "y": 10,
        "width": 90,
        "height": 90,
        "offered": True,
        "figure": "9%",
    }
    state = {
        "files": [file],
        "boxes": {file: [box]},
        "choices": {"among": "photographs"},
        "turn": 3,
    }
    storage = {
        "work:picture": state,
        "undo:picture": [json.dumps(state | {"boxes": {}})],
        "covers:picture": [{"imageKeys": [f"{file}#1"], "text": ["Client A", "Notes"]}],
    }
    for key, value in storage.items():
        laptop.evaluate("item => sessionStorage.setItem(...item)", [key, json.dumps(value)])
    laptop.reload()
    expect(laptop.locator("#region-shares")).to_contain_text("Cup")
    expect(laptop.locator("#attention [aria-pressed=true]")).to_have_text("photographs")
    assert b"Client A" in download_file(laptop, "Download report")[1]
    click_button(laptop, "Undo")
    expect(laptop.locator(BOX)).to_have_count(0)


def test_regions_survive_a_reload_and_a_network_outage(laptop, save_disc_image):
    add_image(laptop, save_disc_image())
    draw_region(laptop.locator(EDITOR), "Before")
    laptop.reload()
    expect(laptop.locator("#region-shares")).to_contain_text("Before")
    laptop.context.set_offline(True)
    draw_region(laptop.locator(EDITOR), "During", (0.6, 0.3), (0.9, 0.6))
    expect(laptop.get_by_text(re.compile("out of reach|was lost")).first).to_be_visible()
    laptop.context.set_offline(False)
    expect(laptop.locator("#region-shares")).to_contain_text(re.compile("Before.*During", re.S))
