"""Checking that each row of a study is one fixation."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from saliency_core.data import Sample
from saliency_core.validation.shapes import subsample_evenly

_MAX_SAMPLE_STEP = 0.012  # A fraction of the frame's diagonal; saccades are ten times as long.
_MAX_SINGLE_POINT_SHARE = 0.02
_MAX_REPEATED_SHARE = 0.2  # In click data, up to a tenth of the rows repeat.
_NEGLIGIBLE_COUNT = 5


def detect_raw_samples(samples: Sequence[Sample]) -> str | None:
    """Return a message if the rows appear to be raw gaze samples instead of fixations."""
    steps, lengths, same_duration = [], [], []
    for sample in subsample_evenly(samples, 20):
        if fixations := sample.fixations:
            for scanpath in fixations.split_scanpaths() or [fixations]:
                steps.append(np.hypot(*np.diff(scanpath.xy, axis=0).T) / np.hypot(*sample.frame))
                lengths.append(len(scanpath.xy))
                if scanpath.duration_ms is not None:
                    same_duration.append(np.diff(scanpath.duration_ms) == 0)
    if (
        not lengths
        or np.median(lengths) < 30
        or np.median(np.concatenate(steps)) >= _MAX_SAMPLE_STEP
    ):
        return None
    message = "the rows lie so close together that they seem to be gaze samples, not fixations"
    if not same_duration:
        return f"{message}. If they are, pass `time_column` to detect fixations in them"
    if np.concatenate(same_duration).mean() > 0.5:  # Samples repeat their fixation's duration.
        return f"{message}. If they are, keep one row for each fixation"
    return None


def check_repeated_positions(samples: Sequence[Sample]) -> Iterator[str]:
    """Warn of repeated positions that the readers kept because they may be real."""
    point_counts: Counter[tuple[float, ...]] = Counter()
    row_count = repeat_count = 0
    for fixations in (sample.raw_fixations for sample in samples if sample.raw_fixations):
        for scanpath in fixations.split_scanpaths():
            distinct = set(map(tuple, scanpath.xy.tolist()))
            point_counts.update(distinct)
            row_count += len(scanpath.xy)
            repeat_count += len(scanpath.xy) - len(distinct)
    if repeat_count > max(_NEGLIGIBLE_COUNT, _MAX_REPEATED_SHARE * row_count):
        yield (
            f"{repeat_count} of {row_count} fixations repeat a position of the same viewing "
            "exactly. If they are duplicates, keep one row for each fixation"
        )
    if len(point_counts) > 1:
        ((x, y), top_count), (_, second_count) = point_counts.most_common(2)
        if top_count > max(
            _NEGLIGIBLE_COUNT, _MAX_SINGLE_POINT_SHARE * row_count, 3 * second_count
        ):
            yield (
                f"{top_count} viewings have a fixation at exactly ({x:g}, {y:g}). If that is a "
                "sentinel for tracking loss, delete those rows; if it is the initial fixation, "
                "pass `skip_first=1`"
            )
