"""Batching and augmentation. A batch is determined by the seed, the epoch and its index."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from saliency_core.base.images import get_size
from saliency_core.data.sample import count_points
from saliency_core.training.data.examples import TrainingExample, get_target_size
from saliency_core.training.recipe import AugmentationConfig, Recipe
from saliency_core.types import Array, Size

_CROP_ASPECTS = (9 / 16, 3 / 4, 1, 4 / 3, 16 / 9)
_CROP_AREAS = (
    0.4,
    0.7,
)  # Shares of the input area. Small crops are cheaper and as useful per pixel.
_CROP_SIDES = (0.6, 1.0)  # Shares of the largest window that fits.
HINT_STRIDE = 16
_MAX_OPENCV_CHANNELS = 128
_REFLECT = cv2.BORDER_REFLECT


class TrainingBatch(NamedTuple):
    inputs: Tensor
    source: Tensor  # Indices into `recipe.data`.
    density: Tensor  # All zero for an example without ground truth.
    fixations: Tensor  # Fixation count per cell.
    teacher: Tensor  # Log priorities; empty if no teacher labels the batch.
    hints: Tensor  # Teacher features, (N, height, width, channels); empty if unused.
    valid: Tensor  # False in the padding that rotation introduces.


def plan_epoch(
    recipe: Recipe, examples: Sequence[TrainingExample], epoch: int
) -> list[list[TrainingExample]]:
    """Return the shuffled batches of `epoch`, with each data set repeated as configured."""
    rng = np.random.default_rng([recipe.seed, epoch])
    indices: list[int] = []
    for index, source in enumerate(recipe.data):
        source_indices = rng.permutation(
            [i for i, example in enumerate(examples) if example.source_index == index]
        )
        indices.extend(np.resize(source_indices, math.ceil(len(source_indices) * source.repeat)))
    batches = group_into_batches(recipe, [examples[i] for i in rng.permutation(indices).tolist()])
    return [batches[i] for i in rng.permutation(len(batches)).tolist()]


def group_into_batches(
    recipe: Recipe, examples: Sequence[TrainingExample]
) -> list[list[TrainingExample]]:
    """Batch together examples that share a size, an augmentation and a label type."""
    groups = defaultdict(list)
    for example in examples:
        groups[
            example.size, recipe.get_augmentation(example.source_index), example.uses_teacher
        ].append(example)
    return [
        group[start : start + recipe.batch_size]
        for group in groups.values()
        for start in range(0, len(group), recipe.batch_size)
    ]


class BatchDataset(torch.utils.data.Dataset[TrainingBatch]):
    """The batches of `plan`, augmented unless `seed` is None."""

    def __init__(
        self, recipe: Recipe, plan: list[list[TrainingExample]], seed: list[int] | None
    ) -> None:
        self.recipe, self.plan, self.seed = recipe, plan, seed

    def __getitem__(self, index: int) -> TrainingBatch:
        crop_size, rng = self._sample_crop_size(index)
        loaded = [self._load_example(example, crop_size, rng) for example in self.plan[index]]
        inputs, *labels = (np.stack(field) for field in zip(*loaded, strict=True))
        if crop_size and (probability := self._get_augmentation(self.plan[index][0]).mix):
            _mix_images(inputs, probability, rng)
        return TrainingBatch(*map(torch.from_numpy, (inputs, *labels)))

    def group_into_steps(self, process_count: int) -> list[list[int]]:
        """Group batch indices into steps of similar pixel count, to balance the processes' load."""

        def count_pixels(index: int) -> int:
            examples = self.plan[index]
            return len(examples) * math.prod(self._sample_crop_size(index)[0] or examples[0].size)

        by_size = sorted(range(len(self.plan)), key=count_pixels)
        return sorted(by_size[i : i + process_count] for i in range(0, len(by_size), process_count))

    def _get_augmentation(self, example: TrainingExample) -> AugmentationConfig:
        return (
            AugmentationConfig()
            if self.seed is None
            else self.recipe.get_augmentation(example.source_index)
        )

    def _sample_crop_size(self, index: int) -> tuple[Size | None, np.random.Generator]:
        """Return the batch's crop size, or None, and the generator for its other random draws."""
        rng = np.random.default_rng([*(self.seed or []), index])
        if rng.random() >= self._get_augmentation(self.plan[index][0]).crop:
            return None, rng
        area_share = rng.uniform(*_CROP_AREAS)
        aspect_size = (round(1000 * rng.choice(_CROP_ASPECTS)), 1000)
        return self.recipe.model.preprocessing.get_input_size(aspect_size, area_share), rng

    def _load_example(
        self, example: TrainingExample, crop_size: Size | None, rng: np.random.Generator
    ) -> tuple[Array, ...]:
        size, augmentation = crop_size or example.size, self._get_augmentation(example)
        grid_size = get_target_size(self.recipe.model, size)
        transform = sample_affine_transform(augmentation, example.size, crop_size, rng)
        # Pad crops by reflection, under which the teacher's labels remain valid.
        border = _REFLECT if crop_size else cv2.BORDER_CONSTANT
        inputs = np.load(example.input_path)
        if inputs.dtype == np.uint8:
            inputs = _apply_colour_jitter(
                warp_array(inputs, transform, size, border), augmentation, rng
            )
        teacher: Array
        density, fixations, teacher = np.zeros((3, grid_size[1], grid_size[0]), np.float32)
        # Gaze recorded on the whole image is not valid ground truth for a crop.
        if example.density_path and not crop_size:
            density = warp_array(np.load(example.density_path), transform, grid_size)
            transformed = np.linalg.solve(
                transform[:, :2], (example.fixations - transform[:, 2]).T
            ).T
            fixations = count_points(transformed, grid_size)
        if example.teacher_path:
            teacher = warp_array(np.load(example.teacher_path), transform, grid_size, _REFLECT)
        elif not example.uses_teacher:
            teacher = np.zeros(0, np.float32)
        hints = np.zeros(0, np.float32)
        if example.hints_path:
            hint_size = size[0] // HINT_STRIDE, size[1] // HINT_STRIDE
            hints = _warp_features(np.load(example.hints_path), transform, hint_size)
        valid = warp_array(np.ones_like(density), transform, grid_size, border) > 0.5
        return inputs, np.array(example.source_index), density, fixations, teacher, hints, valid


def sample_affine_transform(
    augmentation: AugmentationConfig, size: Size, crop_size: Size | None, rng: np.random.Generator
) -> Array:
    """Sample a 2 x 3 matrix from output to image coordinates, both from 0 to 1."""
    full_extent = extent = np.array(size, dtype=float)
    if crop_size:
        extent = np.array(crop_size) * (full_extent / crop_size).min() * rng.uniform(*_CROP_SIDES)
        if augmentation.stretch:
            extent *= np.exp(rng.uniform(-augmentation.stretch, augmentation.stretch, 2))
    elif augmentation.zoom:
        extent = full_extent * rng.uniform(1 - augmentation.zoom, 1, 2)
    centre = 0.5 + (1 - extent / full_extent) * rng.uniform(-0.5, 0.5, 2)
    step = augmentation.rotation_step
    angle = math.radians(rng.choice(range(0, 360, step))) if step else 0
    if crop_size and augmentation.tilt:
        angle += math.radians(rng.normal(0, augmentation.tilt))
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    mirror = -1 if augmentation.flip and rng.random() < 0.5 else 1
    linear = rotation * extent * [mirror, 1] / full_extent[:, None]
    return np.column_stack([linear, centre - linear @ [0.5, 0.5]])


def warp_array(
    array: Array, transform: Array, size: Size, border: int = cv2.BORDER_CONSTANT
) -> Array:
    source_size = np.array(get_size(array))
    linear = source_size[:, None] * transform[:, :2] / size
    # OpenCV puts integer coordinates at pixel centres.
    matrix = np.column_stack([linear, source_size * transform[:, 2] + linear @ [0.5, 0.5] - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(array, matrix, size, flags=flags, borderMode=border)


def _warp_features(features: Array, transform: Array, size: Size) -> Array:
    # NumPy is slow at converting from half precision.
    chunks = torch.from_numpy(features).split(_MAX_OPENCV_CHANNELS, dim=-1)
    return np.dstack(
        [warp_array(chunk.float().numpy(), transform, size, _REFLECT) for chunk in chunks]
    )


def _mix_images(images: Array, probability: float, rng: np.random.Generator) -> None:
    """Blend a random box of the previous image into each with `probability`, as in CutMix."""
    sides = np.array(images.shape[1:3])
    for index in np.flatnonzero(rng.random(len(images)) < probability):
        extent = np.ceil(sides * rng.uniform(0.3, 1, 2)).astype(int)
        start = rng.integers(sides - extent + 1)
        box = tuple(map(slice, start, start + extent, strict=True))
        opacity = min(1, rng.uniform(0.2, 1.6))
        background, foreground = images[index][box], images[index - 1][box]
        background[:] = cv2.addWeighted(background, 1 - opacity, foreground, opacity, 0)


def _apply_colour_jitter(
    pixels: Array, augmentation: AugmentationConfig, rng: np.random.Generator
) -> Array:
    """Randomise saturation, contrast, brightness, tint and sharpness."""
    strength = augmentation.colour
    if strength or augmentation.tint:
        saturation, contrast, brightness = rng.uniform(1 - strength, 1 + strength, 3)
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
        if augmentation.tint:
            crosstalk = rng.normal(0, augmentation.tint, (3, 3))
            mixing += crosstalk - crosstalk.mean(axis=1, keepdims=True)  # Preserves greys.
        offset = np.full(3, 128 * (brightness - contrast))
        pixels = cv2.transform(pixels, np.column_stack([mixing, offset]))
    if augmentation.focus:
        blur = rng.uniform(-augmentation.focus, augmentation.focus)
        pixels = cv2.addWeighted(pixels, 1 - blur, cv2.blur(pixels, (3, 3)), blur, 0)
    return pixels
