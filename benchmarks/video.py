"""Video against recorded gaze, on the `test` clips. It also writes to results/scores."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import unisal
from benchmarks.timing import Measurements
from saliency_core import Model, evaluation, load
from saliency_core.base.images import resize_array, scale_to_area
from saliency_core.base.video import VideoSource
from saliency_core.data import Dataset, Sample, open_dataset
from saliency_core.evaluation.clips import get_scored_frames, select_scored_frames
from saliency_core.models.viewing import GRID_AREA
from saliency_core.motion import predict_video
from saliency_core.reframing import Reframing
from saliency_core.types import Array

_ASPECTS = ("9:16", "1:1")
# Takes a clip's frames and a mask of the scored ones, and yields a map for at least those.
FrameMaps = Callable[[Iterable[Array], list[bool]], Iterator[Array | None]]


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    clips, fast = open_dataset(data / "clips").subset("test"), load("fast", threads=1)
    yield from _measure_scores(clips, fast, temp_directory, Path("results"))
    yield from _measure_reframing(clips, fast)


def _measure_scores(
    clips: Dataset, fast: Model, temp_directory: Path, results: Path
) -> Measurements:
    peers: dict[str, FrameMaps] = {
        "fast-frame-by-frame": partial(_predict_frame_by_frame, fast),
        "unisal": unisal.predict_video_maps,
    }
    map_directories = [
        _save_maps(clips, predict_maps, temp_directory / name)
        for name, predict_maps in peers.items()
    ]
    scored = evaluation.evaluate_all(clips, [fast, *map_directories])
    fast_nss = scored[0].scores["nss"]
    for name, result in zip(["fast", *peers], scored, strict=True):
        result.save(results, name, overwrite=True)
        for metric in ("nss", "cc", "auc_judd"):
            yield f"{name}, {metric}", result.mean[metric], ""
        if name in peers:
            peer_nss = result.scores["nss"]
            yield f"fast's NSS over {name}", 100 * (fast_nss.mean() / peer_nss.mean() - 1), "%"
            yield (
                f"clips of {len(fast_nss)} where fast beats {name}",
                (fast_nss > peer_nss).sum(),
                "clips",
            )


def _predict_frame_by_frame(
    model: Model, frames: Iterable[Array], required_mask: list[bool]
) -> Iterator[Array | None]:
    for pixels, is_required in zip(frames, required_mask, strict=True):
        yield model.predict(pixels, screen_height=0).grid if is_required else None


def _save_maps(clips: Dataset, predict_maps: FrameMaps, directory: Path) -> evaluation.MapFolder:
    directory.mkdir()
    for clip in clips:
        frames = (pixels for _, pixels in VideoSource(clip.image_path).iter_frames())
        frame_maps = list(
            predict_maps(
                frames, [frame_sample is not None for frame_sample in get_scored_frames(clip)]
            )
        )
        size = scale_to_area(clip.frame, GRID_AREA)
        blank = np.ones(size[::-1], np.float32)
        np.save(
            directory / f"{clip.name}.npy",
            [
                blank if frame_map is None else resize_array(frame_map, size)
                for frame_map in frame_maps
            ],
        )
    return evaluation.MapFolder(directory)


def _measure_reframing(clips: Dataset, model: Model) -> Measurements:
    retained = np.mean([_measure_retained_gaze(clip, model) for clip in clips], axis=0)
    for aspect, (following, centred) in zip(_ASPECTS, 100 * retained, strict=True):
        yield f"gaze inside a {aspect} crop that follows attention", following, "%"
        yield f"gaze inside a {aspect} centre crop", centred, "%"


def _measure_retained_gaze(clip: Sample, model: Model) -> list[Array]:
    """Return, per aspect ratio, the mean share of fixations in the tracking and centre crops."""
    size = VideoSource(clip.image_path).size
    reframings = [Reframing(size, aspect) for aspect in _ASPECTS]
    for frame_prediction in predict_video(model, clip.image_path):
        for reframing in reframings:
            reframing.add(frame_prediction)

    def compute_shares(
        frame_sample: Sample, window: tuple[slice, slice], crop: Array
    ) -> list[float]:
        points = frame_sample.relative_fixations() * size
        corners = (window[1].start, window[0].start), (size - crop) / 2
        return [
            ((points >= corner) & (points < corner + crop)).all(axis=1).mean() for corner in corners
        ]

    return [
        np.mean(
            [
                compute_shares(*pair, np.array(reframing.size))
                for pair in select_scored_frames(clip, reframing.windows())
            ],
            axis=0,
        )
        for reframing in reframings
    ]
