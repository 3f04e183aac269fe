"""The Picture tab's ratings, and the combined reports of the Picture and Batch tabs."""

from playwright.sync_api import expect

from tests.support.page_actions import (
    add_image,
    click_button,
    download_file,
    open_tab,
    save_pdf,
    upload_files,
)


def test_chosen_format_applies_to_ratings_and_report(laptop):
    expect(laptop.locator("#ratings")).to_contain_text("headlines in web pages")
    click_button(laptop, "poster")
    expect(laptop.locator("#ratings")).to_contain_text("headlines in posters")
    assert b"headlines in posters" in download_file(laptop, "Download report")[1]


def test_document_and_batch_have_one_report(laptop, save_disc_image, tmp_path):
    image = save_disc_image((40, 40), size=(120, 90))
    document = save_pdf(tmp_path / "deck.pdf", image, image)
    add_image(laptop, document)
    name, report = download_file(laptop, "Download report")
    assert (name, report.count(b"<article")) == ("deck.report.html", 2)
    open_tab(laptop, "Batch")
    upload_files(laptop, "batch", [image, save_disc_image((80, 40), "b.png", (120, 90))])
    click_button(laptop, "Make a report")
    name, report = download_file(laptop, "Download report", "link")
    assert (name, report.count(b"<article")) == ("report.html", 2)
