"""python -m saliency_core.training.motion [--data DIRECTORY]: train the motion stage."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from torch import Tensor

from saliency_core import Model, load
from saliency_core.base.arrays import write_arrays
from saliency_core.base.files import hash_file
from saliency_core.base.images import resize_array
from saliency_core.base.video import VideoSource
from saliency_core.data import Sample, open_dataset
from saliency_core.data.clips import select_fixations_at
from saliency_core.data.hashes import hash_ground_truth
from saliency_core.data.sample import blur_fixations
from saliency_core.motion import network
from saliency_core.motion.stream import ShotTracker
from saliency_core.training.data.cache import ArrayCache
from saliency_core.types import Array

CACHE = Path("runs/cache")
_FRAME_SIZE, _GRID_SIZE = (576, 324), (64, 36)  # Fixed sizes, so that examples stack.
_EXAMPLE_INTERVAL = 0.19  # Seconds. Closer frames have nearly the same gaze.
_AUGMENTED_FRAME_INTERVAL = 0.13  # Seconds between frames of the augmented copy.
_MIN_SUBJECT_COUNT = 3
_AUGMENTED_PROBABILITY = 0.2
_MEMBERS, _HIDDEN_WIDTH = 4, 16
_DENSITY_EXPONENTS = (1.0, 0.3)  # The exponent of the image model's density in each component.
_STEPS, _BATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY = 400, 8, 0.01, 0.3
_DROPOUT, _LIKELIHOOD_WEIGHT = 0.15, 0.4


def main(
    data: Path = Path("data"), model: str = "fast", output: Path = network.WEIGHTS_PATH
) -> None:
    torch.set_num_threads(1)  # The matrices are too small to benefit from more threads.
    weights = fit_ensemble(
        list(prepare_clip_examples(get_training_clips(data), load(model)).values())
    )
    write_arrays(output, weights, network.FORMAT_VERSION)


def get_training_clips(data: Path) -> list[Sample]:
    return [clip for clip in open_dataset(data / "clips") if clip.split in ("train", "val")]


def prepare_clip_examples(clips: Sequence[Sample], model: Model) -> dict[str, list[Array]]:
    """Return each clip's frames twice: unchanged, and mirrored, subsampled, panned and zoomed."""
    source_hashes = [
        hash_file(path)
        for path in (Path(__file__), *sorted(network.WEIGHTS_PATH.parent.glob("*.py")))
    ]

    def load_frames(clip: Sample, augment: bool) -> Array:
        clip_hashes = hash_file(clip.image_path), hash_ground_truth([clip])
        key = ["motion", source_hashes, model.compute_weights_hash(), clip_hashes, augment]
        path = ArrayCache(CACHE).store(
            key, lambda: np.array([*_extract_frames(clip, model, augment)])
        )
        return np.load(path, mmap_mode="r")

    return {clip.name: [load_frames(clip, False), load_frames(clip, True)] for clip in clips}


def fit_ensemble(clips: Sequence[Sequence[Array]]) -> dict[str, Array]:
    """Weight clips equally. The members differ in initial weights and in sampled frames."""
    rng = np.random.default_rng(0)
    members = [_fit_member(clips, rng) for _ in range(_MEMBERS)]
    return {name: np.stack([member[name] for member in members]) for name in members[0]}


def _fit_member(clips: Sequence[Sequence[Array]], rng: np.random.Generator) -> dict[str, Array]:
    feature_count = clips[0][0].shape[-1] - 3
    weights = _initialise_weights(feature_count, rng)
    learned = [values for values in weights.values() if values.requires_grad]
    optimiser = torch.optim.AdamW(learned, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, _STEPS, pct_start=0.1)

    def sample_frame(clip: Sequence[Array]) -> Array:
        frames = clip[int(rng.random() < _AUGMENTED_PROBABILITY)]
        return frames[rng.integers(len(frames))]

    for _ in range(_STEPS):
        frames = [
            sample_frame(clips[index])
            for index in rng.permutation(len(clips))[:_BATCH_SIZE].tolist()
        ]
        batch = torch.from_numpy(np.array(frames)).float()
        # Feature dropout: with so few clips, the network would overfit to one feature.
        dropout_mask = (rng.random((len(batch), 1, feature_count)) > _DROPOUT) / (1 - _DROPOUT)
        optimiser.zero_grad()
        _compute_loss(batch, torch.from_numpy(dropout_mask).float(), weights).backward()
        torch.nn.utils.clip_grad_norm_(learned, 1)
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in weights.items()}


def _compute_loss(batch: Tensor, dropout_mask: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
    """Return the negative sum of NSS, for sharpness, and log-likelihood, for calibration."""
    log_density, activity, gaze = batch[..., :3].unbind(-1)
    components = network.compute_log_components(batch[..., 3:] * dropout_mask, log_density, weights)
    learned = torch.logaddexp(*components.unbind(-1)).softmax(-1)
    density = torch.lerp(log_density.softmax(-1), learned, activity)
    standardised = (density - density.mean(-1, keepdim=True)) / density.std(-1, keepdim=True)
    return -(gaze * (standardised + _LIKELIHOOD_WEIGHT * (density + 1e-7).log())).sum(-1).mean()


def _initialise_weights(feature_count: int, rng: np.random.Generator) -> dict[str, Tensor]:
    def make_parameter(input_count: int, output_count: int, bound: float) -> Tensor:
        values = rng.uniform(-bound, bound, (input_count, output_count))
        return torch.tensor(values, dtype=torch.float32, requires_grad=True)

    return {
        "first": make_parameter(feature_count, _HIDDEN_WIDTH, feature_count**-0.5),
        "first_bias": make_parameter(1, _HIDDEN_WIDTH, feature_count**-0.5),
        "second": make_parameter(_HIDDEN_WIDTH, _HIDDEN_WIDTH, _HIDDEN_WIDTH**-0.5),
        "second_bias": make_parameter(1, _HIDDEN_WIDTH, _HIDDEN_WIDTH**-0.5),
        "last": make_parameter(_HIDDEN_WIDTH, 2, 0),
        "last_bias": make_parameter(1, 2, 0),
        "direct": make_parameter(feature_count, 2, 0),
        "trust": torch.tensor([_DENSITY_EXPONENTS]),
    }


def _extract_frames(clip: Sample, model: Model, augment: bool) -> Iterator[Array]:
    """Yield frames of shape (cells, 3 + features): log density, activity, gaze, then features."""
    rng = np.random.default_rng(list(clip.name.encode()))
    phases, periods = rng.uniform(0, 2 * np.pi, 3), rng.uniform(2.5, 8, 3)
    tracker, predict = ShotTracker(), partial(model.predict, screen_height=0)
    last_frame_time = last_example_time = -1.0
    for seconds, original in VideoSource(clip.image_path).iter_frames():
        pixels = resize_array(original, _FRAME_SIZE)
        points = select_fixations_at(clip, seconds).relative_fixations()
        if augment:
            if seconds - last_frame_time < _AUGMENTED_FRAME_INTERVAL:
                continue
            camera = np.sin(phases + 2 * np.pi * seconds / periods)
            (pixels, points), last_frame_time = _simulate_camera(pixels, points, camera), seconds
        is_due = (
            tracker.process_frame(predict, pixels, seconds)
            and seconds - last_example_time >= _EXAMPLE_INTERVAL
        )
        if is_due and len(points) >= _MIN_SUBJECT_COUNT:
            shot, last_example_time = tracker.shot, seconds
            gaze = blur_fixations(
                points * _FRAME_SIZE, _FRAME_SIZE[0] / _GRID_SIZE[0] / 2, _FRAME_SIZE, _GRID_SIZE
            )
            leading_channels = (
                np.log(shot.density),
                np.full_like(gaze, shot.activity),
                gaze / gaze.sum(),
            )
            yield (
                np.dstack([*leading_channels, shot.compute_features()])
                .reshape(gaze.size, -1)
                .astype(np.float16)
            )


def _simulate_camera(pixels: Array, points: Array, camera: Array) -> tuple[Array, Array]:
    """Mirror, pan and zoom a frame and its fixations. `camera` is (x, y, zoom) in [-1, 1]."""
    scale = 0.78 + 0.06 * camera[2]
    corner = (1 - scale) * (camera[:2] + 1) / 2
    matrix = np.column_stack([np.eye(2), -corner * _FRAME_SIZE]) / scale
    points = (points - corner) / scale * (-1, 1) + (1, 0)
    inside = ((points >= 0) & (points < 1)).all(axis=1)
    return cv2.flip(cv2.warpAffine(pixels, matrix, _FRAME_SIZE), 1), points[inside]


if __name__ == "__main__":
    typer.run(main)
