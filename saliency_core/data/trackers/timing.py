"""Converting a table's time columns to milliseconds, and checking their unit against the data."""

import re
from collections.abc import Mapping

import numpy as np

from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.formats import PLAIN_FORMAT, TrackerFormat
from saliency_core.data.trackers.rows import GazeRows, factorise, find_run_starts
from saliency_core.errors import SaliencyError
from saliency_core.types import Array

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
TIME_ROLES = ("start", "end", "duration", "onset", "offset", "trial_start")
TIME_UNIT_SUFFIX = re.compile(
    r"[\s_.\[(]+((?:[mnuμ]|milli|micro|nano)?s(?:ec(?:onds?|s)?)?)[\s.\])]*$"
)
_UNIT_PREFIXES = {"s": "s", "micro": "us", "m": "ms", "u": "us", "μ": "us", "n": "ns"}
# Each range spans a factor of 1,000, so exactly one unit fits.
_FIXATION_DURATION_RANGE_MS = (10, 10_000)
_FIXATION_INTERVAL_RANGE_MS = (20, 20_000)
_SAMPLE_INTERVAL_RANGE_MS = (0.3, 300)
_MIN_VIEWING_MS, _MAX_REGULAR_VIEWING_MS = 60, 600_000


def parse_time_unit(header: str) -> str | None:
    """Return the unit that a case-folded header ends with, if any."""
    if not (suffix := TIME_UNIT_SUFFIX.search(header)):
        return None
    return next(unit for prefix, unit in _UNIT_PREFIXES.items() if suffix[1].startswith(prefix))


def infer_duration_unit(durations: Array) -> str | None:
    return _find_unit(durations, _FIXATION_DURATION_RANGE_MS)


def _find_unit(values: Array, range_ms: tuple[float, float]) -> str | None:
    """Return the unit that puts the median of the positive `values` into `range_ms`."""
    if not (values > 0).any():
        return None
    median, (low, high) = np.median(values[values > 0]), range_ms
    return next((unit for unit, ms in MS_PER_UNIT.items() if low <= median * ms < high), None)


def add_time_columns(
    rows: GazeRows,
    numbers: Mapping[str, Array],
    units: Mapping[str, str | None],
    tracker: TrackerFormat,
    options: TableSchema,
) -> None:
    """Add the times in `numbers` to `rows`. `units` are those that the headers state, by role."""
    if "start" not in numbers and (
        options.end_column or options.onset_column or options.offset_column
    ):
        raise SaliencyError(
            f"{rows.path}: `end_column`, `onset_column` and `offset_column` need `time_column`."
        )
    if options.time_unit and not numbers.keys() & {"start", "duration"}:
        raise SaliencyError(f"{rows.path}: `time_unit` needs `time_column` or `duration_column`.")
    if "start" in numbers:
        unit = units["start"] or _resolve_clock_unit(rows, numbers["start"], tracker, options)
        times = {
            role: numbers[role] * MS_PER_UNIT[units[role] or unit]
            for role in TIME_ROLES
            if role in numbers
        }
        rows.columns["start_ms"] = times["start"]
        if "end" in times:
            rows.columns["duration_ms"] = times["end"] - times["start"]
            if options.end_column and (rows.columns["duration_ms"] < 0).any():
                raise SaliencyError(f"{rows.path}: `end_column` has times before their start.")
        for role in times.keys() & {"onset", "offset"}:
            # Data Viewer's fixations count from the trial's start, and its interest period not.
            if "trial_start" not in tracker.headers or getattr(options, f"{role}_column"):
                rows.columns[f"{role}_ms"] = times[role]
            elif "trial_start" in times:
                rows.columns[f"{role}_ms"] = times[role] - times["trial_start"]
            else:
                rows.doubts.append(
                    "without TRIAL_START_TIME, times count from the start of the trial, and not "
                    "of the interest period"
                )
    if "duration" in numbers:
        unit = units["duration"] or _resolve_duration_unit(rows, numbers, tracker, options)
        rows.columns["duration_ms"] = numbers["duration"] * MS_PER_UNIT[unit]


def _resolve_duration_unit(
    rows: GazeRows, numbers: Mapping[str, Array], tracker: TrackerFormat, options: TableSchema
) -> str:
    inferred = infer_duration_unit(numbers["duration"])
    expected = options.time_unit or tracker.duration_unit or inferred or "ms"
    if inferred is None or inferred == expected:
        return expected
    if tracker is PLAIN_FORMAT and not (options.time_unit and "start" in numbers):
        raise _make_unit_error(rows, "durations", expected, inferred)
    rows.notes.append(f"the durations were read as {inferred}, being implausible as {expected}")
    return inferred


def _resolve_clock_unit(
    rows: GazeRows, start: Array, tracker: TrackerFormat, options: TableSchema
) -> str:
    if not (expected := options.time_unit or tracker.clock_unit):
        return _infer_clock_unit(rows, start)
    viewings = factorise(*map(rows.get_text, ("subject", "recording", "image", "trial")))
    order = np.lexsort((start, viewings))
    order = order[np.isfinite(start[order])]
    is_first = find_run_starts(viewings[order])
    intervals = np.diff(start[order])[~is_first[1:]]
    if (intervals := intervals[intervals > 0]).size < 2:
        return expected
    spans = np.array(
        [np.ptp(times) for times in np.split(start[order], np.flatnonzero(is_first)[1:])]
    )
    span, (low, interval, high) = (
        np.median(spans[spans > 0]),
        np.percentile(intervals, [25, 50, 75]),
    )
    is_regular = high - low < 0.1 * interval  # As samples are, and fixations are not.

    def is_plausible(ms_per_unit: float) -> bool:
        span_ms, interval_ms = span * ms_per_unit, interval * ms_per_unit
        if is_regular and span_ms > _MAX_REGULAR_VIEWING_MS:
            return bool(interval_ms < _SAMPLE_INTERVAL_RANGE_MS[1])
        return bool(
            span_ms >= _MIN_VIEWING_MS
            and _SAMPLE_INTERVAL_RANGE_MS[0] <= interval_ms < _FIXATION_INTERVAL_RANGE_MS[1]
        )

    plausible = [unit for unit, ms in MS_PER_UNIT.items() if is_plausible(ms)]
    is_defined_by_format = tracker is not PLAIN_FORMAT and not options.time_unit
    if plausible and expected not in plausible and not is_defined_by_format:
        raise _make_unit_error(rows, "times", expected, plausible[0])
    return expected


def _infer_clock_unit(rows: GazeRows, start: Array) -> str:
    """Infer the unit from the intervals between fixations or, without those, between samples."""
    xy, unit = rows.columns["xy"], None
    if not rows.is_raw_samples:
        is_tracked = np.isfinite(xy).all(axis=1)
        fixation_starts = start[is_tracked][find_run_starts(*xy[is_tracked].T)]
        unit = _find_unit(np.diff(fixation_starts), _FIXATION_INTERVAL_RANGE_MS)
    if unit not in ("ms", "us"):  # The only units of these formats.
        unit = _find_unit(np.diff(start), _SAMPLE_INTERVAL_RANGE_MS)
    return unit or "ms"


def _make_unit_error(rows: GazeRows, noun: str, expected: str, inferred: str) -> SaliencyError:
    return SaliencyError(
        f"{rows.path}: The {noun} are implausible as {expected}. If they are in {inferred}, pass "
        f'`time_unit="{inferred}"`; otherwise end their header with the unit, as in [{expected}].'
    )
