"""The sections.csv of a Pupil Cloud download, which has the start and end of each trial."""

import numpy as np

from saliency_core.base.tables import read_table
from saliency_core.data.trackers.rows import GazeRows
from saliency_core.data.trackers.timing import MS_PER_UNIT

_TIME_COLUMNS = {"onset_ms": "section start time [ns]", "offset_ms": "section end time [ns]"}


def add_section_bounds(rows: GazeRows) -> None:
    """Add each row's onset and offset, if sections.csv lies beside the file and lists them all."""
    if not (path := rows.path.with_name("sections.csv")).is_file():
        return
    table = read_table(path, {"trial": "section id", **_TIME_COLUMNS}, {})
    bounds = table.parse_numbers(list(_TIME_COLUMNS)) * MS_PER_UNIT["ns"]
    indices = {section: index for index, section in enumerate(table.columns["trial"])}
    if set(sections := rows.get_text("trial")) <= indices.keys():
        selection = np.array([indices[section] for section in sections], int)
        rows.columns.update(zip(_TIME_COLUMNS, bounds[selection].T, strict=True))
