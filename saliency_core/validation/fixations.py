"""Checking that a study's fixations are consistent with its coordinate system."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saliency_core.data import Dataset, Sample
from saliency_core.data.clips import VIDEO_LAYOUT
from saliency_core.data.coordinates import is_fractional
from saliency_core.data.trackers.rows import group_indices
from saliency_core.errors import SaliencyError, format_names
from saliency_core.validation.hypotheses import (
    GEOMETRY_HINT,
    STRONG_THRESHOLDS,
    WEAK_THRESHOLDS,
    search_hypotheses,
)
from saliency_core.validation.rows import check_repeated_positions, detect_raw_samples
from saliency_core.validation.shapes import subsample_evenly

COORDINATE_WARNING_PREFIX = "x and y were read"
_MAX_OUTSIDE_SHARE, _MAX_OUTSIDE_SHARE_IF_DECLARED = 0.2, 0.9
_NEGLIGIBLE_COUNT = 10  # A share of this many fixations or fewer is not informative.
_MIN_IMAGE_COUNT = 8
_MIN_FIXATION_COUNT = 40  # Fewer come from one or two subjects, who may look anywhere.
_MAX_SUBJECT_OFFSET = 0.09  # A fraction of the frame; above most subjects' individual bias.
_DECLARATION_HINT = (
    'if x and y are correct, declare that with `units="{0.units}"` `origin="{0.origin}"`. '
    "Each option is also a key of dataset.json"
)


class _ValidationIssue(NamedTuple):
    message: str
    is_fatal: bool = True  # Unless the study declares its coordinate system.


def check_fixations(dataset: Dataset) -> Iterator[str]:
    """Yield warnings, or raise `SaliencyError` if the coordinates appear to be misinterpreted."""
    samples = [sample for sample in dataset if sample.recorded_fixations]
    total = sum(len(fixations.xy) for sample in samples if (fixations := sample.recorded_fixations))
    outside = total - sum(len(sample.fixations.xy) for sample in samples if sample.fixations)
    is_declared = dataset.is_coordinate_system_declared
    max_share = _MAX_OUTSIDE_SHARE_IF_DECLARED if is_declared else _MAX_OUTSIDE_SHARE
    exceeds_limit = outside > max(max_share * total, min(_NEGLIGIBLE_COUNT, total / 2))
    issue = _diagnose_coordinates(dataset, exceeds_limit)
    if exceeds_limit or (issue and issue.is_fatal and not is_declared):
        causes = (
            [f"{outside} of {total} fixations lie outside their image"] if exceeds_limit else []
        )
        causes.append(issue.message if issue else _get_general_hint(dataset))
        passes_if_declared = outside <= _MAX_OUTSIDE_SHARE_IF_DECLARED * total
        if (
            passes_if_declared
            and not is_declared
            and any(sample.raw_fixations for sample in samples)
        ):
            causes.append(_DECLARATION_HINT.format(dataset.coordinate_system))
        sentences = " ".join(f"{cause[0].upper()}{cause[1:]}." for cause in causes)
        raise SaliencyError(f"{dataset.name}: {sentences}")
    if issue:
        manner = "as declared" if is_declared else "unchanged"
        yield f"{COORDINATE_WARNING_PREFIX} {manner}, but {issue.message}"
    if outside:
        yield f"{outside} of {total} fixations lie outside the frame and were dropped"
        yield from _check_outside_by_group(samples)
    yield from _check_subject_offsets(samples)
    yield from check_repeated_positions(samples)


def _get_general_hint(dataset: Dataset) -> str:
    if not any(sample.raw_fixations for sample in dataset):
        return "check that these are the publisher's images, at their original size"
    return f"if x and y are screen coordinates, pass {GEOMETRY_HINT}"


def _diagnose_coordinates(dataset: Dataset, is_failing: bool) -> _ValidationIssue | None:
    """Return the likeliest problem with the raw coordinates, if any.

    `is_failing` means that the study is rejected regardless, so weaker evidence is reported too.
    """
    samples = [sample for sample in dataset if sample.raw_fixations]
    if not samples:
        return None
    system = dataset.coordinate_system
    raw_xy = np.concatenate([sample.raw_fixations.xy for sample in samples if sample.raw_fixations])
    expects_pixels = system.units == "pixels" and (system.screen is None or min(system.screen) > 2)
    has_wrong_units = expects_pixels and is_fractional(raw_xy)
    if expects_pixels and not has_wrong_units and (groups := _find_fractional_groups(samples)):
        return _ValidationIssue(
            f"x and y are in fractions for {format_names(groups, 3)}, and in pixels elsewhere"
        )
    result = search_hypotheses(dataset)
    is_failing |= has_wrong_units
    if result:
        has_enough_data = len(result.likelihood.xy) >= _MIN_FIXATION_COUNT
        if not is_failing and (names := result.likelihood.find_mismatch(system, result.best_score)):
            message = "the image names seem to be mismatched: the gaze on {} fits {} far better"
            return _ValidationIssue(message.format(*names), has_enough_data)
        if result.is_plausible if is_failing else result.exceeds_thresholds(STRONG_THRESHOLDS):
            message = result.hypothesis.format_hint(system)
            return _ValidationIssue(message, is_failing or has_enough_data)
    if has_wrong_units:
        return _ValidationIssue(
            'the coordinates seem to be fractions. If they are, pass `units="fractions"`'
        )
    if dataset.layout != VIDEO_LAYOUT and (samples_message := detect_raw_samples(samples)):
        return _ValidationIssue(samples_message)
    if result is None or is_failing:
        return None
    if result.exceeds_thresholds(WEAK_THRESHOLDS):
        return _ValidationIssue(result.hypothesis.format_hint(system), is_fatal=False)
    image_count = result.likelihood.effective_image_count
    if result.current_score.content_gain < 0 and image_count >= _MIN_IMAGE_COUNT:
        message = "the gaze is unrelated to the image content: check the image names, and plot it"
        return _ValidationIssue(message, is_fatal=False)
    return None


def _find_fractional_groups(samples: list[Sample]) -> list[str]:
    """Return the images and subjects whose raw coordinates are fractions."""
    raw = {sample.name: sample.raw_fixations for sample in samples if sample.raw_fixations}
    groups = {name: fixations.xy for name, fixations in raw.items()}
    all_xy = np.concatenate(list(groups.values()))
    if subjects := [
        fixations.subjects for fixations in raw.values() if fixations.subjects is not None
    ]:
        for subject, indices in group_indices(np.concatenate(subjects)).items():
            groups[f"subject {subject}"] = all_xy[indices]
    return [name for name, xy in groups.items() if len(xy) > 3 and is_fractional(xy)]


def _check_outside_by_group(samples: list[Sample]) -> Iterator[str]:
    """Check each subject and image, since one with a wrong size barely affects the total."""
    totals: Counter[str] = Counter()
    inside: Counter[str] = Counter()
    for sample in samples:
        for counts, fixations in ((totals, sample.recorded_fixations), (inside, sample.fixations)):
            if fixations:
                counts[f"image {sample.name}"] += len(fixations.xy)
                if sample.raw_fixations and fixations.subjects is not None:
                    counts.update(f"subject {subject}" for subject in fixations.subjects.tolist())
    outliers = [
        name
        for name, total in totals.items()
        if total - inside[name] > max(_NEGLIGIBLE_COUNT, total / 3)
    ]
    if outliers:
        names = format_names(outliers, 5)
        yield f"over a third lie outside for {names}: check the screen and image sizes"


def _check_subject_offsets(samples: list[Sample]) -> Iterator[str]:
    """Report subjects whose mean position is consistently offset from the other subjects'."""
    offsets_by_subject = defaultdict(list)
    for sample in subsample_evenly([sample for sample in samples if sample.raw_fixations], 100):
        fixations = sample.fixations
        if not fixations or fixations.subjects is None:
            continue
        if len(groups := group_indices(fixations.subjects)) > 3:
            means = np.array([fixations.xy[indices].mean(axis=0) for indices in groups.values()])
            means = means / sample.frame
            for subject, offset in zip(groups, means - np.median(means, axis=0), strict=True):
                offsets_by_subject[subject].append(offset)
    outliers = []
    for subject, offsets in offsets_by_subject.items():
        if len(offsets) >= _MIN_IMAGE_COUNT:
            lower_bound = abs(np.mean(offsets, 0)) - 2 * np.std(offsets, 0) / np.sqrt(len(offsets))
            is_outlier = lower_bound.max() > _MAX_SUBJECT_OFFSET
        else:
            # On few images, interests also shift the mean. Another screen resolution is told apart
            # by shifting both x and y the same way, on every image.
            smallest_offset = max(np.min(offsets), -np.max(offsets))
            is_outlier = len(offsets) > 1 and smallest_offset > _MAX_SUBJECT_OFFSET
        if is_outlier:
            outliers.append(str(subject))
    if outliers:
        yield (
            f"the gaze of subject {format_names(outliers, 5)} is consistently offset from the "
            "others'. If the screen or the calibration differed, select the others with `viewers`"
        )
