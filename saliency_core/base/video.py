"""Decoding video as a player does: upright sRGB frames and audio, on a common timeline."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from saliency_core.base.files import is_disk_full
from saliency_core.base.hdr import ColourEncoding, tone_map
from saliency_core.base.images import get_size, read_image, resize_array
from saliency_core.errors import SaliencyError, translate_errors
from saliency_core.types import Array

type _Stream = av.VideoStream | av.AudioStream

# Playlist formats are excluded, because they can reference other files and URLs.
_OPEN_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,ogg,flv,gif",
    "protocol_whitelist": "file",
}
_DEFAULT_FRAME_RATE = 30
# Matrix coefficients, by their codes in ITU-T H.273.
_BT709_MATRIX, _UNSPECIFIED_MATRIX, _BT601_MATRIX, _BT2020_MATRIX = 1, 2, 6, 9
# In seconds. A larger timestamp jump in a broadcast is a clock reset, as in concatenated files.
_MAX_BACKWARD_JUMP, _MAX_FORWARD_JUMP = 0.1, 10


@dataclass(frozen=True)
class VideoLimits:
    """Limits on a video's duration, frame count and pixels per frame."""

    max_seconds: float = float("inf")
    max_frames: float = float("inf")
    max_pixels: int = 8192 * 4320

    def check(self, seconds: float = 0, frames: int = 0, pixels: int = 0) -> None:
        if seconds > self.max_seconds:
            raise SaliencyError(f"Longer than the limit of {self.max_seconds:g} seconds.")
        if frames > self.max_frames:
            raise SaliencyError(f"More than the limit of {self.max_frames:g} frames.")
        if pixels > self.max_pixels:
            raise SaliencyError(
                f"Frames are larger than the limit of {self.max_pixels / 1e6:.1f} megapixels."
            )


NO_LIMITS = VideoLimits()


def translate_video_errors(path: Path) -> AbstractContextManager[None]:
    """Convert FFmpeg's errors to `SaliencyError`, and prefix every message with `path`."""
    return translate_errors(path, av.FFmpegError, _describe_ffmpeg_error)


def _describe_ffmpeg_error(error: av.FFmpegError) -> str:
    if is_disk_full(error):  # The output failed, and the input video is not the cause.
        raise error
    if isinstance(error, OSError):
        return str(error.strerror)
    return f"Not a readable video ({error.strerror})."


class VideoSource:
    """A video file that has been checked against `limits`.

    Args:
        path: The video file.
        limits: The maximum duration, frame count and frame size.

    Attributes:
        size: The displayed (width, height) in pixels.
        duration: The duration in seconds.
        frame_count: The number of video frames.
        frame_rate: The nominal number of frames per second.
        has_audio: Whether the file has a decodable audio stream.

    Raises:
        SaliencyError: The file is unreadable, has no video frames, or exceeds `limits`.
    """

    def __init__(self, path: Path | str, limits: VideoLimits = NO_LIMITS) -> None:
        self.path, self.limits = Path(path), limits
        self._reformatter = VideoReformatter()
        with self._open_demuxer() as demuxer:
            self.frame_rate = demuxer.video.guessed_rate or Fraction(_DEFAULT_FRAME_RATE)
            self.time_base = demuxer.video.time_base or 1 / self.frame_rate
            self._default_frame_duration = max(1, round(1 / (self.frame_rate * self.time_base)))
            self.has_audio = demuxer.audio is not None
            self._pixel_aspect = min(demuxer.video.sample_aspect_ratio or 1, 4)
            codec = demuxer.video.codec_context
            limits.check(pixels=codec.width * codec.height)
            # Headers can be wrong, and browser recordings have no duration. Counting packets
            # needs no decoding.
            self.frame_count, self.duration = 0, 0.0
            for packet in demuxer.iter_packets():
                start = float((packet.pts or 0) * packet.time_base)
                if packet.stream is demuxer.video and not packet.is_discard:
                    self.frame_count += 1
                    duration = (packet.duration or self._default_frame_duration) * packet.time_base
                    self.duration = max(self.duration, start + float(duration))
                limits.check(start, self.frame_count)
        with self._open_demuxer() as demuxer:
            first_frame = next(
                (f for f in demuxer.iter_frames(limits) if isinstance(f, av.VideoFrame)), None
            )
            if first_frame is None:
                raise SaliencyError("The video has no frames.")
            self._display_matrix = _read_display_matrix(first_frame)
            self.size = get_size(self.convert_frame(first_frame))

    def decode_streams(self) -> Generator[av.VideoFrame | av.AudioFrame]:
        """Yield video and audio frames in file order, with timestamps that start at zero."""
        last_pts = None
        with self._open_demuxer() as demuxer:
            for frame in demuxer.iter_frames(self.limits):
                if isinstance(frame, av.VideoFrame):
                    pts = frame.pts or 0
                    if last_pts is not None and pts <= last_pts:
                        pts = last_pts + self._default_frame_duration
                    last_pts = pts
                    frame.pts, frame.time_base = pts, self.time_base
                yield frame

    def iter_frame_times(self) -> Iterator[float]:
        """Yield each video frame's time in seconds."""
        return (
            get_frame_time(frame)
            for frame in self.decode_streams()
            if isinstance(frame, av.VideoFrame)
        )

    def iter_frames(self) -> Iterator[tuple[float, Array]]:
        """Yield each video frame's time in seconds, and its pixels from `convert_frame`."""
        with closing(self.decode_streams()) as decoded:
            for frame in decoded:
                if isinstance(frame, av.VideoFrame):
                    with translate_video_errors(self.path):
                        pixels = self.convert_frame(frame)
                    yield get_frame_time(frame), pixels

    def frame_at(self, seconds: float) -> Array:
        """Return the frame that a player displays at a time, decoding from the start.

        Args:
            seconds: The time from the start of the video. Past the end, it gives the last frame.

        Returns:
            sRGB pixels as uint8, of shape (height, width, 3).

        Raises:
            SaliencyError: The video is damaged before that time.
        """
        with closing(self.decode_streams()) as decoded:
            frames = (frame for frame in decoded if isinstance(frame, av.VideoFrame))
            current_frame = next(frames)
            for frame in frames:
                if get_frame_time(frame) > seconds:
                    break
                current_frame = frame
            with translate_video_errors(self.path):
                return self.convert_frame(current_frame)

    def convert_frame(self, frame: av.VideoFrame) -> Array:
        """Convert `frame` to upright 8-bit sRGB with square pixels, composited on white."""
        encoding = ColourEncoding(frame.color_primaries, frame.color_trc)
        if frame.colorspace == _UNSPECIFIED_MATRIX:
            frame.colorspace = _BT2020_MATRIX if encoding.is_hdr else _infer_sdr_matrix(frame)
        if encoding.is_hdr:
            pixels = tone_map(self._reformat(frame, "rgb48le"), encoding)
        elif frame.format.has_palette or any(
            component.is_alpha for component in frame.format.components
        ):
            pixels = read_image(self._reformat(frame, "rgba"))
        else:
            pixels = self._reformat(frame, "rgb24")
        pixels = resize_array(
            pixels, (max(round(frame.width * self._pixel_aspect), 1), frame.height)
        )
        # The matrix takes (x, y) to (ax + cy, bx + dy).
        (a, b), (c, d) = self._display_matrix
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]

    def _reformat(self, frame: av.VideoFrame, pixel_format: str) -> Array:
        return self._reformatter.reformat(frame, format=pixel_format).to_ndarray()

    @contextmanager
    def _open_demuxer(self) -> Iterator[_Demuxer]:
        with (
            translate_video_errors(self.path),
            av.open(str(self.path.resolve()), container_options=_OPEN_OPTIONS) as file,
        ):
            yield _Demuxer(file)


def get_frame_time(frame: av.VideoFrame) -> float:
    """Return the time in seconds of a frame from `VideoSource.decode_streams`."""
    assert frame.time is not None
    return frame.time


def _infer_sdr_matrix(frame: av.VideoFrame) -> int:
    """Return the matrix that players assume for an untagged frame: BT.709 above SD resolution.

    FFmpeg's own default is BT.601 at every resolution.
    """
    return _BT709_MATRIX if frame.width >= 1280 or frame.height > 576 else _BT601_MATRIX


def _read_display_matrix(frame: av.VideoFrame) -> list[list[int]]:
    side_data = frame.side_data.get("DISPLAYMATRIX")
    matrix = (
        np.eye(3) if side_data is None else np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)
    )
    return matrix[:2, :2].astype(int).tolist()


class _Demuxer:
    """One pass over the first decodable video stream and audio stream of `file`."""

    def __init__(self, file: InputContainer) -> None:
        video_streams = [
            stream
            for stream in file.streams.video
            if stream.codec_context and Disposition.attached_pic not in stream.disposition
        ]
        if not video_streams:
            raise SaliencyError("The file has no decodable video stream.")
        self.file, self.video = file, video_streams[0]
        self.audio = next((stream for stream in file.streams.audio if stream.codec_context), None)
        self.streams: list[_Stream] = [self.video, self.audio] if self.audio else [self.video]
        # Broadcast formats, such as MPEG-TS, may be cut and concatenated at any byte.
        self.is_broadcast = Flags.ts_discont in Flags(file.format.flags)

    def iter_packets(self) -> Iterator[av.Packet[Any]]:
        """Yield the packets, with timestamps on one continuous timeline that starts at zero."""
        starts = [
            stream.start_time * stream.time_base
            for stream in self.streams
            if stream.start_time is not None and stream.time_base
        ]
        offset = -max(min(starts, default=Fraction()), Fraction())
        clocks: dict[int, tuple[Fraction, Fraction]] = {}  # Last time and step, by stream index.
        for packet in self.file.demux(*self.streams):
            # PyAV ends with flush packets, and can raise on them if a stream started late.
            if not packet.buffer_ptr:
                return
            if packet.is_corrupt and not self.is_broadcast:
                raise SaliencyError("The video is damaged or truncated.")
            if self.is_broadcast and packet.dts is not None:
                time = packet.dts * packet.time_base + offset
                previous_time, step = clocks.get(packet.stream_index, (time, Fraction()))
                max_time, _ = max(clocks.values(), default=(time, step))
                if not previous_time - _MAX_BACKWARD_JUMP < time < max_time + _MAX_FORWARD_JUMP:
                    offset, time = offset + previous_time + step - time, previous_time + step
                clocks[packet.stream_index] = time, time - previous_time
            if packet.pts is not None:
                packet.pts += round(offset / packet.time_base)
            if packet.size:  # An empty packet only repeats the previous frame.
                yield packet

    def iter_frames(self, limits: VideoLimits) -> Iterator[av.VideoFrame | av.AudioFrame]:
        frame_count = 0
        for frame in self._decode_packets():
            if isinstance(frame, av.VideoFrame):
                # Check again, since a packet can hold several frames of any size.
                frame_count += 1
                limits.check(frames=frame_count, pixels=frame.width * frame.height)
            yield frame

    def _decode_packets(self) -> Iterator[av.VideoFrame | av.AudioFrame]:
        for packet in self.iter_packets():
            assert packet.stream
            yield from self._decode_packet(packet.stream, packet)
        for stream in self.streams:
            yield from self._decode_packet(stream, None)

    def _decode_packet(
        self, stream: _Stream, packet: av.Packet[Any] | None
    ) -> list[av.VideoFrame | av.AudioFrame]:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            # As players do, skip undecodable packets in audio and in broadcasts.
            if stream is self.video and not self.is_broadcast:
                raise
            return []
        for frame in frames:
            frame.time_base = stream.time_base  # PyAV omits it when flushing.
        return [*frames]
