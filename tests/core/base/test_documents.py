import base64
import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pypdfium2
import pytest
from PIL import Image

from devtools.sites import serve_directory
from saliency_core import SaliencyError
from saliency_core.base import documents
from saliency_core.base.images import (
    DocumentPage,
    pages_of,
    read_image,
    read_image_size,
    read_pixel_count,
)
from tests.support.media import make_disc_image

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'


def build_svg(body, size='width="80" height="40"'):
    return f"<svg {NAMESPACES} {size}>{body}</svg>".encode()


def build_image_element(link, attribute="href"):
    return f'<image {attribute}="{link}" width="80" height="40"/>'


def build_data_url(content, kind):
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_pdf(path, pages):
    first, *rest = (Image.new("RGB", size, colour) for size, colour in pages)
    first.save(path, "PDF", save_all=True, append_images=rest, resolution=72)
    return path


def test_each_pdf_page_is_read_as_an_image(tmp_path):
    expected = [((595, 842), RED), ((1440, 900), GREEN), ((300, 250), BLUE)]
    pages = pages_of(write_pdf(tmp_path / "deck", expected))
    assert [(page.name, page.stem) for page in pages][1] == ("deck, page 2", "deck-page-2")
    with ThreadPoolExecutor(6) as pool:
        sizes = list(pool.map(read_image_size, pages * 50))
        images = list(pool.map(read_image, pages))
    assert sizes == [(1190, 1684), (1440, 900), (600, 500)] * 50
    for pixels, size, (_, colour) in zip(images, sizes, expected, strict=False):
        assert pixels.shape == (*size[::-1], 3)
        assert np.abs(pixels.astype(int) - colour).max() <= 3
    assert read_pixel_count(tmp_path / "deck") == 1190 * 1684
    with pytest.raises(SaliencyError, match="deck: The document has 3 pages"):
        read_image(tmp_path / "deck")
    with pytest.raises(SaliencyError, match=r"No page 4\. The last page is 3"):
        read_image(DocumentPage(tmp_path / "deck", 4))


def test_pdf_scale_does_not_depend_on_page_height(tmp_path):
    sizes = [(390, 844), (390, 2400), (1440, 900), (1440, 2400)]
    pages = pages_of(write_pdf(tmp_path / "a.pdf", [(size, RED) for size in sizes]))
    assert list(map(read_image_size, pages)) == [
        (780, 1688),
        (780, 4800),
        (1440, 900),
        (1440, 2400),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the reads of subprocesses")
def test_reading_a_pdf_page_does_not_read_the_other_pages(tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8))

    def count_bytes_read(page_count):
        path = tmp_path / f"{page_count}.pdf"
        noise.save(path, save_all=True, append_images=[noise] * (page_count - 1), quality=95)
        last_page = pages_of(path)[-1]
        start = psutil.Process().io_counters().read_chars
        assert read_image(last_page).size == 3 * read_pixel_count(last_page)
        return psutil.Process().io_counters().read_chars - start

    count_bytes_read(2)  # Imports are read once.
    extra_bytes = count_bytes_read(100) - count_bytes_read(2)
    assert extra_bytes < (tmp_path / "100.pdf").stat().st_size / 10


def test_rotated_page_is_predicted_upright(tmp_path, fast):
    make_disc_image((80, 70)).save(tmp_path / "a.pdf", resolution=72)
    with pypdfium2.PdfDocument(tmp_path / "a.pdf") as pdf:
        pdf[0].set_rotation(90)
        pdf.save(tmp_path / "b.pdf")
    (page,) = pages_of(tmp_path / "b.pdf")
    density = fast.predict(page).density
    assert page.stem == "b" and density.shape[::-1] == read_image_size(page) == (480, 640)
    assert np.unravel_index(density.argmax(), density.shape) == pytest.approx((160, 340), abs=30)


def test_document_over_a_limit_is_rejected_before_rendering(tmp_path, monkeypatch):
    monkeypatch.delattr(documents.Document, "render_page")
    (page,) = pages_of(write_pdf(tmp_path / "a.pdf", [((9, 9), RED)] * 101))
    with pytest.raises(SaliencyError, match="101 pages are more than the limit of 100"):
        read_image(page)
    with pytest.raises(SaliencyError, match="limit of 1 megapixels"):
        read_image(write_pdf(tmp_path / "b.pdf", [((600, 600), RED)]), 1_000_000)
    with pytest.raises(SaliencyError, match="limit of 150 megapixels"):
        read_image(build_svg("", 'width="1e6" height="1e6"'))


def test_rendering_times_out(monkeypatch):
    monkeypatch.setattr(documents, "RENDER_TIMEOUT_SECONDS", 0.5)
    noise = '<filter id="f"><feTurbulence baseFrequency=".1" numOctaves="999"/></filter>'
    body = noise + '<rect width="900" height="900" filter="url(#f)"/>' * 99
    with pytest.raises(SaliencyError, match=r"timed out after 0\.5 seconds"):
        read_image(build_svg(body, 'width="900" height="900"'))


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ('width="80px" height="40"', (80, 40)),
        ('width="1in" height="12.7mm" viewBox="0 0 2 1"', (96, 48)),
        ('viewBox="-5,-5,80,40"', (80, 40)),
        ('width="100%" height="100%" viewBox="0 0 80 40"', (80, 40)),
        ('height="30pt" viewBox="0 0 2 1"', (80, 40)),
    ],
)
def test_svg_size_matches_browser(tmp_path, attributes, size):
    (tmp_path / "a.svg").write_bytes(build_svg('<circle r="999" fill="red"/>', attributes))
    pixels = read_image(tmp_path / "a.svg")
    assert pixels.shape[1::-1] == read_image_size(tmp_path / "a.svg") == size
    assert (pixels == RED).all()


def test_svg_encodings_and_syntax_variants_render_identically():
    rect = '<rect id="é" width="40" height="40" fill="#00f"/>'
    document = build_svg(rect).decode()
    expected = read_image(document.encode())
    assert (expected[:, :40] == BLUE).all() and (expected[:, 40:] == WHITE).all()
    for content in (
        document.encode("utf-8-sig"),
        document.encode("utf-16"),
        f'\n<?xml version="1.0" encoding="ISO-8859-1"?><!-- Made by -->{document}'.encode(
            "latin-1"
        ),
        f'<!DOCTYPE svg [<!ENTITY b "#00f">]>{document.replace("#00f", "&b;")}'.encode(),
        document.replace(NAMESPACES, "").encode(),
        build_svg(f'<defs>{rect}</defs><a href="page.html"><use xlink:href="#é"/></a>'),
        build_svg(f"<style>rect {{ fill: #00f }}</style>{rect.replace('#00f', 'red')}"),
    ):
        assert (read_image(content) == expected).all()


@pytest.mark.parametrize("font", ["", 'font-family="No Such Font"', 'font-family="sans-serif"'])
def test_missing_font_uses_fallback(font):
    assert (
        read_image(build_svg(f'<text y="30" font-size="30" {font}>Sale</text>')) < 99
    ).mean() > 0.05


def test_svg_loads_no_external_resource(tmp_path):
    red = io.BytesIO()
    Image.new("RGB", (80, 40), RED).save(red, "PNG")
    (tmp_path / "red.png").write_bytes(red.getvalue())
    (tmp_path / "red.css").write_text("rect { fill: red }")
    (tmp_path / "red.xml").write_text('<rect width="80" height="40" fill="red"/>')
    assert (
        read_image(build_svg(build_image_element(build_data_url(red.getvalue(), "png")))) == RED
    ).all()
    with serve_directory(tmp_path) as (server_url, requested_paths):
        for base_url in (tmp_path, tmp_path.as_uri(), server_url):
            link = f"{base_url}/red.png"
            for body in (
                build_image_element(link),
                build_image_element(link, "xlink:href"),
                f'<filter id="f"><feImage href="{link}"/></filter>',
            ):
                with pytest.raises(SaliencyError, match="outside the file"):
                    read_image(build_svg(body))
            nested = build_image_element(
                build_data_url(build_svg(build_image_element(link)), "svg+xml")
            )
            styled = f'<style>@import "{base_url}/red.css";</style>'
            styled += '<g fill="white"><rect width="80" height="40"/></g>'
            assert (read_image(build_svg(nested)) == WHITE).all()
            assert (read_image(build_svg(styled)) == WHITE).all()
            entity = f'<!DOCTYPE svg [<!ENTITY red SYSTEM "{base_url}/red.xml">]>'.encode()
            with pytest.raises(SaliencyError, match="Damaged SVG"):
                read_image(entity + build_svg("&red;"))
    assert requested_paths == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_svg("<g>"), "Damaged SVG"),
        (build_svg("", 'width="1e999" height="9"'), "Damaged SVG"),
        (build_svg("<g>" * 5000 + "</g>" * 5000), "Damaged SVG"),
        (build_svg("", ""), "has no size"),
        (b"<html><svg/></html>", "Not an SVG file"),
    ],
    ids=range(5),
)
def test_invalid_svg_error_names_the_cause(content, message):
    with pytest.raises(SaliencyError, match=message):
        read_image(content)
