"""SMI's messages, and its events file: a header per event type, then all events interleaved."""

import re
from dataclasses import replace

from saliency_core.base.tables import DelimitedFile
from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.messages import parse_message
from saliency_core.data.trackers.rows import GazeRows, to_object_array
from saliency_core.data.trackers.segmentation import apply_messages
from saliency_core.data.trackers.table import read_preamble
from saliency_core.data.trackers.timing import MS_PER_UNIT, infer_duration_unit
from saliency_core.errors import SaliencyError

TRACKER_NAME = "SMI BeGaze"
FORMAT_MARKER = "Table Header for Fixations"
_REQUIRED_COLUMNS = ("Event Type", "Trial", "Start", "Duration", "Location X", "Location Y")
_MESSAGE = re.compile(
    r"^(?:UserEvent\W+\d+\W+\d+\W+(\d+)|(\d+)\W+MSG\W+\d+)\W+Message: *([^\t\n,;\"]+)", re.M
)
_OTHER_STIMULUS = re.compile(r"\.(avi|mkv|mp4|wmv|rtf)$", re.I)


def read_smi_events(file: DelimitedFile, options: TableSchema, images: NameIndex) -> GazeRows:
    if (header := file.find_header(_REQUIRED_COLUMNS)) is None:
        raise SaliencyError(
            f"{file.path}: Export the fixations with {', '.join(_REQUIRED_COLUMNS)}."
        )
    names = [*_REQUIRED_COLUMNS, *filter(header.has_column, ["Image"])]
    table = file.read_columns(
        header, {name: header.get_column_index(name) for name in names}, "fixation"
    )
    numbers = table.parse_numbers(_REQUIRED_COLUMNS[2:], options.decimal)
    inferred_unit = infer_duration_unit(numbers[:, 1])
    unit = options.time_unit or inferred_unit or "us"
    if inferred_unit not in (None, unit):
        raise SaliencyError(
            f"{file.path}: The durations are implausible as {unit}. Omit `time_unit`."
        )
    columns = {
        "xy": numbers[:, 2:],
        "start_ms": numbers[:, 0] * MS_PER_UNIT[unit],
        "duration_ms": numbers[:, 1] * MS_PER_UNIT[unit],
        "trial": to_object_array(table.columns["Trial"]),
        "eye": to_object_array(table.columns["Event Type"]),
    }
    if set(table.columns.get("Image", ())) - {"", "-"}:
        columns["image"] = to_object_array(table.columns["Image"])
    rows = GazeRows(
        file.path, columns, tracker=TRACKER_NAME, is_continuous=True, is_single_image=True
    )
    read_preamble(rows, header.preamble)
    apply_smi_messages(rows, file, images, options, unit)
    stimulus = re.search(r"^Stimulus:\W*([^\t\n,;\"]+)", header.preamble, re.M)
    if stimulus and not any(rows.get_text("image")):
        rows.columns["image"] = to_object_array([stimulus[1].strip()] * len(rows))
    return rows


def apply_smi_messages(
    rows: GazeRows, file: DelimitedFile, images: NameIndex, options: TableSchema, unit: str = "us"
) -> None:
    """Derive the trials from the messages, if they name an image or the user declares one."""
    messages = [
        parse_message(
            float(event_time or sample_time) * MS_PER_UNIT[unit], text.strip(), images, options
        )
        for event_time, sample_time, text in _MESSAGE.findall(file.text)
    ]
    # A video or a text slide also ends the previous image.
    messages = [
        replace(message, stimulus=message.text)
        if not message.stimulus and _OTHER_STIMULUS.search(message.text)
        else message
        for message in messages
    ]
    names_image = any(images.find(message.stimulus) for message in messages)
    if "start_ms" in rows.columns and (
        names_image or options.onset_message or options.offset_message
    ):
        apply_messages(rows, sorted(messages, key=lambda message: message.time_ms), images, options)
    else:
        rows.unmatched_names += [message.stimulus for message in messages if message.stimulus]
