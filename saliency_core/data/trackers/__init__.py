"""One pipeline for all gaze files, from a study's fixations.csv to eye trackers' exports."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from saliency_core.data.coordinates import CoordinateSystem, has_same_aspect
from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableOptions
from saliency_core.data.table_files import open_table_file, strip_gzip_suffix
from saliency_core.data.trackers import smi
from saliency_core.data.trackers.cleaning import clean_rows
from saliency_core.data.trackers.coco import read_coco
from saliency_core.data.trackers.eyelink import is_asc, read_asc
from saliency_core.data.trackers.fixation_detection import convert_samples_to_fixations
from saliency_core.data.trackers.naming import infer_image_column
from saliency_core.data.trackers.rows import GazeRows
from saliency_core.data.trackers.table import UnknownTableError, has_gaze_table, read_gaze_table
from saliency_core.errors import SaliencyError
from saliency_core.types import Array, Size

_BOUND_KEYS = ("end_column", "onset_column", "offset_column")
_TABLE_KEYS = (
    *("subject_column", "x_column", "y_column", "trial_column", "time_column", "duration_column"),
    *(*_BOUND_KEYS, "time_unit", "decimal"),
)
_MESSAGE_KEYS = ("onset_message", "offset_message")


def read_gaze_rows(
    path: Path, images: NameIndex, options: TableOptions, is_only_file: bool = True
) -> GazeRows:
    """Read the usable rows of a gaze file in any supported format, in raw coordinates."""
    suffix = strip_gzip_suffix(path).suffix.lower()
    if suffix in (".edf", ".idf"):
        raise SaliencyError(f"{path} is binary. Convert it to text with the tracker's converter.")
    file = open_table_file(path, lambda sheet: has_gaze_table(sheet, options))
    if suffix == ".json":
        _reject_options(path, options, "JSON", [*_TABLE_KEYS, "image_column", *_MESSAGE_KEYS])
        rows = read_coco(file, images)
    elif is_asc(file) or (suffix == ".asc" and not has_gaze_table(file, options)):
        _reject_options(path, options, "EyeLink's format", _TABLE_KEYS)
        rows = read_asc(file, images, options)
    elif smi.FORMAT_MARKER in file.text[:10_000]:
        _reject_options(path, options, "SMI's events file", _BOUND_KEYS)
        rows = smi.read_smi_events(file, options, images)
    else:
        rows = read_gaze_table(file, options, is_only_file)
        if rows.tracker == smi.TRACKER_NAME and rows.is_raw_samples:
            smi.apply_smi_messages(rows, file, images, options)
        else:
            _reject_options(path, options, "a table without messages", _MESSAGE_KEYS)
    if not np.isfinite(rows.columns["xy"]).all(axis=1).any():
        raise UnknownTableError(f"{path}: No row has coordinates.")
    infer_image_column(rows, images)
    clean_rows(rows, images, options)
    return rows


def _reject_options(path: Path, options: TableOptions, kind: str, keys: Iterable[str]) -> None:
    for key in keys:
        if getattr(options, key):
            raise SaliencyError(f"{path} is {kind}, so it takes no `{key}`.")


def convert_to_image_fixations(
    rows: GazeRows, get_frame: Callable[[str], Size], options: TableOptions
) -> None:
    """Convert `rows` in place to fixations in frame pixels.

    The "raw_xy" column and `rows.coordinate_system` keep the input for `check_study`.
    """

    def get_row_frames() -> Array:
        frames = {name: get_frame(name) for name in set(rows.columns["image"])}
        return np.array([frames[name] for name in rows.columns["image"]], float)

    if options.dispersion and not rows.is_raw_samples:
        raise SaliencyError(f"{rows.path} contains fixations, so it takes no `dispersion`.")
    rows.coordinate_system = options.resolve_coordinate_system(rows.coordinate_system)
    rows.columns["raw_xy"] = xy = rows.columns["xy"]
    box = rows.columns.get("box")
    system, sigma_share = rows.coordinate_system, options.compute_sigma_share()
    fills_box = rows.box_keeps_aspect and options.placement == "stretch" and not options.screen
    scales = None  # Frame pixels per screen pixel.
    if (fills_box or not options.placement) and box is not None and np.isfinite(box[:, :2]).all():
        frames = get_row_frames()
        size = np.where(box[:, 2:] > 0, box[:, 2:], frames)
        if rows.box_keeps_aspect and not fills_box:
            _check_media_aspect(rows, size, frames)
        corner = box[:, :2] - rows.columns.get("anchor", np.zeros(len(rows)))[:, None] * size
        scales = frames / size
        rows.columns["xy"] = rows.columns["raw_xy"] = (
            system.to_screen(xy, frames) - corner
        ) * scales
        rows.coordinate_system, rows.declares_coordinate_system = CoordinateSystem(), True
    elif system != CoordinateSystem():  # The identity needs no image opened.
        frames = get_row_frames()
        rows.columns["xy"] = system.to_frame(xy, frames)
        scales = frames / system.get_image_box(frames)[1]
    if sigma_share:
        if system.screen and scales is not None:
            rows.columns["sigma"] = sigma_share * system.screen[0] * scales[:, 0]
        elif options.placement == "stretch":
            rows.columns["sigma"] = sigma_share * get_row_frames()[:, 0]
        else:
            raise SaliencyError(
                f"{rows.path}: `sigma_degrees` needs the images' size on the screen. Pass `screen` "
                'with the tracker\'s export, or `placement="stretch"` if they filled the screen; '
                "otherwise pass `sigma` in pixels."
            )
    is_declared = rows.declares_coordinate_system or options.declares_coordinate_system
    if rows.tracker and not (rows.coordinate_system.screen or is_declared):
        rows.doubts.append(
            "each image was assumed to fill the tracked screen or surface. If it did, declare "
            '`placement="stretch"`; otherwise read the export with `screen` and `placement`'
        )
    if rows.is_raw_samples:
        convert_samples_to_fixations(rows, get_row_frames()[:, 0], options.dispersion)


def _check_media_aspect(rows: GazeRows, sizes: Array, frames: Array) -> None:
    """Refuse to scale x and y differently, as for a full-page screenshot of a scrolled page."""
    for indices in rows.get_viewing_indices():
        size, frame = tuple(sizes[indices[0]]), tuple(frames[indices[0]])
        if not has_same_aspect(size, frame):
            shapes = "is {:g}x{:g}, but the file's media is {:g}x{:g}".format(*frame, *size)
            raise SaliencyError(
                f"{rows.path}: The image {rows.columns['image'][indices[0]]} {shapes}. If x and y "
                'are pixels of the image, as on a full-page screenshot, pass `placement="0,0"`. '
                'If the image was stretched over the media, pass `placement="stretch"`.'
            )
