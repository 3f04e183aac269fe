"""Images that an SVG embeds as data URLs."""

import base64
import io
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from . import UnsupportedFeatureError

_RESVG_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_BROWSER_FORMATS = (*_RESVG_FORMATS, "AVIF", "BMP", "ICO")


def decode_data_url(url: str) -> tuple[str, bytes]:
    """Return the media type and the content."""
    header, _, payload = url.removeprefix("data:").partition(",")
    media_type, *parameters = (part.strip() for part in header.lower().split(";"))
    content = unquote_to_bytes(payload)
    # Padding is optional in a data URL, and the decoder ignores a surplus.
    return media_type, base64.b64decode(content + b"==") if "base64" in parameters else content


def encode_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def normalise_raster_image(media_type: str, content: bytes) -> tuple[str, bytes]:
    """Return the media type and content of an upright sRGB image that resvg can decode.

    Browsers detect the format from the content, and apply the orientation and the ICC profile.
    resvg trusts the media type, and ignores both.
    """
    from PIL import ExifTags, Image, ImageCms, ImageOps

    try:
        original = Image.open(io.BytesIO(content), formats=_BROWSER_FORMATS)
        profile = original.info.get("icc_profile")
        is_upright = original.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_srgb = not profile and original.mode != "CMYK"
        if original.format in _RESVG_FORMATS and is_upright and is_srgb:
            return Image.MIME[original.format], content
        image = ImageOps.exif_transpose(original)
    except (OSError, SyntaxError, ValueError) as error:
        raise UnsupportedFeatureError(f"undecodable embedded {media_type[:40]} data") from error
    if image.mode == "I;16":  # Pillow's conversion clips at 255 instead of scaling.
        image = image.point(lambda value: value / 257)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode not in ("L", "CMYK") or image.has_transparency_data:
        image = image.convert(mode)
    if profile:
        with suppress(OSError, ImageCms.PyCMSError):  # Browsers also ignore an invalid profile.
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
            image = converted or image
    # A photograph as PNG would take several times the memory.
    output_format = "JPEG" if original.format in ("JPEG", "MPO") else "PNG"
    output = io.BytesIO()
    image.convert(mode).save(output, output_format, quality=95, subsampling=0, compress_level=1)
    return f"image/{output_format.lower()}", output.getvalue()
