"""One image in many file formats, colour modes and sizes."""

import numpy as np
from PIL import Image

from saliency_core.base.images import read_image
from tests.support.paths import EXAMPLES

REFERENCE_IMAGE = Image.fromarray(read_image(EXAMPLES / "astronaut.jpg")).resize((320, 240))


def save_image_variants(directory):
    """Save the variants in `directory`, and return the expected image for each path."""
    directory.mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    rotated, grey = (
        REFERENCE_IMAGE.transpose(Image.Transpose.ROTATE_90),
        REFERENCE_IMAGE.convert("L"),
    )
    transparent, on_white = REFERENCE_IMAGE.convert("RGBA"), REFERENCE_IMAGE.copy()
    transparent.paste((0, 0, 0, 0), (220, 0, 320, 240))
    on_white.paste("white", (220, 0, 320, 240))
    single_pixel, panorama = REFERENCE_IMAGE.resize((1, 1)), REFERENCE_IMAGE.resize((6000, 200))
    variants = {
        "IMG_0001.HEIC": (rotated, REFERENCE_IMAGE, {"exif": exif.tobytes(), "quality": 95}),
        "phone v1.2.JPG": (
            rotated,
            REFERENCE_IMAGE,
            {"exif": exif, "quality": 95, "progressive": True},
        ),
        "print.jpeg": (REFERENCE_IMAGE.convert("CMYK"), REFERENCE_IMAGE, {"quality": 95}),
        "写真 #1 & 50%.avif": (REFERENCE_IMAGE, REFERENCE_IMAGE, {"quality": 95}),
        "صورة.webp": (transparent, on_white, {"lossless": True}),
        "really a png.jpg": (transparent, on_white, {"format": "PNG"}),
        "palette.gif": (REFERENCE_IMAGE.quantize(), REFERENCE_IMAGE.quantize().convert("RGB"), {}),
        "old.bmp": (REFERENCE_IMAGE, REFERENCE_IMAGE, {}),
        "scan.tif": (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), grey, {}),
        "dot.png": (single_pixel, single_pixel, {}),
        "panorama.png": (panorama, panorama, {}),
    }
    for name, (stored, _, options) in variants.items():
        stored.save(directory / name, **options)
    return {directory / name: expected for name, (_, expected, _) in variants.items()}


def assert_is_map_of(file, image, model):
    grey, density = np.asarray(Image.open(file)), model.predict(image).density
    assert grey.shape == density.shape
    assert np.abs(grey - 255 * density / density.max()).mean() < 1
