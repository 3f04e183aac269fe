"""Page sizes and rendering of PDF and SVG files, without access to external resources."""

import io
import math
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from saliency_core.errors import SaliencyError, get_first_line

MAX_PAGES = 100
MAX_MEGABYTES = {"PDF": 200, "SVG": 50}
RENDER_TIMEOUT_SECONDS = 60  # Per page.
_NARROW_PAGE_WIDTH = 1000  # In points. Text on paper and slides needs two pixels per point.
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "em": 16, "ex": 8}
_PIXELS_PER_UNIT |= {"mm": 96 / 25.4, "cm": 96 / 2.54}
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even for separate files.


@dataclass(frozen=True)
class Document:
    kind: str
    source: Path | bytes = field(repr=False)
    page_sizes: dict[int, tuple[int, int]]  # In pixels, by zero-based index, of the selected pages.

    def get_only_page(self) -> tuple[int, tuple[int, int]]:
        """Return the index and size of the selected page, which must be the only one."""
        if len(self.page_sizes) != 1:
            raise SaliencyError(f"The document has {len(self.page_sizes)} pages. Choose one.")
        return next(iter(self.page_sizes.items()))

    def render_page(self) -> bytes:
        """Return the only selected page as the content of an image file.

        A small file can take unbounded time to render, and only a subprocess can be stopped.
        """
        index, size = self.get_only_page()
        command = [sys.executable, "-P", "-m", "renderer", self.kind, *map(str, (index, *size))]
        import_paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        try:
            process = subprocess.run(
                [*command, str(self.source)] if isinstance(self.source, Path) else command,
                input=self.source if isinstance(self.source, bytes) else b"",
                env=os.environ | {"PYTHONPATH": os.pathsep.join(import_paths)},
                capture_output=True,
                timeout=RENDER_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise SaliencyError(
                f"Rendering timed out after {RENDER_TIMEOUT_SECONDS} seconds."
            ) from error
        if process.returncode:
            last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = last_line if process.returncode == 1 else "It needs too much memory."
            raise SaliencyError(f"Could not render this {self.kind}. {cause}")
        return process.stdout


def read_document(source: Path | bytes, page_number: int | None = None) -> Document | None:
    """Select the one-based `page_number`, or every page. Return None for other file formats.

    Only the selected pages of a PDF are read, so processing all pages in turn takes linear time.
    """
    # Unbuffered, since PDFium reads small blocks from all over the file.
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0) as file:
        # Without its NUL bytes and byte-order mark, UTF-16 reads as ASCII.
        head = file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if head.startswith(b"%PDF-"):
            kind = "PDF"
        elif head.startswith(b"<") and re.search(rb"<(\w+:)?svg\b", head):
            kind = "SVG"
        else:
            return None
        if file.seek(0, os.SEEK_END) > (limit := MAX_MEGABYTES[kind]) * 1e6:
            raise SaliencyError(f"Larger than the limit of {limit} MB for {kind} files.")
        file.seek(0)
        if kind == "PDF":
            return Document(kind, source, _read_pdf_page_sizes(file, page_number))
        _select_page_indices(1, page_number)
        return _parse_svg(file.read())


def _select_page_indices(page_count: int, page_number: int | None) -> range:
    if page_number is None:
        return range(page_count)
    if not 1 <= page_number <= page_count:
        raise SaliencyError(f"No page {page_number}. The last page is {page_count}.")
    return range(page_number - 1, page_number)


def _read_pdf_page_sizes(file: BinaryIO, page_number: int | None) -> dict[int, tuple[int, int]]:
    with _PDFIUM_LOCK:
        import pypdfium2

        try:
            with pypdfium2.PdfDocument(file) as pdf:
                if len(pdf) > MAX_PAGES:
                    raise SaliencyError(f"{len(pdf)} pages are more than the limit of {MAX_PAGES}.")
                indices = _select_page_indices(len(pdf), page_number)
                return {index: _convert_to_pixels(*pdf.get_page_size(index)) for index in indices}
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise SaliencyError("The PDF needs a password. Save a copy without one.") from error
            raise SaliencyError("Damaged PDF.") from error


def _convert_to_pixels(width: float, height: float) -> tuple[int, int]:
    """Scale a page size in points by its width only, so that equally wide pages share regions."""
    scale = 2 if width <= _NARROW_PAGE_WIDTH else 1
    return math.ceil(width * scale), math.ceil(height * scale)


def _parse_svg(content: bytes) -> Document:
    """Validate and re-serialise an SVG, so that the renderer gets exactly what was validated."""
    try:
        root = ElementTree.fromstring(content.lstrip())
        if root.tag == "svg":  # An inline SVG copied from HTML has no namespace.
            root.set("xmlns", _SVG_NAMESPACE)
        elif root.tag != f"{{{_SVG_NAMESPACE}}}svg":
            raise SaliencyError("Not an SVG file, although it contains an <svg> element.")
        _reject_external_links(root)
        width, height = _compute_svg_size(root)
        root.attrib |= {"width": str(width), "height": str(height)}
        return Document("SVG", ElementTree.tostring(root), {0: (width, height)})
    except (ElementTree.ParseError, LookupError, ArithmeticError, RecursionError) as error:
        raise SaliencyError(f"Damaged SVG ({get_first_line(error)}).") from error


def _reject_external_links(root: ElementTree.Element) -> None:
    """Raise for a linked file: resvg would open it, and omitting it would change the image."""
    for element in root.iter():
        if element.tag.rpartition("}")[2] not in ("image", "feImage", "use"):
            continue
        for name, link in element.items():
            is_internal = re.match(r"$|#[^/\\]*$|data:[^,#]*,", link.strip())
            if name.rpartition("}")[2] == "href" and not is_internal:
                raise SaliencyError(
                    f"The SVG links to {link[:80]!r}, outside the file. "
                    "Export it with its images embedded."
                )


def _compute_svg_size(root: ElementTree.Element) -> tuple[int, int]:
    """Return the size in pixels. A missing or percentage side is derived from the viewBox."""
    width, height = _parse_length(root.get("width", "")), _parse_length(root.get("height", ""))
    if not (width and height):
        view_box = [float(number) for number in re.findall(_NUMBER, root.get("viewBox", ""))]
        if len(view_box) != 4 or min(view_box[2:]) <= 0:
            raise SaliencyError("The SVG has no size. Give it a width and height, or a viewBox.")
        scale = width / view_box[2] or height / view_box[3] or 1
        width, height = view_box[2] * scale, view_box[3] * scale
    return max(1, round(width)), max(1, round(height))


def _parse_length(text: str) -> float:
    """Return an absolute CSS length in pixels, or 0 for any other `text`."""
    match = re.fullmatch(rf"({_NUMBER})([a-z]*)", text.strip())
    return max(0, float(match[1])) * _PIXELS_PER_UNIT.get(match[2], 0) if match else 0
