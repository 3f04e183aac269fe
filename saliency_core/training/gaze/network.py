"""Training the next-fixation network to classify each recorded fixation among sampled candidates.

The studies come from only two laboratories. To generalise to others, every scanpath passes through
a simulated eye tracker, and every density is randomly perturbed.
"""

import cv2
import numpy as np
import torch
from tqdm import tqdm

from saliency_core.base.images import get_size
from saliency_core.gaze import network
from saliency_core.gaze.network import FixationHistories
from saliency_core.gaze.screen import ScreenView
from saliency_core.training.gaze.recordings import GazeRecording
from saliency_core.types import Array

EPOCHS = 6
_HIDDEN_WIDTH, _STATE_WIDTH = 64, 48
_NEGATIVE_COUNT = 23
_BATCH_SIZE, _IMAGES_PER_CHUNK = 256, 50


def fit_network(recordings: list[GazeRecording], epochs: int = EPOCHS) -> dict[str, Array]:
    """Fit on the saliency model's training images, leaving the held-out ones for evaluation."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    training = [recording for recording in recordings if not recording.is_held_out]
    studies = {recording.study for recording in training}
    sharpness = {study: _fit_sharpness(recordings, study) for study in studies}
    image_order = np.concatenate([rng.permutation(len(training)) for _ in range(epochs)])
    chunks = np.array_split(image_order, max(1, len(image_order) // _IMAGES_PER_CHUNK))

    def build_examples(recording: GazeRecording) -> tuple[Array, Array, Array]:
        screen = _perturb_density(recording.screen, sharpness[recording.study], rng)
        paths = [_simulate_tracker(screen, screen.to_points(xy), rng) for xy in recording.scanpaths]
        histories = FixationHistories.from_paths(
            [path[:end] for path in paths for end in range(1, len(path))]
        )
        fixated = np.concatenate([path[1:, None] for path in paths])
        negatives = network.sample_candidates(screen, histories, _NEGATIVE_COUNT, rng)
        points = np.concatenate([fixated, negatives], axis=1)
        return (
            network.compute_point_features(screen, histories, points),
            network.compute_viewer_features(screen, histories),
            network.compute_log_importance_weights(screen, histories, points),
        )

    weights = _initialise_weights(*(array.shape[-1] for array in build_examples(training[0])[:2]))
    hidden_names = {name for name, weight in weights.items() if weight.ndim == 2} - {
        "output.weight"
    }
    optimisers = [
        torch.optim.Muon([weights[name] for name in sorted(hidden_names)], 0.02, weight_decay=0.02),
        torch.optim.AdamW(
            [weight for name, weight in weights.items() if name not in hidden_names], 6e-3
        ),
    ]
    for chunk_index, image_indices in enumerate(tqdm(chunks, "Training", disable=None)):
        rate_factor = min(1, 1.4 * (1 - (chunk_index + 0.5) / len(chunks)))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate_factor * optimiser.defaults["lr"]
        parts = zip(*(build_examples(training[index]) for index in image_indices), strict=True)
        point_features, viewer_features, biases = (
            torch.tensor(np.concatenate(part)).contiguous() for part in parts
        )
        for rows in torch.randperm(len(point_features)).tensor_split(
            max(1, len(point_features) // _BATCH_SIZE)
        ):
            logits = (
                network.compute_logits(weights, point_features[rows], viewer_features[rows])
                + biases[rows]
            )
            (-logits.log_softmax(dim=1)[:, 0].mean()).backward()
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _simulate_tracker(screen: ScreenView, points: Array, rng: np.random.Generator) -> Array:
    """Prepend a central fixation, then drop, displace and merge fixations at random."""
    kept = points[rng.random(len(points)) >= rng.uniform(0, 0.2)]
    offset = rng.normal(0, rng.uniform(0, 0.02), 2)
    noise = rng.normal(0, rng.uniform(0, 0.008), (len(kept) + 1, 2))
    measured = np.vstack([(0, 0), kept]) + offset + noise
    start, *measured_points = measured.clip(*np.outer([-0.499, 0.499], screen.extent)) @ (1, 1j)
    merge_distance = rng.uniform(0.02, 0.06) if rng.random() < 0.8 else 0
    limits = merge_distance * rng.lognormal(0, 0.25, len(kept))  # Real thresholds vary.
    path, merged_count = [start], 1
    for point, limit in zip(measured_points, limits, strict=True):
        if abs(point - path[-1]) >= limit:
            path.append(point)
            merged_count = 1
        else:
            merged_count += 1
            path[-1] += (point - path[-1]) / merged_count
    path[0] = 0  # Studies omit the initial fixation, so its measured position is unknown.
    return np.array([np.real(path), np.imag(path)], np.float32).T


def _fit_sharpness(recordings: list[GazeRecording], study: str) -> float:
    """Return the density exponent with the highest likelihood on the study's held-out images.

    Without it, the network would learn to sharpen every density for one unusually precise study.
    """
    exponents, likelihoods = np.arange(0.7, 1.6, 0.05), 0.0
    for recording in recordings:
        if recording.study == study and recording.is_held_out:
            log_lifts = recording.screen.log_lifts[0]
            cells = recording.screen.get_cell_indices(
                recording.screen.to_points(np.concatenate(recording.scanpaths))
            )
            likelihoods += exponents * log_lifts[cells].mean() - np.log(
                np.exp(np.outer(exponents, log_lifts)).mean(1)
            )
    return float(exponents[np.argmax(likelihoods)])


def _perturb_density(screen: ScreenView, sharpness: float, rng: np.random.Generator) -> ScreenView:
    """Randomise the density's sharpness, centre bias and blur, and add smooth noise."""
    noise = rng.normal(0, rng.uniform(0, 0.3), (9, 12))
    smooth_noise = cv2.resize(noise, get_size(screen.density), interpolation=cv2.INTER_CUBIC)
    log_lifts = screen.log_lifts[0] * sharpness * rng.lognormal(0, 0.1)
    log_lifts += rng.normal() * (screen.cell_centres**2).sum(axis=1)
    density = np.exp(log_lifts.reshape(smooth_noise.shape) + smooth_noise)
    blur = rng.uniform(0.001, 0.022) * np.sqrt(density.size)
    return ScreenView(cv2.GaussianBlur(density, (0, 0), blur), screen.size)


def _initialise_weights(
    point_feature_count: int, viewer_feature_count: int
) -> dict[str, torch.Tensor]:
    unbiased = {
        "first": (point_feature_count, _HIDDEN_WIDTH),
        "second": (_HIDDEN_WIDTH, _HIDDEN_WIDTH),
    }
    biased = {"viewer": (viewer_feature_count, _STATE_WIDTH), "state": (_STATE_WIDTH, _STATE_WIDTH)}
    biased |= dict.fromkeys(
        ["first_shift", "second_shift", "output"], (_STATE_WIDTH, _HIDDEN_WIDTH)
    )
    weights = {
        f"{name}.weight": torch.randn(shape) / shape[0] ** 0.5
        for name, shape in (unbiased | biased).items()
    }
    weights["output.weight"] *= 0.02  # Start close to the unmodified density.
    weights |= {f"{name}.bias": torch.zeros(shape[1]) for name, shape in biased.items()}
    return {name: weight.requires_grad_() for name, weight in weights.items()}
