import re

from playwright.sync_api import expect

from tests.support.page_actions import (
    choose_model,
    click_button,
    download_file,
    draw_region,
    locate_alert,
    open_tab,
    upload_files,
)


def upload_context(page, path):
    with page.expect_file_chooser() as chooser:
        click_button(page, "Add your own page")
    chooser.value.set_files(path)


def test_variants_are_compared_in_built_in_and_uploaded_contexts(laptop, save_disc_image, tmp_path):
    open_tab(laptop, "Compare")
    upload_files(laptop, "compare", [save_disc_image(), save_disc_image((480, 300), "b.png")])
    choose_model(laptop)
    verdict, heatmaps = laptop.locator("#verdict"), laptop.locator("#context-heatmaps")
    expect(verdict).to_contain_text("no verdict without a region")
    click_button(laptop, "In an article")
    expect(verdict).to_contain_text("“slot”")
    expect(heatmaps).to_contain_text("(article), averaged over 2 slots")
    draw_region(laptop.locator("#variant-A box-editor"), "Disc", (0.1, 0.1), (0.4, 0.5))
    expect(laptop.locator("#variant-B .inherited b")).to_contain_text("%")

    (invalid_path := tmp_path / "invalid.png").write_text("not an image")
    upload_context(laptop, invalid_path)
    expect(locate_alert(laptop)).to_contain_text("invalid.png: Not a JPEG")
    upload_context(laptop, save_disc_image((700, 100), "page.png", (800, 600)))
    expect(verdict).to_contain_text("Mark a slot")
    draw_region(laptop.locator("#slots box-editor"), "Sidebar", (0.05, 0.2), (0.3, 0.6))
    expect(heatmaps).to_contain_text("(page.png), in one slot")
    click_button(laptop, "Add slot")
    expect(laptop.locator("#compared-regions")).to_contain_text(re.compile("Sidebar.*Slot 1", re.S))
    report = download_file(laptop, "Download report")[1].decode()
    assert "Sidebar" in report and "Disc" in report
    expect(verdict).to_have_text(re.search('class="verdict">(.*?)</p>', report)[1])

    click_button(laptop, "Clear regions")
    expect(laptop.locator("#variants .box")).to_have_count(0)
    click_button(laptop, "Alone")
    expect(verdict).to_contain_text("no verdict without a region")
    click_button(laptop, "On page.png")
    expect(laptop.locator("#slots .box")).to_have_count(2)
