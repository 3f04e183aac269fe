"""The intermediate table between a tracker's format and `Fixations`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from saliency_core.data.coordinates import CoordinateSystem
from saliency_core.data.sample import Fixations
from saliency_core.errors import format_names
from saliency_core.types import Array

FILE_NAMES = "{files}"  # In a note, stands for all files that have the note.
UNMATCHED_REASON = "match no image"
TIME_COLUMNS = ("start_ms", "duration_ms")


@dataclass
class GazeRows:
    """The rows of one gaze file. `columns` has "xy" of shape (n, 2) and, where available:

    image, subject, recording, trial, eye: Text.
    start_ms, duration_ms: Numbers.
    onset_ms, offset_ms: The stimulus onset and offset, on the clock of start_ms.
    index: Text that is equal in all rows of one fixation.
    drop_reason: Why the tracker marks the row as unusable, or "".
    box: The image's position and size on the screen, of shape (n, 4).
    anchor: The point that box positions: 0 for the top-left corner, 0.5 for the centre.
    viewing: A number for each presentation of an image to a subject. `clean_rows` adds it.
    raw_xy: The coordinates before conversion. `convert_to_image_fixations` adds it.
    sigma: `sigma_degrees` in frame pixels. `convert_to_image_fixations` adds it.
    """

    path: Path
    columns: dict[str, Array]
    conditions: dict[str, Array] = field(default_factory=dict)  # All other columns, as text.
    tracker: str | None = None  # None for a plain table.
    coordinate_system: CoordinateSystem = field(default_factory=CoordinateSystem)
    is_raw_samples: bool | None = False  # Rows are samples, not fixations. None: infer from rate.
    is_continuous: bool = False  # One recording spans many images.
    clock_restarts: bool = False  # Although continuous, the clock usually restarts at each image.
    counts_from_onset: bool = False  # By definition, start_ms is relative to the stimulus onset.
    is_single_image: bool = False  # The format has no image column, so a file covers one image.
    uses_last_row: bool = False  # Each row holds its fixation's running position.
    declares_coordinate_system: bool = False  # The file states the image's position.
    dropped_counts: Counter[str] = field(default_factory=Counter)  # Row counts by reason.
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # Notes on assumptions that affect scores.
    unmatched_names: list[str] = field(default_factory=list)  # Stimuli that match no image.
    box_keeps_aspect: bool = False  # The software never stretches an image to fill its box.

    def __len__(self) -> int:
        return len(self.columns["xy"])

    def keep_rows(self, selection: Array) -> None:
        self.columns = {name: values[selection] for name, values in self.columns.items()}
        self.conditions = {name: values[selection] for name, values in self.conditions.items()}

    def drop_rows(self, mask: Array, reason: str) -> None:
        """Drop and count the rows in `mask`. `reason` completes "N rows of FILE ..."."""
        if mask.any():
            self.dropped_counts[reason] += int(mask.sum())
            self.keep_rows(~mask)

    def get_text(self, name: str) -> Array:
        """Return the text column `name`, or empty strings if it is absent."""
        return self.columns[name] if name in self.columns else np.full(len(self), "", object)

    def get_viewing_indices(self) -> list[Array]:
        """Return the row indices of each viewing, whose rows must be contiguous."""
        starts = np.flatnonzero(find_run_starts(self.columns["viewing"]))
        return np.split(np.arange(len(self)), starts[1:])

    def to_fixations(self, indices: Array) -> Fixations:
        columns = {name: values[indices] for name, values in self.columns.items()}
        subjects = columns["subject"].astype(str) if "subject" in columns else None
        times = columns.get("start_ms"), columns.get("duration_ms")
        return Fixations(columns["xy"], subjects, *times, columns["viewing"])


def format_notes(parts: Sequence[GazeRows]) -> list[str]:
    """Return each note of `parts` once, followed by the total of dropped rows for each reason."""
    source = parts[0].path.name if len(parts) == 1 else f"the {len(parts)} exports"
    unmatched = dict.fromkeys(f"'{name}'" for part in parts for name in part.unmatched_names)
    notes = _merge_notes((note, part.path) for part in parts for note in part.notes)
    for reason, count in sum((part.dropped_counts for part in parts), Counter[str]()).items():
        examples = f" ({format_names(unmatched, 5)})" if reason == UNMATCHED_REASON else ""
        notes.append(f"{count} rows of {source} {reason}{examples} and were dropped")
    return notes


def format_doubts(parts: Sequence[GazeRows]) -> list[str]:
    return _merge_notes((doubt, part.path) for part in parts for doubt in part.doubts)


def _merge_notes(notes: Iterable[tuple[str, Path]]) -> list[str]:
    file_names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for note, path in notes:
        file_names[note][path.name] = None
    return [note.replace(FILE_NAMES, format_names(names, 3)) for note, names in file_names.items()]


def concatenate_rows(parts: Sequence[GazeRows]) -> GazeRows:
    """Concatenate rows that `convert_to_image_fixations` has converted."""
    if len({part.coordinate_system for part in parts}) > 1:  # Fall back to frame pixels.
        for part in parts:
            part.columns["raw_xy"], part.coordinate_system = part.columns["xy"], CoordinateSystem()

    def concatenate_column(pieces: list[Array | None], fill_value: object) -> Array:
        dtype = object if isinstance(fill_value, str) else float
        return np.concatenate(
            [
                np.full(len(part), fill_value, dtype) if piece is None else piece
                for part, piece in zip(parts, pieces, strict=True)
            ]
        )

    columns = {
        name: concatenate_column(
            [part.columns.get(name) for part in parts], np.nan if name in TIME_COLUMNS else ""
        )
        for name in ("xy", "raw_xy", "sigma", "image", "subject", "trial", "viewing", *TIME_COLUMNS)
        if any(name in part.columns for part in parts)
    }
    file_numbers = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    columns["viewing"] = factorise(file_numbers, columns["viewing"])
    conditions = {}
    for name in dict.fromkeys(name for part in parts for name in part.conditions):
        if any(values := concatenate_column([part.conditions.get(name) for part in parts], "")):
            conditions[name] = values
    system = parts[0].coordinate_system
    return GazeRows(parts[0].path, columns, conditions, coordinate_system=system)


def to_object_array(values: list[str]) -> Array:
    """Avoid NumPy's fixed-width strings, which pad every cell to the longest."""
    return np.array(values, object)


def factorise(*columns: Array) -> Array:
    """Number each distinct combination of values, in order of first appearance."""
    codes: dict[tuple[object, ...], int] = {}
    keys = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([codes.setdefault(key, len(codes)) for key in keys], int)


def find_run_starts(*columns: Array) -> Array:
    """Return a mask of the first row and each row that differs from its predecessor."""
    is_start = np.zeros(len(columns[0]), bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return is_start


def group_indices(values: Array) -> dict[str, Array]:
    """Return the row indices of each distinct value, in order of first appearance."""
    codes = factorise(values)
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(find_run_starts(codes[order]))[1:])
    return {values[indices[0]]: indices for indices in groups if len(indices)}
