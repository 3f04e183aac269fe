import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from saliency_core.base.hdr import HLG, PQ, ColourEncoding, tone_map
from saliency_core.base.images import read_image
from tests.support.clips import write_overlay

# sRGB colours with white at 203 cd/m², and their 16-bit signals by colour-science 0.4.7
# (RGB_to_RGB, eotf_inverse_BT2100_PQ and eotf_inverse_BT2100_HLG).
ENCODINGS = ColourEncoding(9, PQ), ColourEncoding(9, HLG), ColourEncoding(12, PQ)
SIGNALS = {
    (0, 0, 0): ((0, 0, 0), (0, 0, 0), (0, 0, 0)),
    (30, 30, 30): ((13440,) * 3, (9559,) * 3, (13440,) * 3),
    (170, 170, 170): ((31969,) * 3, (38852,) * 3, (31969,) * 3),
    (115, 82, 68): ((25336, 22893, 20849), (26253, 21223, 17607), (26068, 22715, 20820)),
    (87, 108, 67): ((24108, 25639, 21104), (23107, 26348, 17638), (23759, 25762, 20984)),
    (56, 61, 150): ((20059, 19625, 29610), (16975, 16280, 37941), (18682, 19336, 29696)),
    (160, 54, 60): ((28553, 20560, 19663), (34107, 17087, 15685), (30001, 19435, 19699)),
}
PATCH_SIZE = 32


def build_colour_chart(encoding):
    signals = np.array([[row[ENCODINGS.index(encoding)] for row in SIGNALS.values()]], np.uint16)
    return signals.repeat(2 * PATCH_SIZE, axis=0).repeat(PATCH_SIZE, axis=1)


def compute_max_error(pixels):
    return np.abs(pixels[PATCH_SIZE, PATCH_SIZE // 2 :: PATCH_SIZE] - np.array(list(SIGNALS))).max()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_colours_below_the_highlights_are_exact(encoding):
    assert (
        compute_max_error(
            tone_map(np.tile(build_colour_chart(encoding), (2, 1, 1))[::-1], encoding)
        )
        == 0
    )


@pytest.mark.parametrize(("transfer", "white", "peak"), [(PQ, 0.58, 0.752), (HLG, 0.75, 1)])
def test_highlights_roll_off(transfer, white, peak):
    """Reference white and 1000 cd/m² are at these signals in ITU-R BT.2408."""
    ramp = np.arange(65536, dtype=np.uint16)[:, None].repeat(3, axis=1)
    grey = tone_map(ramp, ColourEncoding(9, transfer))[:, 1].astype(int)
    assert set(np.diff(grey[::16])) == {0, 1}
    assert grey[round(white * 65535)] == 229  # Annex 5's curve takes 203 to 159 cd/m².
    assert grey[round(peak * 65535)] == grey[-1] == 255


def save_heic(path, signal, encoding):
    pillow_heif.from_bytes("RGB;16", signal.shape[1::-1], signal.tobytes()).save(
        path,
        format="HEIF",
        quality=95,
        color_primaries=encoding.primaries,
        transfer_characteristics=encoding.transfer,
        matrix_coefficients=9,
        full_range_flag=1,
    )


def to_8_bit_image(signal):
    return Image.fromarray(np.rint(signal / 257).astype(np.uint8))


def save_avif(path, signal, encoding):
    to_8_bit_image(signal).save(path, "AVIF", quality=100, subsampling="4:4:4")
    codes = bytes([0, encoding.primaries, 0, encoding.transfer])
    path.write_bytes(path.read_bytes().replace(b"nclx\0\1\0\15", b"nclx" + codes))


def save_png(path, signal, encoding):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([encoding.primaries, encoding.transfer, 0, 1]))
    to_8_bit_image(signal).convert("RGBA").save(path, "PNG", pnginfo=chunks)


def save_with_profile(path, signal, encoding):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tag = b"cicp\0\0\0\0" + bytes([encoding.primaries, encoding.transfer, 0, 1])
    to_8_bit_image(signal).save(path, "TIFF", icc_profile=profile + tag)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("save", [save_heic, save_avif, save_png, save_with_profile])
def test_hdr_image_matches_srgb_original(tmp_path, save, encoding):
    path = tmp_path / "image"
    save(path, build_colour_chart(encoding), encoding)
    opened = Image.open(path)
    for source in (path, path.read_bytes(), opened, opened):
        assert compute_max_error(read_image(source)) <= 6  # Pillow decodes to 8 bits.


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_hdr_video_matches_srgb_original(tmp_path, encoding):
    # Ten-bit narrow-range Y'CbCr, by the formulas of BT.2100.
    red, green, blue = np.moveaxis(build_colour_chart(encoding) / 65535, 2, 0)
    luma = 0.2627 * red + 0.6780 * green + 0.0593 * blue
    chroma = [512 + 896 * c[::2, ::2] for c in ((blue - luma) / 1.8814, (red - luma) / 1.4746)]
    frame = av.VideoFrame(*luma.shape[::-1], "yuv420p10le")
    for plane, values in zip(frame.planes, [64 + 876 * luma, *chroma], strict=True):
        padding = plane.line_size // 2 - plane.width
        plane.update(np.pad(np.rint(values).astype("<u2"), ((0, 0), (0, padding))))
    with av.open(str(tmp_path / "a.mov"), "w") as file:
        video = file.add_stream("libx264", 10, {"qp": "1"}, width=frame.width, height=frame.height)
        video.cctx.pix_fmt, video.cctx.colorspace = "yuv420p10le", 9
        video.cctx.color_primaries, video.cctx.color_trc = encoding.primaries, encoding.transfer
        file.mux([*video.encode(frame), *video.encode()])
    (model_input,), result = write_overlay(tmp_path / "a.mov")
    assert compute_max_error(model_input) <= 2
    with av.open(str(result)) as file:
        (output_frame,) = file.decode(video=0)
    assert output_frame.color_trc not in (PQ, HLG)
    assert compute_max_error(output_frame.to_ndarray(format="rgb24")) <= 6
