import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from saliency_core import SaliencyError
from saliency_core.base.images import read_image, read_image_size, read_map, resize_array
from tests.support.paths import EXAMPLES

PHOTO = Image.open(EXAMPLES / "coffee.jpg").resize((120, 80))
PHOTO_PIXELS = np.asarray(PHOTO)
TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def compute_mean_error(pixels, expected=PHOTO_PIXELS):
    assert (pixels.dtype, pixels.shape) == (np.uint8, expected.shape)
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize("orientation", TRANSPOSE_BY_ORIENTATION)
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"photo.{suffix}"
    PHOTO.transpose(TRANSPOSE_BY_ORIENTATION[orientation]).save(
        path,
        exif=exif.tobytes() if suffix == "heic" else exif,
        quality=95 if suffix != "tiff" else None,
    )
    assert compute_mean_error(read_image(path)) < 5
    assert compute_mean_error(read_image(Image.open(path))) < 5
    assert read_image_size(path) == (120, 80)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.gif", "P", {}),
        ("a.bmp", "RGB", {}),
        ("a.jpg", "RGB", {"progressive": True, "quality": 95}),
        ("a.jpg", "CMYK", {"quality": 95}),
        ("really a png.v2.JPG", "RGB", {"format": "PNG"}),
        (
            "写真.png",
            "RGBA",
            {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()},
        ),
        ("a.png", "RGB", {"icc_profile": b"damaged"}),
    ],
)
def test_formats_decode_to_the_same_pixels(tmp_path, name, mode, options):
    (PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)).save(tmp_path / name, **options)
    assert compute_mean_error(read_image(tmp_path / name)) < 5


def test_icc_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile with its red and blue primaries swapped, under another name.
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.fromarray(PHOTO_PIXELS[..., ::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert compute_mean_error(read_image(tmp_path / "a.png")) < 1


def test_sixteen_bit_grey_keeps_its_range(tmp_path):
    grey = np.asarray(ImageOps.grayscale(PHOTO))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert compute_mean_error(read_image(tmp_path / "a.png"), np.dstack([grey] * 3)) == 0
    assert (read_map(tmp_path / "a.png") == grey.astype(int) * 257).all()


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("alpha", [[], [30000]])
def test_sixteen_bit_rgb_map_keeps_full_precision(tmp_path, suffix, alpha):
    values = np.arange(0, 65536, 17, dtype=np.uint16).reshape(16, -1)
    path = tmp_path / f"map.{suffix}"
    opacity = [np.full_like(values, value) for value in alpha]
    cv2.imwrite(str(path), np.dstack([values] * 3 + opacity))
    assert np.array_equal(read_map(path), values)
    cv2.imwrite(str(path), np.dstack([values, values, values // 2, *opacity]))
    with pytest.raises(SaliencyError, match="in colour"):
        read_map(path)


def test_32_bit_and_transparent_16_bit_grey_are_converted(tmp_path):
    grey = ImageOps.grayscale(PHOTO)
    assert compute_mean_error(read_image(grey.convert("I")), np.asarray(grey.convert("RGB"))) == 0
    Image.fromarray(np.array([[1234, 1235]], np.uint16)).save(tmp_path / "a.png", transparency=1234)
    assert read_image(tmp_path / "a.png")[0, :, 0].tolist() == [255, 4]


def test_alpha_is_composited_on_white():
    assert read_image(np.array([[[0, 0, 0, 0], [9, 9, 9, 255]]], np.uint8)).tolist() == [
        [[255] * 3, [9] * 3]
    ]


@pytest.mark.parametrize(
    "array",
    [
        PHOTO_PIXELS / 255,
        PHOTO_PIXELS.astype(float),
        PHOTO_PIXELS.astype(int),
        PHOTO_PIXELS.astype(np.uint16),
        PHOTO_PIXELS.astype(np.uint16) * 257,
        (PHOTO_PIXELS.astype(int) * 257).astype(">u2"),
    ],
)
def test_array_with_unambiguous_range_is_converted(array):
    assert compute_mean_error(read_image(array)) == 0


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (PHOTO_PIXELS / 128 - 1, "ambiguous"),
        (PHOTO_PIXELS * np.nan, "ambiguous"),
        (PHOTO_PIXELS.astype(str), "real numbers"),
        (PHOTO_PIXELS.T, "channels last"),
        (PHOTO_PIXELS[:0], "height"),
    ],
)
def test_invalid_array_is_rejected(array, message):
    with pytest.raises(SaliencyError, match=message):
        read_image(array)


def build_png_header(side):
    def build_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + build_chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        + build_chunk(b"IDAT")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "Damaged PDF"),
        (b"%!PS-Adobe-3.0", "Not a JPEG"),
        ((EXAMPLES / "coffee.jpg").read_bytes()[:9000], "Damaged"),
        (build_png_header(13_000), "limit of 150 megapixels"),
        (build_png_header(60_000), "limit of 150 megapixels"),
    ],
    ids=range(6),
)
def test_invalid_file_error_names_path_and_cause(tmp_path, content, cause):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(SaliencyError, match=rf"^\S*bad\.jpg: [^:]*{cause}"):
        read_image(tmp_path / "bad.jpg")


def test_pil_image_is_validated_like_a_file():
    with pytest.raises(SaliencyError, match="Damaged"):
        read_image(Image.open(io.BytesIO((EXAMPLES / "coffee.jpg").read_bytes()[:9000])))
    with pytest.raises(SaliencyError, match="limit"):
        read_image(PHOTO, max_pixels=100)
    with pytest.raises(SaliencyError, match="no pixels"):
        read_image(Image.new("RGB", (0, 5)))


@pytest.mark.parametrize("shape", [(10, 20), (10, 20, 1), (10, 20, 3), (10, 20, 4)])
def test_array_is_checked_against_max_pixels(shape):
    array = np.zeros(shape, np.uint8)
    assert read_image(array, max_pixels=200).shape == (10, 20, 3)
    with pytest.raises(SaliencyError, match=r"array: Larger than the limit of 0\.000199 mega"):
        read_image(array, max_pixels=199)


def test_read_map_rejects_colour_image():
    with pytest.raises(SaliencyError, match="in colour"):
        read_map(EXAMPLES / "coffee.jpg")


def test_downscaling_does_not_alias():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (30, 400))
    # A single bilinear step gives an error of 85.
    assert np.abs(resize_array(stripes, (100, 10)).astype(int) - 85).max() < 20
