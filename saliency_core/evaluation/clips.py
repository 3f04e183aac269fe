"""Evaluation on video: a clip's score is the mean over its frames, each scored as an image."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from saliency_core.base.files import compute_digest, get_file_stamp, hash_file
from saliency_core.base.images import get_size, resize_array
from saliency_core.base.parallel import WORKER_COUNT
from saliency_core.data import Sample
from saliency_core.data.clips import select_fixations_at
from saliency_core.errors import SaliencyError, get_first_line, require_extra
from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.map_function import MapFunction, hash_map
from saliency_core.evaluation.scorer import Scorer, Scores
from saliency_core.evaluation.sources import MapProvider, hash_map_files
from saliency_core.models.prediction import Model
from saliency_core.motion import predict_video
from saliency_core.motion.network import WEIGHTS_PATH
from saliency_core.types import Array

# The inputs of own-map and scanpath measures, which are defined only for still images.
STILL_IMAGE_INPUTS = frozenset({"map", "pixels", "average"})
_SCORED_FRAME_RATE = 5  # Per second. Fixations outlast this step, so more would add little.
_MIN_VIEWED_FRACTION = 0.002  # Times in seconds would all fall in a clip's first thousandth.


def get_scored_frames(clip: Sample) -> list[Sample | None]:
    """Return, for each frame, `clip` with only that frame's fixations; None if it is not scored."""
    frames: list[Sample | None] = []
    previous_step, times = -1, _read_frame_times(clip.image_path, get_file_stamp(clip.image_path))
    for seconds in times:
        step = math.floor(seconds * _SCORED_FRAME_RATE + 1e-6)
        frame = select_fixations_at(clip, seconds) if step > previous_step else None
        frames.append(frame if frame and frame.fixations else None)
        previous_step = step
    _check_timestamps(clip, times[-1], any(frames))
    return frames


@lru_cache(4 * WORKER_COUNT)
def _read_frame_times(video: Path, file_stamp: str | None) -> tuple[float, ...]:
    """Decode the whole clip. The cache shares that among sources until `file_stamp` changes."""
    require_extra("video", "A video study")
    from saliency_core.base.video import VideoSource

    return tuple(VideoSource(video).iter_frame_times())


def _check_timestamps(clip: Sample, duration: float, has_scored_frame: bool) -> None:
    """Reject times in another unit or on the tracker's clock, which would select wrong frames."""
    if clip.fixations is None or clip.fixations.start_ms is None:
        return
    first, median, last = np.nanpercentile(clip.fixations.start_ms, (0, 50, 100)) / 1000
    if not has_scored_frame or median > duration + 1 or 0 < last < duration * _MIN_VIEWED_FRACTION:
        raise SaliencyError(
            f"The fixations start from {first:.4g} to {last:.4g} seconds, but the clip lasts "
            f"{duration:.1f}. Give start_ms and duration_ms in milliseconds, from the start of the "
            "video."
        )


def select_scored_frames[T](clip: Sample, values: Iterable[T]) -> Iterator[tuple[Sample, T]]:
    """Pair each scored frame with its item of `values`, which has one item for every frame."""
    pairs = zip(get_scored_frames(clip), values, strict=True)
    return ((frame, value) for frame, value in pairs if frame)


def open_clip_maps(
    source: Model | MapFunction | MapFolder, clips: Sequence[Sample], centre_bias: float = 1.0
) -> MapProvider:
    """Return a provider whose map of a clip has the shape (scored frames, height, width)."""
    if isinstance(source, MapFolder):
        source.check_centre_bias(centre_bias)
        return _open_map_directory(source, clips)
    if isinstance(source, MapFunction):
        source.check_centre_bias(centre_bias)
        return _open_function(source, clips[0])

    def predict_maps(clip: Sample, pixels: Array | None) -> Array:
        frames = predict_video(source, clip.image_path, centre_bias=centre_bias)
        grids = [frame.prediction.grid for _, frame in select_scored_frames(clip, frames)]
        return np.array([resize_array(grid, get_size(grids[0])) for grid in grids])

    if not source.config:
        return MapProvider(source.name, None, predict_maps)
    weights_hash = compute_digest([source.compute_weights_hash(), hash_file(WEIGHTS_PATH)])
    return MapProvider(source.name, weights_hash, predict_maps)


def score_clip(
    scorer: Scorer, provider: MapProvider | None, names: list[str], clip: Sample
) -> Scores:
    """Average the scores of a clip's frames. Without a `provider`, score the human ceiling."""
    frames = [frame for frame in get_scored_frames(clip) if frame]
    if provider is None:
        rows = [scorer.score_subjects(names, frame, scorer.load_inputs(frame)) for frame in frames]
    else:
        rows = [
            scorer.score_map(values, names, frame, scorer.load_inputs(frame))
            for frame, values in zip(frames, provider.get_map(clip, None), strict=True)
        ]
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: float(np.mean(values)) for name, values in columns.items()}


def _open_function(source: MapFunction, first_clip: Sample) -> MapProvider:
    require_extra("video", "A video study")
    from saliency_core.base.video import VideoSource

    def predict_maps(clip: Sample, pixels: Array | None) -> Array:
        frames = select_scored_frames(clip, VideoSource(clip.image_path).iter_frames())
        maps = [source.predict_map(frame_pixels) for _, (_, frame_pixels) in frames]
        return np.array([resize_array(values, get_size(maps[0])) for values in maps])

    first_map = source.predict_map(VideoSource(first_clip.image_path).frame_at(0))
    return MapProvider(source.name, hash_map(first_map), predict_maps)


def _open_map_directory(source: MapFolder, clips: Sequence[Sample]) -> MapProvider:
    paths, _ = source.match_files(clips)

    def read_maps(clip: Sample, pixels: Array | None) -> Array:
        path, frames = paths[clip.name], get_scored_frames(clip)
        expected = f"{path}: Expected a .npy file of {len(frames)} frames x height x width"
        try:
            maps = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            raise SaliencyError(f"{expected} ({get_first_line(error)}).") from error
        if maps.ndim != 3 or len(maps) != len(frames) or maps.dtype.kind not in "biuf":
            raise SaliencyError(f"{expected}, got {maps.dtype} {maps.shape}.")
        scored = (values for values, frame in zip(maps, frames, strict=True) if frame)
        return np.array([source.to_linear(m.astype(np.float32), path, clip) for m in scored])

    is_log = any(source.is_log_density(paths[clip.name], clip) for clip in clips)
    return MapProvider(Path(source.path).resolve().name, hash_map_files(paths), read_maps, is_log)
