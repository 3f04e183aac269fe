"""Reducing a file's rows to one per fixation or sample, and counting those that are dropped."""

import unicodedata
from collections import Counter

import numpy as np

from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableOptions
from saliency_core.data.trackers.rows import (
    FILE_NAMES,
    UNMATCHED_REASON,
    GazeRows,
    factorise,
    find_run_starts,
    group_indices,
    to_object_array,
)
from saliency_core.data.trackers.trials import apply_trial_bounds
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Array

# Thresholds for merging rows that repeat the previous position. Clicks repeat occasionally, but
# the samples of one fixation always do.
_MIN_REPEAT_SHARE, _MIN_REPEAT_COUNT = 0.4, 4
_MIN_SENTINEL_SHARE = 0.002  # Fewer rows at (0, 0) may be real, and change no score.
_MIN_ROWS_FOR_SINGLE_SENTINEL = 30
_MAX_SAMPLE_INTERVAL_MS = 45  # Consecutive fixations are always further apart.
_MAX_FIRST_FIXATION_MS = 10_000


def clean_rows(rows: GazeRows, images: NameIndex, options: TableOptions) -> None:
    """Group `rows` into viewings and drop the unusable ones, in place."""
    _merge_subject_spellings(rows)
    _number_viewings(rows)
    apply_trial_bounds(rows)
    _subtract_onsets(rows)
    _match_images(rows, images)
    for reason in dict.fromkeys(filter(None, rows.get_text("drop_reason"))):
        rows.drop_rows(rows.get_text("drop_reason") == reason, reason)
    rows.drop_rows(~np.isfinite(rows.columns["xy"].sum(axis=1)), "have no coordinates")
    _drop_tracking_loss(rows, options)
    for condition in options.where or ():
        _filter_by_condition(rows, condition)
    if rows.tracker is None:
        _filter_event_rows(rows)
    if len(rows):
        _keep_one_eye(rows)
        _merge_repeated_rows(rows)
        if rows.is_raw_samples is None:
            rows.is_raw_samples = _is_raw_sample_stream(rows)


def _merge_subject_spellings(rows: GazeRows) -> None:
    """Merge subject names that differ only in case or Unicode form, such as P1 and p1."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(subjects := rows.get_text("subject")):
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if first != name:
            subjects[subjects == name] = first
            rows.notes.append(f"the subjects '{first}' and '{name}' were merged")


def _number_viewings(rows: GazeRows) -> None:
    """Add the "viewing" column, and sort the rows by viewing and time."""
    images = rows.get_text("image")
    recordings = factorise(rows.get_text("subject"), rows.get_text("recording"))
    presentations = np.zeros(len(rows), int)
    if rows.is_continuous:  # An image that recurs after another starts a new presentation.
        order = np.argsort(recordings, kind="stable")
        with_image = order[images[order] != ""]
        presentations[with_image] = np.cumsum(find_run_starts(images[with_image]))
    rows.columns["viewing"] = factorise(recordings, images, rows.get_text("trial"), presentations)
    rows.keep_rows(np.argsort(rows.columns["viewing"], kind="stable"))
    if "start_ms" not in rows.columns or not len(rows):
        return
    order, is_start = np.arange(len(rows)), find_run_starts(rows.columns["viewing"])
    for indices in rows.get_viewing_indices():
        times = rows.columns["start_ms"][indices]
        is_decreasing = np.diff(times) < 0
        if is_decreasing.sum() > len(is_decreasing) / 4:  # The table is sorted by another column.
            order[indices] = indices[np.argsort(times, kind="stable")]
        elif rows.tracker is None and "subject" in rows.columns:
            is_start[indices[1:]] = is_decreasing  # A repeat presentation without a trial column.
    rows.keep_rows(order)
    rows.columns["viewing"] = np.cumsum(is_start)


def _subtract_onsets(rows: GazeRows) -> None:
    """Make "start_ms" relative to stimulus onset."""
    if (start := rows.columns.get("start_ms")) is None or not np.isfinite(start).any():
        return
    onset = rows.columns.pop("onset_ms", None)
    if rows.counts_from_onset and onset is None:
        return
    if onset is None or not np.isfinite(onset).any():
        viewings = rows.get_viewing_indices()
        first_times = np.array([np.fmin.reduce(start[indices]) for indices in viewings])
        if rows.clock_restarts or not rows.is_continuous:
            if not _has_continuous_clock(rows, viewings, first_times):
                return
            rows.doubts.append("times are relative to the first row of each viewing")
        onset = np.repeat(first_times, [len(indices) for indices in viewings])
    rows.columns["start_ms"] = start - onset


def _has_continuous_clock(rows: GazeRows, viewings: list[Array], first_times: Array) -> bool:
    """Return whether the clock continues across images instead of restarting."""
    start = rows.columns["start_ms"]
    last_times = np.array([np.fmax.reduce(start[indices]) for indices in viewings])
    subjects = factorise(rows.get_text("subject")[[indices[0] for indices in viewings]])
    order = np.lexsort((first_times, subjects))
    is_same_subject = ~find_run_starts(subjects[order])[1:]
    is_disjoint = (first_times[order][1:] > last_times[order][:-1])[is_same_subject]
    starts_late = np.nanmedian(first_times) > _MAX_FIRST_FIXATION_MS
    return bool(starts_late or (len(is_disjoint) > 1 and is_disjoint.all()))


def _match_images(rows: GazeRows, images: NameIndex) -> None:
    raw_names = rows.columns["image"]
    matches = {name: images.find(name) for name in dict.fromkeys(raw_names)}
    unmatched = [name for name, image in matches.items() if image is None]
    for name in unmatched:
        if len(candidates := images.find_candidates(name)) > 1:
            raise SaliencyError(
                f"{rows.path}: '{name}' could be any of {format_names(sorted(candidates))}."
            )
    rows.columns["image"] = to_object_array([matches[name] or "" for name in raw_names])
    rows.unmatched_names = unmatched
    rows.drop_rows(rows.columns["image"] == "", UNMATCHED_REASON)


def _drop_tracking_loss(rows: GazeRows, options: TableOptions) -> None:
    """Drop rows at a sentinel position for tracking loss, such as (0, 0) or (-1, -1)."""
    xy = rows.columns["xy"]
    is_candidate = np.abs(xy[:, 0]) >= 9999
    if not options.resolve_coordinate_system(rows.coordinate_system).origin.startswith("centre"):
        is_candidate |= xy[:, 0] <= 0
    for (x, y), count in Counter(map(tuple, xy[is_candidate].tolist())).most_common(3):
        mask = (rows.columns["xy"] == (x, y)).all(axis=1)
        # An off-screen fixation may also span many rows, but only within one viewing.
        is_sentinel = x == y or len(set(rows.columns["viewing"][mask].tolist())) > 2
        # A single row may be a real fixation, unless it is the only (0, 0) in a large table.
        is_sentinel &= count > 1 or (x == y == 0 and len(xy) >= _MIN_ROWS_FOR_SINGLE_SENTINEL)
        if is_sentinel and count > _MIN_SENTINEL_SHARE * len(xy):
            rows.drop_rows(mask, f"are at ({x:g}, {y:g}), a sentinel for tracking loss,")


def _filter_event_rows(rows: GazeRows) -> None:
    """Apply a plain table's event-type column, and report a validity column."""
    for name in list(rows.conditions):
        cells = rows.conditions[name]
        values = {cell.casefold() for cell in set(cells)}
        if "fixation" in values and values & {"saccade", "blink"}:
            mask = np.array([cell.casefold() != "fixation" for cell in cells], bool)
            rows.drop_rows(mask, f"are not fixations, by the column '{name}',")
        # Not applied: it may be an experimental condition, and for Tobii 0 means valid.
        elif "valid" in name.casefold() and len(values) > 1:
            rows.doubts.append(
                f"the column '{name}' was ignored; if it marks tracking loss, keep the valid rows "
                f'with `where=["{name}=VALUE"]`'
            )


def _filter_by_condition(rows: GazeRows, condition: str) -> None:
    """Keep the rows that match `condition`, which is COLUMN=VALUE or COLUMN=A,B."""
    name, separator, text = (part.strip() for part in condition.partition("="))
    columns = {
        key: cells for key, cells in rows.columns.items() if key in ("image", "subject", "trial")
    } | rows.conditions
    column = next((cells for key, cells in columns.items() if key.lower() == name.lower()), None)
    if not separator or column is None:
        raise SaliencyError(
            f"Invalid `where` condition '{condition}'. Expected COLUMN=VALUE, with one of the "
            f"columns {format_names(columns)}."
        )
    present = {cell.casefold() for cell in column}
    # Not `split_names`: an empty value selects empty cells.
    values = [text] if text.casefold() in present else text.split(",")
    selected = {value.strip().casefold() for value in values}
    if absent := selected - present:
        rows.notes.append(
            f"no row of {FILE_NAMES} has {name}={min(absent)}; its values are "
            + format_names(sorted(set(column)))
        )
    mask = np.array([cell.casefold() not in selected for cell in column], bool)
    rows.drop_rows(mask, f"do not have {condition}")


def _keep_one_eye(rows: GazeRows) -> None:
    """Keep each viewing's eye with the most rows, since both eyes report every fixation."""
    if "eye" in rows.columns:
        eyes, is_other_eye = rows.columns["eye"], np.zeros(len(rows), bool)
        for indices in rows.get_viewing_indices():
            is_other_eye[indices] = eyes[indices] != Counter(eyes[indices]).most_common(1)[0][0]
        rows.drop_rows(is_other_eye, "are of the second eye")


def _merge_repeated_rows(rows: GazeRows) -> None:
    """Merge consecutive rows of one fixation, identified by its index or its position."""
    if rows.is_raw_samples:
        return
    columns, xy = rows.columns, rows.columns["xy"]
    if all(rows.get_text("index")):
        is_start = find_run_starts(columns["viewing"], columns["index"])
    else:
        is_start = find_run_starts(columns["viewing"], *xy.T)
        for indices in group_indices(rows.get_text("subject")).values():
            if (~is_start[indices]).sum() < max(
                _MIN_REPEAT_SHARE * len(indices), _MIN_REPEAT_COUNT
            ):
                is_start[indices] = True
    if is_start.all():
        return
    first_rows = np.flatnonzero(is_start)
    last_rows = np.append(first_rows[1:], len(rows)) - 1
    # Averaging offsets from the first row keeps a constant position exact.
    offset_sums = np.add.reduceat(xy - xy[first_rows][np.cumsum(is_start) - 1], first_rows)
    rows.dropped_counts["repeat a fixation, once per sample,"] += len(rows) - len(first_rows)
    rows.keep_rows(last_rows if rows.uses_last_row else first_rows)
    if not rows.uses_last_row:
        rows.columns["xy"] = xy[first_rows] + offset_sums / (last_rows - first_rows + 1)[:, None]


def _is_raw_sample_stream(rows: GazeRows) -> bool:
    if "start_ms" not in rows.columns or "duration_ms" in rows.columns:
        return False
    intervals = np.diff(rows.columns["start_ms"])[~find_run_starts(rows.columns["viewing"])[1:]]
    has_long_viewings = len(rows) >= 10 * len(rows.get_viewing_indices())
    return bool(has_long_viewings and np.mean(intervals < _MAX_SAMPLE_INTERVAL_MS) > 0.5)
