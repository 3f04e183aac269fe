"""Rasterising an SVG with resvg, so that it matches a browser's `<img>` or is refused."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import BinaryIO
from xml.etree import ElementTree

import resvg_py

from . import UnsupportedFeatureError
from .cascade import SVG_PREFIX, inline_styles
from .data_urls import decode_data_url, encode_data_url, normalise_raster_image
from .foreign_objects import replace_foreign_objects

_ANIMATION_TAGS = ("animate", "animateMotion", "animateTransform", "set")
_HREF_ATTRIBUTES = ("href", "{http://www.w3.org/1999/xlink}href")
_FALLBACK_FONT = "Roboto"
_STDOUT_DESCRIPTOR = 1


def render_svg(content: bytes) -> bytes:
    """Return the content of a PNG file."""
    svg = normalise_svg(content)
    with tempfile.TemporaryFile() as log:
        with _redirect_native_stdout(log):
            png = resvg_py.svg_to_bytes(
                svg,
                dpi=96,
                log_information=True,
                languages=["en"],
                # resvg omits text in a missing font, unless the generic families are available.
                font_dirs=[str(files("font_roboto") / "files")],
                font_family=_FALLBACK_FONT,
                serif_family=_FALLBACK_FONT,
                sans_serif_family=_FALLBACK_FONT,
                cursive_family=_FALLBACK_FONT,
                fantasy_family=_FALLBACK_FONT,
                monospace_family=_FALLBACK_FONT,
            )
        log.seek(0)
        _check_warnings(log.read().decode(errors="replace"))
    return png


def _check_warnings(log: str) -> None:
    """resvg replaces what it cannot parse with a default, and only logs a warning."""
    for name, value in re.findall(r"(?:Failed to parse|Invalid) '?([\w-]+)'? value: '(.*)'", log):
        # Browsers also ignore unknown keywords and dangling references, and substitute fonts.
        has_function_or_unit = re.search(r"(?<!url)\(|\b\d+[a-z%]", re.sub(r"#[\w-]+", "", value))
        if has_function_or_unit and name != "font-family":
            raise UnsupportedFeatureError(f"{name} value {value[:80]!r}")
    if match := re.search(r"Failed to (?:decode an?|load) (.* image)", log):
        raise UnsupportedFeatureError(f"undecodable {match[1]}")


def normalise_svg(content: bytes) -> str:
    """Rewrite an SVG with only the features that resvg implements."""
    root = ElementTree.fromstring(content.lstrip())
    for tag in _ANIMATION_TAGS:
        if root.find(f".//{SVG_PREFIX}{tag}") is not None:
            raise UnsupportedFeatureError(f"animation with <{tag}>")
    inline_styles(root)
    for tag in ("image", "feImage"):
        for element in root.iter(SVG_PREFIX + tag):
            for name in _HREF_ATTRIBUTES:
                if (url := element.get(name, "").strip()).startswith("data:"):
                    element.set(name, _normalise_embedded_image(url))
    replace_foreign_objects(root)
    return ElementTree.tostring(root, encoding="unicode")


def _normalise_embedded_image(url: str) -> str:
    media_type, content = decode_data_url(url)
    if media_type == "image/svg+xml":
        return encode_data_url(media_type, normalise_svg(content).encode())
    return encode_data_url(*normalise_raster_image(media_type, content))


@contextmanager
def _redirect_native_stdout(file: BinaryIO) -> Iterator[None]:
    """resvg logs to the file descriptor, which `contextlib.redirect_stdout` does not affect."""
    original = os.dup(_STDOUT_DESCRIPTOR)
    os.dup2(file.fileno(), _STDOUT_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(original, _STDOUT_DESCRIPTOR)
        os.close(original)
