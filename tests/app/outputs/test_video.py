import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from saliency_app.outputs.video import make_video_files
from saliency_core import Model, SaliencyError
from saliency_core.base.images import read_image
from saliency_core.base.video import VideoLimits
from tests.support.clips import (
    FRAME_IMAGE,
    add_video_stream,
    measure_pitch,
    read_audio,
    write_clip,
    write_frames,
    write_overlay,
)
from tests.support.media import write_video

FAILING_MODEL = Model("never", pytest.fail)
UNEVEN_TIMES_MS = [0, 100, 130, 500, 540, 900]


def decode_frames(path):
    with av.open(str(path)) as file:
        return list(file.decode(video=0))


@pytest.mark.parametrize(
    ("name", "codec", "audio_codec"), [("a.MOV", "mpeg4", "aac"), ("a.webm", "libvpx", "libopus")]
)
def test_overlay_preserves_timing_and_audio(saliency, tmp_path, name, codec, audio_codec):
    write_video(tmp_path / name, UNEVEN_TIMES_MS, codec=codec, audio_codec=audio_codec)
    run = saliency("predict", name, "-o", "out")
    assert run.returncode == 0, run.stderr
    (result,) = (tmp_path / "out").glob("*.mp4")
    assert result.name == "a.overlay.mp4"
    assert [frame.time * 1000 for frame in decode_frames(result)] == pytest.approx(
        UNEVEN_TIMES_MS, abs=8
    )
    with av.open(str(result)) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
        assert (file.streams[0].cctx.format.name, file.streams[0].cctx.width) == ("yuv420p", 322)
    tone = read_audio(result)
    assert len(tone) == pytest.approx(48000, abs=3000)
    assert tone.std() > 0.2


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix_is_applied(tmp_path, degrees, mirrored):
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        video = add_video_stream(file)
        video.set_display_rotation(degrees, hflip=mirrored)
        write_frames(file, video, range(2))
    expected = FRAME_IMAGE.rotate(degrees, expand=True)
    expected = np.asarray(ImageOps.mirror(expected) if mirrored else expected, int)
    _, result = write_overlay(tmp_path / "a.mp4")
    for frame in decode_frames(result):
        assert frame.rotation == 0
        assert np.abs(frame.to_ndarray(format="rgb24") - expected).mean() < 3


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.avi", "libmp3lame", 8000, "mono"),
        ("a.flv", "libmp3lame", 11025, "stereo"),
        ("a.ts", "aac", 44100, "stereo"),
        ("a.m2ts", "ac3", 48000, "5.1(side)"),
        ("a.mkv", "pcm_s16le", 96000, "9 channels"),
        ("a.mov", "pcm_s16le", 7000, "FL+LFE+BR"),
    ],
)
def test_containers_and_audio_formats_are_converted(tmp_path, name, codec, rate, layout):
    predicted_frames, result = write_overlay(write_clip(tmp_path / name, codec, rate, layout))
    assert len(predicted_frames) == len(decode_frames(result)) == 10
    assert decode_frames(result)[0].time < 0.15
    tone = read_audio(result)
    assert len(tone) == pytest.approx(48000, abs=12000)
    assert measure_pitch(tone) == pytest.approx(440, abs=3)


def test_audio_stays_synchronised_across_gaps(tmp_path):
    _, result = write_overlay(write_clip(tmp_path / "a.mkv", "pcm_s16le", sound_starts=(0.5, 3)))
    has_signal = read_audio(result)[: 4 * 48000].reshape(8, -1).std(axis=1) > 0.05
    assert has_signal.tolist() == [0, 1, 1, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("second_start", [0, 5000])
def test_concatenated_streams_play_continuously(tmp_path, second_start):
    first = write_clip(tmp_path / "a.ts", start=100).read_bytes()
    second = write_clip(tmp_path / "a.ts", "aac", 32000, "5.1", start=second_start).read_bytes()
    (tmp_path / "a.ts").write_bytes(first + second)
    _, result = write_overlay(tmp_path / "a.ts", limits=VideoLimits(max_seconds=3))
    assert [frame.time for frame in decode_frames(result)] == pytest.approx(
        np.arange(20) / 10, abs=0.1
    )
    assert measure_pitch(read_audio(result)[60000:90000]) == pytest.approx(440, abs=3)


def test_animated_gif_keeps_timing_and_gets_white_background(tmp_path):
    images = [Image.new("RGBA", (32, 32)) for _ in range(3)]
    for index, image in enumerate(images):
        image.paste("red", (8 * index, 0, 8 * index + 8, 8))
    images[0].save(
        tmp_path / "a.gif", append_images=images[1:], duration=[50, 300, 900], disposal=2, loop=0
    )
    predicted_frames, result = write_overlay(tmp_path / "a.gif")
    assert np.array_equal(predicted_frames, [read_image(image) for image in images])
    assert [frame.time for frame in decode_frames(result)] == pytest.approx([0, 0.05, 0.35])
    with av.open(str(result)) as file:
        assert file.duration / av.time_base == pytest.approx(1.25)


def test_video_without_duration_metadata_is_measured_first(tmp_path):
    source = tmp_path / "a.webm"
    with av.open(str(source), "w", container_options={"live": "1"}) as file:
        write_frames(file, add_video_stream(file, "libvpx"), range(0, 1301, 100))
    with av.open(str(source)) as file:
        assert (file.duration, file.streams.video[0].frames) == (None, 0)
    for limits in (
        VideoLimits(max_seconds=120),
        VideoLimits(max_frames=13),
        VideoLimits(max_pixels=3000),
    ):
        with pytest.raises(SaliencyError, match="than the limit"):
            make_video_files(source, FAILING_MODEL, {"overlay": tmp_path / "b.mp4"}, limits=limits)
    totals = []
    predicted_frames, _ = write_overlay(
        source, progress=lambda steps, _, total: totals.append(total) or steps
    )
    assert totals == [len(predicted_frames)] == [14]


@pytest.mark.parametrize("reason", [SaliencyError("stop"), KeyboardInterrupt()])
def test_exception_from_progress_callback_cancels(tmp_path, reason):
    def progress(steps, description, total):
        yield next(iter(steps))
        raise reason

    with pytest.raises(type(reason)) as raised:
        write_overlay(write_clip(tmp_path / "a.mkv"), progress=progress)
    assert raised.value is reason
    assert [path.name for path in tmp_path.iterdir()] == ["a.mkv"]


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile private.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nprivate.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["a.ts", "a.gif", "a.m3u8"])
def test_playlist_opens_no_other_file(tmp_path, name, playlist):
    write_clip(tmp_path / "private.ts")
    (tmp_path / name).write_text(playlist)
    with pytest.raises(SaliencyError, match=name):
        make_video_files(tmp_path / name, FAILING_MODEL, {"overlay": tmp_path / "b.mp4"})


def test_truncated_video_is_rejected_before_predicting(tmp_path):
    source = tmp_path / "a.mp4"
    with av.open(str(source), "w", container_options={"movflags": "+faststart"}) as file:
        write_frames(file, add_video_stream(file), range(30))
    source.write_bytes(source.read_bytes()[:-3])
    with pytest.raises(SaliencyError, match="truncated"):
        make_video_files(source, FAILING_MODEL, {"overlay": tmp_path / "b.mp4"})


def test_damaged_or_overlong_video_leaves_no_output(tmp_path):
    source = write_video(tmp_path / "a.mp4")
    with pytest.raises(SaliencyError, match=r"a\.mp4: Longer than the limit of 0.5 seconds"):
        make_video_files(
            source,
            FAILING_MODEL,
            {"overlay": tmp_path / "b.mp4"},
            limits=VideoLimits(max_seconds=0.5),
        )
    complete = write_video(tmp_path / "whole.mp4")
    for content in (complete.read_bytes()[:3000], b""):
        source.write_bytes(content)
        with pytest.raises(SaliencyError, match=r"a\.mp4: "):
            make_video_files(source, FAILING_MODEL, {"overlay": tmp_path / "b.mp4"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "whole.mp4"]
