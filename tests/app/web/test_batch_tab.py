import io
import re
import zipfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from saliency_core.comparison import format_percent
from tests.support.media import write_video
from tests.support.page_actions import (
    choose_model,
    click_button,
    download_file,
    drop_file,
    load_regions,
    locate_alert,
    open_tab,
    parse_csv,
    save_pdf,
    upload_files,
)

CAPTIONS = "#batch-result figcaption"


def download_batch_results(page):
    """Return the zip archive and the CSV rows. The archive must contain the same CSV."""
    archive_bytes, rows = (
        download_file(page, name, "link")[1] for name in ("Download all", "Download table")
    )
    archive = zipfile.ZipFile(io.BytesIO(archive_bytes))
    assert archive.read("summary.csv") == rows
    return archive, parse_csv(rows)


def test_duplicate_names_are_resolved_consistently(laptop, save_disc_image, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "bad.png").write_text("hello")
    names = ["a.png", "other/a.png", "A.jpg", "a (2).png"]
    images = [save_disc_image(name=name, size=(300 + n, 200)) for n, name in enumerate(names)]
    open_tab(laptop, "Batch")
    upload_files(laptop, "batch", [tmp_path / "bad.png", *images])
    names = ["a.png", "a (3).png", "A (4).jpg", "a (2).png"]
    expect(laptop.locator(CAPTIONS)).to_have_text(names)
    expect(laptop.locator("#batch-table td:first-child")).to_have_text(names)
    expect(locate_alert(laptop)).to_contain_text("Not done: bad.png: Not a ")
    archive, (failed, *rows) = download_batch_results(laptop)
    assert failed["file"] == "bad.png" and failed["error"].startswith("Not a ")
    assert [(row["file"], row["error"]) for row in rows] == [(name, "") for name in names]
    assert len(archive.namelist()) == 9
    for width, row in enumerate(rows, start=300):
        for suffix in (".map.png", ".overlay.jpg"):
            result = Image.open(archive.open(Path(row["file"]).stem + suffix))
            assert result.width == int(row["width"]) == width


def test_errors_are_reported_when_every_file_fails(laptop, tmp_path):
    (tmp_path / "empty.png").touch()
    open_tab(laptop, "Batch")
    upload_files(laptop, "batch", [tmp_path / "empty.png", write_video(tmp_path / "clip.mp4")])
    assert [(row["file"], row["error"]) for row in download_batch_results(laptop)[1]] == [
        ("empty.png", "The file is empty."),
        ("clip.mp4", "videos have a tab of their own"),
    ]


def test_drop_appends_and_oversize_file_is_skipped(laptop, save_disc_image, tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(110 << 20)
    open_tab(laptop, "Batch")
    upload_files(laptop, "batch", [save_disc_image(), tmp_path / "huge.jpg"])
    expect(laptop.locator(CAPTIONS)).to_have_text(["disc.png"])
    expect(locate_alert(laptop)).to_contain_text("huge.jpg is larger than the limit")
    drop_file(
        laptop,
        save_pdf(tmp_path / "deck.pdf", save_disc_image(), save_disc_image((480, 300), "b.png")),
    )
    names = ["disc.png", "deck-page-1.pdf", "deck-page-2.pdf"]
    expect(laptop.locator(CAPTIONS)).to_have_text(names)
    # No untranslated key, apart from Gradio's own announcement to screen readers.
    assert not re.search(r"common\.(?!complete)", laptop.locator("body").inner_text())

    (regions := tmp_path / "regions.csv").write_text(
        "picture,name,x,y,width,height\ndisc.png,Disc,100,80,120,120\ndisk.png,Disc,1,1,9,9\n"
    )
    load_regions(laptop, regions)
    expect(laptop.locator("#batch-table th").first).to_have_text("Disc")
    expect(locate_alert(laptop)).to_contain_text("The regions for disk.png are not used")
    archive, (first, second, _) = download_batch_results(laptop)
    attention, first_look_seconds = (
        float(first[f"region_disc_{key}"]) for key in ("attention", "first_look_s")
    )
    assert attention > 0.3 and second["region_disc_attention"] == ""
    expect(laptop.locator("#batch-table td")).to_contain_text(
        [format_percent(attention), f"{first_look_seconds:.1f} s"]
    )
    assert "disc.regions.jpg" in archive.namelist()


def test_gallery_click_shows_the_full_heatmap(laptop, save_disc_image):
    open_tab(laptop, "Batch")
    squares = [save_disc_image(name=f"{n}.png", size=(900 + n, 900)) for n in range(1, 20)]
    upload_files(laptop, "batch", [save_disc_image(name="long.png", size=(1000, 2600)), *squares])
    laptop.get_by_role("link", name="19.png").click()
    image = laptop.get_by_role("dialog").locator("img")
    expect(image).to_have_js_property("naturalWidth", 919)
    expect(image).to_be_in_viewport(ratio=1)
    assert image.bounding_box()["height"] > 600
    click_button(laptop, "Close")
    expect(image).to_have_count(0)
    laptop.get_by_role("link", name="long.png").click()
    expect(image).to_have_class("long")
    assert image.bounding_box()["width"] == 1000


def test_renamed_image_keeps_its_regions_and_outside_region_only_warns(
    laptop, save_disc_image, tmp_path
):
    (tmp_path / "other").mkdir()
    sizes = {"photo.jpg": (320, 240), "other/photo.jpg": (321, 240), "photo.png": (322, 240)}
    images = [save_disc_image(name=name, size=size) for name, size in sizes.items()]
    (regions := tmp_path / "regions.csv").write_text(
        "picture,name,x,y,width,height\n,Logo,5,5,40,40\n,Footer,5,200,90,30\n"
        "photo.jpg,First,9,9,50,50\nphoto (2).jpg,Second,9,9,50,50\nphoto.png,Third,9,9,50,50\n"
    )
    open_tab(laptop, "Batch")
    choose_model(laptop)
    load_regions(laptop, regions)
    expect(laptop.locator("#batch-result")).to_contain_text("Regions: Logo")
    upload_files(laptop, "batch", [*images, save_disc_image(name="banner.png", size=(320, 50))])
    expect(locate_alert(laptop)).to_have_text(
        "“Footer” lies outside banner.png, so it is not measured there."
    )
    archive, rows = download_batch_results(laptop)
    keys = "logo", "footer", "first", "second", "third"
    assert {row["file"]: [k for k in keys if row[f"region_{k}_attention"]] for row in rows} == {
        "photo.jpg": ["logo", "footer", "first"],
        "photo (2).jpg": ["logo", "footer", "second"],
        "photo (3).png": ["logo", "footer", "third"],
        "banner.png": ["logo"],
    }
    assert (rows[-1]["warning"], rows[-1]["error"]) == ("regions outside the picture: Footer", "")
    assert "banner.overlay.jpg" in archive.namelist()


def test_pdf_over_the_page_limit_keeps_the_current_batch(laptop, save_disc_image, tmp_path):
    open_tab(laptop, "Batch")
    upload_files(laptop, "batch", image := save_disc_image(size=(16, 16)))
    expect(laptop.locator(CAPTIONS)).to_have_text(["disc.png"])
    upload_files(laptop, "batch", save_pdf(tmp_path / "deck.pdf", *[image] * 100))
    expect(locate_alert(laptop)).to_contain_text("deck.pdf: the batch would have 101 pictures")
    expect(laptop.locator(CAPTIONS)).to_have_text(["disc.png"])
