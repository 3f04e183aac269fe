"""Cached video predictions. Regions and crops are computed from the densities on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from saliency_app.outputs.video import make_video_files, write_crops
from saliency_app.outputs.video_outputs import VIDEO_OUTPUTS, VIDEO_VIEWS
from saliency_app.outputs.video_report import StillSampler
from saliency_app.web import jobs, limits, prediction_cache, upload_directory
from saliency_app.web.job_queue import VIDEO_QUEUE
from saliency_app.web.upload_validation import open_video
from saliency_core import Model, Prediction
from saliency_core.base.video import VideoSource
from saliency_core.motion import FramePrediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.reframing import Reframing
from saliency_core.timelines import Timeline

OUTPUT_BY_VIEW = {view: output for output, view in VIDEO_VIEWS.items()}
_BLANK_IMAGE = np.zeros((1, 1, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class CachedVideo:
    source: VideoSource
    density_path: Path
    frame_timeline: Timeline  # Has no regions, only frame times and cuts.
    stills: StillSampler
    video_paths: dict[str, Path] = field(default_factory=dict)  # By view or crop aspect.

    @property
    def byte_count(self) -> int:
        return sum(prediction.image.nbytes for _, prediction in self.stills.samples)

    @property
    def oldest_file(self) -> Path:
        return self.density_path

    def get_video_path(self, key: str) -> Path | None:
        path = self.video_paths.get(key)
        return path if path and path.exists() else None

    def compute_timeline(self, regions: list[Region]) -> Timeline:
        if not regions:
            return self.frame_timeline
        timeline = Timeline(regions, self.source.size)
        for frame in self._read_frames():
            timeline.add(frame)
        return timeline

    def render_crop(self, aspect: str) -> Path:
        """Return the path of the video cropped to `aspect`, and render it first if necessary."""
        if not self.get_video_path(aspect):
            reframing = Reframing(self.source.size, aspect)
            with VIDEO_QUEUE.acquire():
                for frame in self._read_frames():
                    reframing.add(frame)
                width, height = reframing.size
                output_path = upload_directory.allocate_path(
                    f"{self.source.path.stem}.crop-{width}x{height}.mp4"
                )
                write_crops(
                    self.source, {output_path: reframing}, jobs.make_progress_callback("Reframing")
                )
            self.video_paths[aspect] = output_path
        return self.video_paths[aspect]

    def _read_frames(self) -> Iterator[FramePrediction]:
        check_cancelled, cuts = jobs.make_cancellation_check(), set(self.frame_timeline.cuts)
        grids = np.asarray(np.load(self.density_path, mmap_mode="r"))
        for seconds, grid in zip(self.frame_timeline.seconds, grids, strict=True):
            check_cancelled()
            yield FramePrediction(Prediction(_BLANK_IMAGE, grid), seconds, seconds in cuts)


def get_cached_video(path: Path, video_key: str | None = None) -> CachedVideo | None:
    """Return the cached prediction of `path`, or None.

    If `video_key` is a view or a crop aspect, that video must have been rendered too.
    """
    cached = prediction_cache.get_entry(path)
    return cached if cached and (video_key is None or cached.get_video_path(video_key)) else None


def get_or_predict_video(path: Path, model: Model, view: str | None = None) -> CachedVideo:
    """Return the cached prediction of `path`, or predict it in the video queue."""
    if cached := get_cached_video(path, view):
        return cached
    source = open_video(path)
    with VIDEO_QUEUE.acquire():
        # An earlier job in the queue may have predicted the same video.
        return get_cached_video(path, view) or _predict_video(path, source, model, view)


def _predict_video(path: Path, source: VideoSource, model: Model, view: str | None) -> CachedVideo:
    stills = StillSampler(source.frame_count)
    outputs = ["density", OUTPUT_BY_VIEW[view]] if view else ["density"]
    output_paths = {key: allocate_output_path(path, key) for key in outputs}
    timeline = make_video_files(
        path,
        model,
        output_paths,
        limits=limits.VIDEO,
        progress=jobs.make_progress_callback(),
        on_frame=stills.add,
    )
    previous = get_cached_video(path)
    cached = CachedVideo(
        source, output_paths["density"], timeline, stills, previous.video_paths if previous else {}
    )
    if view:
        cached.video_paths[view] = output_paths[OUTPUT_BY_VIEW[view]]
    prediction_cache.put_entry(path, cached)
    return cached


def allocate_output_path(source: Path, output: str) -> Path:
    return upload_directory.allocate_path(source.stem + VIDEO_OUTPUTS[output])
