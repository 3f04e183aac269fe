"""Video studies: the native layout with videos/, videos.csv and timed fixations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from saliency_core.base.video_suffixes import VIDEO_SUFFIXES
from saliency_core.data.datasets.native import StimulusType, read_native_layout
from saliency_core.data.sample import Dataset, Sample
from saliency_core.errors import SaliencyError, require_extra
from saliency_core.types import Size

VIDEO_LAYOUT = "clips"


def read_clips(root: Path, name: str, overrides: Mapping[str, object]) -> Dataset | None:
    """Read a video study, in which each sample's `image_path` is a video file."""
    read_size = cache(read_video_size)
    stimulus_type = StimulusType("video", VIDEO_SUFFIXES, read_size)
    if (dataset := read_native_layout(root, name, overrides, stimulus_type)) is None:
        return None
    for clip in dataset:
        if clip.map_path:
            raise SaliencyError(f"{root}: A video study's ground truth is fixations, not maps/.")
        fixations = clip.recorded_fixations
        time_columns = (fixations.start_ms, fixations.duration_ms) if fixations else ()
        if any(column is None or np.isnan(column).all() for column in time_columns):
            raise SaliencyError(
                f"{root}: The fixations on {clip.name} need start_ms and duration_ms."
            )
    clips = [
        replace(clip, declared_frame=clip.declared_frame or read_size(clip.image_path))
        for clip in dataset
    ]
    return replace(dataset, layout=VIDEO_LAYOUT, samples=clips)


def select_fixations_at(clip: Sample, seconds: float) -> Sample:
    """Return `clip` with only the fixations in progress at `seconds`."""
    fixations = clip.fixations
    if fixations is None or fixations.start_ms is None or fixations.duration_ms is None:
        return clip
    elapsed_ms = round(1000 * seconds, 3) - fixations.start_ms
    is_active = (elapsed_ms >= 0) & (elapsed_ms < fixations.duration_ms)
    return replace(clip, fixation_source=fixations.select_rows(is_active))


def read_video_size(path: Path) -> Size:
    require_extra("video", "A video study")
    from saliency_core.base.video import VideoSource

    return VideoSource(path).size
