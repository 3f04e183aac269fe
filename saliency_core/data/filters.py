"""Filtering fixations by subject, time window and index in the scanpath."""

from dataclasses import replace

import numpy as np

from saliency_core.base.names import split_names
from saliency_core.data.options import FixationFilters
from saliency_core.data.sample import Dataset, Fixations
from saliency_core.errors import SaliencyError, format_names


def filter_dataset(dataset: Dataset, filters: FixationFilters) -> Dataset:
    """Apply `filters` to every sample, and drop stored maps, which cannot be filtered."""
    recorded = [fixations for sample in dataset if (fixations := sample.recorded_fixations)]
    recorded = [fixations for fixations in recorded if len(fixations.xy)]
    if not recorded and (errors := [sample.read_error for sample in dataset if sample.read_error]):
        raise SaliencyError(errors[0])
    _check_filters_apply(dataset.name, recorded, filters)
    samples = []
    for sample in dataset:
        kept = sample.recorded_fixations and _filter_fixations(sample.recorded_fixations, filters)
        source = sample.fixation_source if sample.read_error else kept
        samples.append(replace(sample, fixation_source=source, map_path=None))
    kept_count = sum(len(kept.xy) for sample in samples if (kept := sample.recorded_fixations))
    if not kept_count:
        raise SaliencyError(f"The filters leave no fixation of {dataset.name}.")
    notes = []
    if kept_count < (total_count := sum(len(fixations.xy) for fixations in recorded)):
        notes.append(f"the filters keep {kept_count} of {total_count} fixations")
    if map_count := sum(sample.map_path is not None for sample in dataset):
        notes.append(f"{map_count} stored maps cannot be filtered and were replaced by fixations")
    return replace(dataset, samples=samples, notes=(*dataset.notes, *notes))


def _check_filters_apply(name: str, recorded: list[Fixations], filters: FixationFilters) -> None:
    if not recorded:
        raise SaliencyError(f"{name} has no fixations to filter.")
    untimed_count = sum(
        fixations.start_ms is None or bool(np.isnan(fixations.start_ms).all())
        for fixations in recorded
    )
    if (filters.from_ms, filters.to_ms) != (None, None) and untimed_count:
        raise SaliencyError(
            f"{name} has no start times (start_ms) for {untimed_count} of {len(recorded)} images, "
            "which `from_ms` and `to_ms` need."
        )
    needs_subjects = filters.viewers is not None or filters.skip_first or filters.first
    anonymous_count = sum(
        fixations.subjects is None or bool((fixations.subjects.astype(str) == "").all())
        for fixations in recorded
    )
    if needs_subjects and anonymous_count:
        raise SaliencyError(
            f"{name} has no subject column for {anonymous_count} of {len(recorded)} images, which "
            "`viewers`, `skip_first` and `first` need."
        )
    if filters.viewers is not None:
        columns = [fixations.subjects for fixations in recorded if fixations.subjects is not None]
        subjects = {str(subject) for column in columns for subject in column}
        for subject in split_names([filters.viewers]):
            if subject not in subjects:
                choices = format_names(sorted(subjects))
                raise SaliencyError(f"{name} has no subject '{subject}'. Choose from {choices}.")


def _filter_fixations(fixations: Fixations, filters: FixationFilters) -> Fixations | None:
    keep = np.ones(len(fixations.xy), bool)
    skip_count = filters.skip_first or 0
    for indices in fixations.get_viewing_indices():
        keep[indices[:skip_count]] = False
        if filters.first:
            keep[indices[skip_count + filters.first :]] = False
    if filters.viewers is not None and fixations.subjects is not None:
        keep &= np.isin(fixations.subjects.astype(str), split_names([filters.viewers]))
    if filters.from_ms is not None and fixations.start_ms is not None:
        keep &= fixations.start_ms >= filters.from_ms
    if filters.to_ms is not None and fixations.start_ms is not None:
        keep &= fixations.start_ms < filters.to_ms
    return fixations.select_rows(keep) if keep.any() else None
