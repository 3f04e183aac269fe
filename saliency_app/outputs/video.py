"""Streaming a video's outputs frame by frame, so that memory use does not grow with its length."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

import av
import numpy as np

from saliency_app.outputs.report import EMPTY_HEADER, ReportHeader
from saliency_app.outputs.video_outputs import VIDEO_VIEWS
from saliency_app.outputs.video_report import StillSampler, render_video_report
from saliency_app.outputs.video_writer import Mp4Writer, open_mp4
from saliency_core import Model, Prediction, render
from saliency_core.base.files import atomic_path, csv_text, to_bytes
from saliency_core.base.images import resize_array, scale_to_area
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.base.video import (
    NO_LIMITS,
    VideoLimits,
    VideoSource,
    get_frame_time,
    translate_video_errors,
)
from saliency_core.models.viewing import GRID_AREA
from saliency_core.motion import FramePrediction
from saliency_core.motion.stream import predict_frames
from saliency_core.postprocessing.geometry import Region
from saliency_core.reframing import Reframing
from saliency_core.timelines import Timeline
from saliency_core.types import Array, Size


def make_video_files(
    source: Path,
    model: Model,
    targets: Mapping[str, Path],
    crops: Mapping[str, Path] | None = None,
    *,
    regions: Iterable[Region] = (),
    style: render.Style = render.DEFAULT_STYLE,
    header: ReportHeader = EMPTY_HEADER,
    centre_bias: float = 1.0,
    screen_height: int = 0,
    limits: VideoLimits = NO_LIMITS,
    progress: ProgressCallback = ignore_progress,
    open_output: Callable[[Path], AbstractContextManager[Path]] = atomic_path,
    on_frame: Callable[[FramePrediction], object] = lambda frame_prediction: None,
) -> Timeline:
    """Predict each frame of a video, and write the requested outputs.

    Args:
        source: The video file.
        model: The model to predict with.
        targets: Output paths, keyed by name in `VIDEO_OUTPUTS`.
        crops: Output paths of reframed videos, keyed by aspect ratio such as "9:16".
        regions: The regions to measure, in the frame's pixels.
        style: The heatmaps' colour map and opacity.
        header: The report's title and notes.
        centre_bias: The scale of the model's centre bias; 0 disables it.
        screen_height: The tile height in pixels; 0 predicts each frame whole.
        limits: The maximum duration, frame count and resolution.
        progress: Wraps each pass over the frames. Raise from it to cancel: the exception
            propagates, and no file is left.
        open_output: Yields a temporary path for an output, and commits it on success.
        on_frame: Called with each frame's prediction.

    Returns:
        The regions' attention over time.

    Raises:
        SaliencyError: If the video is unreadable or exceeds `limits`, or a region lies outside it.
    """
    video = VideoSource(source, limits)
    with translate_video_errors(source):
        timeline = Timeline(regions, video.size)
    stills = StillSampler(video.frame_count if "report" in targets else 0)
    with ExitStack() as pending_outputs:
        paths = {
            name: pending_outputs.enter_context(open_output(path)) for name, path in targets.items()
        }
        reframings = {
            pending_outputs.enter_context(open_output(path)): Reframing(video.size, aspect)
            for aspect, path in (crops or {}).items()
        }
        consumers = [
            timeline.add,
            stills.add,
            on_frame,
            *(reframing.add for reframing in reframings.values()),
        ]
        with ExitStack() as files:
            views = {
                render.VIEWS[view]: files.enter_context(open_mp4(paths[name], video, video.size))
                for name, view in VIDEO_VIEWS.items()
                if name in paths
            }
            add_density = files.enter_context(_open_density_file(paths.get("density"), video.size))
            frames = files.enter_context(closing(_decode_frames(video, [*views.values()])))
            inputs = _convert_frames(video, frames, pending_frames := deque[av.VideoFrame]())
            predictions = predict_frames(model, inputs, centre_bias, screen_height)
            files.enter_context(closing(predictions))
            for frame_prediction in progress(predictions, source.name, video.frame_count):
                frame = pending_frames.popleft()
                with translate_video_errors(source):
                    for draw, mp4 in views.items():
                        mp4.video_encoder.write(draw(frame_prediction.prediction, style), frame)
                add_density(frame_prediction.prediction)
                for consume in consumers:
                    consume(frame_prediction)
        if reframings:
            write_crops(video, reframings, progress)
        if "regions" in paths:
            paths["regions"].write_bytes(to_bytes(csv_text(timeline.iter_rows())))
        if "report" in paths:
            report = render_video_report(timeline, stills, source.name, model, style, header)
            paths["report"].write_bytes(to_bytes(report))
    return timeline


def _convert_frames(
    video: VideoSource, frames: Iterable[av.VideoFrame], pending_frames: deque[av.VideoFrame]
) -> Iterator[tuple[float, Array]]:
    """Yield each frame's time and pixels, and append the frame to `pending_frames`."""
    for frame in frames:
        pending_frames.append(frame)
        with translate_video_errors(video.path):
            pixels = video.convert_frame(frame)
        yield get_frame_time(frame), pixels


def _decode_frames(video: VideoSource, writers: Sequence[Mp4Writer]) -> Generator[av.VideoFrame]:
    """Yield the video frames, and copy the interleaved audio to `writers`."""
    with closing(video.decode_streams()) as decoded:
        for frame in decoded:
            if isinstance(frame, av.VideoFrame):
                yield frame
                continue
            with translate_video_errors(video.path):
                for mp4 in writers:
                    mp4.write_audio(frame)


def write_crops(
    video: VideoSource,
    reframings: Mapping[Path, Reframing],
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write reframed videos in a second pass, since a window depends on the rest of its shot."""
    with ExitStack() as files:
        writers = [
            files.enter_context(open_mp4(path, video, reframing.size))
            for path, reframing in reframings.items()
        ]
        frames = files.enter_context(closing(_decode_frames(video, writers)))
        tracked_frames = progress(frames, f"Reframing {video.path.name}", video.frame_count)
        for frame, *windows in zip(
            tracked_frames, *(reframing.windows() for reframing in reframings.values()), strict=True
        ):
            with translate_video_errors(video.path):
                pixels = resize_array(video.convert_frame(frame), video.size)
                for window, mp4 in zip(windows, writers, strict=True):
                    mp4.video_encoder.write(pixels[window], frame)


@contextmanager
def _open_density_file(
    path: Path | None, frame_size: Size
) -> Iterator[Callable[[Prediction], object]]:
    """Yield a function that appends a frame's density to the .npy file at `path`, if any."""
    if path is None:
        yield lambda prediction: None
        return
    width, height = size = scale_to_area(frame_size, GRID_AREA)

    def write_header(frame_count: int) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (frame_count, height, width)}
        np.lib.format.write_array_header_1_0(file, header)

    with path.open("wb") as file:
        write_header(0)  # NumPy pads the header so that the first axis can grow.
        start = file.tell()
        yield lambda prediction: file.write(
            prediction.compute_density(size).astype("<f4").tobytes()
        )
        frame_count = (file.tell() - start) // (4 * width * height)
        file.seek(0)
        write_header(frame_count)
