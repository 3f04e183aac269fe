"""The native layout: images/, with fixations.csv, maps/, images.csv and dataset.json."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saliency_core.base.files import is_hidden
from saliency_core.base.images import IMAGE_OR_DOCUMENT_SUFFIXES, MAX_PIXELS, read_image_size
from saliency_core.base.tables import read_table
from saliency_core.data.names import (
    MAP_SUFFIXES,
    NameIndex,
    find_files_by_name,
    find_maps,
    index_by_name,
)
from saliency_core.data.options import VISUAL_ANGLE_KEYS, FixationFilters, StudyConfig, StudyOptions
from saliency_core.data.sample import Dataset, Sample
from saliency_core.data.table_files import TABLE_SUFFIXES, open_table_file
from saliency_core.data.trackers import convert_to_image_fixations, read_gaze_rows
from saliency_core.data.trackers.rows import GazeRows, format_doubts, format_notes, group_indices
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Size

NATIVE_LAYOUT = "folder"
IMPORT_DOUBT_PREFIX = "at import: "
SPLIT_ALIASES = {"train": "train", "val": "val", "test": "test"}
SPLIT_ALIASES |= {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


@dataclass(frozen=True)
class StimulusType:
    """Images or videos. `noun` names the directory NOUNs/, the list NOUNs.csv and its column."""

    noun: str = "image"
    suffixes: frozenset[str] = IMAGE_OR_DOCUMENT_SUFFIXES
    read_size: Callable[[Path], Size] = read_image_size


IMAGE_STIMULI = StimulusType()


def read_native_layout(
    root: Path, name: str, overrides: Mapping[str, object], stimuli: StimulusType = IMAGE_STIMULI
) -> Dataset | None:
    """Read the study in `root`, or return None if it has no stimuli of this type."""
    entries = {path.name.lower(): path for path in root.iterdir() if not is_hidden(path)}
    directory = entries.get(f"{stimuli.noun}s")
    if not directory or not (files := find_files_by_name(directory, stimuli.suffixes)):
        return None
    table_path = _find_table(entries, "fixations")
    list_path = _find_table(entries, directory.name.lower())
    if not table_path:
        _reject_unused_inputs(root, entries, overrides, bool(list_path))
    config = StudyConfig.read(path) if (path := entries.get("dataset.json")) else StudyConfig()
    excluded = {"format", "doubts", *(VISUAL_ANGLE_KEYS if "sigma" in overrides else ())}
    excluded |= {"sigma"} if "sigma_degrees" in overrides else set()
    values = config.model_dump(exclude=excluded) | {**overrides}
    options = StudyOptions.from_values(values, "options")
    if stimuli != IMAGE_STIMULI and not options.image_column:
        options = options.replaced(image_column=stimuli.noun)
    names = NameIndex(files, stimuli.suffixes | MAP_SUFFIXES)

    samples = {key: Sample(key, file, sigma=options.sigma) for key, file in files.items()}
    notes = [IMPORT_DOUBT_PREFIX + doubt for doubt in config.doubts or ()]
    if list_path:
        samples |= _apply_stimulus_list(samples, list_path, stimuli.noun, names, options)
    if path := entries.get("maps"):
        for key, file in _match_maps(path, names, notes).items():
            samples[key] = replace(samples[key], map_path=file)
    dataset = Dataset(name, NATIVE_LAYOUT, list(samples.values()), notes=tuple(notes))
    if not table_path:
        return dataset

    rows = read_gaze_rows(table_path, names, options)
    if not len(rows):
        raise SaliencyError(f"{table_path}: No usable rows: {'; '.join(format_notes([rows]))}.")
    convert_to_image_fixations(
        rows, lambda key: samples[key].declared_frame or stimuli.read_size(files[key]), options
    )
    if rows.tracker:
        notes.append(f"{table_path.name} was read as an export of {rows.tracker}")
    notes += [doubt for doubt in format_doubts([rows]) if doubt not in (config.doubts or ())]
    notes += format_notes([rows])
    dataset = attach_fixations(dataset, rows)
    if not any(sample.map_path or sample.sigma for sample in dataset):
        notes.append("without maps/ or `sigma` there is no ground-truth density")
    is_declared = options.declares_coordinate_system or rows.declares_coordinate_system
    return replace(dataset, notes=tuple(notes), is_coordinate_system_declared=is_declared)


def attach_fixations(dataset: Dataset, rows: GazeRows) -> Dataset:
    """Return `dataset` with each sample's fixations taken from `rows`."""
    indices_by_image, samples = group_indices(rows.columns["image"]), []
    for sample in dataset:
        if (indices := indices_by_image.get(sample.name)) is not None:
            fixations = rows.to_fixations(indices)
            raw_fixations = replace(fixations, xy=rows.columns["raw_xy"][indices])
            sample = replace(sample, fixation_source=fixations, raw_fixations=raw_fixations)
            if "sigma" in rows.columns:  # The median, since subjects may have had other screens.
                sample = replace(sample, sigma=float(np.median(rows.columns["sigma"][indices])))
        samples.append(sample)
    return replace(dataset, samples=samples, coordinate_system=rows.coordinate_system)


def _find_table(entries: Mapping[str, Path], stem: str) -> Path | None:
    paths = [path for suffix in sorted(TABLE_SUFFIXES) if (path := entries.get(stem + suffix))]
    if len(paths) > 1:
        raise SaliencyError(
            f"Duplicate file stem '{stem}': {paths[0]}, {paths[1].name}. Rename or remove one."
        )
    return paths[0] if paths else None


def _reject_unused_inputs(
    root: Path, entries: Mapping[str, Path], overrides: Mapping[str, object], has_list: bool
) -> None:
    """Reject files and options that a study without a fixation table would silently ignore."""
    for name, path in entries.items():
        if path.is_file() and ("fixation" in name or "gaze" in name):
            raise SaliencyError(
                f"{path} would be ignored. Save it as fixations.csv, or import it as an export."
            )
    supported = {"sigma", *FixationFilters.model_fields, *(["decimal"] if has_list else [])}
    if unused := [f"`{key}`" for key in overrides if key not in supported]:
        raise SaliencyError(f"{root} has no fixations.csv, so it takes no {format_names(unused)}.")


def _match_maps(directory: Path, names: NameIndex, notes: list[str]) -> dict[str, Path]:
    """Return the stored maps by image name, and append skipped files to `notes`."""
    paths, prediction_count = find_maps(directory)
    if prediction_count:
        notes.append(f"{prediction_count} files in maps/ are predictions and were skipped")
    maps: dict[str, Path] = {}
    unmatched = []
    for stem, path in index_by_name(directory, paths).items():
        if (name := names.find(stem)) is None:
            unmatched.append(path.name)
        elif maps.setdefault(name, path) != path:
            raise SaliencyError(
                f"Duplicate maps for image '{name}': {maps[name]}, {path.name}. Remove one."
            )
    examples = format_names(unmatched, 3)
    if unmatched and (missing := sorted(names.names - maps.keys())):
        raise SaliencyError(
            f"{directory}: No image matches {examples}, and there is no map for "
            f"{format_names(missing, 3)}. Give each map the stem of its image."
        )
    if unmatched:
        notes.append(f"{len(unmatched)} maps match no image and were skipped: {examples}")
    return maps


def _apply_stimulus_list(
    samples: Mapping[str, Sample], path: Path, noun: str, names: NameIndex, options: StudyOptions
) -> dict[str, Sample]:
    """Return `samples` with the split, frame, sigma and attributes of each row of the list."""
    optional = ("split", "width", "height", "sigma")
    file = open_table_file(path, lambda sheet: sheet.find_header([noun]) is not None)
    table = read_table(file, {noun: noun}, {key: key for key in optional}, keep_other_columns=True)
    if len(table.columns) == 1:
        raise SaliencyError(f"{path} has no column other than '{noun}'.")
    attribute_names = [name for name in table.columns if name not in (noun, *optional)]
    for column in optional:
        table.columns.setdefault(column, [""] * len(table.line_numbers))
    frames = table.parse_numbers(["width", "height"], options.decimal)
    sigmas = table.parse_numbers(["sigma"], options.decimal)[:, 0]
    listed: dict[str, Sample] = {}
    for row, raw_name in enumerate(table.columns[noun]):
        if (name := names.find(raw_name)) is None:
            raise table.make_error(
                row, f"'{raw_name}' does not match exactly one file in {noun}s/."
            )
        if name in listed:
            raise table.make_error(row, f"'{name}' is listed twice.")
        width, height = frames[row]
        frame = None
        if not np.isnan(frames[row]).all():
            if not (width >= 1 and height >= 1 and width * height <= MAX_PIXELS):
                raise table.make_error(row, f"Invalid frame size {width:g} x {height:g}.")
            frame = round(width), round(height)
        if sigmas[row] <= 0 or np.isinf(sigmas[row]):
            raise table.make_error(row, f"Invalid sigma {sigmas[row]:g}.")
        split = table.columns["split"][row]
        if split and split.lower() not in SPLIT_ALIASES:
            raise table.make_error(row, f"Unknown split '{split}'. Expected train, val or test.")
        listed[name] = replace(
            samples[name],
            split=SPLIT_ALIASES.get(split.lower()),
            declared_frame=frame,
            sigma=options.sigma if np.isnan(sigmas[row]) else float(sigmas[row]),
            attributes={key: table.columns[key][row] for key in attribute_names},
        )
    if missing := sorted(names.names - listed.keys()):
        raise SaliencyError(f"{path} has no row for {format_names(missing)}.")
    return listed
