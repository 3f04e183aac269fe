"""A small network that scores candidate positions of the next fixation, given earlier ones.

The same forward pass runs on NumPy arrays for inference and on torch tensors for training.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from saliency_core.base.images import get_size
from saliency_core.gaze.screen import ScreenView, softmax
from saliency_core.types import Array

_MAX_HISTORY_LENGTH = 16
_NOISE_DISTANCE = 0.01  # Distances below about this are eye tracker noise.
_REVISIT_RADII = (0.02, 0.05, 0.12)
_RECENCY_DECAY = 0.75
_PROBE_STEP = 0.02
_TRACKER_OFFSET_SIGMA = 0.015
_TRACKER_OFFSETS = _TRACKER_OFFSET_SIGMA * (np.indices((5, 5), np.float32).reshape(2, -1).T - 2)
# Mixture weights of the candidates: near the last fixation, from the density, and uniform.
_PROPOSAL_WEIGHTS = (0.4, 0.45, 0.15)
_LOCAL_PROPOSAL_SCALE = 0.07
_KNOT_FRACTION = 0.45  # The fraction of a grid's rows, and of its columns, that the network scores.
_KNOT_SPACING_SCALE = 8  # In cells. Beyond it, the spacing grows in proportion to the distance.


@dataclass(frozen=True)
class FixationHistories:
    """The most recent fixations of several viewers on one screen."""

    points: Array  # (viewers, history length, 2), newest first, padded by repeating the oldest.
    lengths: Array  # Each viewer's fixation count, including the initial central one.

    @classmethod
    def from_paths(cls, paths: Sequence[Array]) -> Self:
        lengths = np.array([len(path) for path in paths])
        lags = np.arange(np.clip(lengths.max(), 4, _MAX_HISTORY_LENGTH))
        indices = (lengths.cumsum() - lengths)[:, None] + (lengths[:, None] - 1 - lags).clip(min=0)
        return cls(np.concatenate(paths, dtype=np.float32)[indices], lengths)

    @cached_property
    def mask(self) -> Array:
        """1 for real entries of `points` and 0 for padding, of shape (viewers, history length)."""
        return (np.arange(self.points.shape[1]) < self.lengths[:, None]).astype(np.float32)


def compute_logits(weights: Mapping[str, Any], point_features: Any, viewer_features: Any) -> Any:
    """Return log densities of shape (viewers, points), up to a constant for each viewer."""

    def apply_layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    state = apply_layer("viewer", viewer_features).clip(min=0)
    state = apply_layer("state", state).clip(min=0)[:, None]
    # relu(h + shift) = max(h, -shift) + shift. Carrying the last term into the next layer's shift
    # saves a pass over `hidden`, and after the last layer it is a constant for each viewer.
    first_shift = apply_layer("first_shift", state)
    second_shift = apply_layer("second_shift", state) + first_shift @ weights["second.weight"]
    hidden = (point_features @ weights["first.weight"]).clip(min=-first_shift)
    hidden = (hidden @ weights["second.weight"]).clip(min=-second_shift)
    return point_features[..., 0] + (hidden @ apply_layer("output", state).swapaxes(1, 2))[..., 0]


def compute_point_logits(
    weights: Mapping[str, Array], screen: ScreenView, histories: FixationHistories, points: Array
) -> Array:
    """Return the logits of `points`, which have the shape (viewers, points, 2)."""
    point_features = compute_point_features(screen, histories, points)
    return compute_logits(weights, point_features, compute_viewer_features(screen, histories))


def compute_grid_logits(
    weights: Mapping[str, Array], screen: ScreenView, histories: FixationHistories
) -> Array:
    """Return the logits of the cells of `screen`, of shape (viewers, cells).

    The network's correction of the log density varies quickly only near the last fixation's row and
    column, so it is computed on a subgrid that is densest there, and interpolated.
    """
    height, width = screen.density.shape
    last_rows, last_columns = np.divmod(screen.get_cell_indices(histories.points[:, 0]), width)
    rows, row_weights = _select_knots(height, last_rows)
    columns, column_weights = _select_knots(width, last_columns)
    cells = rows[:, :, None] * width + columns[:, None]
    points = screen.cell_centres.take(cells.reshape(len(cells), -1), axis=0)
    logits = compute_point_logits(weights, screen, histories, points).reshape(cells.shape)
    corrections = row_weights @ (logits - screen.log_lifts[0, cells]) @ column_weights.mT
    return screen.log_lifts[0] + corrections.reshape(len(cells), -1)


def _select_knots(cell_count: int, centres: Array) -> tuple[Array, Array]:
    """Return cell indices that are densest at each centre, and their linear interpolation weights.

    The shapes are (centres, knots) and (centres, cells, knots).
    """
    knot_indices = np.arange(round(cell_count * _KNOT_FRACTION), dtype=np.float32)
    low, high = np.arcsinh(np.array([-centres, cell_count - 1 - centres]) / _KNOT_SPACING_SCALE)
    offsets = _KNOT_SPACING_SCALE * np.sinh(np.linspace(low, high, len(knot_indices), axis=1))
    knots = np.rint(centres[:, None] + offsets).astype(int)
    cells = np.arange(cell_count)
    positions = np.array([np.interp(cells, row, knot_indices) for row in knots], np.float32)
    return knots, (1 - abs(positions[..., None] - knot_indices)).clip(min=0)


def compute_point_features(
    screen: ScreenView, histories: FixationHistories, points: Array
) -> Array:
    """Return the features of candidate `points`, of shape (viewers, points, features)."""
    # The coordinates become the first axis, because NumPy is slow on a last axis of length 2.
    x, y = xy = points.transpose(2, 0, 1).copy()
    past = histories.points.transpose(2, 1, 0)[..., None]
    dx, dy = x - past[0], y - past[1]
    squared_distances = dx**2 + dy**2
    mask = histories.mask.T[..., None]
    distances = np.sqrt(squared_distances[:4] + _NOISE_DISTANCE**2)
    direction_x, direction_y = directions = (xy - past[:, 0]) / distances[0]
    step = past[:, 0] - past[:, 1]
    step /= np.sqrt((step**2).sum(axis=0) + _NOISE_DISTANCE**2)
    cos_turn = direction_x * step[0] + direction_y * step[1]
    sin_turn = direction_x * step[1] - direction_y * step[0]
    centroid = (past * mask).sum(axis=1) / mask.sum(axis=0)
    features = [
        *_compute_density_features(screen, histories, xy, directions),
        *(4 * x / screen.extent[0], 4 * y / screen.extent[1], 4 * np.sqrt(x**2 + y**2)),
        *(direction_x, direction_y, abs(direction_x), abs(direction_y)),
        *(4 * abs(dx[0]), 4 * abs(dy[0])),
        *(cos_turn, abs(sin_turn), 4 * distances[0]),
        *(np.log(abs(offset[0]) + _NOISE_DISTANCE) + 2 for offset in (dx, dy)),
        *(4 * abs(offset) for offset in (dx[1], dy[1], x - centroid[0], y - centroid[1])),
        *(np.log(distances) + 1.5) * mask[:4],
    ]
    # Proximity to earlier fixations, which models both inhibition of return and revisits.
    recency = _RECENCY_DECAY ** np.arange(len(mask) - 1, dtype=np.float32)
    lag_weights = histories.mask[:, None, 1:] * np.array([np.full_like(recency, 3), recency])
    for radius in _REVISIT_RADII:
        proximity = (2 * radius**2 / (2 * radius**2 + squared_distances[1:])) ** 2
        total, recent = (lag_weights @ proximity.swapaxes(0, 1)).swapaxes(0, 1)
        features += [np.log1p(total), recent]
    return np.array(features).transpose(1, 2, 0)


def _compute_density_features(
    screen: ScreenView, histories: FixationHistories, xy: Array, directions: Array
) -> list[Array]:
    """Sample the density at `xy` and along the saccades to them, to detect object extents.

    `xy` and `directions` have the shape (2, viewers, points).
    """

    def get_cell_indices(positions: Array) -> Array:
        return screen.get_cell_indices(positions.transpose(1, 2, 0))

    def get_log_lift(positions: Array, blur_index: int = 0) -> Array:
        return screen.log_lifts[blur_index].take(get_cell_indices(positions))

    last = histories.points[:, 0].T[..., None]
    tracker_offset = _estimate_tracker_offset(screen, histories).T[..., None]
    at_points = screen.log_lifts.take(get_cell_indices(xy), axis=1)
    saccades, probe = xy - last, _PROBE_STEP * directions
    along_saccade = [get_log_lift(last + fraction * saccades) for fraction in (0.25, 0.5, 0.75)]
    return [
        *at_points,
        *along_saccade,
        get_log_lift(last + 1.25 * saccades),
        np.min(along_saccade, axis=0) - np.minimum(at_points[0], get_log_lift(last)),
        3 * (get_log_lift(xy + probe) - at_points[0]),
        2 * (get_log_lift(last + 2 * probe, 1) - get_log_lift(last, 1)),
        3 * (get_log_lift(xy - tracker_offset) - at_points[0]),
    ]


def _estimate_tracker_offset(screen: ScreenView, histories: FixationHistories) -> Array:
    """Return the posterior mean of each viewer's calibration offset, of shape (viewers, 2)."""
    corrected = screen.log_lifts[
        0, screen.get_cell_indices(histories.points[:, :-1, None] - _TRACKER_OFFSETS)
    ]
    log_likelihoods = (corrected * histories.mask[:, 1:, None]).sum(axis=1)
    return (
        softmax(
            log_likelihoods - (_TRACKER_OFFSETS**2).sum(axis=1) / (2 * _TRACKER_OFFSET_SIGMA**2)
        )
        @ _TRACKER_OFFSETS
    )


def compute_viewer_features(screen: ScreenView, histories: FixationHistories) -> Array:
    """Return the features of each viewer's history, of shape (viewers, features)."""
    points, lengths = histories.points, histories.lengths
    saccade_mask = histories.mask[:, 1:]
    saccades = points[:, :-1] - points[:, 1:]
    amplitudes = np.sqrt((saccades**2).sum(axis=-1) + _NOISE_DISTANCE**2)
    log_amplitudes = (np.log(amplitudes) + 2) * saccade_mask
    cells = screen.get_cell_indices(points)
    lifts = screen.log_lifts[:, cells]

    def compute_shrunk_mean(values: Array) -> Array:
        """Return the mean over each history, shrunk towards 0 for short histories."""
        return (values * saccade_mask).sum(axis=1) / (saccade_mask.sum(axis=1) + 2)

    def compute_excess(values: Array) -> Array:
        """Return the mean of `values` at fixated cells, less its expectation under the density."""
        return compute_shrunk_mean(values[cells[:, :-1]] - np.mean(screen.lift.ravel() * values))

    features = [
        *(
            lengths == 1,
            lengths == 2,
            lengths == 3,
            np.log(lengths.clip(max=_MAX_HISTORY_LENGTH)) - 1.5,
        ),
        *(4 * points[:, 0] / screen.extent).T,
        *(saccades[:, 0] / amplitudes[:, :1]).T,
        *log_amplitudes.T[:2],
        *(log_amplitudes.min(axis=1, initial=0), 2 * compute_shrunk_mean(log_amplitudes)),
        *(5 * compute_shrunk_mean(amplitudes < threshold) for threshold in (0.025, 0.04, 0.06)),
        *lifts[:, :, 0] / 2,
        lifts[0, :, 1] / 2,
        *(compute_excess(log_lift) for log_lift in screen.log_lifts[::2]),
        8 * compute_excess(screen.cell_eccentricities),
        np.full(len(points), np.mean(screen.lift.ravel() * screen.log_lifts[0]) - 1),
    ]
    return np.stack(features, axis=-1, dtype=np.float32)


def sample_candidates(
    screen: ScreenView, histories: FixationHistories, count: int, rng: np.random.Generator
) -> Array:
    """Sample `count` points per viewer from the proposal, which is cheaper than a full grid."""
    shape = len(histories.points), count
    component, quantile, turn = rng.random((3, *shape, 1), np.float32)
    angle = 2 * np.pi * turn
    direction = np.concatenate([np.cos(angle), np.sin(angle)], axis=-1)
    local = (
        histories.points[:, :1]
        + _LOCAL_PROPOSAL_SCALE * np.sqrt(quantile / (1 - quantile)) * direction
    )
    uniform = (rng.random((*shape, 2), np.float32) - 0.5) * screen.extent
    cumulative_mass = screen.lift.cumsum()
    cells = np.searchsorted(cumulative_mass, quantile[..., 0] * cumulative_mass[-1])
    salient = screen.cell_centres[cells] + uniform / np.float32(get_size(screen.lift))
    return np.where(
        component < _PROPOSAL_WEIGHTS[0],
        local,
        np.where(component < 1 - _PROPOSAL_WEIGHTS[2], salient, uniform),
    )


def compute_log_importance_weights(
    screen: ScreenView, histories: FixationHistories, points: Array
) -> Array:
    """Return the term to add to the candidates' logits to correct for the proposal density."""
    squared_distances = ((points - histories.points[:, :1]) ** 2).sum(axis=-1)
    local_density = _LOCAL_PROPOSAL_SCALE**2 / (
        np.pi * (_LOCAL_PROPOSAL_SCALE**2 + squared_distances) ** 2
    )
    proposal_density = (
        _PROPOSAL_WEIGHTS[0] * local_density
        + _PROPOSAL_WEIGHTS[1] * screen.lift.ravel()[screen.get_cell_indices(points)]
        + _PROPOSAL_WEIGHTS[2]
    )
    return np.where(
        (abs(points) <= screen.extent / 2).all(axis=-1), -np.log(proposal_density), -np.inf
    )
