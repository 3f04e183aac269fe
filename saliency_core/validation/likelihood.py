"""The likelihood of a study's raw coordinates under the predictions of the `fast` model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from saliency_core.base.files import get_file_stamp
from saliency_core.base.images import get_size, read_image, resize_array
from saliency_core.data import Dataset, Sample
from saliency_core.data.clips import VIDEO_LAYOUT, select_fixations_at
from saliency_core.data.coordinates import CoordinateSystem
from saliency_core.models.loading import load
from saliency_core.models.prediction import Model, compute_image_grid
from saliency_core.models.tiling import ScreenTiling
from saliency_core.types import Array, Size
from saliency_core.validation.shapes import subsample_evenly

# (floor, scale): a gain in bits must exceed floor + scale / sqrt(effective_image_count).
type Threshold = tuple[float, float]

_MAX_IMAGE_COUNT, _MAX_CLIP_COUNT = 24, 6
_CLIP_SECONDS = (0.6, 1.2, 1.8)  # Later frames would be slow to decode.
_MAX_FIXATIONS_PER_IMAGE = 50
_FULL_WEIGHT_FIXATION_COUNT = 15  # An image with fewer fixations has proportionally less weight.
_GRID_SIDE = 64
_UNIFORM_SHARE = 0.1  # Mixed in, since no model predicts every fixated location.
_OUTSIDE_BITS = -5.0
_MISMATCH_THRESHOLD = 0.3, 1.0  # High, since among many images some fit any gaze by chance.


@dataclass(frozen=True, eq=False)
class LikelihoodCase:
    name: str
    xy: Array
    frame: Size
    log_densities: Array  # See `_predict_log_densities`.


@dataclass(frozen=True)
class LikelihoodScore:
    log_likelihood: float  # Of the raw coordinates, in bits per fixation.
    content_gain: float  # The part of it that is due to image content, not to centre bias.
    inside_share: float


class GazeLikelihood:
    """Scores coordinate systems on a fixed subsample of images and fixations."""

    def __init__(self, cases: Sequence[LikelihoodCase], current: CoordinateSystem) -> None:
        counts = np.array([len(case.xy) for case in cases])
        case_weights = np.minimum(counts / _FULL_WEIGHT_FIXATION_COUNT, 1)
        self._names = [case.name for case in cases]
        self.effective_image_count = float(case_weights.sum())
        self.xy = np.concatenate([case.xy for case in cases])
        self._case_indices = np.repeat(np.arange(len(cases)), counts)
        self._weights = (case_weights / counts / self.effective_image_count)[self._case_indices]
        self.frames = np.array([case.frame for case in cases], float)[self._case_indices]
        self._log_densities = np.stack([case.log_densities for case in cases]).reshape(-1, 2)
        # A fixation outside the image has a constant low likelihood, whatever its distance.
        extent = np.ptp(np.percentile(self.xy, [5, 95], axis=0), axis=0)
        self._outside_bits = _OUTSIDE_BITS - min(
            np.log2(_compute_areas(current, self.frames)).mean(),
            np.log2(max(4 * extent.prod(), 1e-9)),
        )

    def compute_score(
        self, system: CoordinateSystem, swap_axes: bool, zoom: float
    ) -> LikelihoodScore:
        """Score `system`. `zoom` is the displayed size divided by the frame size."""
        xy, frames = self.xy[:, ::-1] if swap_axes else self.xy, self.frames * zoom
        cells, is_inside = _find_grid_cells(system.to_frame(xy, frames) / frames)
        bits, content_bits = self._log_densities[self._case_indices * _GRID_SIDE**2 + cells].T
        # Without the area term, mapping all gaze onto one peak would score best.
        bits = np.where(
            is_inside, bits - np.log2(_compute_areas(system, frames)), self._outside_bits
        )
        columns = bits, np.where(is_inside, content_bits, -1), is_inside
        return LikelihoodScore(*(float(self._weights @ column) for column in columns))

    def find_mismatch(
        self, system: CoordinateSystem, baseline: LikelihoodScore
    ) -> tuple[str, str] | None:
        """If permuting the images beats `baseline`, return one and the image that its gaze fits."""
        from scipy.optimize import linear_sum_assignment

        cells, is_inside = _find_grid_cells(system.to_frame(self.xy, self.frames) / self.frames)
        content_grids = self._log_densities[:, 1].reshape(-1, _GRID_SIDE**2)
        weighted_bits = content_grids[:, cells] * is_inside * self._weights
        scores = np.transpose([np.bincount(self._case_indices, bits) for bits in weighted_bits])
        gaze_indices, image_indices = linear_sum_assignment(scores, maximize=True)
        best_scores = scores[gaze_indices, image_indices]
        index = (best_scores - scores.diagonal()).argmax()
        name, best_name = self._names[index], self._names[image_indices[index]]
        gain = best_scores.sum() - max(baseline.content_gain, 0)
        is_significant = self.exceeds_threshold(gain, _MISMATCH_THRESHOLD)
        return (name, best_name) if is_significant and name != best_name else None

    def exceeds_threshold(self, bits: float, threshold: Threshold) -> bool:
        floor, scale = threshold
        return bool(bits > floor + scale / np.sqrt(self.effective_image_count))


def iter_likelihood_cases(dataset: Dataset) -> Iterator[LikelihoodCase]:
    """Lazily predict a subsample of the study's images or video frames."""
    samples = [sample for sample in dataset if sample.raw_fixations]
    if dataset.layout == VIDEO_LAYOUT:
        for clip in subsample_evenly(samples, _MAX_CLIP_COUNT):
            yield from _iter_clip_cases(clip)
        return
    selected = subsample_evenly(samples, _MAX_IMAGE_COUNT)
    # Shuffled, since adjacent images are often similar.
    for index in np.random.default_rng(0).permutation(len(selected)).tolist():
        sample = selected[index]
        assert sample.raw_fixations
        xy = _subsample_fixations(sample.raw_fixations.xy)
        log_densities = _predict_file(sample.image_path, get_file_stamp(sample.image_path))
        yield LikelihoodCase(sample.name, xy, sample.frame, log_densities)


def _iter_clip_cases(clip: Sample) -> Iterator[LikelihoodCase]:
    from saliency_core.base.video import VideoSource

    pending, raw_clip = list(_CLIP_SECONDS), replace(clip, fixation_source=clip.raw_fixations)
    for time, pixels in VideoSource(clip.image_path).iter_frames():
        if time >= pending[0]:
            fixations = select_fixations_at(raw_clip, time).recorded_fixations
            if fixations and len(fixations.xy):
                xy = _subsample_fixations(fixations.xy)
                yield LikelihoodCase(clip.name, xy, clip.frame, _predict_log_densities(pixels))
            if not (pending := pending[1:]):
                return


def _find_grid_cells(relative_xy: Array) -> tuple[Array, Array]:
    """Return each point's flat grid index (0 if outside), and a mask of the points inside."""
    x, y = relative_xy.T * _GRID_SIDE
    is_inside = (x >= 0) & (x < _GRID_SIDE) & (y >= 0) & (y < _GRID_SIDE)
    return (y * is_inside).astype(int) * _GRID_SIDE + (x * is_inside).astype(int), is_inside


def _compute_areas(system: CoordinateSystem, frames: Array) -> Array:
    """Return the area of each fixation's image in raw units."""
    size = system.get_image_box(frames)[1]
    if system.units == "fractions":
        size = size / (frames if system.screen is None else system.screen)
    return np.asarray(size[..., 0] * size[..., 1])


def _subsample_fixations(xy: Array) -> Array:
    return xy[np.random.default_rng(0).permutation(len(xy))[:_MAX_FIXATIONS_PER_IMAGE]]


@cache
def _load_model() -> Model:
    return load("fast", threads=1)


@lru_cache(256)  # A study is validated each time it is opened. `stamp` invalidates the entry.
def _predict_file(path: Path, stamp: str | None) -> Array:
    return _predict_log_densities(read_image(path))


def _predict_log_densities(pixels: Array) -> Array:
    """Return log2 ratios of shape (side, side, 2): to uniform, and to the blurred density."""
    model, tiling = _load_model(), ScreenTiling.from_image_size(get_size(pixels))
    outputs = model.predict_tiles(pixels, tiling)
    grid = compute_image_grid(outputs, tiling, model.viewing, tiling.compute_tile_weights(pixels))
    density = resize_array(grid.astype(np.float32), (_GRID_SIDE, _GRID_SIDE))
    density = (1 - _UNIFORM_SHARE) * density / density.mean() + _UNIFORM_SHARE
    blurred = cv2.GaussianBlur(density, (0, 0), _GRID_SIDE / 5)
    return np.log2(np.dstack([density, density / blurred]))
