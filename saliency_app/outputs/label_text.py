"""Rasterising single-line labels in any script.

resvg shapes the text, orders right-to-left runs, and falls back to the system's fonts for the
characters that the bundled Roboto lacks. OpenCV and Pillow have no font fallback.
"""

import unicodedata
from collections.abc import Sequence
from html import escape
from importlib.resources import files

import cv2
import numpy as np

from saliency_core.base.images import resize_array
from saliency_core.types import Array

_MAX_RENDERED_HEIGHT = 64  # In pixels. Taller labels are upscaled, to bound the canvas size.
_FONT_SIZE, _BASELINE = 0.7, 0.74  # As fractions of the height.
_INVALID_CATEGORIES = ("Cc", "Cs")  # Control codes and surrogates, which XML cannot contain.
_INVALID_CHARACTERS = "\ufffe\uffff"


def rasterise_labels(labels: Sequence[Sequence[str]], height: int) -> list[Array]:
    """Return one black-on-white uint8 RGB image of `height` rows per label.

    Each label is a sequence of fields, which are laid out separately from left to right, so that a
    right-to-left name cannot reorder the numbers beside it.
    """
    row_height = min(height, _MAX_RENDERED_HEIGHT)
    fields = list(dict.fromkeys(field for label in labels for field in label))
    field_images = dict(zip(fields, _rasterise_fields(fields, row_height), strict=True))
    images = [np.hstack([field_images[field] for field in label]) for label in labels]
    return [
        resize_array(image, (image.shape[1] * height // row_height, height)) for image in images
    ]


def _rasterise_fields(fields: list[str], height: int) -> list[Array]:
    """Render all `fields` in one call, because each call scans the font directories."""
    import resvg_py

    pitch = 2 * height  # Keeps tall glyphs out of the adjacent rows.
    elements = "".join(
        f'<text x="{height}" y="{index * pitch + _BASELINE * height}">{_escape_text(field)}</text>'
        for index, field in enumerate(fields)
    )
    width = height * (max(map(len, fields)) + 2)
    png = resvg_py.svg_to_bytes(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{pitch * len(fields)}" '
        f'font-family="Roboto" font-size="{_FONT_SIZE * height}">{elements}</svg>',
        background="white",
        font_dirs=[str(files("font_roboto") / "files")],
        skip_system_fonts=all(map(str.isascii, fields)),
    )
    canvas = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    assert canvas is not None
    images = []
    for row in canvas.reshape(len(fields), pitch, width, 3)[:, :height, :, ::-1]:
        columns = np.flatnonzero((row < 255).any(axis=(0, 2)))
        images.append(
            row[:, columns[0] : columns[-1] + height // 3] if len(columns) else row[:, :1]
        )
    return images


def _escape_text(text: str) -> str:
    return escape(
        "".join(
            character
            for character in text
            if unicodedata.category(character) not in _INVALID_CATEGORIES
            and character not in _INVALID_CHARACTERS
        )
    )
