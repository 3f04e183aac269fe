"""Inferring the image and the subject where a gaze file has no column for them."""

import re
from collections.abc import Sequence
from pathlib import Path

from saliency_core.data.names import NameIndex, has_image_suffix
from saliency_core.data.table_files import strip_gzip_suffix
from saliency_core.data.trackers.rows import GazeRows, to_object_array
from saliency_core.errors import SaliencyError, format_names

# The suffixes that GazePoint, SMI, Tobii and Pupil Labs add to file names.
_EXPORT_SUFFIX = re.compile(
    r"(fixations|gaze_positions)_on_surface.*"
    r"|(^|[\W_]+)(all.gaze|fixations?(.data|.report)?|events|samples|all.data|data.export)$",
    re.IGNORECASE,
)


def infer_image_column(rows: GazeRows, images: NameIndex) -> None:
    """Fill a missing "image" column from a condition column, the file name or the directory."""
    if any(rows.get_text("image")):
        return
    candidates = {
        name: values
        for name, values in rows.conditions.items()
        # A bare number may be a trial number.
        if any(images.find(value) for value in set(values) if not value.isdecimal())
    }
    with_suffix = {
        name: values
        for name, values in candidates.items()
        if any(map(has_image_suffix, set(values)))
    }
    candidates = with_suffix or candidates
    if len({tuple(map(images.find, values)) for values in candidates.values()}) > 1:
        raise SaliencyError(
            f"{rows.path}: The columns {format_names(candidates)} all contain image names. "
            "Choose one with `image_column`."
        )
    if candidates:
        name = next(iter(candidates))
        rows.columns["image"] = rows.conditions.pop(name)
        rows.notes.append(f"the image names were taken from the column '{name}'")
        return
    image = _split_image_name(rows.path, images)[0]
    # A bare number may be a subject number.
    if image is None and not (directory_name := rows.path.resolve().parent.name).isdecimal():
        image = images.find(directory_name)
    is_one_viewing = not rows.conditions and len(set(rows.get_text("trial"))) == 1
    if image is None and (rows.is_single_image or is_one_viewing) and len(images.names) == 1:
        (image,) = images.names
        rows.notes.append(f"all gaze was assigned to the only image, {image}")
    if image is None:
        cells = (cell for values in rows.conditions.values() for cell in dict.fromkeys(values))
        if unmatched := dict.fromkeys([*filter(has_image_suffix, cells), *rows.unmatched_names]):
            raise SaliencyError(
                f"{rows.path} names {format_names(unmatched, 3)}, but no image has such a name. "
                "Rename the images, or import with `stimulus_map`."
            )
        source = "message or trial variable" if rows.tracker == "EyeLink" else "column"
        raise SaliencyError(
            f"{rows.path}: No {source} contains image names. Pass `image_column`, or end the file "
            "name with the image name, as in P01_cat.png.csv."
        )
    rows.columns["image"] = to_object_array([image] * len(rows))


def infer_subjects(paths: Sequence[Path], images: NameIndex) -> list[str]:
    """Infer each file's subject from its name, or from its directory if only that differs."""
    names = [_EXPORT_SUFFIX.sub("", _split_image_name(path, images)[1]) for path in paths]
    if len(set(names)) == 1 and len({path.resolve().parent for path in paths}) > 1:
        names = [""] * len(paths)
    return [
        name or _infer_subject_from_directory(path) for name, path in zip(names, paths, strict=True)
    ]


def _infer_subject_from_directory(path: Path) -> str:
    parts = path.resolve().parent.parts
    if "exports" in parts[-3:]:  # RECORDING/exports/000/surfaces
        parts = parts[: len(parts) - 1 - parts[::-1].index("exports")]
    if re.fullmatch(r"0\d\d", parts[-1]):  # Pupil Capture numbers a session's recordings.
        return "/".join(parts[-2:])
    return parts[-1]


def parse_surface_name(path: Path) -> str:
    """Return the surface name of a Pupil Labs export, or "" for any other file."""
    return re.sub(r"_\d{9,}\.\d+$", "", strip_gzip_suffix(path).stem.partition("_on_surface_")[2])


def _split_image_name(path: Path, images: NameIndex) -> tuple[str | None, str]:
    """Return the image name that the file's stem ends or starts with, and the remainder."""
    stem = strip_gzip_suffix(path).stem
    if (surface := parse_surface_name(path)) and (image := images.find(surface)):
        return image, stem.removesuffix(surface)
    separators = [separator.start() for separator in re.finditer(r"[\W_]", stem)]
    suffixes = [(stem[separator + 1 :], stem[:separator]) for separator in separators]
    prefixes = [(stem[:separator], stem[separator + 1 :]) for separator in reversed(separators)]
    for part, remainder in [(stem, ""), *suffixes, *prefixes]:
        if not part.isdecimal() and (image := images.find(part)):
            return image, remainder
    return None, stem
