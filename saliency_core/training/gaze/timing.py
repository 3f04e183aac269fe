"""Fitting each phase's density and fixation count, and the distribution of durations."""

from collections import Counter

import numpy as np
from scipy.optimize import minimize

from saliency_core.gaze import timing
from saliency_core.gaze.screen import softmax
from saliency_core.gaze.timing import PHASE_ENDS, SACCADE_SECONDS
from saliency_core.gaze.weights import GazeWeights
from saliency_core.training.gaze.recordings import DESIGN_STUDIES, VIEWING_SECONDS, GazeRecording
from saliency_core.types import Array

_BOXES_PER_IMAGE = 150
_NEWTON_STEPS = 6
_CLASSIFIER_L2_PENALTY = 0.5


def fit_timing(recordings: list[GazeRecording]) -> dict[str, Array]:
    """Fit on held-out images only, since the model's density is overconfident on the others."""
    held_out = [recording for recording in recordings if recording.is_held_out]
    image_counts = Counter(recording.study for recording in held_out)
    # Weight small studies up, but by less than would make all studies equal.
    recording_weights = {recording: image_counts[recording.study] ** -0.5 for recording in held_out}
    weights = {
        "phases": _fit_phases(recording_weights),
        "design_classifier": _fit_design_classifier(held_out),
    }
    intervals = np.concatenate(
        [np.diff(times) for recording in held_out for times in recording.start_times]
    )
    log_durations = np.log(intervals[intervals > 2 * SACCADE_SECONDS] - SACCADE_SECONDS)
    durations = np.array([log_durations.mean(), log_durations.std()])
    return weights | _fit_seen_shares(recording_weights, weights) | {"durations": durations}


def _fit_design_classifier(recordings: list[GazeRecording]) -> Array:
    """Fit a logistic regression, with an L2 penalty on the standardised coefficients."""
    features = np.array([timing.compute_design_features(item.screen) for item in recordings])
    signs = np.where([recording.study in DESIGN_STUDIES for recording in recordings], 1, -1)
    scales = np.append(1, features[:, 1:].std(axis=0).clip(min=1e-4))

    def compute_loss(coefficients: Array) -> float:
        log_loss = np.logaddexp(0, -signs * (features @ (coefficients / scales))).sum()
        return float(log_loss + _CLASSIFIER_L2_PENALTY * (coefficients[1:] ** 2).sum())

    return np.asarray(minimize(compute_loss, np.zeros(len(scales))).x / scales)


def _fit_phases(recording_weights: dict[GazeRecording, float]) -> Array:
    """Maximise the likelihood of the fixations by Newton's method."""
    features = {
        recording: timing.compute_phase_features(recording.screen)
        for recording in recording_weights
    }
    feature_count = len(next(iter(features.values())))
    phases = np.tile(np.eye(feature_count)[0], (len(PHASE_ENDS), 1))
    for _ in range(_NEWTON_STEPS):
        gradient = np.zeros_like(phases)
        hessian = np.tile(1e-3 * np.eye(feature_count), (len(phases), 1, 1))
        for recording, values in features.items():
            cells = recording.screen.get_cell_indices(
                recording.screen.to_points(np.concatenate(recording.scanpaths))
            )
            phase = np.digitize(np.concatenate(recording.start_times), PHASE_ENDS)
            membership = recording_weights[recording] * (phase == np.arange(len(phases))[:, None])
            densities = softmax(phases @ values)
            centred = values - (densities @ values.T)[..., None]
            gradient += (centred[..., cells] * membership[:, None]).sum(axis=-1)
            expected = densities * membership.sum(axis=1, keepdims=True)
            hessian += (expected[:, None] * centred) @ centred.swapaxes(1, 2)
        phases += np.linalg.solve(hessian, gradient[..., None])[..., 0]
    return phases


def _fit_seen_shares(
    recording_weights: dict[GazeRecording, float], weights: GazeWeights
) -> dict[str, Array]:
    """Maximise the likelihood of the share of subjects who fixated each box by each phase's end."""
    rng, rows = np.random.default_rng(0), []
    for recording, weight in recording_weights.items():
        screen, boxes = recording.screen, recording.sample_boxes(_BOXES_PER_IMAGE, rng)
        densities = timing.compute_phase_densities(screen, weights)
        rows.append(
            (
                [timing.compute_phase_shares(screen, densities, box) for box in boxes],
                (recording.get_first_fixation_times(boxes)[..., None] < PHASE_ENDS).mean(axis=1),
                [timing.compute_class_probabilities(screen, weights)],
                [weight * np.less_equal(PHASE_ENDS, VIEWING_SECONDS[recording.study])],
            )
        )
    # Each has the shape (images, boxes or 1, phases or classes).
    shares, seen, class_probabilities, phase_weights = map(np.array, zip(*rows, strict=True))

    def unpack_parameters(parameters: Array) -> dict[str, Array]:
        exponents, counts = np.split(parameters.reshape(2, -1), [1], axis=1)
        return {"log_share_exponents": exponents, "log_fixation_counts": counts}

    def compute_loss(parameters: Array) -> float:
        predicted = timing.compute_seen_shares(
            shares, class_probabilities, unpack_parameters(parameters)
        ).clip(1e-9, 1 - 1e-9)
        log_likelihoods = seen * np.log(predicted) + (1 - seen) * np.log1p(-predicted)
        return float(-np.sum(phase_weights * log_likelihoods) / _BOXES_PER_IMAGE)

    initial = np.zeros(2 * (1 + len(PHASE_ENDS)))
    return unpack_parameters(minimize(compute_loss, initial, method="L-BFGS-B").x)
