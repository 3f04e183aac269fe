"""Fixations, samples (a stimulus with its ground truth) and data sets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from saliency_core.base.images import read_image_size, read_map, resize_array
from saliency_core.data.coordinates import CoordinateSystem
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Array, Size

ALL_SPLITS = "all"


@dataclass(frozen=True)
class Fixations:
    """The n fixations on one stimulus, in temporal order within each viewing.

    A viewing is one presentation of the stimulus to one subject. Unrecorded fields are None.

    Attributes:
        xy: Frame coordinates, of shape (n, 2). Pixel i covers [i, i + 1).
        subjects: Subject names or numbers, of shape (n,).
        start_ms: Start times since stimulus onset, of shape (n,); NaN for an empty cell.
        duration_ms: Durations, of shape (n,).
        trials: Identifiers that distinguish one subject's viewings, of shape (n,).
    """

    xy: Array
    subjects: Array | None = None
    start_ms: Array | None = None
    duration_ms: Array | None = None
    trials: Array | None = None

    def select_inside(self, frame: Size) -> Fixations:
        """Return the fixations within a frame of (width, height)."""
        return self.select_rows(np.flatnonzero(((self.xy >= 0) & (self.xy < frame)).all(axis=1)))

    def select_rows(self, keep: Array) -> Fixations:
        """Return the fixations that the boolean mask or index array `keep` selects."""
        columns = {name: column[keep] for name, column in vars(self).items() if column is not None}
        return Fixations(**columns)

    def get_viewing_indices(self) -> list[Array]:
        """Return the row indices of each viewing, or [] if `subjects` is None."""
        if self.subjects is None:
            return []
        trials = np.zeros(len(self.xy)) if self.trials is None else self.trials
        by_viewing = defaultdict(list)
        for index, viewing in enumerate(zip(self.subjects.tolist(), trials.tolist(), strict=True)):
            by_viewing[viewing].append(index)
        return [np.array(indices) for indices in by_viewing.values()]

    def split_scanpaths(self) -> list[Fixations]:
        """Return the fixations of each viewing, or [] if `subjects` is None."""
        return [self.select_rows(indices) for indices in self.get_viewing_indices()]

    @classmethod
    def from_binary_map(cls, fixated: Array) -> Fixations:
        """Create one fixation for each non-zero pixel of `fixated`."""
        return cls(np.argwhere(fixated)[:, ::-1].astype(float))

    @classmethod
    def from_scanpaths(cls, scanpaths: list[Array]) -> Fixations:
        """Concatenate one (n, 2) array per subject, numbering the subjects from 0."""
        subjects = np.repeat(np.arange(len(scanpaths)), [len(xy) for xy in scanpaths])
        return cls(np.concatenate([np.empty((0, 2)), *scanpaths]), subjects)


@dataclass(frozen=True)
class Sample:
    """One stimulus with its ground truth.

    Attributes:
        name: The image's path within the data set, without the suffix.
        image_path: The image file, or the video file in a video study.
        split: "train", "val" or "test", if the data set has splits.
        fixation_source: The fixations, or a function that loads them on first use.
        map_path: The stored ground-truth map, if there is one.
        sigma: The standard deviation of the blur from fixations to density, in frame pixels.
        declared_frame: The frame's (width, height), if the data set declares it.
        raw_fixations: Unfiltered fixations in the table's coordinates, for validation.
        attributes: The image's cells in the other columns of images.csv, such as "category", by
            header. Every sample has every header; an empty cell is "".
    """

    name: str
    image_path: Path
    split: str | None = None
    fixation_source: Fixations | Callable[[], Fixations] | None = None
    map_path: Path | None = None
    sigma: float | None = None
    declared_frame: Size | None = None
    raw_fixations: Fixations | None = None
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)

    @cached_property
    def frame(self) -> Size:
        """The (width, height) that fixations, sigma and scoring use. The file may be smaller."""
        return self.declared_frame or read_image_size(self.image_path)

    @cached_property
    def _fixations_or_error(self) -> Fixations | str | None:
        source = self.fixation_source
        try:
            return source() if callable(source) else source
        except SaliencyError as error:
            return str(error)

    @property
    def read_error(self) -> str | None:
        """The error message if the fixation file is unreadable. `check_study` reports it."""
        return self._fixations_or_error if isinstance(self._fixations_or_error, str) else None

    @property
    def recorded_fixations(self) -> Fixations | None:
        """All fixations, including those outside the frame."""
        return None if isinstance(self._fixations_or_error, str) else self._fixations_or_error

    @cached_property
    def fixations(self) -> Fixations | None:
        """The fixations inside the frame; None if there are none."""
        inside = self.recorded_fixations and self.recorded_fixations.select_inside(self.frame)
        return inside if inside and len(inside.xy) else None

    @property
    def has_ground_truth(self) -> bool:
        return self.map_path is not None or self.fixation_source is not None

    @property
    def has_density(self) -> bool:
        return self.map_path is not None or (self.fixations is not None and self.sigma is not None)

    def relative_fixations(self) -> Array:
        """Return the centres of the fixated pixels as fractions of the frame.

        Returns:
            (x, y) between 0 and 1, of shape (n, 2); n is 0 if there are no fixations.
        """
        if self.fixations is None:
            return np.empty((0, 2))
        return np.asarray((np.floor(self.fixations.xy) + 0.5) / self.frame)

    def density(self, size: Size | None = None) -> Array | None:
        """Return the stored ground-truth map, or else the fixations blurred by `sigma`.

        Args:
            size: The output's (width, height). Defaults to `frame`.

        Returns:
            An unnormalised float32 map of shape (height, width), or None if not `has_density`.

        Raises:
            SaliencyError: If the stored map is unreadable.
        """
        if self.map_path is not None:
            return resize_array(read_map(self.map_path).astype(np.float32), size or self.frame)
        if self.fixations is None or self.sigma is None:
            return None
        return blur_fixations(self.fixations.xy, self.sigma, self.frame, size or self.frame)


def count_points(relative_xy: Array, size: Size) -> Array:
    """Return the histogram of `relative_xy`, from 0 to 1, on a grid of (width, height)."""
    return np.histogramdd(relative_xy[:, ::-1], size[::-1], [(0, 1), (0, 1)])[0].astype(np.float32)


def blur_fixations(xy: Array, sigma: float, frame: Size, size: Size) -> Array:
    """Sum a Gaussian of peak 1 at each fixated pixel.

    Args:
        xy: Fixations in frame pixels, of shape (n, 2).
        sigma: The Gaussian's standard deviation in frame pixels.
        frame: The (width, height) that `xy` and `sigma` refer to.
        size: The (width, height) of the output grid, which covers the frame.

    Returns:
        An unnormalised float32 density of shape (height, width).
    """
    x_profiles, y_profiles = compute_fixation_profiles(xy, sigma, frame, size)
    return np.asarray(y_profiles.T @ x_profiles)


def compute_fixation_profiles(
    xy: Array, sigma: float, frame: Size, size: Size
) -> tuple[Array, Array]:
    """Return each fixation's 1-D Gaussians, of shapes (n, width) and (n, height)."""

    def compute_profiles(axis: int) -> Array:
        centres = (np.arange(size[axis]) + 0.5) * frame[axis] / size[axis] - 0.5
        exponent = ((centres - np.floor(xy[:, axis, None])) / sigma) ** 2 / -2
        return np.where(exponent > -32, np.exp(exponent), 0).astype(np.float32)

    return compute_profiles(0), compute_profiles(1)


@dataclass(frozen=True)
class Dataset:
    """A sequence of samples, as `open_dataset` returns it.

    Attributes:
        name: The name of the opened directory.
        layout: A publisher's layout such as "SALICON", "folder" (native) or "clips" (video).
        samples: The samples, which indexing and iteration also give.
        split: The selected split, or "all".
        notes: Messages for the user about data that was dropped and assumptions that were made.
        options: The options that were passed to `open_dataset`.
        path: The opened directory.
        coordinate_system: The coordinate system of the samples' `raw_fixations`.
        is_coordinate_system_declared: Whether the user or the file states it explicitly.
    """

    name: str
    layout: str
    samples: list[Sample] = field(repr=False)
    split: str = ALL_SPLITS
    notes: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    coordinate_system: CoordinateSystem = field(default_factory=CoordinateSystem)
    is_coordinate_system_declared: bool = False

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[index]

    @property
    def splits(self) -> list[str]:
        return sorted({sample.split for sample in self if sample.split})

    def subset(self, split: str) -> Self:
        """Select one split.

        Args:
            split: One of `splits`, or "all".

        Returns:
            A data set with only that split's samples.

        Raises:
            SaliencyError: If the data set has no such split.
        """
        if split == ALL_SPLITS:
            return self
        if split not in self.splits:
            choices = format_names([*self.splits, ALL_SPLITS])
            raise SaliencyError(f"{self.name} has no split '{split}'. Choose from {choices}.")
        samples = [sample for sample in self if sample.split == split]
        return replace(self, samples=samples, split=split)

    def with_sigma(self, sigma: float | None) -> Self:
        """Return a copy whose ground truth is blurred fixations, not stored maps.

        If `sigma` is None, each sample keeps its own.
        """
        if all(sample.fixation_source is None for sample in self):
            raise SaliencyError(f"{self.name} has no fixations for `sigma` to blur.")
        samples = [
            replace(sample, sigma=sigma or sample.sigma, map_path=None)
            if sample.fixation_source
            else sample
            for sample in self
        ]
        notes = self.notes
        if map_count := sum(bool(sample.map_path and sample.fixation_source) for sample in self):
            notes += (f"{map_count} stored maps were replaced by blurred fixations",)
        return replace(self, samples=samples, notes=notes)

    def held_out(self) -> Self:
        """Select the default split for evaluation.

        Returns:
            The first of "test" and "val" that has ground truth. If neither has, the whole data
            set, with a note if that includes training images.
        """
        labelled_splits = [sample.split for sample in self if sample.has_ground_truth]
        for split in ("test", "val"):
            if split in labelled_splits:
                return self.subset(split)
        if count := labelled_splits.count("train"):
            note = f"no test or val image has ground truth, so {count} training images are scored"
            return replace(self, notes=(*self.notes, note))
        return self
