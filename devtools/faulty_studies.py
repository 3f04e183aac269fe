"""Subsets of real studies, and coordinate faults to apply to them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from saliency_core import SaliencyError
from saliency_core.data import Dataset, Sample
from saliency_core.types import Array
from saliency_core.validation import check_study

DATASETS_WITH_FIXATIONS = ("osie", "crowd", "fiwi", "posters", "charts")
COORDINATE_FAULTS: dict[str, Callable[[Array, Array], Array]] = {
    "from the bottom": lambda xy, frame: xy * (1, -1) + frame * (0, 1),
    "swapped": lambda xy, frame: xy[:, ::-1],
    "fractions": lambda xy, frame: xy / frame,
    "half the scale": lambda xy, frame: xy / 2,
    "1.25 times the scale": lambda xy, frame: xy * 1.25,
    "on a screen a quarter larger": lambda xy, frame: xy + frame / 8,
}


def is_rejected(dataset: Dataset) -> bool:
    try:
        check_study(dataset)
    except SaliencyError:
        return True
    return False


def draw_subsets(
    datasets: list[Dataset], image_count: int, subject_count: int, draw_count: int
) -> Iterator[Dataset]:
    """Yield `draw_count` random subsets of each data set's images and subjects."""
    rng = np.random.default_rng([image_count, subject_count])

    def subsample_subjects(sample: Sample) -> Sample:
        fixations = sample.raw_fixations
        assert fixations
        assert fixations.subjects is not None
        subjects = rng.permutation(np.unique(fixations.subjects))[:subject_count]
        fixations = fixations.select_rows(np.isin(fixations.subjects, subjects))
        return replace(sample, fixation_source=fixations, raw_fixations=fixations)

    for dataset in datasets * draw_count:
        indices = rng.permutation(len(dataset))[:image_count]
        yield replace(dataset, samples=[subsample_subjects(dataset[index]) for index in indices])


def apply_fault(dataset: Dataset, fault: Callable[[Array, Array], Array]) -> Dataset:
    """Return `dataset` with `fault(xy, frame_size)` applied to every sample's raw fixations."""

    def transform_sample(sample: Sample) -> Sample:
        assert sample.raw_fixations
        fixations = replace(
            sample.raw_fixations, xy=fault(sample.raw_fixations.xy, np.array(sample.frame))
        )
        return replace(sample, fixation_source=fixations, raw_fixations=fixations)

    return replace(dataset, samples=[transform_sample(sample) for sample in dataset])
