"""Writing an H.264 MP4 without rotation metadata, with another video's timing and audio."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from saliency_core.base.files import atomic_path
from saliency_core.base.video import VideoSource, translate_video_errors
from saliency_core.types import Array, Size

_BT709 = 1
_SAMPLE_RATE = 48000
_JITTER_TOLERANCE = _SAMPLE_RATE // 20  # Timestamp jitter below this is not a gap or an overlap.


class Mp4Writer:
    def __init__(self, file: OutputContainer, video: VideoSource, size: Size) -> None:
        self.video_encoder = _VideoEncoder(file, video, size)
        self.audio_encoder = _AudioEncoder(file) if video.has_audio else None

    def write_audio(self, audio: av.AudioFrame) -> None:
        if self.audio_encoder:
            self.audio_encoder.write(audio)


@contextmanager
def open_mp4(path: Path, video: VideoSource, size: Size) -> Iterator[Mp4Writer]:
    options = {"movflags": "+faststart"}
    with (
        atomic_path(path) as partial_path,
        av.open(str(partial_path.resolve()), "w", "mp4", container_options=options) as file,
    ):
        yield (mp4 := Mp4Writer(file, video, size))
        with translate_video_errors(video.path):
            mp4.video_encoder.finish()
            if mp4.audio_encoder:
                mp4.audio_encoder.finish()


class _VideoEncoder:
    def __init__(self, file: OutputContainer, video: VideoSource, size: Size) -> None:
        self.file = file
        options = {"preset": "superfast", "crf": "22", "bf": "0"}
        self.stream = file.add_stream("libx264", video.frame_rate, options)
        self.codec = self.stream.codec_context
        # Browsers' H.264 needs an even width and height.
        self.codec.width, self.codec.height = (side + side % 2 for side in size)
        self.codec.pix_fmt = "yuv420p"
        self.codec.thread_type = "AUTO"
        self.codec.time_base = self.stream.time_base = video.time_base
        # Players infer each unspecified tag from the resolution, and disagree on SD.
        self.codec.colorspace = self.codec.color_primaries = self.codec.color_trc = _BT709
        self.codec.color_range = ColorRange.MPEG
        self.codec.flags |= Flags.frame_duration
        self.reformatter = VideoReformatter()

    def write(self, pixels: Array, original: av.VideoFrame) -> None:
        frame = self.reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.ndim == 3 else "gray"),
            self.codec.width,
            self.codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts, frame.time_base = original.pts, original.time_base
        frame.duration = original.duration  # The last frame has no next one to end it.
        self.file.mux(self.stream.encode(frame))

    def finish(self) -> None:
        self.file.mux(self.stream.encode())


class _AudioEncoder:
    """Encodes any audio as gapless stereo AAC, which MP4 supports and every browser plays."""

    def __init__(self, file: OutputContainer) -> None:
        self.file = file
        self.stream = file.add_stream("aac", _SAMPLE_RATE, layout="stereo")
        self.resampler = av.AudioResampler()
        self.input_format: tuple[str, str, int] | None = None
        self.sample_count = 0

    def write(self, audio: av.AudioFrame) -> None:
        start = self.sample_count if audio.time is None else round(audio.time * _SAMPLE_RATE)
        if start < self.sample_count - _JITTER_TOLERANCE:
            return
        if start > self.sample_count + (_JITTER_TOLERANCE if self.input_format else 0):
            while self.sample_count < start:
                self._encode(np.zeros((min(start - self.sample_count, _SAMPLE_RATE), 2)))
        # A broadcast can change its rate or channels midway, and a resampler cannot.
        if (
            input_format := (audio.format.name, audio.layout.name, audio.rate)
        ) != self.input_format:
            self._resample(None)
            self.input_format = input_format
            self.resampler = av.AudioResampler("flt", rate=_SAMPLE_RATE)
        self._resample(audio)

    def finish(self) -> None:
        self._resample(None)
        self.file.mux(self.stream.encode())

    def _resample(self, audio: av.AudioFrame | None) -> None:
        for frame in self.resampler.resample(audio):
            self._encode(
                frame.to_ndarray().reshape(frame.samples, -1) @ _build_downmix_matrix(frame.layout)
            )

    def _encode(self, stereo: Array) -> None:
        # The encoder rejects non-finite samples, which floating-point audio may contain.
        samples = np.nan_to_num(stereo).clip(-1, 1).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", "stereo")
        frame.rate, frame.time_base = _SAMPLE_RATE, Fraction(1, _SAMPLE_RATE)
        frame.pts = self.sample_count
        self.sample_count += frame.samples
        self.file.mux(self.stream.encode(frame))


def _build_downmix_matrix(layout: av.AudioLayout) -> Array:
    """Return a (channels, 2) downmix matrix. FFmpeg's mixer rejects unusual layouts."""
    if layout.nb_channels == 2:
        return np.eye(2)
    # A channel's name ends in its side, as in FL (front left). Other channels go to both.
    is_routed = np.array(
        [
            [channel.name[-1:] != opposite_side for opposite_side in "RL"]
            for channel in layout.channels
        ]
    )
    return (
        is_routed / np.sqrt(is_routed.sum(axis=0).clip(min=1))
        if len(is_routed) > 1
        else np.ones((1, 2))
    )
