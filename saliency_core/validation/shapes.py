"""Checking a study's declared frames and stored maps against its images."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from saliency_core.base.images import get_size, read_image_size, read_map, resize_array
from saliency_core.data import Dataset, Sample
from saliency_core.data.clips import VIDEO_LAYOUT, read_video_size
from saliency_core.data.coordinates import has_same_aspect
from saliency_core.data.sample import blur_fixations
from saliency_core.errors import SaliencyError
from saliency_core.types import Array, Size

_MAX_FRAME_COUNT, _MAX_MAP_COUNT = 200, 24
_GRID = 32, 32
_MIN_BLURRED_ENERGY = 0.5  # The share that survives a 2-pixel blur; 0.02 for isolated points.
_MIN_CORRELATION = 0.6  # Between a map and its fixations; usually over 0.9.
_BLUR_HINT = "List the fixations in fixations.csv and pass `sigma`, or blur the maps."


def subsample_evenly(samples: Sequence[Sample], max_count: int) -> Sequence[Sample]:
    """Return at most `max_count` evenly spaced samples."""
    return samples[:: math.ceil(len(samples) / max_count) or 1]


def check_frames(dataset: Dataset) -> None:
    if dataset.coordinate_system.placement == "stretch":
        return
    read_size = read_video_size if dataset.layout == VIDEO_LAYOUT else read_image_size
    samples = [sample for sample in dataset if sample.declared_frame]
    for sample in subsample_evenly(samples, _MAX_FRAME_COUNT):
        if not has_same_aspect(sample.frame, size := read_size(sample.image_path)):
            frame, size_text = ("{}x{}".format(*sides) for sides in (sample.frame, size))
            raise SaliencyError(
                f"{dataset.name}: The frame of {sample.name} is {frame}, but its image "
                f"({size_text}) has another aspect ratio. If that is the screen size, remove the "
                f'width and height from the list, and pass `screen="{frame}"` with `placement` '
                "centre, fit or stretch. If the image was stretched over the frame, pass only "
                '`placement="stretch"`.'
            )


def check_stored_maps(dataset: Dataset) -> Iterator[str]:
    correlations, stretched = [], None
    samples = [sample for sample in dataset if sample.map_path]
    for sample in subsample_evenly(samples, _MAX_MAP_COUNT):
        assert sample.map_path
        values = read_map(sample.map_path).astype(np.float32)
        if not 0 < np.ptp(values) < np.inf:  # Scoring reports constant and non-finite maps.
            continue
        if problem := _diagnose_stored_map(values, sample.frame):
            raise SaliencyError(f"{sample.map_path} {problem}")
        if not has_same_aspect(get_size(values), sample.frame):
            stretched = stretched or (sample.name, *get_size(values), *sample.frame)
        if sample.fixations:
            density = blur_fixations(sample.relative_fixations() * _GRID, 1, _GRID, _GRID)
            correlations.append(
                np.corrcoef(density.ravel(), resize_array(values, _GRID).ravel())[0, 1]
            )
    if stretched:
        example = "the map of {} is {}x{}, and its image {}x{}".format(*stretched)
        yield f"maps with another aspect ratio are stretched over their images: {example}"
    if correlations and (correlation := np.mean(correlations)) < _MIN_CORRELATION:
        yield (
            f"the stored maps do not agree with the fixations (correlation {correlation:.2f}), so "
            "one of them may be rotated or misnamed; `sigma` scores against the fixations alone"
        )


def _diagnose_stored_map(values: Array, frame: Size) -> str | None:
    low, high = float(values.min()), float(values.max())
    if low < -0.01 * high:
        return "has negative values, so it is not a density. If they are logarithms, undo that."
    values = (values - low) / (high - low)
    if np.median(values[::4, ::4]) > 0.8:
        return "is mostly bright, but a density is dark away from fixations. It may be inverted."
    # Blur a small map less, since a valid peak may span only one pixel.
    blurred = cv2.GaussianBlur(values, (0, 0), min(2, max(values.shape) / 150))
    if (blurred**2).sum() < _MIN_BLURRED_ENERGY * (values**2).sum():
        return f"marks single fixations (a binary map), so it is not a density. {_BLUR_HINT}"
    if ((values > 0.15) & (values < 0.85)).sum() < 0.1 * (values >= 0.85).sum():
        return f"is black and white (a binary map or mask), so it is not a density. {_BLUR_HINT}"
    size = get_size(values)
    if not has_same_aspect(size, frame) and has_same_aspect(size[::-1], frame):
        sizes = "{}x{} for an image of {}x{}".format(*size, *frame)
        return f"is {sizes}: its rows and columns seem to be swapped."
    return None
