"""Decoding, resizing and encoding of images and saliency maps."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from saliency_core.base.documents import Document, read_document
from saliency_core.base.hdr import ColourEncoding, tone_map
from saliency_core.errors import SaliencyError, format_names, get_first_line, translate_errors
from saliency_core.types import Array, Size


@dataclass(frozen=True)
class DocumentPage:
    """One page of a PDF, or the only image in any other file."""

    path: Path
    number: int | None = None  # One-based, or None for a single-page file.

    @property
    def name(self) -> str:
        return self.path.name + (f", page {self.number}" if self.number else "")

    @property
    def stem(self) -> str:
        return self.path.stem + (f"-page-{self.number}" if self.number else "")

    def __str__(self) -> str:
        return str(self.path.parent / self.name)


type ImageSource = str | os.PathLike[str] | DocumentPage | bytes | Image.Image | Array

MAX_PIXELS = 150_000_000
MAX_JPEG_SIDE = 65_500
IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .gif .bmp .tif .tiff .avif .heic .heif .ppm .pgm".split()
)
DOCUMENT_SUFFIXES = frozenset({".pdf", ".svg"})
IMAGE_OR_DOCUMENT_SUFFIXES = IMAGE_SUFFIXES | DOCUMENT_SUFFIXES
# An allowlist, because some of Pillow's other decoders run external programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM")
_TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)
_DECODER_ERRORS = (ValueError, SyntaxError, EOFError, RuntimeError)
_STRIP_PIXELS = 1 << 17
_COLOUR_ENCODING_KEY = "saliency_colours"  # A key of Image.info.

pillow_heif.register_heif_opener()


def read_image(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Array:
    """Decode an image as an image viewer displays it.

    The EXIF orientation and ICC profile are applied, HDR is tone mapped, and transparency is
    composited on white.

    Args:
        source: A path, a `DocumentPage`, a file's bytes, a PIL image, or an array of shape
            (height, width) or (height, width, 1, 3 or 4 channels). An array holds floats in
            [0, 1], integers up to 255, or uint16 values.
        max_pixels: The limit on width times height.

    Returns:
        sRGB pixels as uint8, of shape (height, width, 3).

    Raises:
        SaliencyError: `source` is unreadable, exceeds `max_pixels`, has several pages, or is an
            array with an ambiguous range.
    """
    if isinstance(source, np.ndarray):
        return _convert_array(source, max_pixels)
    if isinstance(source, Image.Image):
        with _translate_image_errors(getattr(source, "filename", "") or "image", max_pixels):
            _check_size(source.size, max_pixels)
            return _convert_to_srgb_array(_attach_colour_encoding(source).copy())
    if not isinstance(source, str | os.PathLike | DocumentPage | bytes):
        raise SaliencyError(
            f"Expected a path, a PIL image or an array, got {type(source).__name__}."
        )
    path_or_bytes = source if isinstance(source, DocumentPage | bytes) else Path(source)
    with _open_image(path_or_bytes, max_pixels) as image:
        return _convert_to_srgb_array(_attach_colour_encoding(image))


def read_alpha(source: ImageSource) -> Array | None:
    """Return the upright uint8 alpha channel that `read_image` discards, or None without one."""
    if isinstance(source, np.ndarray):
        return _to_8_bit(source)[..., 3] if source.shape[2:] == (4,) else None
    if isinstance(source, Image.Image):
        if not source.has_transparency_data:
            return None
        return np.asarray(ImageOps.exif_transpose(source).convert("RGBA").getchannel("A"))
    with _open_image(source if isinstance(source, DocumentPage | bytes) else Path(source)) as image:
        return read_alpha(image)


def pages_of(path: Path | str) -> list[DocumentPage]:
    """List the pages of a file.

    Args:
        path: A PDF, an SVG or an image file.

    Returns:
        One item per page of a PDF, which `Model.predict` accepts. Any other file, including an
        unreadable one, gives a single item.
    """
    path = Path(path)
    try:
        page_count = len(_read_page_sizes(path))
    except SaliencyError:
        page_count = 1  # The error is raised again when the page is read.
    return (
        [DocumentPage(path, number + 1) for number in range(page_count)]
        if page_count > 1
        else [DocumentPage(path)]
    )


def read_image_size(source: Path | DocumentPage) -> Size:
    """Return the upright (width, height). For a multi-page PDF, return the largest page's."""
    if sizes := _read_page_sizes(source):
        return max(sizes, key=math.prod)
    with _open_image(source) as image:
        return image.size[::-1] if _is_transposed(image) else image.size


def read_pixel_count(source: Path | DocumentPage) -> int:
    """Return width times height from the header. Unlike the size, it never decodes a PNG."""
    if sizes := _read_page_sizes(source):
        return max(map(math.prod, sizes))
    with _open_image(source) as image:
        return image.width * image.height


def read_map(path: Path | str) -> Array:
    """Read a saliency map without rescaling its values.

    Args:
        path: An 8- or 16-bit greyscale image, a .npy file, or a .mat file with one matrix.

    Returns:
        An array of shape (height, width), in the file's dtype.

    Raises:
        SaliencyError: The file is undecodable, is in colour, has varying alpha, or is not 2-D.
    """
    path = Path(path)
    if read_array := {".npy": _read_npy_array, ".mat": _read_matlab_array}.get(path.suffix.lower()):
        values = read_array(path)
        values = values.squeeze() if values.ndim > 2 else values
        if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.size:
            raise SaliencyError(
                f"{path}: Expected a 2-D array of numbers, got shape {values.shape}."
            )
        return values
    with _open_image(path) as image:
        rgb = _read_16_bit_rgb(path, image)
        if image.has_transparency_data and np.ptp(
            image.convert("RGBA").getchannel("A").getextrema()
        ):
            raise SaliencyError(
                "A map must be greyscale and opaque, but this image has varying transparency "
                "(alpha channel). Save the values as greyscale."
            )
        if image.mode in ("L", "I", "F") or image.mode.startswith("I;16"):
            return np.asarray(image)
        if rgb is None:
            rgb = np.asarray(image.convert("RGB"))
    # JPEG compression adds slight chroma to greyscale images. A heatmap has far more.
    if np.ptp(rgb, axis=2).max() > max(rgb.max() / 8, 8):
        raise SaliencyError(f"{path}: A map must be greyscale, but this image is in colour.")
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _read_npy_array(path: Path) -> Array:
    with translate_errors(
        path,
        (ValueError, EOFError),
        lambda error: f"Not a NumPy array file ({get_first_line(error)}).",
    ):
        return np.asarray(np.load(path, allow_pickle=False))


def _read_matlab_array(path: Path) -> Array:
    """Return the file's only numeric matrix, whatever its name. Scalars and vectors are ignored."""
    from scipy.io import loadmat
    from scipy.sparse import issparse

    def describe_error(error: Exception) -> str:
        if isinstance(error, NotImplementedError):
            return "MATLAB's format 7.3 is unsupported. Save the map with save(..., '-v7')."
        return f"Not a readable MATLAB file ({get_first_line(error)})."

    # SciPy raises almost any exception type for a corrupt file.
    with translate_errors(path, Exception, describe_error):
        variables = {k: v for k, v in loadmat(path).items() if not k.startswith("__")}
    matrices = {
        name: value
        for name, value in variables.items()
        if (issparse(value) or isinstance(value, np.ndarray))
        and value.dtype.kind in "biufc"
        and sum(side > 1 for side in value.shape) > 1
    }
    if len(matrices) != 1:
        raise SaliencyError(
            f"{path}: Expected one numeric matrix, found {len(matrices)} among the variables "
            f"({format_names(variables)}). Save only the map."
        )
    (matrix,) = matrices.values()
    return np.ascontiguousarray(matrix.toarray() if issparse(matrix) else matrix)


def get_size(array: Array) -> Size:
    """Return (width, height)."""
    return array.shape[1], array.shape[0]


def scale_to_area(size: Size, area: float, multiple: int = 1) -> Size:
    """Scale `size` to about `area` pixels, and round each side to a multiple of `multiple`."""
    # Clamping the aspect ratio bounds the long side of a very thin image.
    aspect = min(max(size[0] / size[1], 1 / 16), 16)
    width, height = math.sqrt(area * aspect), math.sqrt(area / aspect)
    return (
        max(1, round(width / multiple)) * multiple,
        max(1, round(height / multiple)) * multiple,
    )


def limit_size(size: Size, max_side: int) -> Size:
    """Scale `size` down so that neither side exceeds `max_side`."""
    scale = min(1, max_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize_array(array: Array, size: Size) -> Array:
    """Resize bilinearly. Repeated halving avoids aliasing, and is far faster than INTER_AREA."""
    while (current := get_size(array)) != size:
        step = [max(target, (side + 1) // 2) for target, side in zip(size, current, strict=True)]
        if math.prod(step) > max(math.prod(current), math.prod(size)):
            # Shrink one axis before enlarging the other, to bound the intermediate size.
            step = list(map(min, step, current, strict=True))
        array = cv2.resize(array, step, interpolation=cv2.INTER_LINEAR)
    return array


def encode_image(pixels: Array, suffix: str) -> bytes:
    """Encode RGB, RGBA or greyscale `pixels` in the format of `suffix`, ".png" or ".jpg"."""
    if suffix == ".jpg" and max(pixels.shape) > MAX_JPEG_SIDE:
        raise SaliencyError(
            f"JPEG cannot hold an image with a side of over {MAX_JPEG_SIDE:,} pixels."
        )
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(
            pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        )
    options = [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else []
    succeeded, content = cv2.imencode(suffix, pixels, options)
    if not succeeded:
        raise SaliencyError(f"Could not encode an image of size {get_size(pixels)} as {suffix}.")
    return content.tobytes()


@contextmanager
def _open_file(source: Path | DocumentPage | bytes, max_pixels: int) -> Iterator[BinaryIO]:
    path_or_bytes = source.path if isinstance(source, DocumentPage) else source
    with (
        _translate_image_errors("image" if isinstance(source, bytes) else source, max_pixels),
        io.BytesIO(path_or_bytes)
        if isinstance(path_or_bytes, bytes)
        else path_or_bytes.open("rb") as file,
    ):
        if not file.read(1):
            raise SaliencyError("The file is empty.")
        file.seek(0)
        yield file


def _read_page_sizes(source: Path | DocumentPage) -> list[Size]:
    """Return the sizes of a document's selected pages, or an empty list for a raster image."""
    with _open_file(source, MAX_PIXELS):
        document = _read_document(source)
        return list(document.page_sizes.values()) if document else []


def _read_document(source: Path | DocumentPage | bytes) -> Document | None:
    if isinstance(source, DocumentPage):
        return read_document(source.path, source.number)
    return read_document(source)


@contextmanager
def _open_image(
    source: Path | DocumentPage | bytes, max_pixels: int = MAX_PIXELS
) -> Iterator[Image.Image]:
    with _open_file(source, max_pixels) as file:
        if document := _read_document(source):
            _, size = document.get_only_page()
            _check_size(size, max_pixels)
            file = io.BytesIO(document.render_page())
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=_FORMATS)
        with image:
            _check_size(image.size, max_pixels)
            yield image


def _is_transposed(image: Image.Image) -> bool:
    """Return whether the EXIF orientation swaps the width and height that Pillow reports."""
    if isinstance(image, PngImageFile) and image.fp:
        # Pillow decodes a whole PNG to look for EXIF data, which most do not have.
        image.fp.seek(0)
        content = image.fp.read()
        if not any(marker in content for marker in (b"eXIf", b"exif", b"adobe.xmp")):
            return False
    # Pillow already reports a TIFF's size upright.
    orientation = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation)
    return orientation in _TRANSPOSING_ORIENTATIONS


def _check_size(size: Size, max_pixels: int) -> None:
    if math.prod(size) > max_pixels:
        raise Image.DecompressionBombError
    if not math.prod(size):
        raise SaliencyError("The image has no pixels.")


def _translate_image_errors(source: object, max_pixels: int) -> AbstractContextManager[None]:
    def describe_error(error: Exception) -> str:
        if isinstance(error, Image.DecompressionBombError):
            return f"Larger than the limit of {max_pixels / 1e6:g} megapixels."
        if isinstance(error, UnidentifiedImageError):
            formats = "JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP, TIFF, PDF or SVG"
            return f"Not a {formats} image, or a damaged one."
        return getattr(error, "strerror", None) or f"Damaged image ({get_first_line(error)})."

    return translate_errors(
        source, (OSError, Image.DecompressionBombError, *_DECODER_ERRORS), describe_error
    )


def _read_16_bit_rgb(path: Path, image: Image.Image) -> Array | None:
    """Return a 16-bit image's RGB values, which Pillow truncates to 8 bits, or else None."""
    if isinstance(image, TiffImageFile):
        if image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))[0] != 16:
            return None
        if image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:  # OpenCV scrambles these.
            raise SaliencyError("Planar 16-bit colour is unsupported. Save it as greyscale.")
    elif not (isinstance(image, PngImageFile) and ";16" in str(image.tile[0].args)):
        return None
    image.load()  # Pillow reports why a damaged file fails to decode, and OpenCV does not.
    rgb = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if rgb is None:
        raise SaliencyError("Unsupported 16-bit colour format. Save it as greyscale.")
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB)


def _attach_colour_encoding(image: Image.Image) -> Image.Image:
    """Store an AVIF's or PNG's colour encoding in `image.info`, since Pillow discards it."""
    if not (isinstance(image, ImageFile) and image.fp):
        return image
    if image.format == "AVIF":
        # libheif reads the header that AVIF shares with HEIC, but is stricter than Pillow.
        with suppress(*_DECODER_ERRORS):
            image.info[_COLOUR_ENCODING_KEY] = _get_heif_encoding(
                pillow_heif.open_heif(image.fp).info
            )
    elif image.format == "PNG" and image.tile:
        image.fp.seek(0)
        if chunk := re.search(rb"(?s)\0{3}\x04cICP(..)", image.fp.read(image.tile[0].offset)):
            image.info[_COLOUR_ENCODING_KEY] = ColourEncoding(*chunk[1])
    return image


def _get_heif_encoding(info: dict[Any, Any]) -> ColourEncoding | None:
    box = info.get("nclx_profile")
    return ColourEncoding(box["color_primaries"], box["transfer_characteristics"]) if box else None


def _get_profile_encoding(profile: bytes | None) -> ColourEncoding | None:
    """Read the `cicp` tag, in which an ICC profile names the HDR encoding it approximates."""
    tag = re.search(rb"(?s)cicp\0{4}(..)", profile) if isinstance(profile, bytes) else None
    return ColourEncoding(*tag[1]) if tag else None


def _convert_to_srgb_array(image: Image.Image) -> Array:
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    encoding = (
        image.info.get(_COLOUR_ENCODING_KEY)
        or _get_heif_encoding(image.info)
        or _get_profile_encoding(profile)
    )
    hdr_encoding = encoding if encoding and encoding.is_hdr else None
    if image.mode.startswith("I"):
        image = _reduce_grey_to_8_bit(image)
    elif image.mode == "F":
        image = Image.fromarray(_to_8_bit(np.asarray(image)))
    alpha = None
    if image.has_transparency_data:
        if image.mode != "RGBA":
            image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile and not hdr_encoding:
        image = _apply_icc_profile(image, profile)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if hdr_encoding:
        for box in _iter_strips(image):
            image.paste(Image.fromarray(tone_map(np.asarray(image.crop(box)), hdr_encoding)), box)
    if alpha is not None:
        image.paste("white", mask=ImageOps.invert(alpha))  # In place, to save two copies.
    return _to_array(image)


def _to_array(image: Image.Image) -> Array:
    """Copy `image` in strips, since Pillow's export makes two more copies of its input."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for box in _iter_strips(image):
        pixels[box[1] : box[3]] = np.asarray(image.crop(box))
    return pixels


def _iter_strips(image: Image.Image) -> Iterator[tuple[int, int, int, int]]:
    row_count = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, row_count):
        yield 0, top, image.width, min(top + row_count, image.height)


def _reduce_grey_to_8_bit(image: Image.Image) -> Image.Image:
    """Scale 16- or 32-bit greyscale to 8 bits. Pillow's conversion clips at 255 instead."""
    values = np.asarray(image)
    # 32-bit integer images have no standard range: they hold 8- or 16-bit values.
    shift = 0 if image.mode == "I" and values.max() <= 255 else 8
    grey = (values.clip(0, 65535) >> shift).astype(np.uint8)
    if (transparent := image.info.get("transparency")) is not None:
        grey[values == transparent] = 255
    return Image.fromarray(grey)


def _apply_icc_profile(image: Image.Image, profile_bytes: bytes) -> Image.Image:
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(profile_bytes))
        if (profile.profile.profile_description or "").startswith("sRGB"):
            return image
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
    except OSError, ImageCms.PyCMSError:
        return image  # Image viewers also ignore a damaged or mismatched profile.


def _convert_array(array: Array, max_pixels: int) -> Array:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise SaliencyError(
            f"Expected an image of height x width, with 1, 3 or 4 channels last, got {array.shape}."
        )
    with _translate_image_errors("array", max_pixels):
        _check_size(get_size(array), max_pixels)
    pixels = np.ascontiguousarray(_to_8_bit(array))
    return pixels if pixels.shape[2:] == (3,) else _convert_to_srgb_array(Image.fromarray(pixels))


def _to_8_bit(array: Array) -> Array:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "biuf":
        raise SaliencyError(f"Expected an image of real numbers, got dtype {array.dtype}.")
    low, high = array.min(), array.max()
    if array.dtype.name == "uint16" and high > 255:
        return (array >> 8).astype(np.uint8)
    # Resampling can leave floats slightly outside [0, 1].
    if array.dtype.kind in "fb" and low >= -1e-3 and high <= 1 + 1e-3:
        return np.asarray(np.rint(array * 255.0), dtype=np.uint8)
    if low >= 0 and high <= 255 and (array == np.rint(array)).all():
        return array.astype(np.uint8)
    raise SaliencyError(
        f"The range of this {array.dtype} image ({low:g} to {high:g}) is ambiguous. "
        "Pass uint8, or floats from 0 to 1."
    )
