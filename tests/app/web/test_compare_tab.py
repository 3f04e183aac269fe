import re

import numpy as np
import pytest
from PIL import Image, ImageChops
from playwright.sync_api import expect

from tests.support.page_actions import (
    choose_model,
    click_button,
    download_file,
    download_regions,
    drag_mouse,
    draw_region,
    expect_header,
    fetch_pixels,
    fill_header,
    load_regions,
    locate_alert,
    open_tab,
    save_pdf,
    submit_value,
    upload_files,
)
from tests.support.paths import EXAMPLES


def test_verdict_uses_the_displayed_boxes(laptop, save_disc_image, tmp_path):
    open_tab(laptop, "Compare")
    upload_files(laptop, "compare", [save_disc_image(), save_disc_image((480, 300), "b.png")])
    verdict, boxes_in_b = laptop.locator("#verdict"), laptop.locator("#variant-B .box")
    expect(verdict).to_contain_text("no verdict without a region")
    a, b = (laptop.locator(f"#variant-{letter} box-editor") for letter in "AB")
    draw_region(a, "Red disc", (0.1, 0.1), (0.4, 0.5))
    expect(verdict).to_contain_text("“Red disc”")
    expect(boxes_in_b).to_have_class(re.compile("inherited"))
    first, second = download_regions(laptop)
    assert (second["x"] - first["x"], second["y"] - first["y"]) == pytest.approx((320, 160), abs=3)
    red, _, blue = fetch_pixels(laptop.locator("#differences img")).transpose(2, 0, 1)
    assert blue[140, 160] > red[140, 160] and red[300, 480] > blue[300, 480]

    draw_region(b, "Corner", (0.8, 0.02), (0.95, 0.2))
    expect(laptop.locator("#variant-A .inherited input")).to_have_value("Corner")
    draw_region(b, "red  DISC", (0.45, 0.3), (0.99, 0.99))
    expect(laptop.locator("#variant-B .inherited")).to_have_count(0)
    expect(laptop.locator("#compared-regions table").first.locator("tr")).to_have_count(3)
    expect(laptop.locator("#compared-regions")).to_contain_text("First look")
    drag_mouse(a, (0.25, 0.3), (0.25, 0.8))
    expect(verdict).to_contain_text("B (b.png) clearly gives “Red disc” the most")
    click_button(laptop, "Title and notes")
    laptop.get_by_role("textbox", name="Title").fill("Two discs")
    report = download_file(laptop, "Download report")[1].decode()
    assert "Two discs" in report
    expect(verdict).to_have_text(re.search('class="verdict">(.*?)</p>', report)[1])

    sentence, (name, content) = verdict.inner_text(), download_file(laptop, "Save regions")
    (saved_path := tmp_path / name).write_bytes(content)
    click_button(laptop, "Clear regions")
    expect(verdict).to_contain_text("no verdict")
    load_regions(laptop, saved_path)
    expect(verdict).to_have_text(sentence)
    laptop.reload()
    expect(verdict).to_be_visible()
    expect(verdict).to_have_text(sentence)

    click_button(laptop, "Remove b.png")
    upload_files(laptop, "compare", save_disc_image((300, 100), "c.png"))
    expect(laptop.locator("#variant-B")).to_contain_text("c.png")
    expect(boxes_in_b).to_have_count(2)
    laptop.locator("#variant-B").get_by_role("group", name="Red disc").press("Delete")
    expect(verdict).to_contain_text("“Red disc” is not measured in B (c.png)")


def test_region_is_renamed_removed_and_marked_across_variants(laptop, tmp_path):
    open_tab(laptop, "Compare")
    verdict = laptop.locator("#verdict")
    a, b = (laptop.locator(f"#variant-{letter}") for letter in "AB")
    b.get_by_role("group", name="Button").press("ArrowRight")
    regions = download_regions(laptop)
    submit_value(a.get_by_role("group", name="Button").get_by_role("textbox"), "Book")
    expect(verdict).to_contain_text("“Book”")
    assert download_regions(laptop) == [
        region | {"name": region["name"].replace("Button", "Book")} for region in regions
    ]
    expect(b.get_by_role("group", name="Book").get_by_role("textbox")).to_have_value("Book")

    b.get_by_role("group", name="Book").press("Delete")
    expect(verdict).to_contain_text("“Book” is not measured in B")
    expect(b.locator(".box")).to_have_count(2)
    (saved_path := tmp_path / "saved.json").write_bytes(download_file(laptop, "Save regions")[1])
    click_button(laptop, "Clear regions")
    draw_region(a.locator("box-editor"), "Book", (0.04, 0.65), (0.27, 0.77))
    expect(b.locator(".inherited input")).to_have_value("Book")

    load_regions(laptop, saved_path)
    click_button(laptop, "Mark Book")
    expect(verdict).to_contain_text("“Book”")
    expect(verdict).not_to_contain_text("not measured")


def test_compare_versions_starts_a_new_comparison_with_the_image_as_a(laptop, save_disc_image):
    open_tab(laptop, "Compare")
    upload_files(laptop, "compare", save_disc_image(name="old.png"))
    captions = laptop.locator(".variants figcaption span")
    expect(captions).to_have_text(["old.png"])
    open_tab(laptop, "Picture")
    click_button(laptop, "Compare versions")
    expect(captions).to_have_text(["landing-page.jpg"])
    upload_files(laptop, "compare", EXAMPLES / "landing-page-b.jpg")
    expect(captions).to_have_text(["landing-page.jpg", "landing-page-b.jpg"])
    expect(laptop.locator("#comparison .box")).to_have_count(6)


def test_shifted_page_has_no_winner_and_fits_a_phone(phone, tmp_path):
    open_tab(phone, "Compare")
    expect(phone.locator("#verdict")).to_contain_text("“Button”")
    page = Image.open(EXAMPLES / "landing-page.jpg")
    page.save(tmp_path / "Sale!.png")
    ImageChops.offset(page, 0, 8).save(tmp_path / "b.png")
    (regions := tmp_path / "regions.csv").write_text(
        "picture,name,x,y,width,height\nSale!.png,Buy,54,520,288,92\nb.png,buy,54,528,288,92\n"
        "c.png,buy,1,1,9,9\n"
    )
    upload_files(phone, "compare", [tmp_path / "Sale!.png", tmp_path / "b.png"])
    expect(phone.locator("#variant-B")).to_contain_text(re.compile(r"\bb\.png"))
    load_regions(phone, regions)
    expect(phone.locator("#verdict")).to_contain_text("too close to call")
    expect(locate_alert(phone)).to_contain_text("The regions for c.png are not used")
    assert np.ptp(fetch_pixels(phone.locator("#differences img")), axis=2).max() < 12  # All grey.
    editor = phone.locator("#variant-B box-editor")
    editor.evaluate("editor => editor.scrollIntoView({block: 'center'})")
    assert editor.bounding_box()["width"] > 350
    for figure in (phone.locator("#verdict"), editor.get_by_text("%")):
        expect(figure).to_be_in_viewport(ratio=1)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_tiling_threshold_does_not_change_the_verdict(laptop, save_disc_image):
    """3200 pixels is the greatest height that is not tiled as a long page."""
    open_tab(laptop, "Compare")
    choose_model(laptop)
    upload_files(
        laptop, "compare", [save_disc_image(name=f"{n}.png", size=(1280, n)) for n in (3200, 3201)]
    )
    expect(laptop.locator(".variants .fold")).to_have_count(2)
    draw_region(laptop.locator("#variant-A box-editor"), "Disc", (0.05, 0.02), (0.3, 0.08))
    expect(laptop.locator("#verdict")).to_contain_text("too close to call")


def test_pdf_pages_count_towards_the_variant_limit(laptop, save_disc_image, tmp_path):
    files = [save_disc_image((30 + 9 * n, 40), f"{n}.png", (640, 480)) for n in range(7)]
    open_tab(laptop, "Compare")
    choose_model(laptop)
    upload_files(laptop, "compare", [save_pdf(tmp_path / "deck.pdf", *files[:2]), *files])
    expect(locate_alert(laptop)).to_contain_text("first 8 of 9")
    expect(laptop.locator("#variant-B")).to_contain_text("deck.pdf, page 2")
    laptop.locator("#variant-A").get_by_role("button", name="Leave out").click()
    expect(laptop.locator("#variant-H")).to_contain_text("6.png")
    click_button(laptop, "Add region")
    expect(laptop.locator("#comparison .box")).to_have_count(8)
    expect(laptop.locator("#compared-regions .share")).to_have_count(8)
    upload_files(laptop, "compare", save_disc_image())
    expect(locate_alert(laptop)).to_contain_text("The limit is 8")


def test_rejected_variant_changes_nothing_and_header_stays_with_its_variants(
    laptop, save_disc_image
):
    open_tab(laptop, "Compare")
    choose_model(laptop)
    invalid_file = {"name": "notes.png", "mimeType": "image/png", "buffer": b"hello"}
    upload_files(laptop, "compare", invalid_file)
    expect(locate_alert(laptop)).to_contain_text("notes.png: Not a ")
    expect(laptop.locator("#compare .files li")).to_have_count(2)
    expect(laptop.locator("#verdict")).to_contain_text("“Button”")

    upload_files(
        laptop,
        "compare",
        [save_disc_image(name=name, size=(200, 300)) for name in ("a.png", "b.png")],
    )
    expect(laptop.locator("#variant-B figcaption span")).to_have_text("b.png")
    click_button(laptop, "Title and notes")
    fill_header(laptop, "Client A", "Private budget")
    submit_value(laptop.get_by_label("Screen height"), "2")
    expect(locate_alert(laptop)).to_contain_text("2 is not used")
    upload_files(laptop, "compare", save_disc_image(name="c.png"))
    expect(laptop.locator("#variant-C")).to_contain_text("c.png")
    expect_header(laptop, "Client A", "Private budget")
    click_button(laptop, "Remove b.png")
    expect(laptop.locator("#variant-B")).to_contain_text("c.png")
    assert not re.search(b"Client A|Private budget", download_file(laptop, "Download report")[1])


def test_changing_the_first_variant_keeps_every_other_variants_boxes(
    laptop, save_disc_image, tmp_path
):
    images = [
        save_disc_image((30 + 9 * index, 40), f"{index}.png", (160, 120)) for index in range(3)
    ]
    open_tab(laptop, "Compare")
    choose_model(laptop)
    upload_files(laptop, "compare", [save_pdf(tmp_path / "deck.pdf", *images), *images[:2]])
    captions = laptop.locator(".variants figcaption span")
    names = [*(f"deck.pdf, page {number}" for number in (1, 2, 3)), "0.png", "1.png"]
    expect(captions).to_have_text(names)
    draw_region(laptop.locator("#variant-A box-editor"), "Logo", (0.01, 0.05), (0.42, 0.62))
    expect(laptop.locator("#variant-B .inherited input")).to_have_value("Logo")
    followed_x = download_regions(laptop)[1]["x"]
    laptop.locator("#variant-B .box").press("ArrowRight")
    regions = download_regions(laptop)
    assert regions[1]["x"] > followed_x

    laptop.locator("#variant-A").get_by_role("button", name="Leave out").click()
    expect(captions).to_have_text(names[1:])
    assert download_regions(laptop) == regions[1:]
    draw_region(laptop.locator("#variant-A box-editor"), "Price", (0.6, 0.6), (0.9, 0.9))
    expect(laptop.locator("#comparison .box")).to_have_count(8)
    later_regions = download_regions(laptop)
    laptop.reload()
    click_button(laptop, "Put back deck.pdf, page 1")
    expect(captions).to_have_text(names)
    logo, price, *others = download_regions(laptop)
    assert (logo, price["name"], others) == (regions[0], "Price", later_regions)

    draw_region(laptop.locator("#variant-A box-editor"), "Title", (0.6, 0.1), (0.9, 0.3))
    expect(laptop.locator("#variant-E").get_by_role("group", name="Title")).to_be_visible()
    regions = download_regions(laptop)
    click_button(laptop, "Remove deck.pdf")
    expect(captions).to_have_text(names[3:])
    assert download_regions(laptop) == regions[-6:]


def test_pages_can_be_restored_after_all_are_excluded(laptop, save_disc_image, tmp_path):
    open_tab(laptop, "Compare")
    choose_model(laptop)
    upload_files(
        laptop, "compare", save_pdf(tmp_path / "deck.pdf", *[save_disc_image(size=(160, 120))] * 2)
    )
    for number in (1, 2):
        expect(laptop.locator("#variant-A")).to_contain_text(f"page {number}")
        laptop.locator("#variant-A").get_by_role("button", name="Leave out").click()
    click_button(laptop, "Put back deck.pdf, page 2")
    expect(laptop.locator("#variant-A")).to_contain_text("page 2")
