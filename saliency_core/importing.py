"""Converting eye trackers' exports to a study in the native layout."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saliency_core.base.files import atomic_path, check_writable, csv_text, find_files, hash_file
from saliency_core.base.images import IMAGE_OR_DOCUMENT_SUFFIXES
from saliency_core.base.manifest import OutputConflictError, OutputManifest, compute_origin
from saliency_core.base.names import make_unique, split_names
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.base.tables import read_table
from saliency_core.data import Dataset, Sample
from saliency_core.data.coordinates import Origin, Placement, Units
from saliency_core.data.datasets.native import NATIVE_LAYOUT, SPLIT_ALIASES, attach_fixations
from saliency_core.data.names import NameIndex, find_files_by_name
from saliency_core.data.options import DecimalMark, StudyConfig, TableOptions, TimeUnit
from saliency_core.data.table_files import TABLE_SUFFIXES, open_table_file, strip_gzip_suffix
from saliency_core.data.trackers import convert_to_image_fixations, read_gaze_rows
from saliency_core.data.trackers.naming import infer_subjects, parse_surface_name
from saliency_core.data.trackers.personal_columns import find_personal_columns
from saliency_core.data.trackers.rows import (
    TIME_COLUMNS,
    GazeRows,
    concatenate_rows,
    format_doubts,
    format_notes,
    group_indices,
    to_object_array,
)
from saliency_core.data.trackers.table import UnknownTableError
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Array
from saliency_core.validation import check_study
from saliency_core.validation.fixations import COORDINATE_WARNING_PREFIX

_EXPORT_SUFFIXES = TABLE_SUFFIXES | {".asc", ".json", ".xls"}
_KEY_COLUMNS = ("image", "subject", "trial")
_RESERVED_COLUMNS = (*_KEY_COLUMNS, "x", "y", *TIME_COLUMNS, "end_ms")


@dataclass(frozen=True)
class Imported:
    """The summary that `import_study` returns.

    Attributes:
        formats: The names of the detected export formats.
        fixations: The number of fixations written.
        viewers: The number of subjects.
        images: The number of images with fixations.
        conditions: The extra columns that were kept, for use with `where`.
        notes: Messages about data that was dropped and assumptions that were made.
    """

    formats: list[str]
    fixations: int
    viewers: int
    images: int
    conditions: list[str]
    notes: list[str]


def import_study(
    exports: str | Path | Sequence[str | Path],
    stimuli: str | Path,
    output: str | Path,
    progress: ProgressCallback = ignore_progress,
    *,
    overwrite: bool = False,
    stimulus_map: str | Path | None = None,
    keep_columns: str | Sequence[str] | None = None,
    sigma: float | None = None,
    sigma_degrees: float | None = None,
    screen_width_cm: float | None = None,
    distance_cm: float | None = None,
    image_column: str | None = None,
    subject_column: str | None = None,
    x_column: str | None = None,
    y_column: str | None = None,
    trial_column: str | None = None,
    time_column: str | None = None,
    duration_column: str | None = None,
    end_column: str | None = None,
    onset_column: str | None = None,
    offset_column: str | None = None,
    onset_message: str | None = None,
    offset_message: str | None = None,
    time_unit: TimeUnit | None = None,
    decimal: DecimalMark | None = None,
    units: Units | None = None,
    origin: Origin | None = None,
    screen: str | Sequence[float] | None = None,
    placement: Placement | str | Sequence[float] | None = None,
    dispersion: float | None = None,
    where: Sequence[str] | None = None,
) -> Imported:
    """Convert eye trackers' exports to a study that `open_dataset` reads.

    An option that is None is inferred from each export's format. `sigma` is stored in the study.

    Args:
        exports: The export files, or directories that are searched for them recursively.
        stimuli: The directory of the images that were shown.
        output: The study's directory. It receives images/, fixations.csv, dataset.json and, if
            the images have splits or different sigmas, images.csv.
        progress: Wraps the iteration over the export files.
        overwrite: Whether to replace any study in `output`. Otherwise a study is replaced only if
            it is unedited, was imported from the same paths, and loses no viewing.
        stimulus_map: A table with the columns "stimulus" (a name or URL in the exports) and
            "image" (a file in `stimuli`).
        keep_columns: Columns to copy although they describe the subjects, such as age.
        sigma: The standard deviation, in frame pixels, of the Gaussian that blurs fixations into
            the ground-truth density; about one degree of visual angle.
        sigma_degrees: `sigma` in degrees of visual angle, converted for each image's displayed
            size. It needs the next two, and a screen size from `screen` or the file.
        screen_width_cm: The physical width of the screen.
        distance_cm: The distance from the eyes to the screen.
        image_column: The header of the column of image names.
        subject_column: The header of the column of subject names.
        x_column: The header of the column of x coordinates.
        y_column: The header of the column of y coordinates.
        trial_column: The header of the column of trial names.
        time_column: The header of the column of fixation start times or sample timestamps.
        duration_column: The header of the column of fixation durations.
        end_column: The header of the column of fixation end times.
        onset_column: The header of the column of stimulus onsets, on the clock of `time_column`.
        offset_column: The header of the column of stimulus offsets, on the same clock.
        onset_message: Words of the EyeLink or SMI message that marks the stimulus onset; * is a
            wildcard.
        offset_message: Likewise, for the stimulus offset.
        time_unit: The unit of times and durations whose headers state none.
        decimal: The tables' decimal mark, if it is ambiguous.
        units: The unit of x and y. Fractions run from 0 to 1.
        origin: The position of (0, 0). For "bottom-left" and "centre", y increases upwards.
        screen: The screen size in pixels, as "1920x1080" or (1920, 1080), if x and y are screen
            coordinates.
        placement: The image's position on the screen: "centre", "fit", "stretch", (left, top) or
            (left, top, width, height).
        dispersion: For raw gaze samples, the maximum sum of the x and y ranges within a fixation,
            in frame pixels. Defaults to 5% of the frame's width.
        where: Row filters, each "COLUMN=VALUE" or "COLUMN=A,B". A row must match all of them.

    Returns:
        The counts of what was written, and notes for the user.

    Raises:
        SaliencyError: If an export is unreadable, an option is invalid, the study fails
            validation, or existing files would be lost without `overwrite`.
    """
    options = TableOptions.from_arguments(locals())
    export_paths = [Path(exports)] if isinstance(exports, str | Path) else list(map(Path, exports))
    stimuli, output = Path(stimuli), Path(output)
    images = find_files_by_name(stimuli, IMAGE_OR_DOCUMENT_SUFFIXES) if stimuli.is_dir() else {}
    if not images:
        raise SaliencyError(f"{stimuli} is not a directory with images.")
    table_path, list_path = output / "fixations.csv", output / "images.csv"
    if table_path.resolve() in map(Path.resolve, export_paths):
        raise SaliencyError(
            f"{table_path} is both an export and an output. Choose another `output`."
        )
    manifest, output_origin = OutputManifest(overwrite), compute_origin(*export_paths)
    manifest.check_unedited(table_path, list_path, output / "dataset.json", origin=output_origin)
    samples = {name: Sample(name, path) for name, path in images.items()}
    names = NameIndex(images)
    if stimulus_map:
        names = NameIndex(images, aliases=_read_stimulus_map(Path(stimulus_map), names))
    parts, notes = _read_exports(export_paths, names, options, progress)
    _fill_missing_subjects(parts, names)
    _drop_duplicate_viewings(parts)
    for part in filter(len, parts):
        convert_to_image_fixations(part, lambda name: samples[name].frame, options)
    notes += format_notes(parts)
    if not any(map(len, parts)):
        has_unmatched = any(any(part.unmatched_names) for part in parts)
        hint = " If the images have other names, pass `stimulus_map`." if has_unmatched else ""
        raise SaliencyError(
            f"Found no fixation on the images in {stimuli}: {'; '.join(notes)}.{hint}"
        )
    source = parts[0].path.name if len(parts) == 1 else f"the {len(parts)} exports"
    if empty := [part.path.name for part in parts if not len(part)]:
        notes.append(f"no rows were used from {format_names(empty, 5)}")
    parts = list(filter(len, parts))

    rows = concatenate_rows(parts)
    rows.columns["trial"] = _make_trial_names(rows)
    notes += _select_conditions(rows, keep_columns or ())
    study = attach_fixations(Dataset(source, NATIVE_LAYOUT, list(samples.values())), rows)
    labelled = [sample for sample in study if sample.has_ground_truth]
    is_declared = options.declares_coordinate_system or all(
        part.declares_coordinate_system for part in parts
    )
    warnings = check_study(
        replace(study, samples=labelled, is_coordinate_system_declared=is_declared)
    )
    doubts = format_doubts(parts)
    notes += [*doubts, *warnings]
    # The other warnings recur whenever the study is validated; this one needs the raw coordinates.
    doubts += [warning for warning in warnings if warning.startswith(COORDINATE_WARNING_PREFIX)]
    if unused := sorted(images.keys() - {sample.name for sample in labelled}):
        notes.append(
            f"{len(unused)} images have no fixations and were skipped: {format_names(unused, 5)}"
        )
    if "start_ms" not in rows.columns and any(part.tracker is None for part in parts):
        notes.append("no times were read; `time_column` and `duration_column` name their columns")
    if not (options.sigma or options.sigma_degrees):
        notes.append("without `sigma` (one degree, in pixels), CC, SIM and KL cannot be scored")

    check_writable(output)
    stored_images = find_files_by_name(output / "images", IMAGE_OR_DOCUMENT_SUFFIXES)
    sigma = options.sigma
    sigmas = {sample.name: round(sample.sigma, 2) for sample in labelled if sample.sigma}
    if len(set(sigmas.values())) == 1:
        sigma, sigmas = sigmas.popitem()[1], {}
    # Keep the coordinate system declared, so that the study passes validation when it is opened.
    config = StudyConfig(
        sigma=sigma, units="pixels" if is_declared else None, doubts=doubts or None
    )
    files = {output / "dataset.json": json.dumps(config.model_dump(exclude_none=True)) + "\n"}
    if (splits := _infer_splits(rows)) or sigmas:
        files[list_path] = csv_text(_list_images(stored_images, splits, sigmas))
    files[table_path] = csv_text(_iter_table_rows(rows))
    outdated = [] if list_path in files else [list_path]
    if not overwrite:
        _check_viewings_kept(table_path, rows)
        OutputManifest(dry_run=True).write(files, output_origin, outdated)
    _copy_images(labelled, stored_images, output / "images", overwrite)
    manifest.write(files, output_origin, outdated)
    formats = list(dict.fromkeys(part.tracker or "a plain table" for part in parts))
    subject_count = len(set(rows.columns["subject"]))
    return Imported(formats, len(rows), subject_count, len(labelled), list(rows.conditions), notes)


def _read_exports(
    exports: Sequence[Path], images: NameIndex, options: TableOptions, progress: ProgressCallback
) -> tuple[list[GazeRows], list[str]]:
    """Return each file's rows, and notes on the files that were skipped."""
    candidates = [
        path
        for export in exports
        for path in (_find_exports(export) if export.is_dir() else [export])
    ]
    manifest = OutputManifest()  # An earlier import may lie inside an export directory.
    paths = [
        path
        for path in dict.fromkeys(candidates)
        if path in exports or (path.stat().st_size and not manifest.is_result(path))
    ]
    if not paths:
        raise SaliencyError(f"Found no export in {format_names(map(str, exports))}.")
    surfaces = set(filter(None, map(parse_surface_name, paths)))
    unmatched_surfaces = {name for name in surfaces if len(surfaces) > 1 and not images.find(name)}
    parts, unreadable = [], []
    for path in progress(paths, "Reading", len(paths)):
        try:
            if parse_surface_name(path) not in unmatched_surfaces:
                parts.append(read_gaze_rows(path, images, options, is_only_file=len(paths) == 1))
        except UnknownTableError as error:
            if path in exports:
                raise
            unreadable.append((path.name, error))
    if unreadable and not (parts or unmatched_surfaces):
        raise unreadable[0][1]
    notes = []
    if unmatched_surfaces:
        notes.append(
            f"surfaces that match no image were skipped: {format_names(sorted(unmatched_surfaces))}"
        )
    if unreadable:
        names = format_names(dict.fromkeys(name for name, _ in unreadable), 5)
        notes.append(
            f"{len(unreadable)} files have no gaze in a known format and were skipped: {names}"
        )
    return parts, notes


def _find_exports(directory: Path) -> list[Path]:
    return [
        path
        for path in find_files(directory, _EXPORT_SUFFIXES | {".gz"})
        # Excel's lock files start with "~$".
        if strip_gzip_suffix(path).suffix.lower() in _EXPORT_SUFFIXES and path.name[:2] != "~$"
    ]


def _fill_missing_subjects(parts: list[GazeRows], images: NameIndex) -> None:
    inferred = infer_subjects([part.path for part in parts], images)
    for part, subject in zip(parts, inferred, strict=True):
        subjects = part.get_text("subject")
        part.columns["subject"] = np.where(subjects == "", subject, subjects)


def _drop_duplicate_viewings(parts: list[GazeRows]) -> None:
    """Drop viewings that another file contains: trackers export both fixations and samples."""
    known_points: dict[tuple[str, str], set[tuple[float, ...]]] = {}
    # Longest first, so that a truncated copy never displaces the complete recording.
    for part in sorted(
        filter(len, parts), key=lambda part: (bool(part.is_raw_samples), -len(part))
    ):
        is_duplicate, part_points = np.zeros(len(part), bool), []
        for indices in part.get_viewing_indices():
            key = part.columns["subject"][indices[0]], part.columns["image"][indices[0]]
            if part.is_raw_samples:
                is_duplicate[indices] = key in known_points
                continue
            points = set(map(tuple, part.columns["xy"][indices].tolist()))
            is_duplicate[indices] = len(points & known_points.get(key, set())) > len(points) / 2
            part_points.append((key, points))
        for key, points in part_points:
            known_points.setdefault(key, set()).update(points)
        part.drop_rows(is_duplicate, "repeat a viewing that another file contains")


def _read_stimulus_map(path: Path, images: NameIndex) -> dict[str, str]:
    """Return the image name for each stimulus name or URL in the table at `path`."""
    columns = {"stimulus": "stimulus", "image": "image"}
    if not path.is_file():
        raise SaliencyError(f"`stimulus_map` {path}: No such file.")
    file = open_table_file(path, lambda sheet: sheet.find_header(columns) is not None)
    table = read_table(file, columns, {})
    aliases: dict[str, str] = {}
    for row, (stimulus, name) in enumerate(zip(*table.columns.values(), strict=True)):
        if (image := images.find(name)) is None:
            raise table.make_error(row, f"'{name}' does not match exactly one file in `stimuli`.")
        if aliases.setdefault(stimulus, image) != image:
            raise table.make_error(row, f"'{stimulus}' is already mapped to {aliases[stimulus]}.")
    return aliases


def _select_conditions(rows: GazeRows, keep_columns: str | Sequence[str]) -> list[str]:
    """Drop the personal columns that are not in `keep_columns`, and return a note on them."""
    headers = {name.casefold() for name in rows.conditions}
    requested = split_names(
        [keep_columns] if isinstance(keep_columns, str) else keep_columns,
        is_name=lambda name: name.casefold() in headers,
    )
    if unknown := [name for name in requested if name.casefold() not in headers]:
        raise SaliencyError(
            f"`keep_columns`: No column is named {format_names(unknown)}. "
            f"Choose from {format_names(rows.conditions) or 'none'}."
        )
    kept = set(map(str.casefold, requested))
    dropped = [name for name in find_personal_columns(rows) if name.casefold() not in kept]
    rows.conditions = {
        f"original {name}" if name.lower() in _RESERVED_COLUMNS else name: values
        for name, values in rows.conditions.items()
        if name not in dropped
    }
    if not dropped:
        return []
    return [
        f"columns that describe the subjects were not copied: {format_names(dropped)}. "
        "Name those that you need in `keep_columns`"
    ]


def _list_images(
    names: Iterable[str], splits: Mapping[str, str], sigmas: Mapping[str, float]
) -> Iterator[dict[str, object]]:
    columns = {"split": splits, "sigma": sigmas}
    for name in sorted({*names, *splits, *sigmas}):
        yield {"image": name} | {key: cells.get(name) for key, cells in columns.items() if cells}


def _make_trial_names(rows: GazeRows) -> Array:
    """Return the exported or a generated trial name per row, unique per subject and image."""
    names, exported_names = to_object_array([""] * len(rows)), rows.get_text("trial")
    viewing_counts: Counter[str] = Counter()
    used_names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for indices in rows.get_viewing_indices():
        subject, image = (rows.columns[key][indices[0]] for key in ("subject", "image"))
        viewing_counts[subject] += 1
        name = exported_names[indices[0]] or str(viewing_counts[subject])
        names[indices] = name = make_unique(name, used_names[subject, image].__contains__)
        used_names[subject, image].add(name)
    return names


def _infer_splits(rows: GazeRows) -> dict[str, str]:
    """Return each image's split if a "split" column assigns exactly one, as in COCO-FreeView."""
    if (column := rows.conditions.get("split")) is None:
        return {}
    splits_by_image = {
        image: {SPLIT_ALIASES.get(split.lower(), "") for split in column[indices]}
        for image, indices in group_indices(rows.columns["image"]).items()
    }
    is_usable = all(len(splits) == 1 and all(splits) for splits in splits_by_image.values())
    return {image: splits.pop() for image, splits in splits_by_image.items()} if is_usable else {}


def _iter_table_rows(rows: GazeRows) -> Iterator[dict[str, object]]:
    columns = {name: rows.columns[name].tolist() for name in _KEY_COLUMNS}
    # With two decimals, the decimal mark cannot be mistaken for a thousands separator.
    columns["x"], columns["y"] = rows.columns["xy"].round(2).T.tolist()
    for name in filter(rows.columns.__contains__, TIME_COLUMNS):
        columns[name] = [round(ms) if np.isfinite(ms) else "" for ms in rows.columns[name].tolist()]
    columns |= {name: values.tolist() for name, values in rows.conditions.items()}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _check_viewings_kept(table_path: Path, rows: GazeRows) -> None:
    """Refuse to drop viewings from an earlier import. An export's path may be reused for others."""
    if not OutputManifest().is_result(table_path):
        return
    stored = read_table(table_path, {"subject": "subject", "image": "image"}, {}).columns
    kept = set(zip(rows.columns["subject"], rows.columns["image"], strict=True))
    if dropped := set(zip(stored["subject"], stored["image"], strict=True)) - kept:
        subjects = format_names(sorted({subject for subject, _ in dropped}), 5)
        raise SaliencyError(
            f"{table_path} has gaze of {subjects} that these exports lack. Import all of the "
            "study's exports together, or pass `overwrite=True` to drop that gaze."
        )


def _copy_images(
    samples: Sequence[Sample], stored: Mapping[str, Path], directory: Path, overwrite: bool
) -> None:
    """Bypass the manifest: these are stimuli, which `predict` must not skip as its results."""
    for sample in samples:
        existing = stored.get(sample.name)
        if existing and hash_file(existing) != hash_file(sample.image_path) and not overwrite:
            raise OutputConflictError(existing)
    for sample in samples:
        target = directory / (sample.name + sample.image_path.suffix)
        existing = stored.get(sample.name)
        if not existing or hash_file(existing) != hash_file(sample.image_path):
            with atomic_path(target) as temporary_path:
                shutil.copyfile(sample.image_path, temporary_path)
                if existing:  # Its suffix may differ.
                    existing.unlink()
