"""Reading a gaze table: a known tracker format, or a plain table with named columns."""

import re
from dataclasses import replace

import numpy as np

from saliency_core.base.tables import DelimitedFile, TableHeader, TextTable
from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.formats import (
    PLAIN_FORMAT,
    PUPIL_CLOUD,
    SNAPSHOT_FORMAT,
    TRACKER_FORMATS,
    TrackerFormat,
)
from saliency_core.data.trackers.pupil_cloud import add_section_bounds
from saliency_core.data.trackers.rows import GazeRows, to_object_array
from saliency_core.data.trackers.timing import (
    TIME_ROLES,
    TIME_UNIT_SUFFIX,
    add_time_columns,
    parse_time_unit,
)
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Array

_TEXT_ROLES = ("image", "subject", "trial", "eye", "index")
_BOX_ROLES = ("left", "top", "width", "height")
_NUMERIC_ROLES = (
    *("x", "y", "other_x", "other_y", *TIME_ROLES, "confidence"),
    *(*_BOX_ROLES, "screen_width", "screen_height"),
)
_NATIVE_TIME_ROLES = {"startms": "start", "durationms": "duration", "endms": "end"}
_MIN_CONFIDENCE = 0.6  # As Pupil Labs recommends.
_COLUMN_OPTIONS = {
    role: f"{'time' if role == 'start' else role}_column"
    for role in (
        "image",
        "subject",
        "x",
        "y",
        "trial",
        "start",
        "duration",
        "end",
        "onset",
        "offset",
    )
}
_LENGTH_UNIT = re.compile(r"[\[(]?(px|pix|pixels?|norm\w*|fractions?|deg\w*|°|%|[cm]m)[\])]?", re.I)
_JSON_SAMPLES = re.compile(r"\[\s*\{[^{}]{0,80}[\"']x[\"']+\s*:")


class UnknownTableError(SaliencyError):
    """The file contains no gaze data. Such a file is skipped within a directory of exports."""


def read_gaze_table(file: DelimitedFile, options: TableSchema, is_only_file: bool) -> GazeRows:
    """Read a gaze table. If `is_only_file`, the file name does not identify the subject."""
    header, tracker, indices = _detect_format(file, options)
    _reject_geometry_options(file, tracker, indices, options)
    condition_indices = {
        f"={name}": index
        for index, name in enumerate(header.raw_names)
        if name
        and index not in indices.values()
        and not re.fullmatch(tracker.technical_headers, _normalise_header(header.names[index]))
    }
    table = file.read_columns(header, indices | condition_indices)
    if tracker.name == "SMI BeGaze" and "type" in header.names:
        table = _drop_message_rows(table)
    names = {role: header.names[index] for role, index in indices.items()}
    units = {role: parse_time_unit(name) for role, name in names.items()}
    if _has_units_row(table):
        for role in units:
            units[role] = units[role] or parse_time_unit(f" {table.columns[role][0].casefold()}")
        table = table.select_rows(range(1, len(table.line_numbers)))
    numeric = [role for role in _NUMERIC_ROLES if role in indices]
    # Parse all columns together, since any of them may disambiguate the decimal mark.
    numbers = dict(zip(numeric, table.parse_numbers(numeric, options.decimal).T, strict=True))
    text = {role: to_object_array(table.columns[role]) for role in indices.keys() - numbers.keys()}
    columns = {role: cells for role, cells in text.items() if role in _TEXT_ROLES}
    columns["xy"] = _combine_eyes(numbers)
    columns["drop_reason"] = _find_drop_reasons(text, numbers)
    if tracker is SNAPSHOT_FORMAT:
        columns["image"] = to_object_array(
            [_parse_snapshot_name(header, indices, options)] * len(table.line_numbers)
        )
    if "recording" in text:
        columns.setdefault("subject", text["recording"])
        columns["recording"] = text["recording"]
    # GazePoint's USER is free-form, and usually holds event markers instead of a subject.
    if "user" in text and is_only_file and all(text["user"][np.isfinite(numbers["x"])]):
        columns.setdefault("subject", text["user"])
    # Tobii's MCS pixels are relative to the image's corner.
    if (
        "width" in numbers
        and "height" in numbers
        and ("top" in numbers or "left" not in tracker.headers)
    ):
        zeros = np.zeros(len(table.line_numbers))
        columns["box"] = np.column_stack([numbers.get(role, zeros) for role in _BOX_ROLES])
    rows = GazeRows(
        file.path,
        columns,
        {role[1:]: to_object_array(table.columns[role]) for role in condition_indices},
        tracker.name,
        replace(tracker.coordinate_system, screen=_get_screen_size(numbers)),
        tracker.is_raw_samples,
        tracker.is_continuous,
        tracker.clock_restarts,
        counts_from_onset=_strip_punctuation(names.get("start", "")) in _NATIVE_TIME_ROLES,
        is_single_image=tracker.is_single_image,
        uses_last_row=tracker.uses_last_row,
        declares_coordinate_system=tracker.is_image_relative,
        box_keeps_aspect=True,
    )
    add_time_columns(rows, numbers, units, tracker, options)
    if tracker.name == PUPIL_CLOUD:
        add_section_bounds(rows)
    if tracker.name:
        read_preamble(rows, header.preamble)
    return rows


def _has_units_row(table: TextTable) -> bool:
    """Return whether the first row's numeric columns contain units and no number."""
    cells = [cell for role in _NUMERIC_ROLES for cell in table.columns.get(role, [])[:1]]
    return not re.search(r"\d", "".join(cells)) and any(
        _LENGTH_UNIT.fullmatch(cell) or parse_time_unit(f" {cell.casefold()}") for cell in cells
    )


def has_gaze_table(file: DelimitedFile, options: TableSchema) -> bool:
    try:
        _detect_format(file, options)
    except UnknownTableError:
        return False
    return True


def _reject_geometry_options(
    file: DelimitedFile, tracker: TrackerFormat, indices: dict[str, int], options: TableSchema
) -> None:
    """Reject a screen or placement for coordinates that are already relative to the image."""
    has_size = "width" in indices
    # With the media's size, `screen` serves `sigma_degrees`, and `placement` resolves a mismatch.
    is_screen_unused = options.screen and not (has_size and options.sigma_degrees)
    is_placement_unused = options.placement not in (None, "stretch") and not has_size
    if tracker.is_image_relative and (is_screen_unused or is_placement_unused):
        raise SaliencyError(
            f"{file.path}: Its coordinates are already relative to the image, so it takes no "
            "`screen` or `placement`."
        )


def read_preamble(rows: GazeRows, preamble: str) -> None:
    """Set the subject and screen size from the lines above an SMI or Tobii Studio table."""
    separator = r"[\t ,;\"]"
    if subject := re.search(
        rf"^[# ]*(?:Subject|Participant):{separator}*([^\t\n,;\"]+)", preamble, re.M
    ):
        rows.columns.setdefault("subject", to_object_array([subject[1].strip()] * len(rows)))
    if size := re.search(rf"Calibration Area:{separator}*(\d+){separator}+(\d+)", preamble):
        rows.coordinate_system = replace(
            rows.coordinate_system, screen=(float(size[1]), float(size[2]))
        )


def _normalise_header(name: str) -> str:
    return _strip_punctuation(TIME_UNIT_SUFFIX.sub("", name))


def _strip_punctuation(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _detect_format(
    file: DelimitedFile, options: TableSchema
) -> tuple[TableHeader, TrackerFormat, dict[str, int]]:
    """Return the header row, the format and the column index of each role."""
    headers = _get_declared_headers(options)
    # Columns called x and y take precedence, but an explicit `x_column` may be a tracker's.
    formats = (
        [*TRACKER_FORMATS, PLAIN_FORMAT] if "x" in headers else [PLAIN_FORMAT, *TRACKER_FORMATS]
    )
    for header in file.iter_header_candidates():
        if not all(header.has_column(name) for name in headers.values()):
            continue
        explicit = {role: header.get_column_index(name) for role, name in headers.items()}
        keys = list(map(_normalise_header, header.names))
        stripped_names = list(map(_strip_punctuation, header.names))
        for tracker in formats:
            matches = _match_headers(tracker, keys)
            if (
                tracker is SNAPSHOT_FORMAT
                and "x" in explicit
                and _match_headers(tracker, [keys[explicit["x"]]])
            ):
                matches |= explicit  # One of several snapshots.
            if tracker is PLAIN_FORMAT:
                matches |= {
                    _NATIVE_TIME_ROLES[name]: index
                    for index, name in enumerate(stripped_names)
                    if name in _NATIVE_TIME_ROLES
                }
            elif any(matches.get(role) != explicit[role] for role in explicit.keys() & {"x", "y"}):
                continue
            if (indices := matches | explicit).keys() >= set(tracker.required_roles):
                for role in indices.keys() & {"x", "y", "image"}:
                    header.get_column_index(header.names[indices[role]])  # Raises on duplicates.
                return header, tracker, indices
    raise UnknownTableError(f"{file.path}: {_explain_unknown_format(file, headers)}")


def _get_declared_headers(options: TableSchema) -> dict[str, str]:
    return {role: name for role, key in _COLUMN_OPTIONS.items() if (name := getattr(options, key))}


def _explain_unknown_format(file: DelimitedFile, declared: dict[str, str]) -> str:
    if _JSON_SAMPLES.search(file.text, 0, 1_000_000):
        return (
            "The gaze is JSON inside a cell, as jsPsych's WebGazer writes it, which is not read. "
            "Expand it to one row per sample, with the columns image, x, y and a time."
        )
    candidates = (list(filter(None, header.raw_names)) for header in file.iter_header_candidates())
    names = max(candidates, key=lambda cells: sum(cell[0].isalpha() for cell in cells), default=[])
    if {"normposx", "fixationxpx", "gazexpx"} & {_normalise_header(name.lower()) for name in names}:
        return (
            "The coordinates are those of Pupil Labs' scene camera, not of an image. Export the "
            "fixations on a surface or a reference image."
        )
    columns = f"Its columns seem to be {format_names(name[:60] for name in names)}."
    present = {name.casefold() for name in names}
    if missing := [role for role, name in declared.items() if name.casefold() not in present]:
        return (
            f"`{_COLUMN_OPTIONS[missing[0]]}` '{declared[missing[0]]}' is not a column. {columns}"
        )
    expected = format_names(({"image": "image", "x": "x", "y": "y"} | declared).values())
    return (
        f"Found no header row with the columns {expected}, nor that of a known eye tracker. "
        f"{columns} Pass `image_column`, `x_column` and `y_column`."
    )


def _match_headers(tracker: TrackerFormat, keys: list[str]) -> dict[str, int]:
    matches: dict[str, int] = {}
    for role, patterns in tracker.headers.items():
        for pattern in re.split(r"\|(?![^(]*\))", patterns):
            for index, key in enumerate(keys):
                if re.fullmatch(pattern, key):
                    matches.setdefault(role, index)
        if role in tracker.required_roles and role not in matches and tracker is not PLAIN_FORMAT:
            break
    return matches


def _parse_snapshot_name(header: TableHeader, indices: dict[str, int], options: TableSchema) -> str:
    mapped = [
        name
        for name in header.raw_names
        if _normalise_header(name.lower()).startswith("mappedfixationx")
    ]
    if len(mapped) > 1 and not (options.x_column and options.y_column):
        raise SaliencyError(
            f"{header.path} has several snapshots ({format_names(mapped, 3)}). Choose one with "
            "`x_column` and `y_column`, or export one file per snapshot."
        )
    return header.raw_names[indices["x"]].partition("[")[2].partition("]")[0]


def _drop_message_rows(table: TextTable) -> TextTable:
    """Drop the message rows that SMI interleaves with the samples."""
    rows = enumerate(zip(*table.columns.values(), strict=True))
    return table.select_rows(
        [row for row, cells in rows if all(cell[:2] != "# " for cell in cells)]
    )


def _combine_eyes(numbers: dict[str, Array]) -> Array:
    """Return xy, falling back to the other eye where the preferred one was not tracked."""
    xy = np.column_stack([numbers["x"], numbers["y"]])
    if "other_x" in numbers and "other_y" in numbers:
        is_lost = np.isnan(xy).any(axis=1) | ~xy.any(axis=1)
        xy[is_lost] = np.column_stack([numbers["other_x"], numbers["other_y"]])[is_lost]
    return xy


def _find_drop_reasons(text: dict[str, Array], numbers: dict[str, Array]) -> Array:
    def match_cells(role: str, pattern: str) -> Array:
        cells = text[role].tolist()
        is_match = {cell: bool(re.fullmatch(pattern, cell, re.I)) for cell in set(cells)}
        return np.array([is_match[cell] for cell in cells], bool)

    reasons = np.full(len(numbers["x"]), "", object)
    false_pattern = r"0([.,]0*)?|false|falsch|faux|falso"  # Spreadsheets localise booleans.
    if "kind" in text:
        reasons[~match_cells("kind", "fixation.*|visual intake")] = "are not fixations"
    if "on_surface" in text:
        reasons[match_cells("on_surface", false_pattern)] = "are off the surface"
    if "valid" in text:
        reasons[match_cells("valid", false_pattern)] = "are marked as not valid"
    if "confidence" in numbers:
        reasons[numbers["confidence"] < _MIN_CONFIDENCE] = "have a confidence under 0.6"
    return reasons


def _get_screen_size(numbers: dict[str, Array]) -> tuple[float, ...] | None:
    sides = [numbers.get(role, np.empty(0)) for role in ("screen_width", "screen_height")]
    unique_sides = [np.unique(side[side > 0]) for side in sides]
    is_constant = all(len(side) == 1 for side in unique_sides)
    return tuple(float(side[0]) for side in unique_sides) if is_constant else None
