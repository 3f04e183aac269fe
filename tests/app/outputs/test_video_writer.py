"""Y'CbCr conversion of video input and output, against the formulas of BT.601 and BT.709."""

import av
import numpy as np
import pytest

from saliency_app.outputs.video_writer import open_mp4
from saliency_core.base.video import VideoSource

BT709, UNSPECIFIED, BT601 = 1, 2, 6
LIMITED_RANGE = 1
LUMA_WEIGHTS = {BT601: (0.299, 0.587, 0.114), BT709: (0.2126, 0.7152, 0.0722)}
GREEN = (30, 200, 60)


def convert_to_ycbcr(rgb, matrix):
    red, _, blue = signal = np.array(rgb) / 255
    red_weight, _, blue_weight = weights = LUMA_WEIGHTS[matrix]
    luma = signal @ weights
    cb, cr = (blue - luma) / (2 - 2 * blue_weight), (red - luma) / (2 - 2 * red_weight)
    return np.rint([16 + 219 * luma, 128 + 224 * cb, 128 + 224 * cr]).astype(int).tolist()


def write_green_video(path, size, matrix, tag):
    frame = av.VideoFrame(*size, "yuv420p")
    for plane, value in zip(frame.planes, convert_to_ycbcr(GREEN, matrix), strict=True):
        plane.update(bytes([value]) * plane.buffer_size)
    with av.open(str(path), "w") as file:
        options = {"qp": "0", "preset": "ultrafast"}
        stream = file.add_stream("libx264", 10, options, width=size[0], height=size[1])
        stream.codec_context.colorspace = tag
        file.mux([*stream.encode(frame), *stream.encode()])
    return VideoSource(path)


@pytest.mark.parametrize(
    ("size", "matrix", "tag"),
    [
        ((1280, 720), BT709, UNSPECIFIED),
        ((720, 1280), BT709, UNSPECIFIED),
        ((1280, 536), BT709, UNSPECIFIED),
        ((720, 576), BT601, UNSPECIFIED),
        ((1280, 720), BT601, BT601),
        ((64, 48), BT709, BT709),
    ],
)
def test_matrix_follows_tag_or_resolution(tmp_path, size, matrix, tag):
    pixels = write_green_video(tmp_path / "a.mp4", size, matrix, tag).frame_at(0)
    assert pixels[20, 20].tolist() == pytest.approx(GREEN, abs=3)


@pytest.mark.parametrize(("value", "rgb"), [(GREEN, GREEN), (0, (0, 0, 0)), (255, (255,) * 3)])
def test_output_is_encoded_and_tagged_as_limited_range_bt709(tmp_path, value, rgb):
    source = write_green_video(tmp_path / "a.mp4", (64, 48), BT601, UNSPECIFIED)
    (original,) = source.decode_streams()
    with open_mp4(tmp_path / "b.mp4", source, source.size) as mp4:
        mp4.video_encoder.write(np.full((48, 64, *np.shape(value)), value, np.uint8), original)
    with av.open(str(tmp_path / "b.mp4")) as file:
        (frame,) = file.decode(video=0)
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (BT709,) * 3
    assert frame.color_range == LIMITED_RANGE
    actual = [bytes(plane)[0] for plane in frame.planes]
    assert actual == pytest.approx(convert_to_ycbcr(rgb, BT709), abs=2)
