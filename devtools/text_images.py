"""Lines of text in known colours, for tests and benchmarks."""

from importlib.resources import files
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from saliency_core.detection.text_style import Colour
from saliency_core.types import Array

_QUALITY = 85


def draw_line(
    colour: Colour, background: Colour | Image.Image, size: int, is_bold: bool = False
) -> tuple[Image.Image, Array]:
    """Return an image of 480 x 96 pixels with one antialiased line, and the line's tight box."""
    path = files("font_roboto") / "files" / f"Roboto-{'Bold' if is_bold else 'Regular'}.ttf"
    image = Image.new("RGB", (480, 96))
    image.paste(background, (0, 0, *image.size))
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).text((21, 17), "Start your trial", 255, ImageFont.truetype(path, size))
    image.paste(colour, mask=mask)
    return image, np.array(mask.getbbox())


def compress_image(image: Image.Image, file_format: str) -> Array:
    image.save(buffer := BytesIO(), file_format, quality=_QUALITY)
    return np.asarray(Image.open(buffer))
