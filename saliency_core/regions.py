"""Region files, and the attention that each region gets."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from saliency_core import gaze
from saliency_core.base.images import get_size
from saliency_core.base.names import make_unique
from saliency_core.base.settings import read_settings_file
from saliency_core.base.tables import TextTable, read_table
from saliency_core.errors import SaliencyError, check_format, format_names, translate_errors
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.density import compute_coverage, get_working_density
from saliency_core.postprocessing.geometry import (
    BOX_FIELDS,
    Region,
    get_path_aliases,
    normalise_path,
    normalise_region_name,
)
from saliency_core.postprocessing.ranges import (
    NO_RANGE_NOTE,
    RANGE_NOTE,
    compute_range,
    get_half_width,
)
from saliency_core.types import Array, Size

MAX_REGIONS = 100  # Per image.
_FORMAT_VERSION = 1
_OPTIONAL_FIELDS = ("picture", "start", "end")

type Certainty = Literal["clearly", "probably"]
# The minimum ratio and the minimum difference of two shares, strictest first.
_THRESHOLDS: dict[Certainty, tuple[float, float]] = {"clearly": (2, 0.02), "probably": (1.25, 0.01)}


def judge_difference(share: float, other: float, screen_count: float = 1) -> Certainty | None:
    """Apply the verdict's threshold to two predicted shares.

    Args:
        share: The share that may be the larger one, from 0 to 1.
        other: The share to compare it with.
        screen_count: The page's height in screens, which divides the minimum difference, because
            the shares of a long page are spread over all its screens.

    Returns:
        "clearly" or "probably" if viewers would confirm that `share` is larger, and otherwise None.
    """
    for certainty, (min_ratio, min_difference) in _THRESHOLDS.items():
        if share >= min_ratio * other and share - other >= min_difference / screen_count:
            return certainty
    return None


def format_unused_regions_warning(regions: Iterable[Region], names: Sequence[str]) -> str:
    """Return a warning about each `Region.picture` that matches none of `names`, or ""."""
    image_names = dict.fromkeys(region.picture for region in regions if region.picture)
    aliases = get_path_aliases(names)
    unknown = [name for name in image_names if normalise_path(name) not in aliases]
    if not unknown:
        return ""
    return f"The regions for {format_names(unknown, 5)} are not used: no input has such a name."


def make_region_names_unique(regions: Iterable[Region]) -> list[Region]:
    """Append a number to each repeated name."""
    result: dict[str, Region] = {}
    for region in regions:
        name = make_unique(
            region.name, lambda name: normalise_region_name(name) in result, "{name} {number}"
        )
        result[normalise_region_name(name)] = replace(region, name=name)
    return list(result.values())


class RegionIndex:
    """Regions by image name, so that a lookup does not scan the other images' regions."""

    def __init__(self, regions: Iterable[Region]) -> None:
        self._regions = list(regions)
        self._indices: dict[str | None, list[int]] = {}  # None holds the shared regions.
        for index, region in enumerate(self._regions):
            alias = normalise_path(region.picture) if region.picture else None
            self._indices.setdefault(alias, []).append(index)

    def select_regions(self, *names: str) -> list[Region]:
        """Return the image-specific regions and the shared ones that they do not override."""
        aliases = [None, *get_path_aliases(names)]
        indices = sorted(index for alias in aliases for index in self._indices.get(alias, ()))
        regions = [self._regions[index] for index in indices]
        overridden_keys = {region.key for region in regions if region.picture}
        return [region for region in regions if region.picture or region.key not in overridden_keys]


def select_image_regions(regions: Iterable[Region], *names: str) -> list[Region]:
    """Select the regions of one image. For many images, build one `RegionIndex`."""
    return RegionIndex(regions).select_regions(*names)


@dataclass(frozen=True)
class RegionShare:
    """The statistics of one region.

    Attributes:
        region: The measured region.
        attention: Its share of the attention, from 0 to 1.
        area: Its share of the image's area, from 0 to 1.
        low: The lower bound of the range that contains a large panel's share 4 times in 5. None if
            the model's error against viewers has not been fitted.
        high: The corresponding upper bound.
        first_screen: On a long page, the same statistics for the first screen alone.
        sighting: How many viewers fixate the region, and how soon. None within `first_screen`.
    """

    region: Region
    attention: float
    area: float
    low: float | None = None
    high: float | None = None
    first_screen: RegionShare | None = None
    sighting: gaze.GazeTiming | None = None

    @property
    def lift(self) -> float:
        """`attention` / `area`, which is 1 under uniform attention."""
        return self.attention / self.area

    @property
    def range_note(self) -> str:
        """A sentence that explains the range, or its absence."""
        return NO_RANGE_NOTE if self.low is None else RANGE_NOTE

    def is_clearly_above(self, other: RegionShare) -> bool:
        return judge_difference(self.attention, other.attention) == "clearly"

    def get_statistics(self) -> dict[str, float | None]:
        statistics = {
            name: getattr(self, name) for name in ("attention", "area", "lift", "low", "high")
        }
        first_screen = self.first_screen.get_statistics() if self.first_screen else {}
        return (
            {name: value for name, value in statistics.items() if value is not None}
            | (self.sighting.as_row() if self.sighting else {})
            | {f"first_screen_{name}": value for name, value in first_screen.items()}
        )

    def as_row(self) -> dict[str, object]:
        """Return the name, box and statistics as one flat table row."""
        return {"name": self.region.name, **self.region.box, **self.get_statistics()}


def region_shares(prediction: Prediction, regions: Iterable[Region]) -> list[RegionShare]:
    """Measure the attention that each region gets.

    Args:
        prediction: The prediction. With a built-in trained model, each share also has a range.
        regions: Boxes in image pixels. Only the part inside the image counts.

    Returns:
        One `RegionShare` per region, in order.

    Raises:
        SaliencyError: If a region lies entirely outside the image.
    """
    regions, first_screen = list(regions), prediction.first_screen
    if not regions:
        return []
    shares = _compute_shares(prediction, regions)
    first_screen_shares = {}
    if first_screen:
        visible = [region for region in regions if region.overlaps_image(first_screen.size)]
        first_screen_shares = _compute_shares(first_screen, visible)
    return [
        replace(shares[region], first_screen=first_screen_shares.get(region), sighting=timing)
        for region, timing in zip(regions, gaze.sightings(prediction, regions), strict=True)
    ]


def compute_attention(prediction: Prediction, regions: Iterable[Region]) -> list[float]:
    """Return only each region's share of the attention, which is faster than `region_shares`."""
    density = get_working_density(prediction)
    weights = (compute_region_weights(r, prediction.size, get_size(density)) for r in regions)
    return [
        float(row_weights @ density @ column_weights) for column_weights, row_weights in weights
    ]


def _compute_shares(prediction: Prediction, regions: list[Region]) -> dict[Region, RegionShare]:
    shares, half_width = {}, get_half_width(prediction)
    for region, attention in zip(regions, compute_attention(prediction, regions), strict=True):
        column_weights, row_weights = compute_region_weights(region, prediction.size, (1, 1))
        area = float(column_weights[0] * row_weights[0])
        low = high = None
        if half_width is not None:
            low, high = map(float, compute_range(attention, half_width))
        shares[region] = RegionShare(region, attention, area, low, high)
    return shares


def compute_above_fold_share(prediction: Prediction) -> float | None:
    """Return the share of a long page's attention on its first screen; None for other images."""
    if not prediction.fold:
        return None
    rows = prediction.grid.sum(axis=1)
    return float(compute_coverage(0, prediction.fold, 1, len(rows)) @ rows / rows.sum())


def compute_region_weights(
    region: Region, image_size: Size, grid_size: Size
) -> tuple[Array, Array]:
    """Return the fraction of each grid column and of each grid row that `region` covers.

    A map's sum over the region is `row_weights @ map @ column_weights`.
    """
    column_weights = compute_coverage(region.x, region.width, image_size[0], grid_size[0]).astype(
        np.float32
    )
    row_weights = compute_coverage(region.y, region.height, image_size[1], grid_size[1]).astype(
        np.float32
    )
    if not column_weights.mean() * row_weights.mean():
        raise SaliencyError(
            f"Region '{region.name}' lies outside the {image_size[0]} x {image_size[1]} image."
        )
    return column_weights, row_weights


def regions_json(regions: Iterable[Region]) -> str:
    """Serialise regions.

    Args:
        regions: The regions to save.

    Returns:
        The text of a .json file that `read_regions` reads.
    """
    entries = [
        {
            key: value
            for key, value in asdict(region).items()
            if (key not in _OPTIONAL_FIELDS or value) and value != math.inf
        }
        for region in regions
    ]

    content = {"format": _FORMAT_VERSION, "regions": entries}
    return json.dumps(content, indent=2, ensure_ascii=False, default=float) + "\n"


def parse_regions(entries: Any) -> list[Region]:
    """Parse a list of dicts with name, x, y, width and height, or decoded `regions_json` output."""
    try:
        rows = [
            (entry, _sanitise_name(entry["name"]), {key: float(entry[key]) for key in BOX_FIELDS})
            for entry in (entries["regions"] if isinstance(entries, dict) else entries)
        ]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise SaliencyError(
            "Regions must be a list, each with name, x, y, width and height."
        ) from error
    regions = [
        Region(
            name,
            **box,
            picture=str(entry.get("picture") or "") or None,
            start=_parse_seconds(entry.get("start"), 0),
            end=_parse_seconds(entry.get("end"), math.inf),
        )
        for entry, name, box in rows
    ]
    max_count = max(Counter(region.picture for region in regions).values(), default=0)
    if max_count > MAX_REGIONS:
        raise SaliencyError(
            f"{max_count} regions are more than the limit of {MAX_REGIONS} per image."
        )
    return regions


def read_regions(path: Path | str, decimal: str | None = None) -> list[Region]:
    """Read a region file.

    Args:
        path: A table or JSON file with name, x, y, width and height in pixels, and optionally
            picture, start and end.
        decimal: A table's decimal separator, "." or ",". By default it is inferred.

    Returns:
        The regions in file order, without a spreadsheet's totals row.

    Raises:
        SaliencyError: If the file is unreadable, invalid or empty, has more than `MAX_REGIONS`
            regions for one image, or gives fractions instead of pixels.
    """
    path = Path(path)
    if path.suffix.lower() == ".json":
        entries = read_settings_file(path)
        check_format(isinstance(entries, dict) and entries.get("format"), _FORMAT_VERSION, path)
    else:
        entries = _read_table_entries(path, decimal)
    with translate_errors(path):
        regions = parse_regions(entries)
    if not regions:
        raise SaliencyError(f"{path}: The file lists no regions.")
    if all(max(region.box.values()) <= 1 for region in regions):
        raise SaliencyError(f"{path}: The boxes look like fractions of the image. Give pixels.")
    return regions


def _read_table_entries(path: Path, decimal: str | None) -> list[dict[str, object]]:
    table = read_table(
        path, {key: key for key in ("name", *BOX_FIELDS)}, {key: key for key in _OPTIONAL_FIELDS}
    )
    boxes = table.parse_numbers(BOX_FIELDS, decimal)
    columns = table.columns | dict(zip(BOX_FIELDS, boxes.T, strict=True))
    rows = range(len(boxes) - _has_totals_row(table, boxes))
    return [{key: column[row] for key, column in columns.items()} for row in rows]


def _sanitise_name(value: object) -> str:
    """Replace line breaks and terminal control codes. An empty name becomes "Region"."""
    return (
        re.sub(r"[\0-\x1f\x7f-\x9f]+", " ", "" if value is None else str(value)).strip() or "Region"
    )


def _parse_seconds(time: object, default: float) -> float:
    if time in (None, ""):
        return default
    try:
        parts = [float(part) for part in str(time).replace(",", ".").split(":", 2)]
    except ValueError:
        raise SaliencyError(f"'{time}' is not a time such as 12.5 or 1:05.") from None
    return float(np.polyval(parts, 60))


def _has_totals_row(table: TextTable, boxes: Array) -> bool:
    """Return whether the last row holds column sums. A real region may also be named "Total"."""
    if len(boxes) < 2:
        return False
    filled = ~np.isnan(boxes[-1])
    if not np.allclose(boxes[-1, filled], boxes[:-1, filled].sum(axis=0)):
        return False
    name = table.columns["name"][-1]
    if re.search(r"\b(sub)?totals?\b|\bsum\b", name, re.IGNORECASE):
        return True
    if len(boxes) > 2 and filled.all():
        message = f"'{name}' is the sum of the rows above. Delete it, or move it up if it is a box."
        raise table.make_error(-1, message)
    return False
