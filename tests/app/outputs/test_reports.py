"""The HTML reports."""

import datetime
import re

import numpy as np
import pypdfium2
import pytest
from bs4 import BeautifulSoup

import saliency_core
from saliency_app.outputs.image_outputs import get_download_name
from saliency_app.outputs.report import ReportHeader, render_comparison_report, render_image_report
from saliency_core.base.images import read_image
from saliency_core.comparison import compare
from saliency_core.postprocessing.geometry import Region
from tests.support.paths import EXAMPLES

BUTTON = Region("Button", 64, 530, 268, 72)


@pytest.fixture(scope="module")
def page(fast):
    return fast.predict(EXAMPLES / "landing-page.jpg", steady=True)


def test_report_starts_with_conclusion_and_ends_with_licence(fast, page):
    header, result = (
        ReportHeader("Spring campaign", "For the trustees."),
        compare(page, page, [BUTTON]),
    )
    for html, conclusion in (
        (render_image_report(page, "a.png", fast, [BUTTON], header=header), "“Button” gets"),
        (
            render_image_report(page, "a.png", fast, header=header),
            "Viewers tend to look here first",
        ),
        (render_comparison_report(result, fast, header=header), "It is too close to call"),
    ):
        lines = list(BeautifulSoup(html, "html.parser").stripped_strings)[1:]
        assert lines[0] == "Spring campaign"
        assert str(datetime.date.today().year) in lines[1]
        assert lines[2].startswith(conclusion)
        assert lines[lines.index("Notes") + 1] == "For the trustees."
        assert lines[-1].startswith("Terms: the MIT licence. Times and the order")
        assert ("Four times in five" in html) == ("Viewers" not in conclusion)
        assert "/ 100" not in " ".join(lines)


def test_gaze_plot_follows_region_table_and_replaces_hotspot_table(fast, page):
    regions = [Region("Corner", 900, 700, 99, 99), BUTTON, Region("Headline", 60, 200, 500, 200)]
    report = BeautifulSoup(render_image_report(page, "a.png", fast, regions), "html.parser")
    table = report.table
    assert "Typical order" not in report.text
    first_looks = {
        region.name: float(row("td")[-1].text.removesuffix(" s"))
        for region, row in zip(regions, table("tr")[1:], strict=True)
    }
    assert " → ".join(sorted(first_looks, key=first_looks.get)) in report.text


@pytest.mark.parametrize(("screens", "region_count"), [(1, 0), (1, 30), (6, 30)])
def test_first_printed_page_has_conclusion_and_image(browser, fast, page, screens, region_count):
    prediction = fast.predict(np.vstack([page.image] * screens))
    regions = [Region(f"Item {index}", 20 * index, 300, 90, 90) for index in range(region_count)]
    header = ReportHeader("Spring campaign", "A line of notes.\n" * 40)
    tab = browser.new_page()
    tab.set_content(render_image_report(prediction, "a.png", fast, regions, header=header))
    first_page = pypdfium2.PdfDocument(tab.pdf(format="A4"))[0]
    tab.close()
    assert "attention" in first_page.get_textpage().get_text_bounded()
    images = first_page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    assert any(image.get_px_size()[0] > 500 for image in images)


def test_box_numbers_match_table_rows(fast, page, monkeypatch):
    drawn_boxes = []

    def record_boxes(pixels, prediction, regions, values, numbers, show_names):
        drawn_boxes.append({n: region.x for n, region in zip(numbers, regions, strict=True)})
        return pixels

    monkeypatch.setattr("saliency_app.outputs.report.annotate_image", record_boxes)
    regions = [Region("old", 5, 0, 9, 9, "A"), BUTTON, Region("new", 7, 0, 9, 9, "B")]
    html = render_comparison_report(compare(page, page, regions), fast)
    assert re.findall(r"<td>(\d\. [^<]+)", html.replace("&nbsp;", " ")) == [
        *("1. old", "2. Button", "3. new"),
        *("1. old in A", "2. Button in A", "2. Button in B", "3. new in B"),
    ]
    assert drawn_boxes == [{1: 5, 2: 64}, {2: 64, 3: 7}]


def test_user_text_is_escaped(page):
    text = "<img src=x onerror=alert(1)>"
    model = saliency_core.Model(text, lambda pixels: pixels)
    regions, header = [Region(text, 0, 0, 50, 50)], ReportHeader(text, text)
    for html in (
        render_image_report(page, text, model, regions, header=header),
        render_comparison_report(compare(page, page, regions, [text, text]), model, header=header),
    ):
        assert text not in html
        assert "&lt;img src=x" in html
        assert html.count("<img ") == html.count('<img src="data:') > 1


@pytest.mark.parametrize("screens", [1, 6])
def test_printed_report_has_clear_margins_and_no_empty_pages(browser, fast, page, screens):
    prediction = fast.predict(np.vstack([read_image(page.image)] * screens))
    tab = browser.new_page(viewport={"width": 360, "height": 700})
    for html in (
        render_image_report(prediction, "a.png", fast, [BUTTON]),
        render_comparison_report(
            compare(prediction, [prediction] * (8 // screens - 1 or 1), [BUTTON]), fast
        ),
    ):
        tab.set_content(html)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        pdf_pages = pypdfium2.PdfDocument(tab.pdf(format="A4"))
        assert len(pdf_pages) <= 6
        for number, pdf_page in enumerate(pdf_pages, start=1):
            has_ink = np.asarray(pdf_page.render(0.5).to_pil().convert("L"))[:-20] < 250
            assert not has_ink[:, :15].any() and not has_ink[:, -15:].any()
            # Only the last sheet may be mostly empty.
            assert (
                number == len(pdf_pages)
                or np.flatnonzero(has_ink.any(axis=1))[-1] > len(has_ink) / 2
            )
    tab.close()


def test_download_name_differs_from_input_name():
    assert get_download_name("page.png", "map") == "page.map.png"
    assert get_download_name("page.png", "overlay") == "page.overlay.jpg"
    assert get_download_name("deck.pdf, page 2", "map") == "deck-page-2.map.png"


def test_tall_advert_is_not_split_into_strips(fast):
    html = render_image_report(fast.predict(np.zeros((1050, 300, 3), np.uint8)), "advert.png", fast)
    assert {len(figure("img")) for figure in BeautifulSoup(html, "html.parser")("figure")} == {1}
