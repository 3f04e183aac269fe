"""Recorded scanpaths with a common time origin, paired with a model's predictions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from saliency_core.data import Fixations, Sample, open_dataset
from saliency_core.gaze.screen import ScreenView, make_first_screen
from saliency_core.gaze.timing import FIRST_FIXATION_SECONDS, SACCADE_SECONDS, Box
from saliency_core.models.prediction import Model, Prediction
from saliency_core.types import Array

# The viewing time of each study, in seconds.
VIEWING_SECONDS = {"osie": 3, "crowd": 5, "ueyes": 7}
DESIGN_STUDIES = ("ueyes",)  # The others show photographs.
# A fixation that starts by this time was in progress at image onset, and is dropped.
_ONSET_MS = 100


@dataclass(frozen=True, eq=False)
class GazeRecording:
    study: str
    sample: Sample
    prediction: Prediction  # At the frame's size, with a blank image to save memory.
    scanpaths: list[Array]  # Each subject's fixations, in frame pixels.
    start_times: list[Array]  # Their onsets, in seconds.

    @property
    def is_held_out(self) -> bool:
        """Whether the image was excluded from the saliency model's training."""
        return self.sample.split == "val"

    @cached_property
    def screen(self) -> ScreenView:
        return make_first_screen(self.prediction)

    def get_first_fixation_times(self, boxes: list[Box]) -> Array:
        """Return the first fixation's onset, or infinity, with shape (boxes, subjects)."""
        corners, sides = np.split(np.reshape(boxes, (-1, 1, 4)), 2, axis=-1)
        inside = [((xy >= corners) & (xy < corners + sides)).all(axis=-1) for xy in self.scanpaths]
        times = [np.where(*pair, np.inf) for pair in zip(inside, self.start_times, strict=True)]
        return np.transpose([subject_times.min(axis=1) for subject_times in times])

    def sample_boxes(self, count: int, rng: np.random.Generator) -> list[Box]:
        """Sample boxes from button size to a quarter of the image, half at salient points."""
        screen, size = self.screen, np.array(self.screen.size)
        log_sides = rng.uniform(np.log(0.07), np.log(0.45), (count, 1))
        sides = np.exp(log_sides + rng.normal(0, 0.3, (count, 2))).clip(max=0.9) * size
        centres = rng.random((count, 2)) * size
        salient = rng.choice(
            screen.cell_centres, count // 2, p=screen.lift.ravel() / screen.lift.sum()
        )
        centres[: count // 2] = screen.to_pixels(salient)
        corners = (centres - sides / 2).clip(0, size - sides)
        return [(x, y, width, height) for x, y, width, height in np.hstack([corners, sides])]


def select_validation_half(directory: Path, half: Literal["fit", "score"]) -> list[Sample]:
    """Return alternate `val` samples: those for fitting the timing, or those for scoring it."""
    samples = sorted(open_dataset(directory).subset("val"), key=lambda sample: sample.name)
    return samples[0::2] if half == "fit" else samples[1::2]


def read_recordings(study: str, samples: Iterable[Sample], model: Model) -> list[GazeRecording]:
    """Return a recording for each sample that has fixations and is not in the `test` split."""
    recordings = []
    for sample in samples:
        if sample.split == "test" or not sample.fixations:
            continue
        scanpaths = _drop_onset_fixations(sample.fixations).split_scanpaths()
        blank = np.broadcast_to(np.uint8(0), (*sample.frame[::-1], 3))
        prediction = Prediction(blank, model.predict(sample.image_path, screen_height=0).grid)
        xy = [scanpath.xy for scanpath in scanpaths]
        start_times = [_get_start_times(scanpath) for scanpath in scanpaths]
        recordings.append(GazeRecording(study, sample, prediction, xy, start_times))
    return recordings


def _drop_onset_fixations(fixations: Fixations) -> Fixations:
    """Drop fixations in progress at image onset. Studies without onsets already omit them."""
    if fixations.start_ms is None:
        return fixations
    return fixations.select_rows(fixations.start_ms > _ONSET_MS)


def _get_start_times(scanpath: Fixations) -> Array:
    """Return onsets in seconds, estimated from the durations if none are recorded."""
    if scanpath.start_ms is not None:
        return scanpath.start_ms / 1000
    assert scanpath.duration_ms is not None
    return FIRST_FIXATION_SECONDS + np.append(
        0, np.cumsum(scanpath.duration_ms[:-1] / 1000 + SACCADE_SECONDS)
    )
