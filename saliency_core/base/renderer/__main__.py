"""Usage: renderer KIND PAGE_INDEX WIDTH HEIGHT [PATH]. Writes an image file to standard output.

Without PATH, the document is read from standard input.
"""

import sys
from pathlib import Path
from typing import BinaryIO

from . import UnsupportedFeatureError

_BYTES_PER_PIXEL, _MEMORY_OVERHEAD_BYTES = 24, 1 << 30


def render_pdf_page(source: BinaryIO | bytes, index: int, width: int, height: int) -> bytes:
    import pypdfium2

    document = pypdfium2.PdfDocument(source)
    document.init_forms()  # Otherwise, filled-in form fields render blank.
    page = document[index]
    # pypdfium2 rounds the scaled size up.
    scale = min(width / page.get_width(), height / page.get_height()) * (1 - 1e-9)
    bitmap = page.render(scale, rev_byteorder=True)
    return b"P6 %d %d 255\n" % (bitmap.width, bitmap.height) + bytes(bitmap.buffer)


def main(kind: str, index: int, width: int, height: int, path: str | None = None) -> None:
    if sys.platform == "linux":
        import resource

        memory_limit = _BYTES_PER_PIXEL * width * height + _MEMORY_OVERHEAD_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
    if kind == "SVG":
        from .svg import render_svg

        try:
            image = render_svg(sys.stdin.buffer.read())
        except UnsupportedFeatureError as error:
            sys.exit(f"Unsupported feature: {error}. Export it as PNG or PDF.")
    elif path:
        with Path(path).open("rb", buffering=0) as file:
            image = render_pdf_page(file, index, width, height)
    else:
        image = render_pdf_page(sys.stdin.buffer.read(), index, width, height)
    sys.stdout.buffer.write(image)


if __name__ == "__main__":
    kind, index, width, height, *path = sys.argv[1:]
    main(kind, int(index), int(width), int(height), *path)
