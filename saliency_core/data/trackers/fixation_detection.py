"""Dispersion-threshold fixation detection (I-DT; Salvucci and Goldberg 2000)."""

import numpy as np

from saliency_core.data.trackers.rows import FILE_NAMES, GazeRows
from saliency_core.errors import SaliencyError
from saliency_core.types import Array

_MIN_DURATION_MS = 80
_MAX_GAP_MS = 100  # A blink ends a fixation; a lost sample or two does not.
_SMOOTHING_MS = 20
_DEFAULT_DISPERSION = 0.05  # Of the image width: under two degrees at full screen.


def convert_samples_to_fixations(rows: GazeRows, widths: Array, dispersion: float | None) -> None:
    """Replace gaze samples with fixations, in place. `widths` has each row's frame width."""
    if "start_ms" not in rows.columns:
        raise SaliencyError(f"{rows.path}: Gaze samples need timestamps. Pass `time_column`.")
    times, xy = rows.columns["start_ms"], rows.columns["xy"]
    spans, durations = [], []
    for indices in rows.get_viewing_indices():
        indices = indices[np.isfinite(times[indices])]
        if len(indices) < 2:
            continue
        interval_ms = float(np.median(np.diff(times[indices])))
        max_dispersion = dispersion or _DEFAULT_DISPERSION * widths[indices[0]]
        smoothed_xy = _smooth_positions(xy[indices], interval_ms)
        for span in detect_fixations(times[indices], smoothed_xy, max_dispersion):
            spans.append(indices[span])
            durations.append(np.ptp(times[spans[-1]]) + interval_ms)
    if not spans:
        raise SaliencyError(
            f"{rows.path}: No fixation was detected in the gaze samples. Check `time_unit` and "
            "`units`, or raise `dispersion`."
        )
    used_count = sum(map(len, spans))
    if used_count < len(rows) / 2:
        rows.doubts.append(
            f"most samples of {FILE_NAMES} are in no fixation; if the tracker is noisy, raise "
            "`dispersion`"
        )
    rows.notes.append("fixations were detected in the gaze samples by dispersion (I-DT)")
    if used_count < len(rows):
        rows.dropped_counts["are samples between fixations"] += len(rows) - used_count
    rows.keep_rows(np.array([span[0] for span in spans]))
    rows.columns["xy"] = np.array([xy[span].mean(axis=0) for span in spans])
    rows.columns["duration_ms"] = np.array(durations)


def detect_fixations(times: Array, xy: Array, max_dispersion: float) -> list[slice]:
    """Return the maximal runs whose x and y ranges sum to at most `max_dispersion`."""
    min_ends = np.searchsorted(times, times + _MIN_DURATION_MS) + 1
    gaps = np.append(np.flatnonzero(np.diff(times) > _MAX_GAP_MS) + 1, len(times))
    spans, start = [], 0
    while start < len(times):
        max_end, end = gaps[np.searchsorted(gaps, start, "right")], min_ends[start]
        if end > max_end or np.ptp(xy[start:end], axis=0).sum() > max_dispersion:
            start += 1
            continue
        while True:  # Grow the window geometrically, which keeps the run time linear.
            window = xy[start : min(max_end, start + 4 * (end - start))]
            ranges = np.maximum.accumulate(window) - np.minimum.accumulate(window)
            end = start + int((ranges.sum(axis=1) <= max_dispersion).sum())
            if end == max_end or end < start + len(window):
                break
        spans.append(slice(start, end))
        start = end
    return spans


def _smooth_positions(xy: Array, interval_ms: float) -> Array:
    """Apply a median filter, which removes single outliers and keeps saccades sharp."""
    from scipy.ndimage import median_filter

    radius = min(max(1, round(_SMOOTHING_MS / 2 / (interval_ms or 1))), 20)
    return median_filter(xy, (2 * radius + 1, 1), mode="nearest")
